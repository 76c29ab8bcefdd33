"""When past runs had to have succeeded. It is worked out from their DAGs, so it holds for imported runs too."""

import bisect
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.dag import DeadlineDef
from tradewind.model.states import RunState, RunType
from tradewind.store import dags
from tradewind.store import tables as t

_r = t.dag_run.c


class Deadlines:
    def __init__(self, db: Connection) -> None:
        self._db = db
        self._defined: dict[int, tuple[DeadlineDef, ...]] = {}
        self._successes: dict[str, list[Any]] = {}

    def defined(self, version_id: int) -> tuple[DeadlineDef, ...]:
        if version_id not in self._defined:
            self._defined[version_id] = dags.version(self._db, version_id).dag.deadlines
        return self._defined[version_id]

    def of(self, run: Any) -> Iterator[tuple[DeadlineDef, datetime]]:
        """For a row of `dag_run`."""
        for deadline in self.defined(run.version_id):
            if reference := self._reference(run, deadline):
                yield deadline, reference + timedelta(seconds=deadline.interval)

    def _reference(self, run: Any, deadline: DeadlineDef) -> datetime | None:
        reference: datetime | None = deadline.fixed
        if deadline.reference == "scheduled_interval_end":
            reference = run.data_interval_end if run.run_type == RunType.SCHEDULED else None
        elif deadline.reference in ("queued_at", "logical_date"):
            reference = getattr(run, deadline.reference)
        elif deadline.reference == "average_runtime" and run.queued_at:
            if run.dag_id not in self._successes:
                query = sa.select(_r.end_date, _r.start_date).filter_by(dag_id=run.dag_id, state=RunState.SUCCESS)
                self._successes[run.dag_id] = sorted(tuple(row) for row in self._db.execute(query) if all(row))
            count = bisect.bisect(ended := self._successes[run.dag_id], (run.queued_at,))
            spans = [end - start for end, start in ended[max(0, count - deadline.max_runs) : count]]
            if len(spans) >= max(1, deadline.min_runs):
                reference = run.queued_at + sum(spans, timedelta()) / len(spans)
        return reference
