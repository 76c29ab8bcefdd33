"""The life of a try: scheduled, launched, perhaps suspended, and ended. Every way of ending passes through here."""

import copy
import zlib
from datetime import datetime, timedelta

from tradewind.model.dag import TaskDef, TaskEvent
from tradewind.model.requests import xcom_problem
from tradewind.model.runs import (
    Deferred,
    Failed,
    Outcome,
    Question,
    Rescheduled,
    Resumption,
    Skipped,
    Succeeded,
    Watch,
)
from tradewind.model.states import ACTIVE, FINISHED, TaskState
from tradewind.rules import reasons
from tradewind.rules.state import Callback, Instance, Run, Suspension

# A task that brings down its machine must not be started for ever.
MAX_INTERRUPTIONS = 5
_LONGEST_DELAY = 10 * 365 * 86400
_EVENTS: dict[TaskState | None, TaskEvent] = {
    TaskState.SUCCESS: "success",
    TaskState.FAILED: "failure",
    TaskState.SKIPPED: "skipped",
    TaskState.UP_FOR_RETRY: "retry",
}


def schedule(run: Run, instance: Instance, now: datetime) -> None:
    """Begin a try, or go on with a suspended one."""
    task = run.graph.tasks[instance.task_id]
    instance.wake_at, instance.scheduled_dttm = None, now
    if instance.suspension is None:
        instance.try_number = max(1, instance.try_number)
        instance.reschedules = 0
        instance.start_date = instance.end_date = instance.duration = instance.pid = None
        if task.is_empty:
            conclude(run, instance, TaskState.SUCCESS, now)
            return
        if first := task.starts_deferred:
            drop_results(run, instance)
            instance.launch, instance.start_date = instance.launch + 1, now
            timeout_at = None if first.timeout is None else now + timedelta(seconds=first.timeout)
            wait = Deferred(until=first.trigger, method=first.method, kwargs=first.kwargs, timeout_at=timeout_at)
            _suspend(run, instance, wait)
            return
    run.move(instance, TaskState.SCHEDULED)


def starts_afresh(instance: Instance) -> bool:
    return instance.suspension is None or isinstance(instance.suspension.wait, Rescheduled)


def launch(run: Run, instance: Instance, now: datetime, queued_because: str | None = None) -> None:
    """Give it a process, or a place in a queue from which a worker will `begin` it."""
    if starts_afresh(instance):
        drop_results(run, instance)
    instance.launch += 1
    instance.queued_dttm = now
    if queued_because:
        run.move(instance, TaskState.QUEUED, queued_because)
    else:
        begin(run, instance, now)


def begin(run: Run, instance: Instance, now: datetime) -> None:
    instance.start_date = instance.start_date or now
    run.move(instance, TaskState.RUNNING)


def drop_results(run: Run, instance: Instance) -> None:
    if instance.launch:
        run.changes.dropped_xcoms.append(instance)
    instance.result_length = instance.skips = None


def finish(run: Run, instance: Instance, outcome: Outcome, now: datetime) -> Callback | None:
    """Apply what became of a try, and return the callback that is now owed."""
    match outcome:
        case Succeeded():
            instance.result_length, instance.skips = outcome.result_length, outcome.skips or None
            run.changes.xcoms += [(instance, key, value) for key, value in outcome.xcoms.items()]
            run.changes.emissions += [(instance, emission) for emission in outcome.emissions]
            run.due.extend(_passed_over(run, instance))
            return _end(run, instance, TaskState.SUCCESS, now)
        case Skipped():
            return _end(run, instance, TaskState.SKIPPED, now, outcome.reason or "it skipped itself")
        case Failed() if outcome.retry and instance.try_number <= instance.max_tries:
            delay = retry_delay(run.graph.tasks[instance.task_id], instance, run.record.run_id)
            if outcome.retry_delay is not None:
                delay = timedelta(seconds=min(outcome.retry_delay, _LONGEST_DELAY))
            return _retry(run, instance, outcome.error, now, now + delay)
        case Failed():
            callback = _end(run, instance, TaskState.FAILED, now, outcome.error)
            if run.graph.dag.fail_fast:
                stop_work(run, TaskState.FAILED, now, f"{instance.label} failed, and the DAG has fail_fast")
            return callback
        case _:
            _suspend(run, instance, outcome)
            return None


