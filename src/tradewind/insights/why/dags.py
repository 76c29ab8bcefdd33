"""Why a DAG has no new run."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from tradewind.insights.why import holds
from tradewind.insights.why.findings import Finding, Remedy, Subject, remedy
from tradewind.insights.why.scene import Scene, subject_of
from tradewind.model.assets import AssetCondition, AssetDef, AssetEvent, AssetRef, AssetsAll
from tradewind.model.dag import DagDef
from tradewind.model.errors import unknown_dag
from tradewind.model.states import UNFINISHED_RUNS, RunState, TaskState
from tradewind.queries import visibility
from tradewind.rules.assets import is_met
from tradewind.rules.reasons import some_of, when
from tradewind.rules.state import RunRecord
from tradewind.schedules import Bounds, Custom, Slot
from tradewind.store import assets, dags
from tradewind.store import tables as t

_r = t.dag_run.c
_MOST_LEADS = 20


def examine(scene: Scene, dag_id: str, *, with_runs: bool) -> list[Finding]:
    """`with_runs` also follows the runs that the DAG has, though they do not keep the next one back."""
    if (row := scene.dag(dag_id)) is None:
        return [_never_parsed(scene, dag_id)]
    if obstacle := bad_file(scene, dag_id) or paused(scene, dag_id):
        return [obstacle]
    dag = dags.version(scene.db, row.version_id).dag
    if dag.profile.unsettled:
        return [Finding("unsettled", f"has unsettled dates. {dag.profile.unsettled.removesuffix('.')}", stuck=True)]
    findings = [Finding("warning", f"has a warning: {row.warning}")] if row.warning else []
    findings += holds.on_dag(scene, dag_id, dag.tags)
    slot, events = _next_slot(scene, dag), assets.samples(scene.db, dag_id) if dag.asset_condition else []
    has_assets = bool(dag.asset_condition and is_met(dag.asset_condition, events))
    own = scene.records(_r.dag_id == dag_id, _r.backfill_id.is_(None), _r.state.in_(UNFINISHED_RUNS), limit=_MOST_LEADS)
    if has_assets or (slot and slot.run_after <= scene.now):
        due = (
            "has the asset events for a run"
            if has_assets or not slot
            else f"has been due a run since {when(slot.run_after)}"
        )
        return [*findings, _due(scene, dag, due, own)]
    if slot:
        text = f"has its next run at {when(slot.run_after)}, for the logical date {slot.start.isoformat()}"
        findings.append(Finding("next_slot", text))
    if dag.asset_condition:
        findings.append(_awaited_assets(scene, dag.asset_condition, events))
    elif not slot:
        findings.append(_nothing_scheduled(scene, dag))
    return findings + (_runs(scene, dag_id, own, follow_latest=not findings[-1].leads) if with_runs else [])


def give_up(record: RunRecord) -> Remedy:
    return remedy(
        f"give up run {record.run_id} and free its place", "dags mark-run", record.dag_id, record.run_id, "failed"
    )


def _due(scene: Scene, dag: DagDef, due: str, own: list[RunRecord]) -> Finding:
    unfinished = (_r.dag_id == dag.dag_id, _r.backfill_id.is_(None), _r.state.in_(UNFINISHED_RUNS))
    count = scene.db.execute(sa.select(sa.func.count()).where(*unfinished)).scalar_one()
    if not own or count < dag.run_limit:
        return Finding("starting", f"{due}, which the scheduler is about to create")
    since = when(min(record.start_date or record.queued_at or scene.now for record in own))
    text = f"{due}, but has reached max_active_runs: {count} of {dag.run_limit}, held since {since}"
    return Finding("run_limit", text, give_up(own[0]), [subject_of(record) for record in own], any_lead=True)


def _runs(scene: Scene, dag_id: str, own: list[RunRecord], *, follow_latest: bool) -> list[Finding]:
    unfinished = _r.dag_id == dag_id, _r.state.in_(UNFINISHED_RUNS)
    counts = dict(scene.db.execute(sa.select(_r.state, sa.func.count()).where(*unfinished).group_by(_r.state)).all())
    if counts:
        running = scene.records(_r.dag_id == dag_id, _r.state == RunState.RUNNING, limit=_MOST_LEADS)
        leads = [subject_of(record) for record in running + (own or scene.records(*unfinished, limit=1))]
        states = ", ".join(f"{count} {state}" for state, count in sorted(counts.items(), reverse=True))
        return [Finding("unfinished_runs", f"has unfinished runs: {states}", leads=list(dict.fromkeys(leads)))]
    for latest in scene.records(_r.dag_id == dag_id, latest_first=True, limit=1):
        if latest.state is RunState.FAILED and follow_latest:
            return [Finding("latest_run", "failed in its latest run", leads=[subject_of(latest)])]
    return []


def _shown_errors(scene: Scene) -> sa.Select[Any]:
    return sa.select(t.import_error).where(visibility.shown_rows(scene.db, t.import_error))


def _never_parsed(scene: Scene, dag_id: str) -> Finding:
    for error in scene.db.execute(_shown_errors(scene).order_by(t.import_error.c.file)):
        if error.file.endswith(f"/{dag_id}.py"):
            return _broken(error.file, error.stack_trace, error.timestamp)
    raise unknown_dag(dag_id)


def _broken(file: str, trace: str, at: datetime) -> Finding:
    cause = trace.strip().rpartition("\n")[2][:500]
    text = f"cannot start a run until its file {file} is mended: at {when(at)} it failed with {cause}"
    return Finding("broken_file", text, remedy("see the whole error", "dags list-import-errors"), stuck=True)


def bad_file(scene: Scene, dag_id: str) -> Finding | None:
    row = scene.dag(dag_id)
    if row.is_stale:
        text = f"is defined by no file since {when(row.last_parsed_time)}: restore it in {row.fileloc}"
        return Finding("missing_file", text, stuck=True)
    if not row.has_import_errors:
        return None
    error = scene.db.execute(_shown_errors(scene).where(t.import_error.c.file == row.file)).first()
    if error is None:
        return _broken(row.file, row.warning or "an import error", row.last_parsed_time)
    return _broken(row.file, error.stack_trace, error.timestamp)


def paused(scene: Scene, dag_id: str) -> Finding | None:
    if scene.dag(dag_id).is_draining:
        text = "is draining: it creates no run, and pauses once those under way have ended"
        return Finding("dag_paused", text, remedy("let it go on", "dags unpause", dag_id))
    if (cutover := scene.dag(dag_id).cutover) and not cutover.creates_runs:
        go_on = remedy(f"carry out the {cutover.command}", f"airflow {cutover.command}", dag_id)
        return Finding("cutover", str(cutover), go_on, stuck=True)
    if not scene.dag(dag_id).is_paused:
        return None
    audit = t.audit_event.c
    query = sa.select(t.audit_event).where(audit.dag_id == dag_id, audit.event.in_(["pause", "unpause"]))
    event = scene.db.execute(query.order_by(audit.id.desc()).limit(1)).first()
    text = "is paused"
    if event and event.event == "pause":
        why = event.extra.get("why")
        text += f", by {event.actor} since {when(event.at)}" + (f", because {why}" if why else "")
    return Finding("dag_paused", text, remedy("let it run", "dags unpause", dag_id), stuck=True)


def held_back(scene: Scene, dag_id: str, *, needs_file: bool) -> Finding | None:
    """For a run or an instance: that its DAG stands in the way."""
    row = scene.dag(dag_id)
    is_airflows = row.cutover and not row.cutover.starts_runs
    if row.is_paused or is_airflows or (needs_file and (row.is_stale or row.has_import_errors)):
        return Finding("held", "waits for its DAG", leads=[Subject(dag_id)])
    return None


def _next_slot(scene: Scene, dag: DagDef) -> Slot | None:
    row = scene.dag(dag.dag_id)
    if isinstance(dag.schedule, Custom):  # As the scheduler last heard it from the author's code.
        return row.next_run_after and Slot(row.next_run_after, row.next_interval_start, row.next_interval_end)
    return dag.schedule.next_slot(row.last_slot, Bounds(dag.start_date, dag.end_date, dag.catchup), scene.now)


def _nothing_scheduled(scene: Scene, dag: DagDef) -> Finding:
    start = remedy("start a run", "dags trigger", dag.dag_id)
    if dag.schedule.summary is None:
        return Finding("no_schedule", "has no schedule, and runs only when it is triggered", start, stuck=True)
    last = scene.dag(dag.dag_id).last_slot
    text = f"has no more runs on its schedule {dag.schedule.summary!r}"
    text += f", after the one of {when(last.run_after)}" if last else ""
    text += f": its end_date is {when(dag.end_date)}" if dag.end_date else ""
    return Finding("schedule_ended", text, start, stuck=True)


def _name(asset: AssetDef | AssetRef) -> str:
    if isinstance(asset, AssetDef):
        return asset.name
    return f"alias {asset.value}" if asset.by == "alias" else asset.value


def _missing(condition: AssetCondition, events: list[AssetEvent]) -> tuple[str, list[AssetDef | AssetRef]]:
    """What is left of a condition that is not met, in words and as its assets."""
    if isinstance(condition, AssetDef | AssetRef):
        return _name(condition), [condition]
    parts = [_missing(part, events) for part in condition.parts if not is_met(part, events)]
    words = [f"({text})" if len(leaves) > 1 and len(parts) > 1 else text for text, leaves in parts]
    joint = " and " if isinstance(condition, AssetsAll) else " or "
    return joint.join(words), [leaf for _, leaves in parts for leaf in leaves]


def _awaited_assets(scene: Scene, condition: AssetCondition, events: list[AssetEvent]) -> Finding:
    words, missing = _missing(condition, events)
    text = f"waits for the asset{'s' * (len(missing) > 1)} {words}"
    if events:
        arrived = {event.asset.name: f"{event.asset.name} (since {when(event.timestamp)})" for event in events}
        text += f"; it has {some_of(list(arrived.values()))}"
    producers = {
        asset_name: _producers(scene, asset) for asset in missing[:_MOST_LEADS] if (asset_name := _name(asset))
    }
    leads = [lead for found in producers.values() for lead in found]
    if orphans := [_name(asset) for asset in missing[:_MOST_LEADS] if not producers[_name(asset)]]:
        text += f"; no task produces {some_of(orphans)}, so a watcher or the REST API must"
    postable = [asset for asset in missing if isinstance(asset, AssetDef) or asset.by != "alias"]
    post = None
    for asset in sorted(postable, key=lambda asset: _name(asset) not in orphans)[:1]:
        named: dict[str, str] = (
            {"name": asset.name, "uri": asset.uri} if isinstance(asset, AssetDef) else {asset.by: asset.value}
        )
        post = remedy(f"declare {_name(asset)} updated", "assets post-event", **named)
    return Finding("assets", text, post, leads, any_lead=not isinstance(condition, AssetsAll))


def _producers(scene: Scene, asset: AssetDef | AssetRef) -> list[Subject]:
    """For each task that has the asset as an outlet: its latest instance if that has not succeeded, or else its DAG."""
    use, known = t.asset_use.c, t.asset.c
    if isinstance(asset, AssetRef) and asset.by == "alias":
        names = [("alias", asset.value)]
    else:
        same = (
            (known.name == asset.name) & (known.uri == asset.uri)
            if isinstance(asset, AssetDef)
            else known[asset.by] == asset.value
        )
        rows = scene.db.execute(sa.select(known.id, known.name, known.uri).where(same))
        names = [name for row in rows for name in [("asset", str(row.id)), ("name", row.name), ("uri", row.uri)]]
    query = sa.select(use.dag_id, use.task_id).where(use.role == "outlet", sa.tuple_(use.by, use.value).in_(names))
    leads = []
    for dag_id, task_id in scene.db.execute(query.order_by(use.dag_id, use.task_id).limit(_MOST_LEADS)).all():
        lead = Subject(dag_id)
        for latest in scene.records(_r.dag_id == dag_id, latest_first=True, limit=1):
            run = scene.run(latest)
            if task_id in run.graph.tasks and not run.outcomes(task_id) <= {TaskState.SUCCESS, TaskState.SKIPPED}:
                lead = Subject(dag_id, latest.run_id, task_id)
        leads.append(lead)
    return leads
