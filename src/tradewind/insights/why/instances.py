"""Why a task instance waits, or ended as it did."""

from tradewind.insights.why import holds, limits, upstream, waits
from tradewind.insights.why.dags import held_back
from tradewind.insights.why.findings import Finding, Remedy, Subject, clear
from tradewind.insights.why.scene import Scene, subject_of, tally
from tradewind.model.errors import NotFound
from tradewind.model.states import ACTIVE, FAILURES, FINISHED, RunState, TaskState, TriggerRule
from tradewind.rules.reasons import some_of, when
from tradewind.rules.state import Instance, Run

_ONE_IS_ENOUGH = (TriggerRule.ONE_SUCCESS, TriggerRule.ONE_DONE)


def examine(scene: Scene, subject: Subject) -> Finding:
    assert subject.run_id is not None and subject.task_id is not None
    record = scene.record(subject.dag_id, subject.run_id)
    run = scene.run(record)
    instances = run.by_task.get(subject.task_id, {})
    if not instances and subject.task_id in run.graph.tasks:
        if record.state is RunState.QUEUED or not run.instances:
            return _with_its_run(run)
        return Finding(
            "outside_dates", "has no instance: the run's logical date is outside the task's start_date or end_date"
        )
    if subject.map_index is None and len(instances) > 1:
        return _mapped(scene, run, subject.task_id)
    instance = next(iter(instances.values()), None) if subject.map_index is None else instances.get(subject.map_index)
    if instance is None:
        raise NotFound(f"there is no {subject}: see `tradewind tasks states-for-dag-run`")
    instance = scene.in_full(run, instance)
    return _ended(scene, run, instance) if instance.state in FINISHED else _unfinished(scene, run, instance)


def _with_its_run(run: Run) -> Finding:
    verb = "waits for its run to start" if run.record.state is RunState.QUEUED else "did not start before its run ended"
    return Finding("held", verb, leads=[subject_of(run.record)])


def _mapped(scene: Scene, run: Run, task_id: str) -> Finding:
    samples = scene.samples(run, task_id)
    telling = (
        [i for i in samples if i.state not in FINISHED]
        or [i for i in samples if i.state in FAILURES]
        or [i for i in samples if i.state is TaskState.SKIPPED]
    )
    text = f"is mapped, with {tally(run.by_task[task_id].values())}"
    telling.sort(key=lambda instance: instance.state in ACTIVE)
    return Finding("mapped", text, leads=[subject_of(run.record, instance) for instance in telling])


def _unfinished(scene: Scene, run: Run, instance: Instance) -> Finding:
    record = run.record
    if instance.state in ACTIVE:
        place = f" on {instance.hostname}" if instance.hostname else ""
        since = when(instance.queued_dttm or scene.now)
        return Finding("running", f"is running{place} since {since}, in try {instance.try_number}")
    if record.state is RunState.QUEUED:
        return _with_its_run(run)
    if held := held_back(scene, record.dag_id, needs_file=record.snapshot is None):
        return held
    placed = holds.on_task(scene, run, instance.task_id)
    if upstream.waits_for_upstream(run, instance):
        waiting = _waiting_for_upstream(scene, run, instance)
        return waiting._replace(text=f"{waiting.text}, and is {placed}") if placed else waiting
    if record.state is not RunState.RUNNING:
        return _with_its_run(run)
    if placed and placed.kind == "hold":
        return holds.finding(placed)
    found = (
        limits.shortage(scene, run, instance)
        if instance.state is TaskState.SCHEDULED
        else waits.examine(scene, run, instance)
    )
    # What is left passes in a moment, and only the scheduler knows of it: a process that is ending, a callback.
    is_told = instance.reason and not instance.reason.startswith(("waits for its upstream", "waits for its run"))
    return found or Finding("starting", f"is about to start: {instance.reason}" if is_told else "is about to start")


def _waiting_for_upstream(scene: Scene, run: Run, instance: Instance) -> Finding:
    if absent := [task_id for task_id in upstream.tasks_before(run, instance) if task_id not in run.by_task]:
        text = f"can never run: the run's logical date is outside the start_date or end_date of {some_of(absent)}"
        return Finding("outside_dates", text, stuck=True)
    direct = [other for other in upstream.before(scene, run, instance) if other.state not in FINISHED]
    blockers = upstream.frontier(scene, run, direct)
    names, roots = (list(dict.fromkeys(i.task_id for i in each)) for each in (direct, blockers))
    rule = run.graph.tasks[instance.task_id].trigger_rule
    text = f"waits for upstream {some_of(names)} ({rule})"
    if further := [name for name in roots if name not in set(names)]:
        text += f", and through {'them' if len(names) > 1 else 'that'} for {some_of(further)}"
    leads = [subject_of(run.record, blocker) for blocker in blockers]
    return Finding("upstream", text, leads=leads, any_lead=rule in _ONE_IS_ENOUGH)


def _ended(scene: Scene, run: Run, instance: Instance) -> Finding:
    subject, at = subject_of(run.record, instance), when(instance.end_date or scene.now)
    why = f": {instance.reason}" if instance.reason else ""
    if instance.state is TaskState.SUCCESS:
        return Finding("succeeded", f"succeeded at {at}{why}")
    if instance.state is TaskState.REMOVED:
        return Finding("removed", f"was removed at {at}{why}")
    if instance.state is TaskState.FAILED:
        in_try = f", in try {instance.try_number}" if instance.try_number else ""
        return Finding(
            "failed", f"failed at {at}{in_try}{why}", _rerun(run, subject), _fail_fast(scene, run, instance), stuck=True
        )
    ended = f"{'was skipped' if instance.state is TaskState.SKIPPED else 'became upstream_failed'} at {at}"
    if branch := run.skipped_by(instance):
        again = clear(f"have {branch.label} choose again", subject_of(run.record, branch), downstream=True)
        return Finding("branch", f"{ended}: {branch.label} chose another way", again)
    cause, between = upstream.origin(scene, run, instance)
    if cause is not instance:
        via = f", by way of {some_of([other.label for other in between])}" if between else ""
        return Finding("passed_on", f"{ended} because of {cause.label}{via}", leads=[subject_of(run.record, cause)])
    if upstream.is_decided_by_rule(run, instance):
        above = some_of(
            [f"{i.label} ended {i.state}" for i in upstream.before(scene, run, instance) if i.state in FINISHED]
        )
        rule = run.graph.tasks[instance.task_id].trigger_rule
        return Finding("trigger_rule", f"{ended}: its trigger rule is {rule}, and {above}")
    again = clear(f"run {instance.label} again, and what follows it", subject, downstream=True)
    return Finding("skipped", f"{ended}{why}", again, _fail_fast(scene, run, instance))


def _fail_fast(scene: Scene, run: Run, instance: Instance) -> list[Subject]:
    """The instance whose failure stopped this one."""
    culprit, stopped, _ = (instance.reason or "").partition(" failed, and the DAG has fail_fast")
    others = run.by_task.get(culprit.partition("[")[0], {}).values() if stopped else ()
    return [subject_of(run.record, other) for other in others if other.label == culprit]


def _rerun(run: Run, subject: Subject) -> Remedy:
    if run.graph.dag.fail_fast:
        return clear("run it all again", subject_of(run.record))
    if sum(instance.state is TaskState.FAILED for instance in run.instances.values()) > 1:
        return clear("run all that failed again", subject_of(run.record), only_failed=True)
    return clear(f"run {subject.label} again, and what follows it", subject, downstream=True)
