"""What the parts of the scheduler share: the cache, the current step's transaction, and its orders."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.executors.once import follow_latest
from tradewind.model.code import Manifest, Source, decode_manifest, digest_of
from tradewind.model.jobs import Code, Job
from tradewind.model.orders import Order, Start
from tradewind.model.remote import Dispatched
from tradewind.model.requests import Result
from tradewind.model.wire import encode
from tradewind.rules.state import Run
from tradewind.scheduler.dag_state import DagState
from tradewind.scheduler.jobs import LiveJob, QueryJob
from tradewind.scheduler.share import Share
from tradewind.scheduler.timers import Timers
from tradewind.store import installation, lookups
from tradewind.store.database import Store, Unavailable


def start_order(number: int, job: Job, **options: Any) -> Start:
    if code := getattr(job, "code", None):
        options.update(imports=code.source.imports, exact_imports=code.source.exact_imports)
    return Start(id=number, job=encode(job), **options)


class Context:
    def __init__(
        self, store: Store, settings: Settings, jobs: dict[int, LiveJob], ids: Iterator[int], member: int
    ) -> None:
        # Its id as a component of a fleet, or 0 if it is the only scheduler and runs everything itself.
        self.member, self.share = member, Share(member)
        self.store, self.settings, self.jobs, self.ids = store, settings, jobs, ids
        self.now = datetime.min
        self.timers = Timers()
        self.runs: dict[int, Run] = {}
        self.sources: dict[int, Source] = {}
        self.dags: dict[str, DagState] = {}
        self.snapshot: str | None = None
        self.manifest: Manifest = {}
        # Runs to advance, and DAGs that may be due a run.
        self.dirty: dict[int, Run] = {}
        self.untended: dict[str, None] = {}
        # Given only once the step has committed. If it fails instead, `undo` puts the records of live jobs back.
        self.orders: list[Order] = []
        self.mail: list[Dispatched] = []
        self.undo: list[Callable[[], object]] = []
        # The run or the DAG that an unexpected error would be blamed on.
        self.working_on: int | str | None = None
        # The DAG of each run that this step has created.
        self.created: dict[int | str | None, str] = {}
        self.transaction = contextlib.ExitStack()
        self._db: Connection | None = None

    @property
    def db(self) -> Connection:
        """The step's transaction. A step that never asks for it costs the database nothing."""
        if self._db is None:
            self._db = self.transaction.enter_context(self.store.write())
            self.transaction.callback(setattr, self, "_db", None)
        return self._db

    @property
    def culprit(self) -> int | str | None:
        """A run that a failed step created is gone with it, and its DAG would only create it again."""
        return self.created.get(self.working_on, self.working_on)

    def dag(self, dag_id: str) -> DagState | None:
        if dag_id not in self.dags and self.share.has(self.db, dag_id) and (state := DagState.load(self.db, dag_id)):
            self.dags[dag_id] = state
        return self.dags.get(dag_id)

    def wake(self, run: Run) -> None:
        self.dirty[run.record.id] = run

    def release(self, run_id: int, key: Any) -> None:
        if (run := self.runs.get(run_id)) and key in run.held:
            run.release(key)
            self.wake(run)

    def load_snapshot(self) -> None:
        snapshot = installation.get(self.db, "snapshot")
        if snapshot != self.snapshot:
            content = snapshot and lookups.code(self.db, snapshot)
            self.snapshot, self.manifest = snapshot, decode_manifest(content or b"{}", Unavailable)
            vars(self).pop("python_code", None)
            follow_latest(self.settings, self.db)

    @functools.cached_property
    def python_code(self) -> str:
        return digest_of(encode([digest for name, digest in self.manifest.items() if name.endswith(".py")]))

    def is_current(self, source: Source) -> bool:
        """Whether the latest snapshot holds the very files that this was parsed from."""
        return self.snapshot is not None and source.modules.items() <= self.manifest.items()

    def code_of(self, run: Run) -> Code:
        assert run.record.snapshot
        return Code(self.sources[run.record.id], run.record.snapshot, run.graph.dag.profile.for_jobs())

    def start(self, purpose: LiveJob, job: Job, **options: Any) -> int:
        number = next(self.ids)
        self.jobs[number] = purpose
        self.undo.append(lambda: self.jobs.pop(number))
        self.orders.append(start_order(number, job, **options))
        return number

    def end(self, number: int) -> LiveJob:
        job = self.jobs.pop(number)
        self.undo.append(lambda: self.jobs.setdefault(number, job))
        return job

    def run_timers(self) -> None:
        for function, *arguments in self.timers.due(self.now):
            function(*arguments)

    def query(self, job: Job, on_result: Callable[[Result], None]) -> None:
        self.start(QueryJob(self, on_result), job, timeout=self.settings.core.extension_timeout)

    def change(self, record: object, field: str, value: object) -> None:
        """Change a live job's record, unless the step fails."""
        self.undo.append(functools.partial(setattr, record, field, getattr(record, field)))
        setattr(record, field, value)
