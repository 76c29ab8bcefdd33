"""Keeping the summaries of task instances true. `queries/summarised.py` reads them.

A summary covers whole runs, and only finished ones. Those change only under `operations.runs.lock`, which marks their
summaries as outdated in the same transaction. So lists are right whether or not `summarise` ever runs.
"""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.states import UNFINISHED_RUNS
from tradewind.store import tables as t
from tradewind.store.database import Store
from tradewind.store.statements import Prepared

# A list reads a few summaries' instances and all summaries' rows, so this balances the two at millions of instances.
INSTANCES_PER_SUMMARY = 4000
_MOST_RUNS = 2000
_LOCK = 0x73756D6D
_r, _i, _s, _o = t.dag_run.c, t.task_instance.c, t.instance_summary.c, t.outdated_summary.c
_UNCOVERED = (_r.summary_id == 0, _r.state.not_in(UNFINISHED_RUNS))
_SIZE = Prepared(lambda _: sa.select(sa.func.count()).where(_i.dag_run_id == sa.bindparam("run")))


def outdate(db: Connection, *conditions: Any) -> None:
    """For the runs that meet these conditions, which the caller has locked."""
    covering = sa.select(_r.summary_id).where(*conditions, _r.summary_id != 0).distinct()
    db.execute(t.outdated_summary.insert().from_select(["summary_id"], covering))


def summarise(_: object, store: Store) -> None:
    """Take outdated summaries apart, and cover the runs that have finished. With nothing to do it writes nothing."""
    with store.read() as db:
        outdated = db.scalars(sa.select(_o.summary_id).distinct()).all()
    for summary in outdated:
        with _turn(store) as db:
            _take_apart(db, summary)
    with store.read() as db:
        ids = sorted(db.scalars(sa.select(_r.id).where(*_UNCOVERED)))
    while ids:
        with store.read() as db:
            runs, size = first_runs(db, ids[:_MOST_RUNS], INSTANCES_PER_SUMMARY)
        if size < INSTANCES_PER_SUMMARY and len(runs) < _MOST_RUNS:
            return
        with _turn(store) as db:
            _cover(db, runs)
        del ids[: len(runs)]


@contextlib.contextmanager
def _turn(store: Store) -> Iterator[Connection]:
    with store.write() as db:
        if not store.is_sqlite:
            db.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
        yield db
    time.sleep(0.001)  # SQLite's other writers get theirs.


def _take_apart(db: Connection, summary: int) -> None:
    db.execute(sa.select(_r.id).where(_r.summary_id == summary).order_by(_r.id).with_for_update(key_share=True))
    for table in (t.instance_summary, t.outdated_summary):
        db.execute(table.delete().where(table.c.summary_id == summary))
    db.execute(t.dag_run.update().where(_r.summary_id == summary).values(summary_id=0))


def first_runs(db: Connection, ids: list[int], instances: int) -> tuple[list[int], int]:
    """As many of these runs as it takes to reach this many instances, or all; and how many instances they have."""
    total = 0
    for count, run in enumerate(ids, 1):
        if (total := total + _SIZE.rows(db, run=run)[0][0]) >= instances:
            return ids[:count], total
    return ids, total


def _cover(db: Connection, runs: list[int]) -> None:
    locked = sa.select(_r.id, sa.and_(*_UNCOVERED)).where(_r.id.in_(runs)).order_by(_r.id)
    if not (runs := [run for run, is_still in db.execute(locked.with_for_update(key_share=True)) if is_still]):
        return
    summary = runs[0]
    db.execute(t.dag_run.update().where(_r.id.in_(runs)).values(summary_id=summary))
    groups, ranges = t.SUMMARY_GROUPS, t.SUMMARY_RANGES
    ends = {f"{end}_{c.name}": (getattr(sa.func, end), c) for c in ranges for end in ("min", "max")}
    names = ["summary_id", "count", *(column.name for column in groups), *ends]
    by_dag = sa.select(sa.literal(summary), sa.func.count(), *groups, *(end(c) for end, c in ends.values()))
    by_dag = by_dag.join_from(t.dag_run, t.task_instance).where(_r.id.in_(runs), _i.dag_run_id.in_(runs))
    by_dag = by_dag.group_by(*groups, _i.map_index < 0, *(column.is_(None) for column in ranges if column.nullable))
    db.execute(t.instance_summary.insert().from_select(names, by_dag))
    rest = [_s[column.name] for column in groups[1:]]
    of_all = sa.select(sa.literal(summary), sa.func.sum(_s["count"]), sa.literal(""), *rest)
    of_all = of_all.add_columns(*(end(_s[name]) for name, (end, _) in ends.items())).where(_s.summary_id == summary)
    nulls = (_s[f"min_{column.name}"].is_(None) for column in ranges if column.nullable)
    of_all = of_all.group_by(*rest, _s.min_map_index < 0, *nulls)
    db.execute(t.instance_summary.insert().from_select(names, of_all))
