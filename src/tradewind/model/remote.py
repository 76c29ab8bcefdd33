"""What passes between schedulers, couriers and workers."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from tradewind.model.orders import Exited, Start
from tradewind.model.requests import CallbacksDone, Finish, Started, TriggerFired, Verdict
from tradewind.model.runs import AttemptId

MAX_CALL_BYTES = 512 * 2**20


class Ticket(Struct, frozen=True, kw_only=True):
    """All that travels through a broker or a pod's spec. Whoever first presents the credential runs the attempt.

    A worker reads only the credential, which means nothing to it, so the protocol's version is checked at the claim.
    """

    attempt: AttemptId
    dag_id: str
    run_id: str
    task_id: str
    map_index: int
    try_number: int
    queue: str
    priority: int = 0
    executor_config: dict[str, Any] = {}
    credential: str


class Errand(Struct, frozen=True):
    ticket: Ticket
    start: Start
    # Its process has callbacks to run, and so waits to hear what became of its outcome.
    awaits_verdict: bool


# From a scheduler to its couriers.


class Deliver(Struct, frozen=True, tag=True):
    executor: str
    ticket: Ticket


class Withdraw(Struct, frozen=True, tag=True):
    """The attempt is over, or is no longer wanted and was never claimed."""

    executor: str
    attempt: AttemptId
    failed: bool = False


class Adopt(Struct, frozen=True, tag=True):
    """These are now all the attempts that this scheduler has with the executor."""

    executor: str
    attempts: list[AttemptId]


Dispatched = Deliver | Withdraw | Adopt


# News of an attempt, for its scheduler.


class Claimed(Struct, frozen=True, tag=True):
    hostname: str
    at: datetime


class Waiting(Struct, frozen=True, tag=True):
    """Why no worker has it yet."""

    reason: str


class Gone(Struct, frozen=True, tag=True):
    """Its processes have ended, or it will never get any."""

    reason: str
    # Through no fault of its own, so that it runs again without using up a retry.
    lost: bool = False

    @classmethod
    def after(cls, exited: Exited) -> "Gone":
        return cls(f"its process {exited.how}{'' if exited.lost else ' before the task had ended'}", exited.lost)


class News(Struct, frozen=True, array_like=True):
    attempt: AttemptId
    what: Claimed | Waiting | Started | Finish | CallbacksDone | Gone | TriggerFired
    pid: int = 0
    # When it happened, which after an outage may be long before it is heard.
    at: datetime | None = None


# Between a worker and the execution API.


class LogPart(Struct, frozen=True, array_like=True):
    offset: int
    data: bytes


class Update(Struct, frozen=True, omit_defaults=True):
    credential: str
    log: LogPart | None = None
    news: list[News] = []


class Exchange(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Sending it twice does no harm. Each one renews the worker's lease.

    It comes with a key that the worker has made up, and that counts once the worker has claimed an attempt with it.
    """

    protocol: int
    # By the worker's clock, like the times of its news.
    now: datetime
    worker_id: int = 0
    hostname: str = ""
    pid: int = 0
    queues: list[str] = []
    claims: list[str] = []
    # The same for each repeat of these claims, and never used for others.
    claim_number: int = 0
    updates: list[Update] = []
    # Asks for `Instructions.stops` and `verdicts`.
    listens: bool = False
    # Its processes are gone, and it takes no more work.
    leaves: bool = False


class Instructions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    # 0 if the worker has no lease: it has never claimed an attempt, or it was given up.
    worker_id: int = 0
    lease_seconds: float = 0
    # By credential. A claim that is missing was refused.
    errands: dict[str, Errand] = {}
    snapshot: str | None = None
    # Attempts that are no longer this worker's to run, and why.
    stops: list[tuple[AttemptId, str]] = []
    verdicts: list[tuple[AttemptId, Verdict]] = []


class Ask(Struct, frozen=True):
    """A request of an attempt. Those that write are numbered, and sent one at a time."""

    credential: str
    asked: bytes
    write_number: int = 0


class Wants(Struct, frozen=True, omit_defaults=True):
    # By pool: the rank of its best instance that waits only for that pool, and the slots that it needs.
    pools: dict[str, tuple[tuple[bool, int, datetime, int, int], int]] = {}
    # The DAGs whose runs its instances watch.
    dags: frozenset[str] = frozenset()
