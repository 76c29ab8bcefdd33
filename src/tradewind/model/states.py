"""The vocabulary of states and rules, under Airflow's names."""

from enum import StrEnum
from typing import Literal


class TaskState(StrEnum):
    """An instance that waits for its dependencies has no state: None."""

    SCHEDULED = "scheduled"
    QUEUED = "queued"
    RUNNING = "running"
    RESTARTING = "restarting"
    UP_FOR_RETRY = "up_for_retry"
    UP_FOR_RESCHEDULE = "up_for_reschedule"
    DEFERRED = "deferred"
    AWAITING_INPUT = "awaiting_input"
    SUCCESS = "success"
    FAILED = "failed"
    UPSTREAM_FAILED = "upstream_failed"
    SKIPPED = "skipped"
    REMOVED = "removed"


FAILURES = frozenset({TaskState.FAILED, TaskState.UPSTREAM_FAILED})
FINISHED = FAILURES | {TaskState.SUCCESS, TaskState.SKIPPED, TaskState.REMOVED}
# States in which an instance has, or is about to have, a process.
ACTIVE = frozenset({TaskState.QUEUED, TaskState.RUNNING})
# States in which a try has begun and has given up its process until something wakes it.
SUSPENDED = frozenset({TaskState.UP_FOR_RESCHEDULE, TaskState.DEFERRED, TaskState.AWAITING_INPUT})
# Without a process, these still count toward a task's own limits, and toward a pool that includes deferred tasks.
PARKED = (TaskState.DEFERRED, TaskState.AWAITING_INPUT)

SchedulingState = Literal["active", "draining", "paused"]


class RunState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCESS = "success"
    FAILED = "failed"


UNFINISHED_RUNS = (RunState.QUEUED, RunState.RUNNING)


class RunType(StrEnum):
    SCHEDULED = "scheduled"
    MANUAL = "manual"
    BACKFILL_JOB = "backfill"
    OPERATOR_TRIGGERED = "operator_triggered"
    ASSET_TRIGGERED = "asset_triggered"
    ASSET_MATERIALIZATION = "asset_materialization"


class TriggerRule(StrEnum):
    ALL_SUCCESS = "all_success"
    ALL_FAILED = "all_failed"
    ALL_DONE = "all_done"
    ALL_DONE_MIN_ONE_SUCCESS = "all_done_min_one_success"
    ALL_DONE_SETUP_SUCCESS = "all_done_setup_success"
    ALL_SKIPPED = "all_skipped"
    ONE_SUCCESS = "one_success"
    ONE_FAILED = "one_failed"
    ONE_DONE = "one_done"
    NONE_FAILED = "none_failed"
    NONE_FAILED_MIN_ONE_SUCCESS = "none_failed_min_one_success"
    NONE_SKIPPED = "none_skipped"
    ALWAYS = "always"
