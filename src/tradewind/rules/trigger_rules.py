"""Whether a task may run, given which outcomes occur among the tasks before it. How often they occur never matters."""

from collections.abc import Collection
from typing import Literal

from tradewind.model.states import TaskState, TriggerRule

# None stands for an instance that has not finished.
Outcomes = Collection[TaskState | None]
Verdict = Literal["run", "wait", TaskState.SKIPPED, TaskState.UPSTREAM_FAILED]


def judge(rule: TriggerRule, upstream: Outcomes) -> Verdict:
    succeeded, skipped = TaskState.SUCCESS in upstream, TaskState.SKIPPED in upstream
    broke = TaskState.FAILED in upstream or TaskState.UPSTREAM_FAILED in upstream

    # What is settled as soon as one outcome occurs.
    match rule:
        case TriggerRule.ALL_SUCCESS | TriggerRule.NONE_FAILED | TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS if broke:
            return TaskState.UPSTREAM_FAILED
        case TriggerRule.ALL_SUCCESS | TriggerRule.NONE_SKIPPED | TriggerRule.ALL_FAILED if skipped:
            return TaskState.SKIPPED
        case TriggerRule.ALL_FAILED | TriggerRule.ALL_SKIPPED if succeeded:
            return TaskState.SKIPPED
        case TriggerRule.ALL_SKIPPED if broke:
            return TaskState.SKIPPED
        case TriggerRule.ONE_SUCCESS | TriggerRule.ONE_DONE if succeeded:
            return "run"
        case TriggerRule.ONE_DONE if TaskState.FAILED in upstream:
            return "run"
        case TriggerRule.ONE_FAILED if broke:
            return "run"
    if None in upstream:
        return "wait"

    # What is settled once all have finished.
    match rule:
        case TriggerRule.ONE_FAILED | TriggerRule.ONE_DONE:
            return TaskState.SKIPPED
        case TriggerRule.ONE_SUCCESS:
            return TaskState.UPSTREAM_FAILED if broke else TaskState.SKIPPED
        case TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS | TriggerRule.ALL_DONE_MIN_ONE_SUCCESS if not succeeded:
            return TaskState.SKIPPED if skipped else TaskState.UPSTREAM_FAILED
    return "run"


def judge_teardown(setups: Outcomes, work: Outcomes) -> Verdict:
    """A teardown runs once all its work has ended, if any of its setups left something to tear down."""
    if None in work or None in setups:
        return "wait"
    return judge(TriggerRule.ONE_SUCCESS, setups) if setups else "run"
