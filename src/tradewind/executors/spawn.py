"""Starting a supervisor. This module is light, so that the supervisor can start while its caller still imports."""

import os
import socket
import subprocess
import sys

from tradewind.config import Settings
from tradewind.config.keys import SECRET_VARIABLES
from tradewind.config.settings import MIRROR_VARIABLE
from tradewind.model.code import digest_of


def installation_mark(settings: Settings, purpose: str = "") -> int:
    """Tells this installation's processes from another's. A supervisor ends all that carry its mark when it starts."""
    return int(digest_of(os.fsencode(os.path.realpath(settings.home) + purpose))[:10], 16)


def spawn_supervisor(
    settings: Settings, mark: int, clients: int
) -> tuple[subprocess.Popen[bytes], list[socket.socket]]:
    pairs = [socket.socketpair() for _ in range(clients)]
    fds = [theirs.fileno() for _, theirs in pairs]
    environment = {name: value for name, value in os.environ.items() if name.upper() not in SECRET_VARIABLES}
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "tradewind.executors.supervisor", str(mark), *map(str, fds)],
        env=environment
        | {"TRADEWIND_HOME": settings.home}
        | ({MIRROR_VARIABLE: settings.mirror} if settings.mirror else {}),
        pass_fds=fds,
        stdin=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C reaches `standalone` alone, which stops things in order.
    )
    for _, theirs in pairs:
        theirs.close()
    return process, [ours for ours, _ in pairs]