def checked(outcome: Outcome) -> Outcome:
    """A success whose XComs cannot be stored is a failure."""
    for key, value in outcome.xcoms.items() if isinstance(outcome, Succeeded) else ():
        if problem := xcom_problem(key, value):
            return Failed(error=problem)
    return outcome


def _passed_over(run: Run, branch: Instance) -> list[str | Instance]:
    known = (task_id for task_id in branch.skips or () if task_id in run.by_task)
    return [run.by_task[task_id].get(branch.map_index, task_id) for task_id in known]


def interrupt(run: Run, instance: Instance, cause: str, now: datetime, *, planned: bool = False) -> None:
    """Tradewind, not the task, ended the attempt. It runs again without using up a retry."""
    instance.launch += 1
    instance.interruptions += not planned
    if instance.interruptions > MAX_INTERRUPTIONS:
        finish(run, instance, Failed(error=f"{cause}, for the {instance.interruptions}th time"), now)
    else:
        instance.max_tries += 1
        _retry(run, instance, cause, now, now)


def conclude(run: Run, instance: Instance, state: TaskState, now: datetime, reason: str | None = None) -> None:
    """Give an instance its final state from outside. A process that it still has loses its right to write."""
    if instance.state in ACTIVE:
        instance.launch += 1
    if instance.has_begun:
        _end(run, instance, state, now, reason)
        return
    if instance.state not in FINISHED:
        _stamp(instance, now)
    run.move(instance, state, reason)


def stop_work(run: Run, begun_become: TaskState, now: datetime, reason: str) -> None:
    """End everything but the teardowns. What has not begun is skipped."""
    for instance in run.open_instances():
        if not run.graph.tasks[instance.task_id].is_teardown:
            conclude(run, instance, begun_become if instance.has_begun else TaskState.SKIPPED, now, reason)


def reset(run: Run, instance: Instance, now: datetime) -> None:
    """Clear an instance, so that it runs again when its dependencies allow.

    As in Airflow, a clear or a retry numbers the next try at once, whether or not that ever runs.
    """
    was_active = instance.state in ACTIVE
    has_own_try = instance.state not in (None, TaskState.UP_FOR_RETRY, TaskState.RESTARTING)
    if instance.state not in FINISHED and instance.has_begun:
        _stamp(instance, now)
        _archive(run, instance, TaskState.FAILED, "it was cleared")
    elif instance.state in FINISHED:
        _archive(run, instance, instance.state, instance.reason)
    instance.try_number += has_own_try
    drop_results(run, instance)
    instance.launch += instance.launch > 0
    instance.interruptions = 0
    instance.wake_at = instance.suspension = None
    run.changes.cleared.append(instance)
    run.expanded.discard(instance.task_id)
    if instance.task_id not in run.graph.tasks:
        run.move(instance, TaskState.REMOVED, "the DAG no longer has this task")
        return
    run.refresh(instance)
    if was_active:
        run.move(instance, TaskState.RESTARTING, "it was cleared, and its process is being stopped")
    else:
        run.move(instance, None, reasons.awaiting_upstream(run.graph, instance.task_id))
    run.due.append(instance)


def wake(run: Run, instance: Instance, now: datetime, event: str | None = None, error: str | None = None) -> None:
    """What a suspended try waited for has happened."""
    assert instance.suspension
    wait = instance.suspension.wait
    if isinstance(wait, Deferred):
        resume = Resumption(method=wait.method, kwargs=wait.kwargs, event=event, error=error)
        instance.suspension = Suspension(wait, resume)
    instance.wake_at = now
    run.touch(instance)
    run.due.append(instance)


def time_up(run: Run, instance: Instance, wait: Deferred, now: datetime) -> None:
    """A deferred try has reached its `wake_at` with no event."""
    deadline = execution_deadline(run, instance)
    if deadline and deadline <= now:
        limit = run.graph.tasks[instance.task_id].execution_timeout
        finish(run, instance, Failed(error=f"it was still deferred after its execution_timeout of {limit:g} s"), now)
    else:
        arrived = isinstance(wait.until, datetime) and wait.until <= (wait.timeout_at or wait.until)
        resume = Resumption(method=wait.method, kwargs=wait.kwargs, timed_out=not arrived)
        instance.suspension = Suspension(wait, resume)
        run.touch(instance)
        if isinstance(wait.until, Question) and wait.until.defaults:
            run.changes.defaulted.append((instance, wait.until.defaults))


