"""Noticing what has changed by looking at the database, so that whoever writes does nothing for it.

Any change to a run or its instances raises the run's revision. So three things show every change: the revisions of
the unfinished runs, the newest runs (which may have come and gone between two looks), and the audit log, which has
all that is done to a finished run.
"""

import functools
from collections import deque
from typing import Any, Literal

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection, Table

from tradewind.model.states import RunState
from tradewind.store import tables as t
from tradewind.store.statements import Prepared

Topic = Literal["definitions", "assets", "audit"]
# On PostgreSQL a row may become visible after one with a higher id. So new rows are read for this many looks.
_LOOKS_BACK = 25
# These take a scan of all DAGs.
_LOOKS_PER_DEFINITIONS = 5
_r, _d, _error = t.dag_run.c, t.dag.c, t.import_error.c
_UNFINISHED = Prepared(
    lambda _: (
        sa.select(_r.dag_id, sa.func.count(), sa.func.sum(_r.id), sa.func.sum(_r.revision))
        .where((_r.state == RunState.QUEUED.value) | (_r.state == RunState.RUNNING.value))
        .group_by(_r.state, _r.dag_id)
    )
)
_DAGS = Prepared(
    lambda _: sa.select(
        sa.func.count(),
        sa.func.sum(_d.version_id),
        sa.func.count(_d.warning),
        sa.func.count(_d.next_run_after),
        *(sa.func.sum(sa.case((flag, _d.version_id))) for flag in (_d.is_stale, _d.has_import_errors, _d.is_paused)),
    )
)
_ERRORS = Prepared(lambda _: sa.select(sa.func.count(), sa.func.max(_error.timestamp)))


class News(Struct):
    """What a browser should fetch again."""

    # The first event of a connection says this, so nothing that happened before it is missed.
    everything: bool = False
    # Those whose runs, instances or switches have changed.
    dags: set[str] = set()
    topics: set[Topic] = set()


class _Newest:
    """The rows that a table has gained, or that have changed soon after."""

    def __init__(self, table: Table, *columns: str) -> None:
        self._top, self._above = _statements(table, columns)
        self._tops: deque[int] = deque(maxlen=_LOOKS_BACK)
        self._rows: set[Any] = set()

    def look(self, db: Connection) -> set[Any]:
        self._tops.append(self._top.rows(db)[0][0])
        rows = set(self._above.rows(db, floor=min(self._tops) - _LOOKS_BACK))
        new, self._rows = rows - self._rows, rows
        return new


@functools.cache
def _statements(table: Table, columns: tuple[str, ...]) -> tuple[Prepared, Prepared]:
    key = table.c.id
    top = Prepared(lambda _: sa.select(sa.func.coalesce(sa.func.max(key), 0)))
    return top, Prepared(lambda _: sa.select(key, *table.c[columns]).where(key > sa.bindparam("floor")))


class Lookout:
    def __init__(self) -> None:
        self._runs, self._audit = _Newest(t.dag_run, "dag_id", "revision"), _Newest(t.audit_event, "dag_id")
        self._events = _Newest(t.asset_event, "asset_id")
        self._unfinished: set[Any] = set()
        self._definitions: object = None
        self._looks = 0

    def look(self, db: Connection) -> News:
        """What has changed since the last look."""
        unfinished = set(_UNFINISHED.rows(db))
        runs, audited, events = self._runs.look(db), self._audit.look(db), self._events.look(db)
        change = News(dags={row[0] for row in unfinished ^ self._unfinished})
        change.dags |= {row[1] for row in runs | audited if row[1]}
        self._unfinished = unfinished
        if audited:
            change.topics.add("audit")
        if events:
            change.topics.add("assets")
        if self._looks % _LOOKS_PER_DEFINITIONS == 0:
            was, self._definitions = self._definitions, (_DAGS.rows(db), _ERRORS.rows(db))
            if was != self._definitions:
                change.topics.add("definitions")
        self._looks += 1
        return change
