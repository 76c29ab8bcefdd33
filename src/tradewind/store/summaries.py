"""Keeping the summaries of task instances true. `queries/summarised.py` reads them.

A summary covers whole runs, and only finished ones. Those change only under `operations.runs.lock`, which marks their
summaries as outdated in the same transaction. So lists are right whether or not `summarise` ever runs.
"""

import time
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
_r, _s, _o = t.dag_run.c, t.instance_summary.c, t.outdated_summary.c
_UNCOVERED = (_r.summary_id == 0, _r.state.not_in(UNFINISHED_RUNS))
_SIZE = Prepared(lambda _: sa.select(sa.func.count()).where(t.task_instance.c.dag_run_id == sa.bindparam("run")))


def outdate(db: Connection, *conditions: Any) -> None:
    """For the runs that meet these conditions, which the caller has locked."""
    covering = sa.select(_r.summary_id).where(*conditions, _r.summary_id != 0).distinct()
    db.execute(t.outdated_summary.insert().from_select(["summary_id"], covering))


def summarise(_: object, store: Store) -> None:
    """Take outdated summaries apart, and cover the runs that have finished. With nothing to do it writes nothing."""
    for find, change in ((_outdated, _take_apart), (_next_runs, _cover)):
        while True:
            with store.read() as db:
                found = find(db)
            if not found:
                break
            with store.write() as db:
                if not store.is_sqlite:
                    db.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
                change(db, found)
            time.sleep(0.001)  # SQLite's other writers get their turn.


def _outdated(db: Connection) -> list[int]:
    return list(db.scalars(sa.select(_o.summary_id).limit(1)))


def _take_apart(db: Connection, summaries: list[int]) -> None:
    db.execute(sa.select(_r.id).where(_r.summary_id.in_(summaries)).order_by(_r.id).with_for_update(key_share=True))
    for table in (t.instance_summary, t.outdated_summary):
        db.execute(table.delete().where(table.c.summary_id.in_(summaries)))
    db.execute(t.dag_run.update().where(_r.summary_id.in_(summaries)).values(summary_id=0))


def _next_runs(db: Connection) -> list[int]:
    """None, unless they would fill a summary."""
    ids = list(db.scalars(sa.select(_r.id).where(*_UNCOVERED).order_by(_r.id).limit(_MOST_RUNS)))
    runs, size = first_runs(db, ids, INSTANCES_PER_SUMMARY)
    return runs if size >= INSTANCES_PER_SUMMARY or len(ids) == _MOST_RUNS else []


def first_runs(db: Connection, ids: list[int], instances: int) -> tuple[list[int], int]:
    """As many of these runs as it takes to reach this many instances, or all; and how many instances they have."""
    total = 0
    for count, run in enumerate(ids, 1):
        if (total := total + _SIZE.rows(db, run=run)[0][0]) >= instances:
            return ids[:count], total
    return ids, total


def _cover(db: Connection, runs: list[int]) -> None:
    still = sa.select(_r.id).where(_r.id.in_(runs), *_UNCOVERED).order_by(_r.id)
    if not (runs := list(db.scalars(still.with_for_update(key_share=True)))):
        return
    summary = runs[0]
    db.execute(t.dag_run.update().where(_r.id.in_(runs)).values(summary_id=summary))
    groups, ranges = t.SUMMARY_GROUPS, t.SUMMARY_RANGES
    ends = {f"{end}_{c.name}": (getattr(sa.func, end), c) for c in ranges for end in ("min", "max")}
    names = ["summary_id", "count", *(column.name for column in groups), *ends]
    by_dag = sa.select(sa.literal(summary), sa.func.count(), *groups, *(end(c) for end, c in ends.values()))
    by_dag = by_dag.join_from(t.dag_run, t.task_instance).where(_r.id.in_(runs))
    by_dag = by_dag.group_by(*groups, *(column.is_(None) for column in ranges if column.nullable))
    db.execute(t.instance_summary.insert().from_select(names, by_dag))
    rest = [_s[column.name] for column in groups[1:]]
    of_all = sa.select(sa.literal(summary), sa.func.sum(_s["count"]), sa.literal(""), *rest)
    of_all = of_all.add_columns(*(end(_s[name]) for name, (end, _) in ends.items())).where(_s.summary_id == summary)
    of_all = of_all.group_by(*rest, *(_s[f"min_{column.name}"].is_(None) for column in ranges if column.nullable))
    db.execute(t.instance_summary.insert().from_select(names, of_all))
