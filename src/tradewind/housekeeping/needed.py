"""Which of the old rows the future still depends on. Everything here only reads."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.code import decode_manifest
from tradewind.model.dag import DagDef
from tradewind.model.states import UNFINISHED_RUNS, RunState, RunType
from tradewind.store import assets, dags, installation, lookups
from tradewind.store import tables as t

_r, _e, _d, _v, _given = t.dag_run.c, t.asset_event.c, t.dag.c, t.dag_version.c, t.asset_delivery.c
_BY_HAND = (RunType.MANUAL, RunType.OPERATOR_TRIGGERED)


def is_old(before: datetime) -> Any:
    """Of a run. It is never NULL, so it can be negated."""
    return _r.state.not_in(UNFINISHED_RUNS) & _r.end_date.is_not(None) & (_r.end_date < before)


def spare_runs(db: Connection, dag_id: str, before: datetime) -> Iterator[int]:
    """The DAG's old runs without which it goes on just the same."""
    query = sa.select(_r.id, _r.logical_date, _r.run_type, _r.state, is_old(before).label("is_old"))
    runs = db.execute(query.where(_r.dag_id == dag_id).order_by(_r.run_after.desc())).all()
    if not any(run.is_old for run in runs):
        return
    dag = dags.latest_version(db, dag_id).dag
    finished = [run.id for run in runs if run.state not in UNFINISHED_RUNS]
    successes = [run.id for run in runs if run.state == RunState.SUCCESS]
    averaged = max((each.max_runs for each in dag.deadlines if each.reference == "average_runtime"), default=1)
    kept = {*finished[: max(1, dag.max_consecutive_failed_dag_runs)], *successes[:averaged], *_in_use(db, dag)}

    # The run to come, and each that stays, looks back to the run before, the scheduled one and the successful one.
    sought = everything = {"any", "scheduled", "success"}
    last_slot = db.scalar(sa.select(_d.last_slot).where(_d.dag_id == dag_id))
    for run in sorted((run for run in runs if run.logical_date), key=lambda run: run.logical_date, reverse=True):
        # A catchup that has yet to get this far would run the date again.
        is_ahead = bool(dag.catchup and dag.schedule.summary) and (not last_slot or run.logical_date > last_slot.start)
        kinds = {"any", run.state, "by hand" if run.run_type in _BY_HAND else "scheduled"}
        if (stays := is_ahead or not run.is_old or run.logical_date >= before) or kinds & sought:
            kept.add(run.id)
        sought = everything if stays else sought - kinds
    yield from (run.id for run in runs if run.is_old and run.id not in kept)


def _in_use(db: Connection, dag: DagDef) -> Iterator[int]:
    own = sa.select(_r.id).where(_r.dag_id == dag.dag_id)
    yield from db.scalars(own.where(_r.id.in_(sa.select(t.callback.c.dag_run_id))))
    under_way = (t.backfill.c.dag_id == dag.dag_id) & t.backfill.c.completed_at.is_(None)
    yield from db.scalars(sa.select(t.backfill_slot.c.dag_run_id).join(t.backfill).where(under_way))
    sent = sa.select(_e.source_run_id).where(_e.source_dag_id == dag.dag_id, _e.id.in_(_awaited()))
    yield from db.scalars(own.where(_r.run_id.in_(sent)))
    if dag.catchup and dag.asset_condition:  # Without the run, its events would count as missed.
        yield from db.scalars(sa.select(_given.dag_run_id).where(_given.dag_id == dag.dag_id))


def _awaited() -> Any:
    """The events that are queued, or that an unfinished run has taken."""
    unfinished = sa.select(_r.id).where(_r.state.in_(UNFINISHED_RUNS)).correlate(None)
    events = sa.select(_given.event_id).correlate(None)
    return events.where(_given.dag_run_id.is_(None)).union_all(events.where(_given.dag_run_id.in_(unfinished)))


def event_is_spare(before: datetime) -> Any:
    """It is old, and so is every run that it was meant for."""
    meant_for = sa.select(_given.dag_id).outerjoin(t.dag_run).where(_given.event_id == _e.id)
    return (_e.timestamp < before) & ~meant_for.where(_r.id.is_(None) | ~is_old(before)).exists()


def needed_events(db: Connection) -> set[int]:
    """Each asset's latest, and those that a DAG has yet to catch up on."""
    needed = set(db.scalars(sa.select(sa.func.max(_e.id)).group_by(_e.asset_id)))
    for dag_id in db.scalars(sa.select(_d.dag_id).where(_d.has_asset_schedule)).all():
        if (dag := dags.latest_version(db, dag_id).dag).catchup and dag.profile.airflow_version == 3:
            needed.update(event for events in assets.missed(dag) for event in db.scalars(events))
    return needed


def spare_versions(db: Connection, dag_id: str, before: datetime) -> set[int]:
    """Those that were replaced long ago, and that no run, instance or try names."""
    replacement = db.scalar(sa.select(sa.func.max(_v.id)).where(_v.dag_id == dag_id, _v.created_at < before))
    spare = set(db.scalars(sa.select(_v.id).where(_v.dag_id == dag_id, _v.id < (replacement or 0))))
    for table in (t.dag_run, t.task_instance, t.attempt):
        if spare:
            named = sa.select(table.c.version_id).distinct().where(_r.dag_id == dag_id)
            spare -= set(db.scalars(named if table is t.dag_run else named.where(table.c.dag_run_id == _r.id)))
    return spare


def needed_code(db: Connection, before: datetime | None) -> set[str]:
    """The files of every version, and of the snapshots of today and of runs: of all runs, or those that are not old."""
    needed = {digest for source in db.scalars(sa.select(_v.source)) for digest in source.modules.values()}
    pinned = sa.select(_r.snapshot).distinct()
    if before:
        pinned = pinned.where(~is_old(before) | _r.id.in_(sa.select(t.callback.c.dag_run_id)))
    for snapshot in filter(None, {installation.get(db, "snapshot"), *db.scalars(pinned)}):
        needed.update([snapshot], decode_manifest(lookups.code(db, snapshot) or b"{}").values())
    return needed
