"""What the control world tells a supervisor, and what it hears back."""

from msgspec import Struct

from tradewind.model.jobs import HostFile


class Start(Struct, frozen=True, kw_only=True, tag=True, omit_defaults=True):
    """Run a job in a fresh process. `id` names it from now on."""

    id: int
    # An encoded `Job`.
    job: bytes
    log: str | None = None
    timeout: float | None = None
    # How long SIGTERM gets before SIGKILL.
    grace: float = 1
    # What its template should have imported and, with `exact_imports`, nothing more.
    imports: tuple[str, ...] = ()
    exact_imports: bool = False
    # Jobs with the same key may be forked from one execution of their DAG file.
    host: tuple[str, HostFile] | None = None


class Send(Struct, frozen=True, tag=True):
    id: int
    # An encoded `ToAuthor`.
    message: bytes


class Stop(Struct, frozen=True, tag=True):
    id: int
    reason: str


class Retire(Struct, frozen=True, tag=True):
    """No more jobs will come for this file host."""

    host: str


class Renew(Struct, frozen=True, tag=True):
    """Kill every job unless this comes again by then, on the monotonic clock: others are about to run them anew."""

    until: float


Order = Start | Send | Stop | Retire | Renew


class Heard(Struct, frozen=True, tag=True):
    id: int
    # An encoded `Asked`.
    message: bytes
    pid: int = 0


class Exited(Struct, frozen=True, tag=True, omit_defaults=True):
    """The process is gone, and so is everything that it started."""

    id: int
    # How it ended, to follow "its process": "was killed by SIGKILL".
    how: str = "exited"
    # The masked end of its output, if it had no log.
    output: str = ""
    # It went down with its template or file host, through no fault of its own.
    lost: bool = False


class Logged(Struct, frozen=True, tag=True):
    """Masked and stamped lines for a `relayed` log."""

    id: int
    log: str
    message: bytes


Event = Heard | Exited | Logged


class Forked(Struct, frozen=True, array_like=True):
    """From a template or file host: it has forked a child or, given an exit code, reaped one."""

    pid: int
    exit_code: int | None = None
