"""Waits that reach outside the run: for a time, an earlier run, another DAG, a trigger or a person."""

from datetime import datetime

import sqlalchemy as sa

from tradewind.insights.why.findings import Finding, Subject, clear, plural, remedy, skip_wait
from tradewind.insights.why.scene import Scene, subject_of
from tradewind.model.runs import Deferred, Question, Rescheduled, Watch
from tradewind.model.states import TaskState
from tradewind.rules.reasons import some_of, when
from tradewind.rules.state import Instance, Run
from tradewind.store import dags, lookups
from tradewind.store import tables as t

_r = t.dag_run.c
_MOST_LEADS = 20


def examine(scene: Scene, run: Run, instance: Instance) -> Finding | None:
    """For an instance whose upstream tasks let it run."""
    subject, suspension = subject_of(run.record, instance), instance.suspension
    if suspension and isinstance(suspension.wait, Deferred):
        return None if suspension.resume else _deferred(scene, subject, instance, suspension.wait)
    if instance.wake_at and instance.wake_at > scene.now:
        if suspension and isinstance(suspension.wait, Rescheduled):
            due = f"checks again at {when(instance.wake_at)}, after {plural(instance.reschedules, 'check')}"
            if suspension.wait.watch:
                return _watching(scene, subject, suspension.wait.watch, f"; it {due}")
            since = when(instance.start_date or scene.now)
            return Finding("reschedule", f"has been sensing since {since}, and {due}", skip_wait(subject))
        text = f"is up for retry: {instance.reason}, and there are {instance.max_tries + 1} in all"
        return Finding("retry", text, clear("try again now", subject))
    task = run.graph.tasks[instance.task_id]
    return (
        _past(scene, run, task.task_id)
        if not suspension and (task.depends_on_past or task.wait_for_downstream)
        else None
    )


def _past(scene: Scene, run: Run, task_id: str) -> Finding | None:
    if not (blocker := lookups.past_blocker(scene.db, run, task_id)):
        return None
    for found in scene.records(_r.id == blocker.run):
        previous, text = scene.run(found), f"has {blocker.reason}"
        if not previous.instances:  # It is yet to start, or was cancelled.
            return Finding("past", text, leads=[subject_of(found)])
        if task_id not in previous.by_task:
            return Finding("past", text, skip_wait(Subject(found.dag_id, run.record.run_id, task_id)), stuck=True)
        samples = (instance for name in blocker.tasks for instance in scene.samples(previous, name))
        leads = [subject_of(found, instance) for instance in samples if instance.state not in lookups.GOOD_ENOUGH]
        return Finding("past", text, leads=leads)
    return None


def _deferred(scene: Scene, subject: Subject, instance: Instance, wait: Deferred) -> Finding:
    until, since = wait.until, when(instance.queued_dttm or instance.start_date or scene.now)
    limit = f"; it times out at {when(instance.wake_at)}" if instance.wake_at and instance.wake_at != until else ""
    if isinstance(until, datetime):
        return Finding("time", f"waits until {when(until)}{limit}", skip_wait(subject))
    if isinstance(until, Watch):
        return _watching(scene, subject, until, limit)
    if isinstance(until, Question):
        people = [person.get("name") or person.get("id", "") for person in until.assigned_users]
        text = f"has waited since {since} for {' or '.join(people) or 'a person'} to answer {until.subject!r}"
        choice = list(until.defaults or until.options[:1])
        names = (subject.dag_id, subject.task_id, subject.run_id)
        index = instance.map_index if instance.map_index >= 0 else None
        answer = remedy(f"answer {' and '.join(choice)}", "tasks answer", *names, option=choice, map_index=index)
        return Finding("human_input", f"{text} with {' or '.join(until.options)}{limit}", answer, stuck=True)
    return Finding("trigger", f"has waited since {since} for its trigger {until.classpath}{limit}", skip_wait(subject))


def _watching(scene: Scene, subject: Subject, watch: Watch, rest: str) -> Finding:
    what = some_of(watch.task_ids) or (watch.group_id and f"group {watch.group_id}")
    names = [*watch.run_ids] or [date.isoformat() for date in watch.logical_dates]
    target = f"run{'s' * (len(names) > 1)} {some_of(names)} of DAG {watch.dag_id}"
    text = f"waits for {f'{what} in ' if what else ''}{target} to be {' or '.join(watch.allowed)}"
    if not scene.shows(watch.dag_id):
        return Finding("watch", text + rest, skip_wait(subject))
    if scene.dag(watch.dag_id) is None:
        return Finding("missing_run", f"{text}, but there is no such DAG{rest}", skip_wait(subject), stuck=True)
    named = _r.run_id.in_(watch.run_ids) if watch.run_ids else _r.logical_date.in_(watch.logical_dates)
    records = scene.records(_r.dag_id == watch.dag_id, named)
    present = {record.run_id if watch.run_ids else record.logical_date for record in records}
    for absent in [target for target in watch.run_ids or watch.logical_dates if target not in present][:1]:
        return _missing_run(scene, watch.dag_id, absent, text, rest)
    leads: list[Subject] = []
    for record in records:
        if len(leads) >= _MOST_LEADS:
            break
        if not what:
            leads += [subject_of(record)] * (record.state not in watch.allowed)
            continue
        run = scene.run(record)
        task_ids = [*watch.task_ids, *(run.graph.members(watch.group_id) if watch.group_id else ())]
        if unknown := [name for name in task_ids or [what] if name not in run.graph.tasks and name not in run.by_task]:
            text += f", but run {record.run_id} has no {some_of(unknown)}{rest}"
            return Finding("missing_run", text, skip_wait(subject), stuck=True)
        for name in task_ids:
            samples = scene.samples(run, name)
            leads += [subject_of(record, i) for i in samples if str(i.state).lower() not in watch.allowed]
            leads += [Subject(record.dag_id, record.run_id, name)] * (
                not samples and TaskState.REMOVED not in watch.allowed
            )
    return Finding("watch", text + rest, skip_wait(subject), leads)


def _missing_run(scene: Scene, dag_id: str, target: str | datetime, text: str, rest: str) -> Finding:
    if isinstance(target, str):
        create = remedy("create that run", "dags trigger", dag_id, run_id=target)
        return Finding("missing_run", f"{text}, but {target} does not exist{rest}", create, stuck=True)
    exact = True if target.microsecond else None
    create = remedy(
        "create that run", "dags trigger", dag_id, logical_date=target.isoformat(), no_replace_microseconds=exact
    )
    row = scene.dag(dag_id)
    schedule = dags.version(scene.db, row.version_id).dag.schedule
    if schedule.periodic and not (row.last_slot and row.last_slot.start >= target):
        return Finding(
            "missing_run", f"{text}, but it has no run for {target.isoformat()} yet{rest}", create, [Subject(dag_id)]
        )
    earlier = sa.select(sa.func.max(_r.logical_date)).where(_r.dag_id == dag_id, _r.logical_date < target)
    nearest = scene.db.scalar(earlier)
    hint = f" (the one before is for {nearest.isoformat()}: check execution_delta)" if nearest else ""
    return Finding(
        "missing_run", f"{text}, but no run for {target.isoformat()} is to come{hint}{rest}", create, stuck=True
    )
