"""Everything that author code can ask of the control world, or tell it.

A request's type parameter is the type of its reply. XCom values are JSON text that only the author world decodes; a
value that is not plain JSON is an object with the key `TYPE_KEY`.
"""

from datetime import datetime
from typing import Any, Generic, TypeVar

from msgspec import Struct

from tradewind.model.assets import AssetDef, AssetEvent, AssetRef
from tradewind.model.code import Source
from tradewind.model.dag import DagDef, TaskEvent
from tradewind.model.profile import Profile
from tradewind.model.runs import InstanceInfo, Outcome, RunInfo, Watch
from tradewind.model.secrets import ConnectionData
from tradewind.model.states import RunState, TaskState

TYPE_KEY = "__classname__"
MAX_XCOM_BYTES = 64 * 2**20
MAX_XCOM_KEY_LENGTH = 512

R = TypeVar("R")


def xcom_problem(key: str, value: str) -> str | None:
    if not 0 < len(key) <= MAX_XCOM_KEY_LENGTH or "\0" in key:
        return f"an XCom's key must be 1 to {MAX_XCOM_KEY_LENGTH} characters of text, not {key[:80]!r}"
    if len(value) > MAX_XCOM_BYTES:
        return f"XCom {key!r} is over {MAX_XCOM_BYTES >> 20} MiB: store the data elsewhere and pass its address"
    return None


class Request(Struct, Generic[R], frozen=True, tag=True, omit_defaults=True):
    pass


# Answered by the supervisor.


class MaskSecrets(Request[None], frozen=True):
    """Hide these from everything that this process writes or reports from now on."""

    secrets: tuple[str, ...]


class WriteLog(Request[None], frozen=True):
    """Append to another log than the process's own: the trigger host writes to each deferred task's."""

    log: str
    text: str


# Variables and Connections. The caller looks in its own environment unless the answer came from a secrets backend.


class Secret(Struct, Generic[R], frozen=True):
    value: R | None = None
    from_backend: bool = False


class GetVariable(Request[Secret[str]], frozen=True):
    key: str


class SetVariable(Request[None], frozen=True):
    key: str
    value: str
    description: str | None = None


class DeleteVariable(Request[None], frozen=True):
    key: str


class ListVariables(Request[list[str]], frozen=True):
    prefix: str = ""


class GetConnection(Request[Secret[ConnectionData]], frozen=True):
    conn_id: str


# XComs.


class XComKey(Struct, frozen=True, array_like=True):
    dag_id: str
    run_id: str
    task_id: str
    key: str


class GetXCom(Request[str | None], frozen=True):
    of: XComKey
    map_index: int = -1
    # Take the latest from this run and those with an earlier logical date.
    include_prior_dates: bool = False


class GetXComItem(Request[str | None], frozen=True):
    """One item of an unmapped task's list, or a [key, value] pair of its dict. None if the value is neither."""

    of: XComKey
    position: int


class CountXComs(Request[int], frozen=True):
    """How many of the task's instances have pushed this key."""

    of: XComKey


class GetXComPage(Request[list[tuple[int, str]]], frozen=True):
    """(map index, value) for the task's instances, in order. A page ends early once it holds a few megabytes."""

    of: XComKey
    offset: int
    limit: int
    include_prior_dates: bool = False


class FindXCom(Request[XComKey | None], frozen=True):
    """Where the value that was pushed last is. None stands for any task or key."""

    dag_id: str
    run_id: str
    task_id: str | None
    key: str | None
    include_prior_dates: bool = False


class PushXCom(Request[None], frozen=True):
    """Store a value of the attempt's own instance, durably. None deletes the key."""

    key: str
    value: str | None


class GetTaskStore(Request[str | None], frozen=True):
    """Read what the instance keeps from one try to the next. A clear empties it."""

    key: str
    # Read that asset's store instead.
    asset: AssetDef | AssetRef | None = None


class SetTaskStore(Request[None], frozen=True):
    """A value of None deletes the key or, given None for that too, every key."""

    key: str | None
    value: str | None
    asset: AssetDef | AssetRef | None = None


class RecordUsage(Request[None], frozen=True):
    """Add to the try's figures."""

    rows: int | None
    bytes: int | None
    cost: float | None


# Other runs and tasks.


class FindRuns(Request[list[RunInfo]], frozen=True):
    """Latest first, by logical date and then by `run_after`."""

    dag_id: str
    run_ids: tuple[str, ...] | None = None
    logical_dates: tuple[datetime, ...] | None = None
    states: tuple[RunState, ...] | None = None
    # Only runs with an earlier logical date.
    before: datetime | None = None
    limit: int | None = None
    # Only runs with this logical date or a later one.
    since: datetime | None = None


