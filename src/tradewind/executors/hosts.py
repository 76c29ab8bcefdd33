"""The warm processes that jobs are forked from.

    base template (the SDK) ─► template (third-party imports) ─► file host (a DAG file, executed) ─► job

A job skips the steps that it does not need. A host that fails is no loss: its jobs fork from the one before it.
"""

import os
import signal
import site
import socket
import sys
import time
from collections import deque
from collections.abc import Callable

import msgspec

from tradewind.config import Settings
from tradewind.executors import strays
from tradewind.executors.loop import Loop, Timer
from tradewind.executors.output import complain
from tradewind.executors.process import Process, describe_exit
from tradewind.executors.reports import decode_asked
from tradewind.model.code import package_of
from tradewind.model.jobs import HostFile, Preload, Reply
from tradewind.model.masking import Masker
from tradewind.model.orders import Forked, Start
from tradewind.model.requests import Asked, Result
from tradewind.model.wire import encode
from tradewind.version import PROTOCOL, UPGRADED

MAX_TEMPLATES = 4
MAX_FILE_HOSTS = 32
TEMPLATE_IDLE_SECONDS = 600
FILE_HOST_SECONDS = 5
_decode_forked = msgspec.msgpack.Decoder(Forked).decode

# Given the job's process, or why there can be none.
Taker = Callable[[Process | str], None]


class Host:
    def __init__(self, pool: "Hosts", parent: "Host | None", job: Preload | HostFile | None) -> None:
        self._pool, self._parent = pool, parent
        self.process: Process | None = None
        self.is_ready = self.is_retired = self.is_gone = False
        # It did not load, for a reason of its own, so another like it would not load either.
        self.has_failed = False
        self.last_used = time.monotonic()
        self._waiting: list[Taker] = []
        self._unsent: deque[Process] = deque()
        self._unforked: deque[Process] = deque()
        self._children: dict[int, Process] = {}
        self._spare: Process | None = None
        self._job = job
        self._deadline: Timer | None = None
        if parent:
            parent.take(self.adopt)

    def adopt(self, process: Process | str) -> None:
        if isinstance(process, str):
            self._on_exit(None)
            return
        self.process = process
        process.on_message, process.on_exit = self._on_message, self._on_exit
        if self._job:
            process.send(encode(self._job))
            self._deadline = self._pool.loop.after(self._pool.settings.core.dagbag_import_timeout, self._give_up)

    def take(self, taker: Taker) -> None:
        self.last_used = time.monotonic()
        if self.is_gone:
            self._pass_on(taker)
        elif not self.is_ready:
            self._waiting.append(taker)
        else:
            process, self._spare = self._spare or self._fork(), None
            taker(process)
            # After the job is on its way: the next one's fork then hides behind this one's work.
            self._pool.loop.after(0, self._keep_spare)

    def _keep_spare(self) -> None:
        if self._spare is None and self.is_ready and not (self.is_retired or self.is_gone):
            spare = self._spare = self._fork()
            spare.on_exit = lambda _: self._lose_spare(spare)

    def _lose_spare(self, spare: Process) -> None:
        if self._spare is spare:
            self._spare = None

    def _fork(self) -> Process:
        process = self._pool.new_process()
        self._unsent.append(process)
        self._order_forks()
        return process

    def _order_forks(self) -> None:
        # A few at a time, since descriptors in flight count against a small buffer. Each reply sends the next.
        while self._unsent and len(self._unforked) < 8:
            assert self.process
            process = self._unsent.popleft()
            self._unforked.append(process)
            try:
                socket.send_fds(self.process.wire.sock, [b"f"], process.their_ends)
            except OSError:
                self._give_up()
            process.close_their_ends()

    def _on_message(self, message: bytes) -> None:
        assert self.process
        if not self.is_ready:
            self._on_loading(self.process, decode_asked(message))
            return
        forked = _decode_forked(message)
        if forked.exit_code is None:
            process = self._unforked.popleft()
            process.pid = forked.pid
            self._children[forked.pid] = self._pool.processes[forked.pid] = process
            self._order_forks()
        elif not forked.pid:  # The fork failed.
            self._unforked.popleft().finish(None)
            self._order_forks()
        else:
            self._pool.bury(self._children.pop(forked.pid), forked.exit_code)
            self._leave_if_done()

    def _on_loading(self, process: Process, asked: Asked) -> None:
        if not isinstance(asked.request, Result):
            # It wants something of the control world, so it is not the same for every job after all.
            process.send(encode(Reply(asked.id, error=("Invalid", "a host cannot ask for this"))))
            self._give_up()
            return
        self._pool.loop.cancel(self._deadline)
        self.is_ready = True
        waiting, self._waiting = self._waiting, []
        for taker in waiting:
            self.take(taker)
        self._keep_spare()
        self._leave_if_done()

    def _give_up(self) -> None:
        self.has_failed = not self.is_ready
        if self.process and self.process.pid and not self.is_gone:
            strays.signal_job(self.process.pid, signal.SIGKILL)

    def _on_exit(self, code: int | None) -> None:
        self.is_gone, self._spare = True, None
        self._pool.loop.cancel(self._deadline)
        self.has_failed |= not self.is_ready and code not in (None, -signal.SIGKILL)
        for process in self._children.values():
            strays.signal_job(process.pid, signal.SIGKILL)
            self._pool.bury(process, None)
        for process in [*self._unforked, *self._unsent]:
            process.finish(None)
        waiting, self._waiting = self._waiting, []
        failure = f"could not be started: the SDK's process {describe_exit(code)}"
        if self._parent is None and not self.is_ready and self.process:
            if code == UPGRADED:
                raise SystemExit(code)
            complain(f"jobs {failure}\n{self.process.output.tail}")
        for taker in waiting:
            if self._parent is None and self.has_failed:
                taker(failure)
            else:
                self._pass_on(taker)

    def _pass_on(self, taker: Taker) -> None:
        (self._parent or self._pool.base()).take(taker)

    def retire(self) -> None:
        """Fork no more, and leave once the last child has."""
        self.is_retired = True
        if self._spare:
            self._spare.hang_up()
            self._spare = None
        self._leave_if_done()

    def _leave_if_done(self) -> None:
        if self.is_retired and self.is_ready and self.process and not (self._children or self._unforked):
            self.is_gone = True
            self.process.hang_up()


