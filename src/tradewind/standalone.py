"""`tradewind standalone`: starts every component, restarts one that dies, and stops them in order.

Components are crash-only. The supervisor, the scheduler and the DAG processor go down and come back together, by the
same recovery that follows a power cut.
"""

import contextlib
import gc
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NoReturn

from tradewind.config import Settings
from tradewind.config.lock import lock_home
from tradewind.config.serving import check_serving
from tradewind.executors.spawn import installation_mark, spawn_supervisor
from tradewind.model.errors import Conflict, Invalid, TradewindError
from tradewind.model.marks import name_this_process
from tradewind.model.wire import Closed
from tradewind.monitoring.logs import set_up_logging
from tradewind.version import UPGRADED

log = logging.getLogger("tradewind")
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
_SIGNALS = {*_STOP_SIGNALS, signal.SIGCHLD}
_RESTART_PAUSE = 1


def run(settings: Settings) -> None:
    set_up_logging(settings)
    check_sources(settings)
    # The wait is for the processes of a server that was killed a moment ago.
    with lock_home(settings, wait=3) as locked:
        if not locked:
            raise Conflict(
                f"Tradewind already runs in {settings.home}: stop it, or set TRADEWIND_HOME to another folder"
            )
        with listen(settings) as listener:
            Standalone(settings, listener).run()


def check_sources(settings: Settings) -> None:
    if settings.dag_processor.dag_bundle_config_list:
        from tradewind.parsing import bundles

        bundles.configured(settings)


def listen(settings: Settings) -> socket.socket:
    check_serving(settings)
    host, port = settings.api.host, settings.api.port
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise Invalid(
            f"cannot listen on {host}:{port} ({cause}): set [api] host and port, as in TRADEWIND__API__PORT"
        ) from None
    return listener


