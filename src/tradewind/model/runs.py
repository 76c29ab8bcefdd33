"""Runs, attempts and their outcomes, as author code sees and reports them."""

from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from msgspec import Struct

from tradewind.model.assets import Emission, TriggerDef
from tradewind.model.states import RunState, RunType, TaskState


class AttemptId(NamedTuple):
    """One process's turn at a task instance. A later launch, a clear or a mark replaces it."""

    run: int
    serial: int
    launch: int


class RunInfo(Struct, frozen=True, kw_only=True):
    dag_id: str
    run_id: str
    run_type: RunType
    state: RunState
    run_after: datetime
    logical_date: datetime | None = None
    data_interval_start: datetime | None = None
    data_interval_end: datetime | None = None
    queued_at: datetime | None = None
    start_date: datetime | None = None
    end_date: datetime | None = None
    conf: dict[str, Any] = {}
    clear_number: int = 0
    triggering_user_name: str | None = None


class InstanceInfo(Struct, frozen=True, kw_only=True):
    dag_id: str
    run_id: str
    task_id: str
    map_index: int = -1
    state: TaskState | None = None
    try_number: int = 0
    max_tries: int = 0
    # When this try first started, however often it has deferred or rescheduled since.
    start_date: datetime | None = None
    end_date: datetime | None = None


class Watch(Struct, frozen=True, kw_only=True, tag=True):
    """Holds once every target is in an `allowed` state, or one is in a `failed` state.

    The targets are the runs named by id or logical date or, given tasks or a group, those tasks in them.
    """

    dag_id: str
    run_ids: tuple[str, ...] = ()
    logical_dates: tuple[datetime, ...] = ()
    task_ids: tuple[str, ...] = ()
    group_id: str | None = None
    allowed: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()


class Question(Struct, frozen=True, kw_only=True, tag=True):
    """What a task asks of a person."""

    subject: str
    body: str | None = None
    options: tuple[str, ...] = ()
    defaults: tuple[str, ...] | None = None
    multiple: bool = False
    # By name: {"value": ..., "description": ..., "schema": ...}.
    params: dict[str, dict[str, Any]] = {}
    assigned_users: tuple[dict[str, str], ...] = ()


class Succeeded(Struct, frozen=True, kw_only=True, tag=True):
    # Encoded JSON by key, committed together with the state.
    xcoms: dict[str, str] = {}
    # None if no value was returned; else its length, or 1 for a value that cannot be mapped over.
    result_length: int | None = None
    # Tasks that a branch or a short circuit passed over.
    skips: tuple[str, ...] = ()
    emissions: tuple[Emission, ...] = ()


class Failed(Struct, frozen=True, kw_only=True, tag=True):
    # One line: the exception's type and message, or what else ended the attempt.
    error: str
    retry: bool = True
    # Seconds until the retry, if the task's retry policy overrides its usual delay.
    retry_delay: float | None = None


class Skipped(Struct, frozen=True, kw_only=True, tag=True):
    reason: str = ""


class Rescheduled(Struct, frozen=True, kw_only=True, tag=True):
    """Start the same try afresh at `at`, or as soon as `watch` holds."""

    at: datetime
    watch: Watch | None = None


class Deferred(Struct, frozen=True, kw_only=True, tag=True):
    """Resume the same try in `method` once `until` has happened, or with `timed_out` set at `timeout_at`.

    The scheduler itself waits for a moment, a Watch or the answer to a Question; a trigger runs in the trigger host.
    """

    until: datetime | Watch | Question | TriggerDef
    method: str
    # Encoded JSON that the control world stores encrypted and hands back unread.
    kwargs: str = "{}"
    timeout_at: datetime | None = None


Outcome = Succeeded | Failed | Skipped | Rescheduled | Deferred


class Resumption(Struct, frozen=True, kw_only=True):
    method: str
    kwargs: str
    # Encoded JSON: the trigger's payload, or a person's answer. None after a moment or a Watch.
    event: str | None = None
    timed_out: bool = False
    # Why the trigger ended without an event.
    error: str | None = None


def label_of(task_id: str, map_index: int) -> str:
    return task_id if map_index < 0 else f"{task_id}[{map_index}]"


def page_of(dag_id: str, run_id: str | None = None, task_id: str | None = None) -> str:
    """Its path in the web UI."""
    parts = {"dags": dag_id, "runs": run_id, "tasks": task_id}
    return "".join(f"/{kind}/{quote(name, safe='')}" for kind, name in parts.items() if name)
