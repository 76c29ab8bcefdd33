"""Pausing, re-reading and deleting DAGs."""

from collections.abc import Sequence
from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.errors import Conflict, unknown_dag
from tradewind.model.states import RunState
from tradewind.operations import audit
from tradewind.operations import runs as run_operations
from tradewind.operations.audit import Actor
from tradewind.store import installation, notices, rights, summaries
from tradewind.store import tables as t
from tradewind.store.statements import upsert

_d, _r = t.dag.c, t.dag_run.c


def set_paused(db: Connection, by: Actor, dag_ids: Sequence[str], paused: bool, why: str | None = None) -> None:
    for dag_id in dag_ids:
        if not db.execute(t.dag.update().filter_by(dag_id=dag_id).values(is_paused=paused, is_draining=False)).rowcount:
            raise unknown_dag(dag_id)
        audit.record(db, by, "pause" if paused else "unpause", dag_id, why=why)
    notices.post(db, "dag", dag_ids)


def set_favorite(db: Connection, by: Actor, dag_id: str, favorite: bool) -> None:
    _file_of(db, dag_id)
    row = {"dag_id": dag_id, "username": by.name}
    change = upsert(db, t.dag_favorite).values(row) if favorite else t.dag_favorite.delete().filter_by(**row)
    if not db.execute(change.returning(t.dag_favorite.c.dag_id)).first():
        raise Conflict(f"{dag_id!r} is {'' if favorite else 'not '}one of your favourites: there is nothing to change")
    # Not filed under the DAG, which has not changed.
    audit.record(db, by, "favorite_dag" if favorite else "unfavorite_dag", dag=dag_id)


def request_parse(db: Connection, by: Actor, dag_id: str) -> None:
    installation.request_parse(db, _file_of(db, dag_id), datetime.now(UTC))
    audit.record(db, by, "reparse", dag_id)


def delete_dag(db: Connection, by: Actor, dag_id: str) -> None:
    """Delete a DAG and its history. If its file is still there, it comes back as a new DAG."""
    file = _file_of(db, dag_id)
    records = run_operations.lock(db, _r.dag_id == dag_id, _r.state.in_([RunState.QUEUED, RunState.RUNNING]))
    for record in records:
        if record.state is RunState.RUNNING:
            raise Conflict(
                f"run {record.run_id!r} is in flight: wait for it, or mark it failed, and then delete the DAG"
            )
    db.execute(sa.select(_r.id).where(_r.dag_id == dag_id).order_by(_r.id).with_for_update())
    summaries.outdate(db, _r.dag_id == dag_id)
    rights.outlive(db, dag_id)
    db.execute(t.dag.delete().where(_d.dag_id == dag_id))
    installation.request_parse(db, file, datetime.now(UTC))
    audit.record(db, by, "delete_dag", dag_id)
    notices.post(db, "run", [record.id for record in records])
    notices.post(db, "dag", [dag_id])


def _file_of(db: Connection, dag_id: str) -> str:
    file = db.scalar(sa.select(_d.file).where(_d.dag_id == dag_id).with_for_update())
    if file is None:
        raise unknown_dag(dag_id)
    return str(file)
