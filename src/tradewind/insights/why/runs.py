"""Why a run has not started, has not ended, or has failed."""

import sqlalchemy as sa

from tradewind.insights.why import upstream
from tradewind.insights.why.dags import give_up, held_back
from tradewind.insights.why.findings import Finding, clear, plural, remedy
from tradewind.insights.why.scene import Scene, subject_of, tally
from tradewind.model.states import FAILURES, FINISHED, RunState
from tradewind.rules.reasons import when
from tradewind.rules.state import RunRecord
from tradewind.store import dags
from tradewind.store import tables as t

_r = t.dag_run.c
_MOST_LEADS = 20


def examine(scene: Scene, record: RunRecord) -> Finding:
    if record.state is RunState.QUEUED:
        return _queued(scene, record)
    if record.state is RunState.SUCCESS:
        why = f": {record.reason}" if record.reason else ""
        return Finding("run_succeeded", f"succeeded at {when(record.end_date or scene.now)}{why}")
    if record.state is RunState.FAILED:
        return _failed(scene, record)
    run = scene.run(record)
    unfinished = [i for task_id in run.graph.tasks for i in scene.samples(run, task_id) if i.state not in FINISHED]
    leads = [subject_of(record, instance) for instance in upstream.frontier(scene, run, unfinished)]
    if record.ending:
        text = f"will end {record.ending} once its teardowns are done, since {record.reason}"
        return Finding("run_ending", text, leads=leads)
    text = f"has been running since {when(record.start_date or scene.now)}, with {tally(run.instances.values())}"
    return Finding("run_running", text, leads=leads)


def _queued(scene: Scene, record: RunRecord) -> Finding:
    if held := held_back(scene, record.dag_id, needs_file=record.snapshot is None):
        return held
    backfill = scene.db.execute(sa.select(t.backfill).where(t.backfill.c.id == record.backfill_id)).first()
    if backfill and backfill.is_paused and not backfill.completed_at:
        text = f"belongs to backfill {backfill.id}, which is paused since {when(backfill.updated_at)}"
        return Finding("backfill_paused", text, remedy("let it go on", "backfill unpause", backfill.id), stuck=True)
    if record.run_after > scene.now:
        return Finding("not_due", f"is due at {when(record.run_after)}")
    limit = backfill.max_active_runs if backfill else dags.latest_version(scene.db, record.dag_id).dag.run_limit
    peers = (_r.dag_id == record.dag_id) & (_r.backfill_id == record.backfill_id)
    running = scene.records(peers, _r.state == RunState.RUNNING)
    if len(running) < limit:
        return Finding("starting", f"is about to start: {record.reason}" if record.reason else "is about to start")
    column, own = (_r.logical_date, record.logical_date) if backfill else (_r.run_after, record.run_after)
    earlier = column > own if backfill and backfill.run_backwards else column < own
    ahead = scene.db.execute(sa.select(sa.func.count()).where(peers, _r.state == RunState.QUEUED, earlier)).scalar_one()
    since = when(min(other.start_date or scene.now for other in running))
    text = f"{len(running)} of {limit} held since {since}" + (
        f", with {plural(ahead, 'run')} ahead of it" * bool(ahead)
    )
    leads = [subject_of(other) for other in running[:_MOST_LEADS]]
    if not backfill:
        text = f"waits for its DAG's max_active_runs, {text}"
        return Finding("run_limit", text, give_up(running[0]), leads, any_lead=True)
    # More runs at once are no help to a backfill whose own runs wait, so a cause further on takes precedence.
    more = remedy("run more at once", "backfill update", backfill.id, max_active_runs=len(running) + ahead + 1)
    text = f"waits for the max_active_runs of backfill {backfill.id}, {text}"
    return Finding("backfill_limit", text, None if backfill.completed_at else more, leads, any_lead=True)


def _failed(scene: Scene, record: RunRecord) -> Finding:
    run = scene.run(record)
    text = f"failed at {when(record.end_date or scene.now)}" + (f": {record.reason}" if record.reason else "")
    origins = [
        upstream.origin(scene, run, instance)[0]
        for leaf in run.graph.leaves
        for instance in scene.samples(run, leaf)
        if instance.state in FAILURES
    ][:1]
    # A mark or a timeout gives the run and the instances that it stops one reason.
    leads = [subject_of(record, i) for i in origins if scene.in_full(run, i).reason != record.reason]
    return Finding("run_failed", text, clear("run it again", subject_of(record)), leads, stuck=True)
