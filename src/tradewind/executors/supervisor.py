"""The supervisor: it starts jobs, relays and masks what they say, and makes sure that they end.

It runs no author code and holds no key. When any of its clients' sockets closes, it ends every job and leaves.
"""

import contextlib
import os
import resource
import signal
import socket
import sys
import time

import msgspec

from tradewind.config import Settings, author_settings
from tradewind.executors import reports, strays
from tradewind.executors.door import Door
from tradewind.executors.hosts import Hosts
from tradewind.executors.loop import Loop, Timer
from tradewind.executors.output import Output
from tradewind.executors.process import Process, describe_exit
from tradewind.model.jobs import Reply
from tradewind.model.logs import RELAYED
from tradewind.model.marks import name_this_process
from tradewind.model.orders import Event, Exited, Heard, Logged, Order, Renew, Retire, Send, Start, Stop
from tradewind.model.requests import Asked, Finish, MaskSecrets, Started, WriteLog
from tradewind.model.wire import Closed, Wire, encode
from tradewind.version import leave_unless_speaking

# A task that ends within this time has its rendered fields stored with its outcome, and saves a commit.
_STARTED_DELAY = 0.1
_decode_order = msgspec.msgpack.Decoder(Order).decode


class Client:
    def __init__(self, sock: socket.socket, loop: Loop, hosts: Hosts, settings: Settings) -> None:
        self.loop, self.settings, self._hosts = loop, settings, hosts
        self.logs = str(settings.logs_folder)
        self.jobs: dict[int, Supervised] = {}
        self._lease: Timer | None = None
        self._is_lapsed = False
        sock.setblocking(False)
        self._wire = Wire(sock)
        loop.watch(sock.fileno(), self._on_readable)

    def report(self, event: Event) -> None:
        self._wire.put(event)
        self.loop.sending(self._wire)

    def _on_readable(self) -> None:
        for message in self._wire.receive():
            match order := _decode_order(message):
                case Start():
                    job = self.jobs[order.id] = Supervised(self, order)
                    if self._is_lapsed:
                        job.kill()
                    self._hosts.take(order, job.begin)
                case Send() if order.id in self.jobs:
                    self.jobs[order.id].send(order.message)
                case Stop() if order.id in self.jobs:
                    self.jobs[order.id].stop(order.reason)
                case Retire():
                    self._hosts.retire_file_host(order.host)
                case Renew():
                    self.loop.cancel(self._lease)
                    self._lease = self.loop.after(left := order.until - time.monotonic(), self._lapse)
                    self._is_lapsed = False
                    if left <= 0:
                        self._lapse()

    def _lapse(self) -> None:
        self._is_lapsed = True
        for job in list(self.jobs.values()):
            job.kill()


