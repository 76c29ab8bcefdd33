"""What a reader gives of an Airflow, whatever its version and whichever way it is read.

Runs, instances and XComs are plain rows under the names of our own columns, since there are millions of them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from tradewind.model.secrets import ConnectionData

Row = dict[str, Any]
# A run's `conf` is None where it cannot be read.
RUN_FIELDS = (
    "run_id", "run_type", "state", "logical_date", "data_interval_start", "data_interval_end", "run_after",
    "queued_at", "start_date", "end_date", "conf", "note", "triggered_by", "triggering_user_name", "clear_number",
)  # fmt: skip
TRY_FIELDS = (
    "run_id", "task_id", "map_index", "try_number", "state", "max_tries", "operator", "pool", "pool_slots", "queue",
    "priority_weight", "scheduled_dttm", "queued_dttm", "start_date", "end_date", "duration", "hostname", "pid",
    "rendered_map_index", "rendered_fields", "note",
)  # fmt: skip
EVENT_SOURCE = ("source_dag_id", "source_run_id", "source_task_id", "source_map_index")
# Begins the id of a run that a hand-back has put into Airflow, to stand for one that ran here.
STAND_IN = "tradewind__"
_EXAMPLES = 3


class Contents(NamedTuple):
    """Of some runs of one DAG. An XCom has run_id, task_id, map_index, key, timestamp, and a value as JSON."""

    instances: list[Row]
    earlier_tries: list[Row]
    xcoms: list[Row]


class Event(NamedTuple):
    # Its name and URI.
    asset: tuple[str, str]
    timestamp: datetime
    extra: dict[str, Any]
    source: Row
    # The runs that took it, by DAG and run id.
    consumers: list[tuple[str, str]]
    aliases: list[str]


class LeftBehind:
    """What was not brought, and why. It keeps a few names for each reason, however many there are."""

    def __init__(self) -> None:
        self.counts = Counter[tuple[str, str]]()
        self._names: dict[tuple[str, str], list[str]] = defaultdict(list)

    def add(self, kind: str, name: str, why: str) -> None:
        names = self._names[kind, why]
        if name not in names:
            self.counts[kind, why] += 1
            if len(names) < _EXAMPLES or kind in ("Connection", "Variable", "pool", "DAG"):
                names.append(name)

    def clear(self) -> None:
        self.counts.clear()
        self._names.clear()

    def lines(self) -> Iterator[str]:
        for (kind, why), count in self.counts.items():
            names = self._names[kind, why]
            yield f"{count:,} {kind}{'s' * (count > 1)} ({', '.join(names)}{', ...' * (count > len(names))}): {why}"


class Source(Protocol):
    version: int
    left: LeftBehind

    def paused_flags(self) -> dict[str, bool]:
        """Of every DAG."""

    def connections(self) -> Iterator[ConnectionData]: ...

    def variables(self) -> Iterator[tuple[str, str, str | None]]:
        """Key, value and description."""

    def pools(self) -> Iterator[tuple[str, int, str | None, bool]]:
        """Name, slots, description, and whether deferred tasks count."""

    def count_runs(self, dag_id: str) -> int: ...

    def runs(self, dag_id: str, changed_since: datetime | None = None) -> Iterator[Row]:
        """It may leave out finished runs in which nothing has changed since then."""

    def touched(self, dag_id: str, since: datetime) -> set[str]:
        """The runs in which an instance has changed."""

    def contents(self, dag_id: str, run_ids: Sequence[str]) -> Contents: ...

    def events(self) -> Iterator[Event]: ...

    def queue(self, dag_id: str) -> list[tuple[tuple[str, str], datetime]]:
        """The assets that are queued for a DAG, each with the time of queueing."""


def as_run(row: Row) -> Row:
    """Fill in what Airflow 2 does not record."""
    run = {name: row.get(name) for name in RUN_FIELDS}
    kind = run["run_type"] = row["run_type"].replace("dataset", "asset")
    is_slot = kind in ("scheduled", "backfill")
    run["run_after"] = run["run_after"] or (is_slot and run["data_interval_end"]) or run["logical_date"]
    trigger = {"scheduled": "timetable", "asset_triggered": "asset", "backfill": "backfill"}.get(kind, "rest_api")
    return run | {"triggered_by": (run["triggered_by"] or trigger).lower(), "clear_number": run["clear_number"] or 0}
