"""What a forked process does with the job that it is given."""

import atexit
import contextlib
import importlib
import io
import logging
import os
import signal
import socket
import sys
import threading
import traceback
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from tradewind import compat
from tradewind.compat import bootstrap
from tradewind.config import author_settings
from tradewind.model import jobs
from tradewind.model.logs import RECORD_FORMAT
from tradewind.model.marks import mark_this_process, name_this_process
from tradewind.model.requests import Finish, Result
from tradewind.model.runs import Failed
from tradewind.model.wire import Closed, encode
from tradewind.runtime import attempt, callbacks, timetables, warming
from tradewind.runtime.code import AuthorCode
from tradewind.runtime.fork_server import serve_forks
from tradewind.runtime.loading import load_dags
from tradewind.runtime.parse import parse_file
from tradewind.runtime.socket_link import SocketLink
from tradewind.runtime.spec_source import SpecSource
from tradewind.runtime.threads import fork_would_lose_a_thread
from tradewind.sdk import dialect, files, limits, link
from tradewind.sdk.dag import DAG

_leave = os._exit


def serve_as_base_template(fd: int, installation: int) -> NoReturn:
    os.setsid()
    os.set_inheritable(fd, False)
    mark_this_process(installation)
    name_this_process("worker")
    settings = author_settings()
    os.environ.update(bootstrap.environment(settings))
    for stream in (sys.stdout, sys.stderr):
        typing.cast(io.TextIOWrapper, stream).reconfigure(
            encoding="utf-8", errors="backslashreplace", line_buffering=True, write_through=False
        )
    logging.basicConfig(format=RECORD_FORMAT, level=settings.logging.logging_level.upper(), stream=sys.stdout)
    logging.captureWarnings(True)
    compat.install()
    warming.preload()
    limits.may_end_process = True
    worker = Worker(AuthorCode(settings.code_folders, Path(settings.home, "cache")))
    sock, status = socket.socket(fileno=fd), 0
    try:
        # A child that becomes a host itself comes round again.
        while worker.work(sock := serve_forks(sock, installation)):
            pass
    except Closed:
        pass
    except BaseException:
        traceback.print_exc()
        status = 1
    _exit(status)


def _exit(status: int) -> NoReturn:
    """Do what authors rely on at exit, but skip tearing down the interpreter, which can take a second."""

    def give_up(*_: object) -> None:
        with contextlib.suppress(OSError):
            os.write(2, b"WARNING tradewind - Ending the process: a thread or an exit handler kept it alive.\n")
        _leave(status)

    with contextlib.suppress(BaseException):
        signal.signal(signal.SIGALRM, give_up)  # The next try waits for this process.
        signal.alarm(int(author_settings().core.killed_task_cleanup_time) + 1)
        if threading.active_count() > 1:
            vars(threading)["_shutdown"]()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    _leave(status)