def _likeness(imports: frozenset[str], others: frozenset[str]) -> float:
    """The share of their packages that both have."""
    ours, theirs = set(map(package_of, imports)), set(map(package_of, others))
    return len(ours & theirs) / len(ours | theirs)


class Hosts:
    def __init__(self, loop: Loop, settings: Settings, installation: int) -> None:
        self.loop, self.settings, self._installation = loop, settings, installation
        self.processes: dict[int, Process] = {}
        self._spawned: set[int] = set()
        self._base: Host | None = None
        self._templates: dict[frozenset[str], Host] = {}
        self._file_hosts: dict[str, Host] = {}
        self._package_folders = [*site.getsitepackages(), site.getusersitepackages()]
        self._packages, self._packages_checked = self._package_times(), time.monotonic()

    def new_process(self) -> Process:
        return Process(self.loop, Masker(self.settings.core.sensitive_words))

    def take(self, start: Start, taker: Taker) -> None:
        self._retire_if_packages_changed()
        host = self._file_hosts.get(start.host[0]) if start.host else None
        if host is None:
            host = self._template(start)
            if start.host and len(self._file_hosts) < MAX_FILE_HOSTS:
                key, job = start.host
                file_host = host = self._file_hosts[key] = Host(self, host, job)
                self.loop.after(FILE_HOST_SECONDS, lambda: self.retire_file_host(key, file_host))
        host.take(taker)

    def retire_file_host(self, key: str, only: Host | None = None) -> None:
        if key in self._file_hosts and only in (None, self._file_hosts[key]):
            self._file_hosts.pop(key).retire()

    def base(self) -> Host:
        if self._base is None or self._base.is_gone:
            process = self.new_process()
            sock, pipe = process.their_ends
            os.set_inheritable(sock, True)
            command = [sys.executable, "-P", "-m", "tradewind.runtime", *map(str, (PROTOCOL, sock, self._installation))]
            streams = [(os.POSIX_SPAWN_DUP2, pipe, 1), (os.POSIX_SPAWN_DUP2, pipe, 2)]
            process.pid = os.posix_spawn(sys.executable, command, os.environ, file_actions=streams)
            process.close_their_ends()
            self.processes[process.pid] = process
            self._spawned.add(process.pid)
            self._base = Host(self, None, None)
            self._base.adopt(process)
        return self._base

    def _template(self, start: Start) -> Host:
        if not start.imports:
            return self.base()
        wanted = frozenset(start.imports)
        for key in [key for key, host in self._templates.items() if host.is_gone and not host.has_failed]:
            del self._templates[key]
        if wanted in self._templates:
            return self._templates[wanted]
        imports, is_full = start.imports, len(self._templates) >= MAX_TEMPLATES
        shared = [] if start.exact_imports else [key for key, host in self._templates.items() if not host.is_gone]
        # While there is room, a job does not pay for the slower fork of a template that has other packages too.
        if fitting := [key for key in shared if key > wanted and (is_full or _likeness(key, wanted) == 1)]:
            return self._templates[min(fitting, key=len)]
        if is_full:
            # Replacing the likest template by one that serves both ends the turns that they would otherwise take.
            old = max(shared, key=lambda key: _likeness(key, wanted), default=frozenset())
            if _likeness(old, wanted) and wanted | old not in self._templates:
                imports, wanted = (*imports, *sorted(old - wanted)), wanted | old
            else:
                old = min(self._templates, key=lambda key: self._templates[key].last_used)
            self._templates.pop(old).retire()
        host = self._templates[wanted] = Host(self, self.base(), Preload(imports=imports))
        self._retire_when_idle(wanted, host)
        return host

    def _retire_when_idle(self, key: frozenset[str], host: Host) -> None:
        if self._templates.get(key) is host:
            if (remaining := host.last_used + TEMPLATE_IDLE_SECONDS - time.monotonic()) > 0:
                self.loop.after(remaining, lambda: self._retire_when_idle(key, host))
            else:
                self._templates.pop(key).retire()

    def _package_times(self) -> list[int]:
        return [os.stat(folder).st_mtime_ns for folder in self._package_folders if os.path.isdir(folder)]

    def _retire_if_packages_changed(self) -> None:
        if time.monotonic() - self._packages_checked < 0.5:
            return
        before, self._packages, self._packages_checked = self._packages, self._package_times(), time.monotonic()
        if before != self._packages:
            for host in filter(None, [self._base, *self._templates.values(), *self._file_hosts.values()]):
                host.retire()
            self._base, self._templates, self._file_hosts = None, {}, {}

    def reap(self) -> None:
        """Collect this process's own children: base templates, and whatever it has adopted."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if not pid:
                return
            if pid in self._spawned:
                self._spawned.remove(pid)
                self.bury(self.processes[pid], os.waitstatus_to_exitcode(status))

    def end_all(self) -> None:
        for pid in self.processes:
            strays.signal_job(pid, signal.SIGKILL)
        strays.kill_survivors(self._installation)
        self._spawned.clear()  # Or the jobs that wait for one would start another.
        self.reap()

    def bury(self, process: Process, exit_code: int | None, patience: int = 2000) -> None:
        """Report a process as ended only once all that it started has ended too."""
        self.processes.pop(process.pid, None)
        strays.kill_group(process.pid)
        if patience and strays.kill_orphans_of(process.pid, self.processes):
            self.loop.after(0.005, lambda: self.bury(process, exit_code, patience - 1))
        else:
            process.finish(exit_code)
