"""What looking at one DAG, run or task instance yields."""

import re
import shlex
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from tradewind.model.runs import label_of

Kind = Literal[
    # Of a DAG.
    "missing_file", "broken_file", "dag_paused", "warning", "next_slot", "no_schedule", "schedule_ended", "assets",
    "unsettled", "cutover", "run_limit", "unfinished_runs", "latest_run",
    # Of a run.
    "backfill_paused", "backfill_limit", "not_due", "run_running", "run_ending", "run_failed", "run_succeeded",
    # Of a task instance that waits.
    "mapped", "upstream", "outside_dates", "past", "retry", "reschedule", "time", "watch", "missing_run", "trigger",
    "human_input", "pool", "pool_missing", "pool_too_small", "task_limit", "run_task_limit", "backfill_share",
    "workers",
    # Of one that does not.
    "running", "succeeded", "failed", "skipped", "removed", "passed_on", "branch", "trigger_rule",
    # Of any.
    "hold", "held", "starting", "no_scheduler", "deadlock", "more",
]  # fmt: skip


class Subject(NamedTuple):
    dag_id: str
    run_id: str | None = None
    task_id: str | None = None
    # None stands for the task as a whole.
    map_index: int | None = None

    @property
    def label(self) -> str:
        return label_of(str(self.task_id), -1 if self.map_index is None else self.map_index)

    def __str__(self) -> str:
        run = f"run {self.run_id} of " if self.run_id else "DAG "
        return f"{f'task {self.label} in ' if self.task_id else ''}{run}{self.dag_id}"


class Remedy(Struct, frozen=True):
    # To follow "To".
    effect: str
    command: str


class Finding(NamedTuple):
    kind: Kind
    # To follow the subject's name.
    text: str
    remedy: Remedy | None = None
    # Where the cause may lie.
    leads: Sequence[Subject] = ()
    # The wait ends as soon as any one of the leads gets on.
    any_lead: bool = False
    # Nothing will change until a person acts.
    stuck: bool = False


def remedy(effect: str, words: str, *arguments: object, **options: object) -> Remedy:
    """An option is left out if it is None, and is a flag if it is True."""
    values, flags = [str(argument) for argument in arguments], []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list) else [] if given is None else [given]:
            flags += (
                [flag] if value is True else [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
            )
    parts = [*flags, "--", *values] if any(value.startswith("-") for value in values) else [*values, *flags]
    return Remedy(effect, f"tradewind {words} {shlex.join(parts)}".rstrip())


def _index(subject: Subject) -> int | None:
    return subject.map_index if subject.map_index is not None and subject.map_index >= 0 else None


def ask_why(subject: Subject) -> Remedy:
    return remedy("follow it further", "why", *filter(None, subject[:3]), map_index=_index(subject))


def clear(effect: str, subject: Subject, **options: bool | None) -> Remedy:
    task = subject.task_id and f"^{re.escape(subject.task_id)}$"
    scope = {"run_id": subject.run_id, "task_regex": task, "map_index": _index(subject)}
    return remedy(effect, "tasks clear", subject.dag_id, **scope, **options, yes=True)


def skip_wait(subject: Subject) -> Remedy:
    names = (subject.dag_id, subject.task_id, subject.run_id)
    return remedy(
        f"stop waiting and count {subject.label} as done", "tasks mark", *names, "success", map_index=_index(subject)
    )


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