class Standalone:
    def __init__(self, settings: Settings, listener: socket.socket) -> None:
        self._settings, self._listener = settings, listener
        self._children: dict[int, str] = {}
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._links: list[socket.socket] = []
        # Children see the first pipe close when this process dies, and the second when the database is ready.
        self._lifeline, self._ready = os.pipe(), os.pipe()
        self._private = {self._lifeline[1], self._ready[1]}

    def run(self) -> None:
        if not self._settings.core.dags_folder:  # A folder that someone named may be a link that is yet to be made.
            with contextlib.suppress(OSError):
                self._settings.code_folders["dags"].mkdir(parents=True, exist_ok=True)
        try:
            self._start()
            signal.signal(signal.SIGCHLD, lambda *_: None)
            while signal.sigwait(_SIGNALS) == signal.SIGCHLD:
                self._restart_the_dead()
            log.info(
                "Stopping. Running tasks get on_kill, and run again at the next start. Ctrl-C again to stop at once."
            )
            self._stop(["api", "processor", "scheduler"])
        finally:
            self._kill(list(self._children.values()))
            self._stop_supervisor()

    def _start(self) -> None:
        """Each process starts as early as it can, so that their imports and the migration overlap."""
        self._start_supervisor()
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        gc.disable()
        from tradewind.store.database import Store

        Store.of(self._settings)  # Loads the database's driver. What is imported before a fork is in memory once.
        migration = self._fork("migration", self._migrate)
        import tradewind.parsing.service
        import tradewind.scheduler.service  # noqa: F401

        self._start_api()
        del self._children[migration]
        if os.waitpid(migration, 0)[1]:
            raise SystemExit(1)
        self._private.remove(self._ready[1])
        os.close(self._ready[1])
        self._start_engine()
        self._announce()

    def _migrate(self) -> None:
        """In a process of its own, so that the server does not keep Alembic in memory."""
        from tradewind.store import components, installation, notices
        from tradewind.store.schema import open_store

        store = open_store(self._settings)
        store.check_key()
        for patience in reversed(range(30)):  # The database may take a moment to see that a server was killed.
            with contextlib.suppress(*[notices.Taken] if patience else []):
                notices.Listener(store).close()
                break
            time.sleep(0.1)
        with store.write() as db:
            components.end_all(db, "scheduler", "triggerer")
            # No run may start on the code of last time before the folders have been read again.
            installation.put(db, "snapshot", None, datetime.now(UTC))
        store.close()

    def _start_api(self) -> None:
        def serve() -> None:
            from tradewind.api import server

            server.serve(self._settings, self._listener, ready)

        def ready() -> None:
            gc.freeze()
            gc.enable()
            os.read(self._ready[0], 1)

        self._fork("api", serve, keep=self._listener, collect=False)

    def _start_supervisor(self) -> None:
        self._supervisor, self._links = spawn_supervisor(self._settings, installation_mark(self._settings), clients=2)

    def _start_engine(self) -> None:
        from tradewind.parsing import service as parsing
        from tradewind.scheduler import service as scheduling

        to_processor, to_scheduler = self._links
        self._fork("processor", lambda: parsing.serve(self._settings, to_processor), keep=to_processor)
        self._fork("scheduler", lambda: scheduling.serve(self._settings, to_scheduler), keep=to_scheduler)

    def _announce(self) -> None:
        from tradewind.operations.users import admin_password

        given = "TRADEWIND_ADMIN_PASSWORD" in os.environ
        # A password is shown to someone at a terminal, and never written into a log.
        password = f"in {self._settings.home}/keys/admin.password"
        generated = admin_password(self._settings)
        password = "from TRADEWIND_ADMIN_PASSWORD" if given else generated if sys.stdout.isatty() else password
        with contextlib.suppress(OSError):  # Its output may go to a disk that is full.
            print(f"Tradewind runs at {self._settings.base_url}\n  First login: admin, password {password}")
            print(f"  DAGs: {self._settings.code_folders['dags']}", flush=True)

    def _fork(
        self, name: str, serve: Callable[[], None], keep: socket.socket | None = None, collect: bool = True
    ) -> int:
        gc.freeze()
        if pid := os.fork():
            self._children[pid] = name
            return pid
        name_this_process(name)
        os.setpgid(0, 0)  # Ctrl-C reaches this process's parent alone.
        for fd in self._private:
            os.close(fd)
        for sock in {self._listener, *self._links} - {keep}:
            sock.close()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        threading.Thread(target=self._leave_with_parent, daemon=True).start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
        if collect:
            gc.enable()
        return serve_and_leave(serve)

    def _leave_with_parent(self) -> None:
        os.read(self._lifeline[0], 1)
        os._exit(1)

    def _reap(self) -> list[str]:
        return [self._children.pop(pid) for pid in list(self._children) if os.waitpid(pid, os.WNOHANG)[0]]

    def _restart_the_dead(self) -> None:
        dead = self._reap()
        if self._supervisor and self._supervisor.poll() is not None:
            dead.insert(0, "supervisor")
        if not dead:
            return
        log.error("The %s ended unexpectedly, and starts again.", " and the ".join(dead))
        if dead != ["api"]:
            self._kill(["processor", "scheduler"])
            self._stop_supervisor()
            if self._supervisor and self._supervisor.returncode == UPGRADED:
                raise Conflict("another version of Tradewind was installed under this server: start it again")
        time.sleep(_RESTART_PAUSE)
        if "api" in dead:
            self._start_api()
        if dead != ["api"]:
            self._start_supervisor()
            self._start_engine()

    def _stop(self, names: list[str]) -> None:
        for pid in [pid for pid, name in self._children.items() if name in names]:
            os.kill(pid, signal.SIGTERM)
        while self._children and signal.sigwait(_SIGNALS) == signal.SIGCHLD:
            self._reap()

    def _kill(self, names: list[str]) -> None:
        for pid in [pid for pid, name in self._children.items() if name in names]:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            del self._children[pid]

    def _stop_supervisor(self) -> None:
        for link in self._links:
            link.close()
        if self._supervisor:
            self._supervisor.wait()


def serve_and_leave(serve: Callable[[], None]) -> NoReturn:
    status = 1
    try:
        serve()
        status = 0
    except Closed:
        pass
    except TradewindError as error:
        print(f"Error: {error}", file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)
