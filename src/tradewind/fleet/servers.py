"""The components that use the database."""

import contextlib
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator

from tradewind.config import Settings
from tradewind.config.executors import Executors
from tradewind.executors.spawn import spawn_supervisor, take_place
from tradewind.model.errors import TradewindError
from tradewind.model.marks import name_this_process
from tradewind.model.wire import Closed
from tradewind.monitoring.logs import set_up_logging
from tradewind.standalone import check_sources, listen, serve_and_leave
from tradewind.store import notices
from tradewind.store.components import Membership
from tradewind.store.database import Store, Unavailable
from tradewind.store.schema import open_store

log = logging.getLogger("tradewind")


def _prepare(settings: Settings, name: str, schedules: bool = False) -> None:
    """Wait for the database, which may start at the same time, and refuse at once what waiting would not mend."""
    set_up_logging(settings)
    name_this_process(name)
    while True:
        try:
            with contextlib.closing(open_store(settings)) as store:
                store.check_key()
                if schedules:
                    notices.Listener(store, shared=True).close()
            log.info("The %s runs on %s", name, store.url)
            return
        except notices.Taken:
            raise
        except Unavailable as error:
            log.warning("The %s waits: %s", name, error)
            time.sleep(1)


@contextlib.contextmanager
def _supervised(settings: Settings, mark: int) -> Iterator[socket.socket]:
    supervisor, (sock,) = spawn_supervisor(settings, mark, clients=1)
    try:
        with supervisor, sock:
            yield sock
    except Closed:
        raise TradewindError("a process of this component has died: start it again") from None


def scheduler(settings: Settings) -> None:
    from tradewind.remote import couriers
    from tradewind.scheduler import service

    Executors(settings)
    _prepare(settings, "scheduler", schedules=True)
    ours, theirs = socket.socketpair()
    settings, mark = take_place(settings, "scheduler")
    if not (child := os.fork()):
        ours.close()
        name_this_process("couriers")
        for number in (signal.SIGINT, signal.SIGTERM):  # It leaves after the scheduler, once local tasks have ended.
            signal.signal(number, lambda *_: None)
        serve_and_leave(lambda: couriers.serve(settings, theirs))
    theirs.close()
    with ours, _supervised(settings, mark) as sock:
        if not ours.recv(1):
            sys.exit(1)
        service.serve(settings, sock, "scheduler", ours)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os.kill(child, signal.SIGQUIT))
    log.info("The DAGs are handed over. This scheduler ends with its local tasks; a second signal stops those.")
    os.waitpid(child, 0)


def triggerer(settings: Settings) -> None:
    from tradewind.scheduler import service

    _prepare(settings, "triggerer")
    settings, mark = take_place(settings, "triggerer")
    with _supervised(settings, mark) as sock:
        service.serve(settings, sock, "triggerer")


def dag_processor(settings: Settings) -> None:
    from tradewind.parsing import service

    check_sources(settings)
    _prepare(settings, "dag-processor")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _, mark = take_place(settings, "processor")  # It reads the real folders, and no mirror.
    with contextlib.suppress(KeyboardInterrupt), _supervised(settings, mark) as sock:
        service.serve(settings, sock, shared=True)


def api_server(settings: Settings) -> None:
    from tradewind.api import server

    with listen(settings) as listener:
        _prepare(settings, "api-server")
        member = Membership(Store.of(settings), "api_server", shared=True)
        member.beat()
        threading.Thread(target=_keep_beating, args=(member,), daemon=True).start()
        try:
            server.serve(take_place(settings, "api")[0], listener, lambda: None, shared=True)
        finally:
            with contextlib.suppress(Unavailable):
                member.leave()


def _keep_beating(member: Membership) -> None:
    while True:
        time.sleep(max(1, member.due_at - time.monotonic()))
        with contextlib.suppress(Unavailable):
            member.beat()