def execution_deadline(run: Run, instance: Instance, unless_begun: datetime | None = None) -> datetime | None:
    """`execution_timeout` spans a try's deferrals, but starts afresh with each poke of a rescheduling sensor."""
    limit = run.graph.tasks[instance.task_id].execution_timeout
    began = instance.queued_dttm if instance.reschedules else instance.start_date or unless_begun
    return None if limit is None or began is None else began + timedelta(seconds=min(limit, _LONGEST_DELAY))


def retry_delay(task: TaskDef, instance: Instance, run_id: str) -> timedelta:
    seconds = task.retry_delay
    if task.retry_backoff:
        seconds = max(1.0, seconds * task.retry_backoff ** min(instance.try_number - 1, 64))
        # Up to twice as long, the same each time it is asked, so that tasks that failed together retry apart.
        seconds *= 1 + zlib.crc32(f"{run_id} {instance.label} {instance.try_number}".encode()) / 2**32
        if task.max_retry_delay is not None:
            seconds = min(seconds, task.max_retry_delay)
    return timedelta(seconds=min(seconds, _LONGEST_DELAY))


def _retry(run: Run, instance: Instance, error: str, now: datetime, at: datetime) -> Callback | None:
    reason = f"try {instance.try_number} failed ({error}); the next is due at {reasons.when(at)}"
    callback = _end(run, instance, TaskState.UP_FOR_RETRY, now, error)
    _archive(run, instance, TaskState.FAILED, error)
    instance.try_number += 1
    instance.wake_at, instance.reason = at, reason
    run.due.append(instance)
    return callback


def _end(run: Run, instance: Instance, state: TaskState, now: datetime, reason: str | None = None) -> Callback | None:
    _stamp(instance, now)
    run.move(instance, state, reason)
    task, event = run.graph.tasks.get(instance.task_id), _EVENTS.get(state)
    if task is None or event is None or event not in task.events:
        return None
    key = f"task {instance.serial} {instance.launch}"
    callback = Callback(
        key=key, event=event, due_at=now, reason=reason, serial=instance.serial, instance=run.info(instance)
    )
    run.changes.callbacks.append(callback)
    return callback


def _stamp(instance: Instance, now: datetime) -> None:
    if not instance.has_begun:
        # The times of an earlier try would make this one seem to have waited for a slot ever since.
        instance.queued_dttm = None
        if instance.scheduled_dttm and instance.state is not TaskState.SCHEDULED:
            instance.scheduled_dttm = now
    instance.start_date = instance.start_date if instance.has_begun and instance.start_date else now
    instance.end_date, instance.duration = now, (now - instance.start_date).total_seconds()
    instance.wake_at = instance.suspension = None


def _archive(run: Run, instance: Instance, state: TaskState | None, reason: str | None) -> None:
    past = copy.copy(instance)
    past.state, past.reason = state, reason
    run.changes.past_tries.append(past)


def _suspend(run: Run, instance: Instance, wait: Deferred | Rescheduled) -> None:
    instance.suspension = Suspension(wait)
    run.due.append(instance)  # Its time may have come already.
    if isinstance(wait, Rescheduled):
        instance.reschedules += 1
        instance.wake_at = wait.at
        run.move(instance, TaskState.UP_FOR_RESCHEDULE, f"its next check is due at {reasons.when(wait.at)}")
        return
    until, state = wait.until, TaskState.DEFERRED
    limits = [wait.timeout_at, execution_deadline(run, instance), until if isinstance(until, datetime) else None]
    instance.wake_at = min(filter(None, limits), default=None)
    if isinstance(until, datetime):
        reason = f"waits until {reasons.when(until)}"
    elif isinstance(until, Watch):
        reason = f"waits for {reasons.some_of(until.task_ids) or until.group_id or 'a run'} of DAG {until.dag_id}"
    elif isinstance(until, Question):
        state, reason = TaskState.AWAITING_INPUT, f"waits for a person to answer: {until.subject}"
        run.changes.questions.append(instance)
    else:
        reason = f"waits for its trigger {until.classpath}"
    run.move(instance, state, reason)