class FindInstances(Request[list[InstanceInfo]], frozen=True):
    dag_id: str
    run_ids: tuple[str, ...] | None = None
    logical_dates: tuple[datetime, ...] | None = None
    task_ids: tuple[str, ...] | None = None
    group_id: str | None = None


class CheckWatch(Request[str | None], frozen=True):
    """None while the watch does not hold; else "allowed", or the `failed` state that a target is in."""

    watch: Watch


class DagSummary(Struct, frozen=True):
    is_paused: bool
    task_ids: tuple[str, ...]
    group_ids: tuple[str, ...]


class GetDag(Request[DagSummary | None], frozen=True):
    dag_id: str


class GetPastProfiles(Request[dict[str, Profile]], frozen=True):
    """The profile under which each of these DAGs has run, if it has."""

    dag_ids: tuple[str, ...]


class TriggerRun(Request[RunInfo], frozen=True):
    """Raises Conflict if the run exists, unless `reset` asks to clear it."""

    dag_id: str
    run_id: str | None = None
    logical_date: datetime | None = None
    run_after: datetime | None = None
    conf: dict[str, Any] = {}
    note: str | None = None
    reset: bool = False


# Assets.


class GetTriggeringEvents(Request[list[AssetEvent]], frozen=True):
    dag_id: str
    run_id: str


class GetAssetEvents(Request[list[AssetEvent]], frozen=True):
    of: AssetDef | AssetRef
    after: datetime | None = None
    before: datetime | None = None
    ascending: bool = True
    limit: int | None = None


class GetAsset(Request[AssetDef | None], frozen=True):
    ref: AssetRef


# Code.


class ReadCode(Request[bytes], frozen=True):
    digest: str


# Reports about the job itself.


class Started(Request[None], frozen=True):
    """Told, not asked, once templates are rendered. The supervisor masks the fields and then shortens them."""

    rendered_fields: dict[str, Any] = {}


class Verdict(Struct, frozen=True):
    """What was committed. The state is None if the attempt had been replaced and its outcome was refused."""

    state: TaskState | None
    end_date: datetime | None = None
    # The event whose callbacks this process now owes. It tells `CallbacksDone` after running them.
    event: TaskEvent | None = None


class Finish(Request[Verdict], frozen=True):
    outcome: Outcome
    rendered_map_index: str | None = None
    # Rendered fields to store in place of those that `Started` gave.
    rendered_fields: dict[str, Any] | None = None


class CallbacksDone(Request[None], frozen=True):
    pass


class Parsed(Request[None], frozen=True):
    source: Source
    dags: tuple[DagDef, ...] = ()
    error: str | None = None
    # It may have used a Variable, the network, a subprocess or a file elsewhere, so only time tells when it changes.
    volatile: bool = False
    seconds: float = 0
    # Why plugins could not be loaded, by file or entry point. None if the parse did not get so far as to know.
    plugin_errors: dict[str, str] | None = None
    warnings: tuple[str, ...] = ()
    # The files, patterns and calendars that a spec looked for, found or not.
    sought: tuple[str, ...] = ()
    # The DAGs that a broken spec would have defined.
    broken_ids: tuple[str, ...] = ()
    # The topics of `Announce` that plugins listen to. It counts only where `plugin_errors` does.
    heard: tuple[str, ...] = ()


class Result(Request[None], frozen=True):
    """The encoded answer of a job that computes one, or why it could not."""

    value: bytes = b"\xc0"
    error: str | None = None


class TriggerFired(Request[None], frozen=True):
    id: int
    # The payload as encoded JSON.
    event: str | None = None
    # Why it ended without an event: it raised, returned, or blocked the host's loop.
    error: str | None = None
    # Set by an event that ends the task without resuming it, with the XComs to store.
    end_state: TaskState | None = None
    xcoms: dict[str, str] = {}


WRITES = (SetVariable, DeleteVariable, PushXCom, SetTaskStore, RecordUsage, TriggerRun)
AnyRequest = (
    MaskSecrets | WriteLog | GetVariable | SetVariable | DeleteVariable | ListVariables | GetConnection | GetXCom
    | GetXComItem | CountXComs | GetXComPage | PushXCom | GetTaskStore | SetTaskStore | FindRuns | FindInstances
    | CheckWatch | GetDag | TriggerRun | GetTriggeringEvents | GetAssetEvents | GetAsset | ReadCode | Started | Finish
    | CallbacksDone | Parsed | Result | TriggerFired
    | FindXCom | GetPastProfiles | RecordUsage
)  # fmt: skip


class Asked(Struct, frozen=True, array_like=True):
    """A request on the wire. An `id` of 0 wants no reply."""

    id: int
    request: AnyRequest
