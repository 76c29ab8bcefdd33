"""Every DAG in one list, and the recent runs of those that are on screen."""

from collections import defaultdict
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.model.states import UNFINISHED_RUNS, RunState, RunType
from tradewind.queries import visibility
from tradewind.queries.filters import Expression
from tradewind.store import tables as t
from tradewind.store.statements import Prepared

RECENT_RUNS = 14
_d, _r, _tag = t.dag.c, t.dag_run.c, t.dag_tag.c
NEWEST_FIRST = (_r.run_after.desc(), _r.id.desc())


class DagRow(Struct):
    dag_id: str
    display_name: str
    description: str | None
    is_paused: bool
    has_import_errors: bool
    owners: list[str]
    schedule: str | None
    schedule_description: str | None
    next_run_after: datetime | None
    last_state: RunState | None
    last_run_after: datetime | None
    tags: list[str]
    active_runs: int


class RunBrief(Struct):
    run_id: str
    state: RunState
    run_type: RunType
    run_after: datetime
    logical_date: datetime | None
    start_date: datetime | None
    end_date: datetime | None


BRIEF_COLUMNS = _r[RunBrief.__struct_fields__]
_RECENT = Prepared(
    lambda _: (
        sa.select(*BRIEF_COLUMNS).where(_r.dag_id == sa.bindparam("dag_id")).order_by(*NEWEST_FIRST).limit(RECENT_RUNS)
    )
)


def last_run(*conditions: Expression) -> Expression:
    """For a query of DAGs: the key of each one's newest run of this kind."""
    newest = sa.select(_r.id).where(_r.dag_id == _d.dag_id, *conditions).order_by(*NEWEST_FIRST)
    return newest.limit(1).correlate(t.dag).scalar_subquery()


def rows(db: Connection, dag_ids: list[str] | None) -> list[DagRow]:
    def chosen(dag_id: Expression) -> Expression:
        return sa.true() if dag_ids is None else dag_id.in_(dag_ids)

    tags = defaultdict(list)
    for dag_id, name in db.execute(sa.select(t.dag_tag).where(chosen(_tag.dag_id)).order_by(_tag.name)).all():
        tags[dag_id].append(name)
    unfinished = sa.select(_r.dag_id, sa.func.count()).where(_r.state.in_(UNFINISHED_RUNS), chosen(_r.dag_id))
    active = dict(db.execute(unfinished.group_by(_r.dag_id)).all())
    last = t.dag_run.alias("last_run")
    query = (
        sa.select(*_d["dag_id", "display_name", "description", "is_paused", "has_import_errors", "owners"])
        .add_columns(_d.timetable_summary, _d.timetable_description, _d.next_run_after, last.c.state, last.c.run_after)
        .outerjoin_from(t.dag, last, last.c.id == last_run())
        .where(~_d.is_stale, chosen(_d.dag_id), visibility.shown(db, _d.dag_id))
        .order_by(_d.dag_id)
    )
    return [DagRow(*row, tags[row[0]], active.get(row[0], 0)) for row in db.execute(query).all()]  # type: ignore[call-arg]


def recent_runs(db: Connection, dag_id: str) -> list[RunBrief]:
    return [RunBrief(*row) for row in reversed(_RECENT.rows(db, dag_id=dag_id))]
