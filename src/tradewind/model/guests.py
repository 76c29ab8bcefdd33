"""How a process that a task has started finds the task's link: at a socket that belongs to no file."""

import os
import socket
import struct

from tradewind.model import requests as r
from tradewind.model.marks import mark_of

# Names the socket of a local run. Under a supervisor, a process's mark names it.
DOOR_VARIABLE = "TRADEWIND_DOOR"
# A guest may ask what its task may, but does not report for it.
REFUSED = (r.Started, r.Finish, r.CallbacksDone, r.Parsed, r.Result, r.TriggerFired, r.WriteLog)


def address(name: int | str) -> str:
    return f"\0tradewind-{name}"


def own_door() -> str | None:
    mark = mark_of(os.getpid())
    name = os.environ.get(DOOR_VARIABLE) or (mark and mark[0])
    return address(name) if name else None


def peer_of(sock: socket.socket) -> int | None:
    """The id of the process at the other end, if it is this user's. Any user can reach such a socket."""
    pid, user, _ = struct.unpack("iII", sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return pid if user == os.geteuid() else None
