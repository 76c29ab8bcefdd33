"""Gives the processes that a local run's tasks start what they have under a supervisor: the names, and the link."""

import contextlib
import os
import socket
import threading
from collections.abc import Iterator

from tradewind.compat import bootstrap
from tradewind.config import Settings
from tradewind.model import guests
from tradewind.model.wire import Wire
from tradewind.operators.isolated.relay import serve
from tradewind.runtime.attempt import export


@contextlib.contextmanager
def door(settings: Settings) -> Iterator[None]:
    name = os.urandom(8).hex()
    try:
        listener = socket.create_server(guests.address(name), family=socket.AF_UNIX)
    except (OSError, RuntimeError):  # Off Linux, or in a test that forbids sockets. Only subprocesses will notice.
        listener = None
    outer = export(bootstrap.environment(settings) | {guests.DOOR_VARIABLE: name})
    try:
        with _accepting(listener) if type(listener) is socket.socket else contextlib.nullcontext():
            yield
    finally:
        export(outer)


@contextlib.contextmanager
def _accepting(listener: socket.socket) -> Iterator[None]:
    with listener:
        thread = threading.Thread(target=_accept, args=(listener,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            with socket.socket(socket.AF_UNIX) as knock:
                knock.connect(listener.getsockname())
            thread.join()


def _accept(listener: socket.socket) -> None:
    """Until this process itself knocks."""
    while (pid := guests.peer_of(sock := listener.accept()[0])) != os.getpid():
        if pid is None:
            sock.close()
        else:
            threading.Thread(target=_serve, args=(sock,), daemon=True).start()
    sock.close()


def _serve(sock: socket.socket) -> None:
    with sock:
        serve(Wire(sock))