class Supervised:
    def __init__(self, client: Client, start: Start) -> None:
        self._client, self._loop, self._start = client, client.loop, start
        self._process: Process | None = None
        self._early = [start.job]
        self._timer: Timer | None = None
        self._started: tuple[Asked, Timer] | None = None
        self._stopping = self._timed_out = self._is_lost = False

    def begin(self, process: Process | str) -> None:
        if isinstance(process, str):
            self._report_exit(Exited(self._start.id, process))
        elif self._stopping:
            process.hang_up()
            self._report_exit(Exited(self._start.id, "was stopped before it began", lost=self._is_lost))
        else:
            self._process, process.guests = process, {}
            process.on_message, process.on_exit = self._on_message, self._on_exit
            if self._start.log:
                process.output = self._output(process, self._start.log)
            if self._start.timeout is not None:
                self._timer = self._loop.after(self._start.timeout, self._time_out)
            for message in self._early:
                process.send(message)
            self._early.clear()

    def _output(self, process: Process, log: str) -> Output:
        if log.startswith(RELAYED) and self._client.settings.mirror:
            return Output(process.masker, lambda data: self._client.report(Logged(self._start.id, log, data)))
        return Output(process.masker, f"{self._client.logs}/{log}")

    def kill(self) -> None:
        self._stopping = self._is_lost = True
        if self._process:
            self._signal(self._process, signal.SIGKILL)

    def send(self, message: bytes) -> None:
        if self._process:
            self._process.send(message)
        else:
            self._early.append(message)

    def _time_out(self) -> None:
        self._timed_out = True
        self.stop("it has outlasted its time limit")

    def stop(self, reason: str) -> None:
        if not self._stopping:
            self._stopping = True
            if self._process:
                if self._start.log:
                    self._process.output.write(f"WARNING tradewind - Stopping the process: {reason}.")
                self._signal(self._process, signal.SIGTERM)

    def _signal(self, process: Process, number: int) -> None:
        self._loop.cancel(self._timer)
        if not process.pid:  # Its fork has not been reported yet.
            self._timer = self._loop.after(0.005, lambda: self._signal(process, number))
        elif number == signal.SIGKILL:
            strays.signal_job(process.pid, number)
        else:
            with contextlib.suppress(OSError):
                os.kill(process.pid, number)  # It alone: `on_kill` decides how its children stop.
            self._timer = self._loop.after(self._start.grace, lambda: self._signal(process, signal.SIGKILL))

    def _on_message(self, message: bytes) -> None:
        process = self._process
        assert process
        try:
            asked = reports.decode_asked(message)
            request = reports.clean(
                asked.request, process.masker, self._client.settings.core.max_templated_field_length
            )
        except (ValueError, TypeError, RecursionError) as error:
            process.output.write(f"ERROR tradewind - The process sent what Tradewind cannot read: {error}")
            self._signal(process, signal.SIGKILL)
            return
        if isinstance(request, MaskSecrets | WriteLog):
            self._serve(process, request)
            if asked.id:
                process.send(encode(Reply(asked.id)))
        elif isinstance(request, Started):
            self._pass_started()
            self._started = Asked(0, request), self._loop.after(_STARTED_DELAY, self._pass_started)
        else:
            if isinstance(request, Finish):
                process.read_output()  # Whoever sees the outcome finds the log complete up to it.
                self._pass_started()
            relayed = message if request is asked.request else encode(Asked(asked.id, request))
            self._client.report(Heard(self._start.id, relayed, process.pid))

    def _serve(self, process: Process, request: MaskSecrets | WriteLog) -> None:
        if isinstance(request, MaskSecrets):
            process.masker.add(request.secrets)
        elif ".." not in request.log.split("/"):
            with contextlib.closing(self._output(process, request.log)) as log:
                log.write(request.text)

    def _pass_started(self) -> None:
        if self._started and self._process:
            (asked, timer), self._started = self._started, None
            self._loop.cancel(timer)
            self._client.report(Heard(self._start.id, encode(asked), self._process.pid))

    def _on_exit(self, code: int | None) -> None:
        assert self._process
        self._loop.cancel(self._timer)
        self._pass_started()
        how = f"was stopped after {self._start.timeout:.3g} s" if self._timed_out else describe_exit(code)
        if self._is_lost:
            how, code = "was killed, since its worker could not renew its lease", None
        if code != 0 and self._start.log:
            self._process.output.write(f"ERROR tradewind - The process {how}.")
        self._report_exit(Exited(self._start.id, how, self._process.output.tail, lost=code is None))

    def _report_exit(self, event: Exited) -> None:
        del self._client.jobs[event.id]
        self._client.report(event)


def main(installation: int, *client_fds: int) -> None:
    settings, loop = author_settings(), Loop()
    with contextlib.suppress(ValueError, OSError):  # Each job takes three descriptors.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 8 * settings.core.parallelism + 512)), hard))
    signal.pthread_sigmask(signal.SIG_SETMASK, [])  # A blocked signal would stay blocked in every task.
    name_this_process("supervisor")
    strays.adopt_orphans()
    strays.kill_survivors(installation)
    hosts = Hosts(loop, settings, installation)
    Door(hosts, installation)

    def on_signal() -> None:
        if signal.SIGTERM in os.read(signals, 4096):
            raise Closed
        hosts.reap()

    signals, signalled = os.pipe()
    os.set_blocking(signalled, False)
    signal.set_wakeup_fd(signalled, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    loop.watch(signals, on_signal)
    for fd in client_fds:
        os.set_inheritable(fd, False)
        Client(socket.socket(fileno=fd), loop, hosts, settings)
    try:
        hosts.base()
        while True:
            loop.turn()
    except Closed:
        pass
    finally:
        hosts.end_all()


if __name__ == "__main__":
    leave_unless_speaking(sys.argv[1])
    main(*map(int, sys.argv[2:]))
