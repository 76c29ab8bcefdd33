"""Letting a DAG finish its runs, begin no more by itself, and then pause."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.errors import unknown_dag
from tradewind.model.states import UNFINISHED_RUNS, SchedulingState
from tradewind.operations import audit, dags
from tradewind.operations.audit import Actor
from tradewind.store import notices
from tradewind.store import tables as t

_d, _r = t.dag.c, t.dag_run.c


def set_state(db: Connection, by: Actor, dag_ids: Sequence[str], state: SchedulingState) -> None:
    if state != "draining":
        dags.set_paused(db, by, dag_ids, state == "paused")
        return
    for dag_id in dag_ids:
        if not db.execute(t.dag.update().where(_d.dag_id == dag_id).values(is_paused=False, is_draining=True)).rowcount:
            raise unknown_dag(dag_id)
        audit.record(db, by, "drain", dag_id)
    notices.post(db, "dag", dag_ids)


def pause_if_drained(db: Connection, dag_id: str) -> None:
    # Locked first, so that a run which comes with a new drain is seen.
    if db.scalar(sa.select(_d.is_draining).where(_d.dag_id == dag_id).with_for_update(key_share=True)):  # noqa: SIM102
        if not db.scalar(sa.select(_r.id).where(_r.dag_id == dag_id, _r.state.in_(UNFINISHED_RUNS)).limit(1)):
            dags.set_paused(db, Actor("scheduler", "timetable"), [dag_id], True, "it has drained")