class Worker:
    def __init__(self, code: AuthorCode) -> None:
        self._code = code
        self._preloaded = frozenset(sys.modules)
        self._library_path = list(sys.path)
        code.install()
        files.pinned = code.pinned
        files.spec_source = SpecSource(code)
        # In a file host and its children: the file's DAGs, and the state of what it read.
        self._hosted: tuple[dict[str, DAG], list[object]] | None = None

    def work(self, sock: socket.socket) -> bool:
        """Do one job, and say whether the process should now serve forks."""
        socket_link = SocketLink(sock)
        link.connect(socket_link)
        job = socket_link.next_message()
        if isinstance(job, jobs.Preload):
            self._preload(job.imports)
            if fork_would_lose_a_thread():
                _leave(0)  # Its jobs then fork from the base template.
            return True
        if isinstance(job, jobs.HostFile):
            self._host(job.code)
            return True
        socket_link.allow_forks()
        match job:
            case jobs.RunTask():
                socket_link.answers = job.answers
                self._run_task(job)
            case jobs.ParseFile() if job.lint is not None:
                from tradewind.runtime.lint import lint_file

                lint_file(job, self._code, self._preloaded)
            case jobs.ParseFile():
                files.spec_source.offered = job.shared
                parsed = parse_file(job.file, self._code, self._preloaded)
                if job.inspect:
                    from tradewind.runtime.inspection import inspect_file

                    _compute(lambda: inspect_file(job.file, self._code, loaded=parsed.error is None))
                link.tell(parsed)
            case jobs.RunCallback():
                callbacks.run_callback(self._load(job.code, job.run.dag_id), job)
            case jobs.Announce():
                from tradewind.runtime.announcements import announce

                announce(job)
            case jobs.ListSlots():
                _compute(lambda: timetables.list_slots(job))
            case jobs.InferInterval():
                _compute(lambda: timetables.infer_interval(job))
            case jobs.WeighTasks():
                from tradewind.runtime.priorities import weigh_tasks

                _compute(lambda: weigh_tasks(self._load(job.code, job.run.dag_id), job))
            case jobs.LookUpSecret():
                from tradewind.runtime.secrets import look_up

                _compute(lambda: look_up(job))
            case jobs.TryConnection():
                from tradewind.runtime.connection_trial import try_connection

                link.tell(try_connection(job))
            case jobs.SendMail():
                from tradewind.sdk.mail import send_email

                _compute(lambda: send_email(job.to, job.subject, job.html))
            case jobs.ListPlugins():
                from tradewind.runtime.plugin_list import list_plugins

                _compute(list_plugins)
            case jobs.ListConnectionTypes():
                from tradewind.runtime.connection_types import connection_types

                _compute(connection_types)
            case jobs.HostTriggers():
                from tradewind.runtime.triggers import host_triggers

                host_triggers(socket_link)
        return False

    def _preload(self, imports: tuple[str, ...]) -> None:
        """With the authors' folders off the path, since a template outlives their edits."""
        authors = [entry for entry in sys.path if entry not in self._library_path]
        sys.path[:] = self._library_path
        for name in imports:
            with contextlib.suppress(Exception):  # The job that needs it will report why.
                importlib.import_module(name)
        sys.path += authors

    def _host(self, code: jobs.Code) -> None:
        state = _state_of(code.source.reads)
        dags = self._execute(code)
        for dag in dags.values():
            attempt.prepare(dag)
        self._hosted = dags, state

    def _execute(self, code: jobs.Code, dag_id: str | None = None, task_id: str | None = None) -> dict[str, DAG]:
        self._code.pin(code)
        dialect.stored = code.profile
        path = self._code.path_of(code.source.file)
        compiled = (self._code.read if path.endswith(".zip") else self._code.compile)(path, code.source.file)
        return load_dags(path, compiled, extensions=code.source.extensions, dag_id=dag_id, task_id=task_id)

    def _load(self, code: jobs.Code, dag_id: str, task_id: str | None = None) -> DAG:
        if self._hosted and self._hosted[1] == _state_of(code.source.reads):
            dags = self._hosted[0]
        else:
            if self._hosted:  # A file that it read has changed, and the authors' modules may hold what it said.
                paths = {self._code.path_of(name) for name in code.source.modules}
                for name in [name for name, module in sys.modules.items() if getattr(module, "__file__", "") in paths]:
                    del sys.modules[name]
            dags = self._execute(code, dag_id, task_id)
        if dag_id not in dags:
            raise LookupError(f"{code.source.file} did not define the DAG {dag_id!r} when it was executed again")
        return dags[dag_id]

    def _run_task(self, job: jobs.RunTask) -> None:
        try:
            dag = self._load(job.code, job.run.dag_id, job.instance.task_id)
        except Closed:
            raise
        except BaseException as error:
            logging.getLogger("tradewind").exception("The DAG file failed")
            # With no DAG there are no callbacks to run here; the durable record sees to them.
            link.ask(Finish(Failed(error=f"the DAG file failed: {type(error).__name__}: {error}")))
        else:
            attempt.run_attempt(dag, job)


def _compute(answer: Callable[[], Any]) -> None:
    try:
        link.tell(Result(encode(answer())))
    except Exception as error:
        link.tell(Result(error=f"{type(error).__name__}: {error}"))


def _state_of(paths: tuple[str, ...]) -> list[object]:
    states: list[object] = []
    for path in paths:
        try:
            status = os.stat(path)
            states.append((status.st_ino, status.st_size, status.st_ctime_ns))
        except OSError:
            states.append(None)
    return states
