"""What each live process is for. These records outlast the scheduler's cache of the database."""

from collections.abc import Callable, Hashable

from msgspec import Struct

from tradewind.model.requests import Result
from tradewind.model.runs import AttemptId
from tradewind.rules.admission import Needs


class AttemptJob(Struct, eq=False):
    id: AttemptId
    name: str
    # What it occupies. Emptied once its outcome is committed.
    needs: Needs
    # Empty for a process of the scheduler's own supervisor.
    executor: str = ""


class CallbackJob(Struct, eq=False):
    run: int
    key: str
    dag_id: str


class QueryJob(Struct, eq=False):
    """A question to author code. Its answer is dropped if the cache that asked has been rebuilt since."""

    asked_by: object
    on_result: Callable[[Result], None] | None


class TriggerHostJob(Struct, eq=False):
    # The authors' Python files, as they were when it started.
    code: str
    ids: dict[Hashable, int] = {}
    keys: dict[int, Hashable] = {}
    is_stopping: bool = False


LiveJob = AttemptJob | CallbackJob | QueryJob | TriggerHostJob
