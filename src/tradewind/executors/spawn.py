"""Starting a supervisor. This module is light, so that the supervisor can start while its caller still imports."""

import fcntl
import itertools
import os
import socket
import subprocess
import sys
from pathlib import Path

from msgspec.structs import replace

from tradewind.config import Settings
from tradewind.config.keys import environment_without_secrets
from tradewind.config.loading import MIRROR_VARIABLE
from tradewind.executors.strays import kill_survivors
from tradewind.model.code import digest_of
from tradewind.version import PROTOCOL


def installation_mark(settings: Settings, purpose: str = "") -> int:
    """Tells this installation's processes from another's. A supervisor ends all that carry its mark when it starts."""
    return int(digest_of(os.fsencode(os.path.realpath(settings.home) + purpose))[:10], 16)


def take_place(settings: Settings, kind: str) -> tuple[Settings, int]:
    """The first place of its kind in the home that no live process has: settings with its mirror, and its mark.

    Whatever its last occupant left running is gone on return.
    """
    Path(settings.home).mkdir(mode=0o700, parents=True, exist_ok=True)
    for number in itertools.count(1):
        folder = Path(settings.home, "places", f"{kind}-{number}")
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder / "lock", os.O_CREAT | os.O_WRONLY, 0o600)
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # Held until this process ends, and not by its forks.
            break
        except OSError:
            os.close(lock)
    mark = installation_mark(settings, folder.name)
    kill_survivors(mark)
    return replace(settings, mirror=str(folder / "code")), mark


def spawn_supervisor(
    settings: Settings, mark: int, clients: int
) -> tuple[subprocess.Popen[bytes], list[socket.socket]]:
    pairs = [socket.socketpair() for _ in range(clients)]
    fds = [theirs.fileno() for _, theirs in pairs]
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "tradewind.executors.supervisor", *map(str, (PROTOCOL, mark, *fds))],
        env=environment_without_secrets()
        | {"TRADEWIND_HOME": settings.home}
        | ({MIRROR_VARIABLE: settings.mirror} if settings.mirror else {}),
        pass_fds=fds,
        stdin=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C reaches `standalone` alone, which stops things in order.
    )
    for _, theirs in pairs:
        theirs.close()
    return process, [ours for ours, _ in pairs]
