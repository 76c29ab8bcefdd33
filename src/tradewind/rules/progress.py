"""Moving a run on: deciding the instances that an event may have affected, and ending the run."""

from collections.abc import Callable, Hashable, Sequence
from datetime import datetime

from tradewind.model.dag import RunEvent
from tradewind.model.runs import Deferred
from tradewind.model.states import FAILURES, SUSPENDED, RunState, TaskState, TriggerRule
from tradewind.rules import attempts, mapping, reasons
from tradewind.rules.holds import PLACED, Hold, deciding
from tradewind.rules.state import Callback, Instance, Run
from tradewind.rules.trigger_rules import Verdict, judge, judge_teardown

# Says whether something outside the run keeps an instance back: the key that will release it, and why.
Obstacle = Callable[[Run, Instance], tuple[Hashable, str] | None]
_WAITING = {None, TaskState.UP_FOR_RETRY, TaskState.RESTARTING, *SUSPENDED}


def start(run: Run, now: datetime) -> None:
    record = run.record
    record.state, record.start_date, record.reason = RunState.RUNNING, now, None
    run.changes.record = True
    _announce(run, "running", now)


def advance(run: Run, now: datetime, hold: Obstacle = lambda run, instance: None, placed: Sequence[Hold] = ()) -> None:
    """`placed` are the holds and bypasses that are in force on the run."""
    for item in run.due:
        instances = list(run.by_task.get(item, {}).values()) if isinstance(item, str) else [item]
        for instance in instances:
            if placed and (order := deciding(placed, instance.task_id)):
                _obey(run, instance, now, order)
            elif instance.state in _WAITING:
                _consider(run, instance, now, hold)
    if run.record.state is RunState.RUNNING and not run.under_way and not (run.held and run.unfinished):
        finish(run, now)


def _obey(run: Run, instance: Instance, now: datetime, order: Hold) -> None:
    """A process that has started is left to end."""
    if instance.state is TaskState.SCHEDULED:
        run.move(instance, None, reasons.awaiting_upstream(run.graph, instance.task_id))
    if instance.state not in _WAITING:
        return
    if order.kind == "hold":
        _consider(run, instance, now, lambda *_: (PLACED, str(order)))
    elif instance.suspension or _dependencies_met(run, instance, now):
        instance.suspension = None  # So that no callback hears of a success.
        attempts.conclude(run, instance, TaskState.SUCCESS, now, str(order))


def _consider(run: Run, instance: Instance, now: datetime, hold: Obstacle) -> None:
    suspension = instance.suspension
    if suspension and isinstance(suspension.wait, Deferred):
        if suspension.resume is None:
            if instance.wake_at is None or instance.wake_at > now:
                return
            attempts.time_up(run, instance, suspension.wait, now)
            if instance.suspension is None:
                return
    elif not _dependencies_met(run, instance, now) or (instance.wake_at and instance.wake_at > now):
        return
    if held := hold(run, instance):
        run.held.setdefault(held[0], set()).add(instance)
        run.explain(instance, held[1])
    else:
        attempts.schedule(run, instance, now)


def _dependencies_met(run: Run, instance: Instance, now: datetime) -> bool:
    """An instance whose dependencies can no longer be met gets its final state here."""
    task_id, graph = instance.task_id, run.graph
    if branch := run.skipped_by(instance):
        attempts.conclude(run, instance, TaskState.SKIPPED, now, f"{branch.label} passed it over")
        return False
    unexpanded = task_id in graph.length and task_id not in run.expanded
    # In a mapped group each index has its own verdict, so none is given before there are indexes.
    verdict = "run" if unexpanded and task_id in graph.lane else verdict_on(run, instance)
    if verdict == "run" and unexpanded:
        mapping.expand(run, task_id, now)
        return False
    if isinstance(verdict, TaskState):
        rule = graph.tasks[task_id].trigger_rule
        attempts.conclude(run, instance, verdict, now, f"the tasks before it did not end as {rule} requires")
    elif verdict == "wait" and instance.state is TaskState.RESTARTING:
        run.move(instance, None, reasons.awaiting_upstream(graph, task_id))
    elif verdict == "wait" and instance.state:  # What it ran after has been cleared since.
        run.explain(instance, reasons.awaiting_upstream(graph, task_id))
    return verdict == "run"


def verdict_on(run: Run, instance: Instance) -> Verdict:
    gates = run.graph.gates[instance.task_id]
    if not gates:
        return "run"
    rule = run.graph.tasks[instance.task_id].trigger_rule
    upstream = run.outcomes_behind(instance, "upstream")
    if rule is TriggerRule.ALL_DONE_SETUP_SUCCESS:
        work = upstream | run.outcomes_behind(instance, "scope")
        return judge_teardown(run.outcomes_behind(instance, "setups"), work)
    if "setups" in gates:
        verdict = judge(TriggerRule.ALL_SUCCESS, run.outcomes_behind(instance, "setups"))
        if verdict != "run":
            return verdict
    return judge(rule, upstream)


def _timed_out(run: Run) -> str:
    return f"the run outlasted its dagrun_timeout of {run.graph.dag.dagrun_timeout or 0:g} s"


def time_out(run: Run, now: datetime) -> None:
    reason = _timed_out(run)
    run.record.ending, run.record.reason = RunState.FAILED, reason
    run.changes.record = True
    attempts.stop_work(run, TaskState.SKIPPED, now, reason)


def finish(run: Run, now: datetime, *, by_hand: bool = False) -> None:
    record = run.record
    cause = "success"
    if record.ending:
        record.state = record.ending
        cause = "timed_out" if record.reason == _timed_out(run) else "marked"
    elif run.unfinished:
        stuck = reasons.some_of([instance.label for instance in run.open_instances()])
        record.state, cause = RunState.FAILED, "all_tasks_deadlocked"
        record.reason = f"{stuck} can never run: a task before it is outside its start_date or end_date"
    elif any(run.outcomes(leaf) & FAILURES for leaf in run.graph.leaves):
        failed = [instance.label for instance in run.instances.values() if instance.state is TaskState.FAILED]
        record.state, cause = RunState.FAILED, "task_failure"
        record.reason = f"{reasons.some_of(failed) or 'a task'} failed"
    else:
        record.state = RunState.SUCCESS
        record.reason = None if run.instances else "no task has this logical date between its start_date and end_date"
    record.start_date, record.end_date, record.ending = record.start_date or now, now, None
    run.changes.ended = True
    _announce(run, "success" if record.state is RunState.SUCCESS else "failure", now, cause, by_hand)


def _announce(run: Run, event: RunEvent, now: datetime, cause: str | None = None, by_hand: bool = False) -> None:
    if event not in run.graph.dag.events:
        return
    ended = [i for i in run.instances.values() if i.end_date and i.task_id in run.graph.tasks]
    # Callbacks look at `context["ti"]`, and after a failure they mean the task that failed.
    last = max(ended, key=lambda i: (event == "failure" and i.state is TaskState.FAILED, i.end_date), default=None)
    key = f"run {event} {run.record.revision}"
    info = run.info(last) if last else None
    run.changes.callbacks.append(
        Callback(key=key, event=event, due_at=now, reason=cause, instance=info, listeners_only=by_hand)
    )
