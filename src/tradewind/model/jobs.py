"""The work that the control world hands to a fresh author process."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from tradewind.model.assets import AssetDef, AssetEvent
from tradewind.model.code import Source
from tradewind.model.dag import CallbackEvent
from tradewind.model.lint import Options
from tradewind.model.profile import AIRFLOW_3, Profile
from tradewind.model.runs import InstanceInfo, Resumption, RunInfo
from tradewind.model.secrets import ConnectionData
from tradewind.schedules import Bounds, Custom, Slot


class _Job(Struct, frozen=True, kw_only=True, tag=True, omit_defaults=True):
    pass


class ParseFile(_Job, frozen=True, kw_only=True):
    """Execute a DAG file as it is now, and report `Parsed`."""

    file: str
    # For specs: the pattern and calendar files, each with the globs that it claims.
    shared: dict[str, tuple[str, ...]] = {}
    # Ahead of that, report a `Result`: the list of `Finding` for `tradewind check`.
    inspect: bool = False
    # Or the list of `Violation` for `tradewind lint`, under these settings of its rules.
    lint: dict[str, Options] | None = None


class Preload(_Job, frozen=True, kw_only=True):
    """Import these modules, then fork jobs: the process becomes a template."""

    imports: tuple[str, ...]


class Code(Struct, frozen=True):
    """The code that a run is pinned to."""

    source: Source
    snapshot: str
    profile: Profile = AIRFLOW_3


class HostFile(_Job, frozen=True, kw_only=True):
    """Execute a pure DAG file once, then fork the attempts of one run."""

    code: Code


class RunTask(_Job, frozen=True, kw_only=True):
    """Run one attempt and report `Finish`."""

    code: Code
    run: RunInfo
    instance: InstanceInfo
    # For a mapped instance: the length of each task's output that its expansion depends on.
    lengths: dict[str, int] = {}
    # For a mapped instance: how many there are.
    instance_count: int | None = None
    reschedule_count: int = 0
    resume: Resumption | None = None
    # Replies that the scheduler knew would be asked for: encoded request to encoded value.
    answers: dict[bytes, bytes] = {}
    # With an XCom backend: the XComs of the try before, for it to purge.
    replaced_xcoms: dict[str, str] = {}


class RunCallback(_Job, frozen=True, kw_only=True):
    """Run the callbacks, mails and listeners for one event of a run or, given `instance`, of a task."""

    code: Code
    run: RunInfo
    event: CallbackEvent
    instance: InstanceInfo | None = None
    # What ended the attempt or the run.
    reason: str | None = None
    # For a run's event: the instance whose context the callback gets, as in Airflow.
    last_instance: InstanceInfo | None = None
    # For "deadline": which of the DAG's deadlines, and when it fell.
    deadline: tuple[int, datetime] | None = None
    # As in Airflow, marking a run by hand tells the listeners but not the DAG's own callbacks.
    listeners_only: bool = False
    # For "purge": XComs that have left the database, for the XCom backend to remove what it keeps.
    xcoms: dict[str, str] = {}


class Announce(_Job, frozen=True, kw_only=True):
    """Call the listeners for an asset, an alias by its name, an event, or a file's path and its import error."""

    topic: Literal["asset", "alias", "event", "new_error", "same_error"]
    about: AssetDef | str | tuple[str, str] | None = None
    event: AssetEvent | None = None


class WeighTasks(_Job, frozen=True, kw_only=True):
    """Ask the authors' priority strategies about these instances. The `Result` is a list of integers."""

    code: Code
    run: RunInfo
    instances: tuple[InstanceInfo, ...]


class ListSlots(_Job, frozen=True, kw_only=True):
    """Ask an author's timetable for up to `count` slots after `last`. The `Result` is a list of `Slot`."""

    schedule: Custom
    bounds: Bounds
    last: Slot | None
    count: int


class InferInterval(_Job, frozen=True, kw_only=True):
    """Ask an author's timetable for a manual run's interval. The `Result` is a `Slot`."""

    schedule: Custom
    run_after: datetime


class LookUpSecret(_Job, frozen=True, kw_only=True):
    """Ask the configured secrets backend. The `Result` is text, a `ConnectionData` or None."""

    kind: Literal["variable", "connection"]
    key: str


class TryConnection(_Job, frozen=True, kw_only=True):
    """The `Result` says whether it works, or None if it is not found. Any message is its `error`, which is masked."""

    conn_id: str
    given: ConnectionData | None = None


class SendMail(_Job, frozen=True, kw_only=True):
    """Mail as tasks do, since the backend and the server's login are the authors' to provide."""

    to: tuple[str, ...]
    subject: str
    html: str


class ListPlugins(_Job, frozen=True, kw_only=True):
    """Load the plugins as they are now. The `Result` is a list of `Plugin`."""


class ListConnectionTypes(_Job, frozen=True, kw_only=True):
    """The `Result` is a list of `ConnectionType`."""


class HostTriggers(_Job, frozen=True, kw_only=True):
    """Run triggers as `StartTrigger` and `CancelTrigger` arrive, until stopped."""


Job = (
    ParseFile
    | Preload
    | HostFile
    | RunTask
    | RunCallback
    | Announce
    | WeighTasks
    | ListSlots
    | InferInterval
    | LookUpSecret
    | TryConnection
    | ListConnectionTypes
    | SendMail
    | ListPlugins
    | HostTriggers
)


class StartTrigger(Struct, frozen=True, kw_only=True, tag=True):
    id: int
    classpath: str
    kwargs: str
    # Where its log lines go; see `WriteLog`.
    log: str
    # None for an asset's watcher, which goes on after each event.
    instance: InstanceInfo | None = None


class CancelTrigger(Struct, frozen=True, tag=True):
    id: int


class Reply(Struct, frozen=True, tag=True, omit_defaults=True):
    """The answer to request `id`: an encoded value, or the name of an error in `model.errors` and its message."""

    id: int
    value: bytes = b"\xc0"
    error: tuple[str, str] | None = None


# Everything that an author process can receive.
ToAuthor = Job | Reply | StartTrigger | CancelTrigger
