"""The loop of a template or file host. Each page that it touches is copied after every fork, so it does little."""

import contextlib
import gc
import os
import select
import signal
import socket
import sys

from tradewind.model.marks import mark_this_process
from tradewind.model.orders import Forked
from tradewind.model.requests import Asked, Result
from tradewind.model.wire import encode, frame

_FORK_FAILED = Forked(0, 1)


def serve_forks(control: socket.socket, installation: int) -> socket.socket:
    """Fork whenever the supervisor sends a socket and a pipe. It returns only in a child, with that socket."""
    sys.stdout.flush()
    sys.stderr.flush()
    exits, exited = os.pipe()
    os.set_blocking(exited, False)
    signal.set_wakeup_fd(exited, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    gc.freeze()
    gc.disable()
    poller, children = select.poll(), set[int]()
    poller.register(control, select.POLLIN)
    poller.register(exits, select.POLLIN)
    with contextlib.suppress(ConnectionError):
        control.sendall(frame(encode(Asked(0, Result()))))
        while True:
            for fd, _ in poller.poll():
                if fd == exits:
                    os.read(exits, 4096)
                    _reap(control, children)
                    continue
                order, fds, _, _ = socket.recv_fds(control, 1, 2)
                if not order:
                    raise ConnectionError
                try:
                    pid = os.fork()
                except OSError:
                    pid = -1
                if pid == 0:
                    return _become_child(fds, installation, [control.detach(), exits, exited])
                children.add(pid)
                os.close(fds[0])
                os.close(fds[1])
                control.sendall(frame(encode(Forked(pid) if pid > 0 else _FORK_FAILED)))
    # The supervisor has retired this host, or has died: nothing may go on unsupervised.
    for pid in children - {-1}:
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
    os._exit(0)


def _reap(control: socket.socket, children: set[int]) -> None:
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] in children:
                children.remove(ended[0])
                control.sendall(frame(encode(Forked(ended[0], os.waitstatus_to_exitcode(ended[1])))))


def _become_child(fds: list[int], installation: int, inherited: list[int]) -> socket.socket:
    os.setsid()
    mark_this_process(installation)
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    link, output = fds
    os.dup2(output, 1)
    os.dup2(output, 2)
    for fd in (output, *inherited):
        os.close(fd)
    os.set_inheritable(link, False)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()  # `random` reseeds itself after a fork; NumPy does not.
    gc.enable()
    return socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, link)
