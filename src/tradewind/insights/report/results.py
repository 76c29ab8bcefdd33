"""What a report holds. The end of a field's name gives its unit."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from tradewind.insights.report.failures import Cause

By = Literal["dag", "task", "owner", "tag"]
# By section: its title, and the columns that a reader gets.
SECTIONS = {
    "findings": ("What to fix first", "rank lost_hours kind subject evidence remedy"),
    "rows": (
        "Figures",
        "name runs failed_runs failure_rate retry_rate reruns missed_deadlines p50_seconds p95_seconds finish_p50 "
        "finish_p95 wait_hours slot_hours poking_hours rows bytes cost",
    ),
    "failures": ("Failures by error", "cause tries final lost_hours error tasks last_at"),
    "slower": ("Tasks that have become slower", "dag_id task_id since before_seconds after_seconds lost_hours"),
    "pools": ("Pools", "pool slots instances wait_hours mean_wait_seconds dag_ids"),
    "assets": ("Freshness of assets", "name is_overdue age_seconds usual_seconds last_at dag_id"),
    "parsing": ("Parse times", "file parse_seconds dag_ids"),
    "days": ("Days", "name runs instances failure_rate retry_rate wait_hours slot_hours poking_hours rows bytes cost"),
}


class Row(Struct, kw_only=True):
    """Rates are of task instances. Durations and finishes are those of runs, except in a report by task."""

    name: str
    dag_id: str | None = None
    task_id: str | None = None
    runs: int | None = None
    failed_runs: int | None = None
    instances: int
    failed: int
    tries: int
    failure_rate: float
    retry_rate: float
    reruns: int
    missed_deadlines: int | None = None
    p50_seconds: float | None
    p95_seconds: float | None
    # Local times of day.
    finish_p50: str | None
    finish_p95: str | None
    # For a slot, and then for a worker.
    wait_hours: float
    pool_wait_hours: float
    queue_wait_hours: float
    # Slots that did work, and slots that sensors held.
    slot_hours: float
    poking_hours: float
    sensor_hours: float
    rows: int
    bytes: int
    cost: float
    # In the period that is compared.
    before: "Row | None" = None


class Finding(Struct):
    rank: int
    kind: Literal["failures", "slower", "pool", "poking", "deadline", "stale", "parsing"]
    subject: str
    lost_hours: float
    evidence: str
    remedy: str
    dag_id: str | None = None
    task_id: str | None = None
    cause: Cause | None = None


class Failure(Struct):
    """Tries that failed with the same error, and the last of them."""

    cause: Cause
    error: str
    tries: int
    final: int
    lost_hours: float
    # Each as DAG.TASK, the most affected first.
    tasks: list[str]
    last_at: datetime
    dag_id: str
    run_id: str
    task_id: str
    example: str


class Slower(Struct):
    dag_id: str
    task_id: str
    since: str
    before_seconds: float
    after_seconds: float
    lost_hours: float


class PoolWait(Struct):
    pool: str
    slots: int | None
    instances: int
    wait_hours: float
    mean_wait_seconds: float
    # Those that waited longest.
    dag_ids: list[str]


class Freshness(Struct):
    name: str
    last_at: datetime
    age_seconds: float
    # The median gap between updates, and the age from which it is overdue. None with too few updates.
    usual_seconds: float | None
    limit_seconds: float | None
    is_overdue: bool
    dag_id: str | None


class ParseTime(Struct):
    file: str
    parse_seconds: float
    dag_ids: list[str]


class Report(Struct, kw_only=True):
    from_date: datetime
    to_date: datetime
    before_from_date: datetime | None = None
    before_to_date: datetime | None = None
    timezone: str
    by: By
    totals: Row
    findings: list[Finding]
    rows: list[Row]
    failures: list[Failure]
    slower: list[Slower]
    pools: list[PoolWait]
    assets: list[Freshness]
    parsing: list[ParseTime]
    # By the UTC date on which runs began.
    days: list[Row]
    # How many rows each section has, whatever the limit.
    counts: dict[str, int] = {}
