"""Metrics in Prometheus's text format. Totals are kept in the database, so every API server gives the same ones."""

import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import accumulate
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from tradewind.config import Settings
from tradewind.monitoring import activity
from tradewind.monitoring.activity import seconds
from tradewind.monitoring.levels import Levels, measure
from tradewind.store import rights
from tradewind.store import tables as t
from tradewind.store.database import Store

# A label has this many values at most, and one more for all the rest.
MAX_DAGS, MAX_NAMES, OTHER = 1000, 200, "(other)"
BUCKETS = (0.01, 0.05, 0.25, 1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600)
_STATES = ("scheduled", "queued", "running", "deferred", "up_for_retry", "up_for_reschedule", "awaiting_input")
_COUNTERS = {"runs_ended": "Runs that have ended", "tries_ended": "Tries of tasks that have ended"}
_HISTOGRAMS = {
    "run_schedule_delay": "From when a scheduled run was due to its start",
    "run_duration": "From a run's start to its end",
    "task_wait": "From when a task was ready to its start",
    "task_duration": "From a try's start to its end",
}
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_Samples = Mapping[tuple[str, ...], float]


class Histogram(Struct):
    counts: list[int] = msgspec.field(default_factory=lambda: [0] * (len(BUCKETS) + 1))
    sum: float = 0


class Totals(Struct):
    # By DAG, counter and state.
    dags: dict[str, dict[str, dict[str, int]]] = {}
    histograms: dict[str, Histogram] = {}

    def of_dag(self, dag_id: str) -> dict[str, dict[str, int]]:
        """A series starts at 0, since Prometheus would not count a first value of 1 as an increase."""
        name = dag_id if dag_id in self.dags or len(self.dags) <= MAX_DAGS else OTHER
        if name not in self.dags:
            self.dags[name] = {counter: {"success": 0, "failed": 0} for counter in _COUNTERS}
        return self.dags[name]

    def add(self, happened: activity.Activity, dag_ids: set[str]) -> None:
        self.dags = {name: counts for name, counts in self.dags.items() if name in dag_ids or name == OTHER}
        for dag_id in [OTHER, *sorted(dag_ids)]:
            self.of_dag(dag_id)
        for counter, rows in zip(_COUNTERS, (happened.ended_runs, happened.tries), strict=True):
            for row in rows:
                states = self.of_dag(row.dag_id)[counter]
                states[row.state] = states.get(row.state, 0) + 1
        ran = [row for row in happened.tries if row.queued_dttm and row.start_date]
        self._observe("run_schedule_delay", (seconds(row.run_after, row.start_date) for row in happened.begun_runs))
        self._observe("run_duration", (seconds(row.start_date, row.end_date) for row in happened.ended_runs))
        # A try that was deferred started before it was last queued.
        self._observe("task_wait", (seconds(row.scheduled_dttm, max(row.start_date, row.queued_dttm)) for row in ran))
        self._observe("task_duration", (seconds(row.start_date, row.end_date) for row in ran))

    def _observe(self, name: str, values: Iterable[float | None]) -> None:
        histogram = self.histograms.setdefault(name, Histogram())
        for value in values:
            if value is not None:
                histogram.counts[bisect.bisect_left(BUCKETS, value)] += 1
                histogram.sum += value


def exposition(settings: Settings, store: Store, now: datetime) -> str:
    totals = _brought_up_to_date(store, now)
    with store.read() as db:
        levels, readable = measure(db, now), rights.readable(db)
    return "".join([*_gauges(levels, settings), *_counters(totals, readable), *_histograms(totals)])


def _brought_up_to_date(store: Store, now: datetime) -> Totals:
    with store.read() as db:
        place = activity.place_of(db, "prometheus")
        totals = msgspec.json.decode(place.kept or "{}", type=Totals)
        happened = activity.since(db, place, now)
        totals.add(happened, set(db.scalars(sa.select(t.dag.c.dag_id).where(~t.dag.c.is_stale))))
    with store.write() as db:
        if activity.advance(db, place, happened.until, msgspec.json.encode(totals).decode()):
            return totals
        return msgspec.json.decode(activity.place_of(db, "prometheus").kept or "{}", type=Totals)


def _family(name: str, kind: str, meaning: str, labels: str, samples: _Samples | float) -> str:
    return f"# HELP tradewind_{name} {meaning}\n# TYPE tradewind_{name} {kind}\n" + _lines(name, labels, samples)


def _lines(name: str, labels: str, samples: _Samples | float) -> str:
    lines = []
    for values, number in samples.items() if isinstance(samples, Mapping) else [((), samples)]:
        pairs = ",".join(f'{k}="{v.translate(_ESCAPES)}"' for k, v in zip(labels.split(), values, strict=True))
        lines.append(f"tradewind_{name}{f'{{{pairs}}}' if pairs else ''} {number}\n")
    return "".join(lines)


def _bounded(names: Iterable[str]) -> dict[str, str]:
    return {name: name if n < MAX_NAMES else OTHER for n, name in enumerate(sorted(set(names)))}


def _gauges(levels: Levels, settings: Settings) -> Iterator[str]:
    queues = _bounded([settings.operators.default_queue, *(queue for queue, _ in levels.tasks)])
    tasks, longest = Counter[tuple[str, ...]](), dict[tuple[str, ...], float]()
    for queue, label in queues.items():
        tasks.update({(label, state): levels.tasks[queue, state] for state in _STATES})
        longest[label,] = max(longest.get((label,), 0), levels.longest_queued.get(queue, 0))
    pools, slots = _bounded(pool.name for pool in levels.pools), Counter[tuple[str, ...]]()
    for pool in levels.pools:
        states = ("scheduled", "queued", "running", "deferred", "occupied")
        slots.update({(pools[pool.name], state): getattr(pool, f"{state}_slots") for state in states})
    limits = {(pool.name,): pool.slots for pool in levels.pools if pool.slots >= 0 and pools[pool.name] != OTHER}
    dags = {("active",): levels.active_dags, ("paused",): levels.paused_dags}
    parses = levels.parse_seconds.values()
    table: list[tuple[str, str, str, Any]] = [
        ("components", "Processes that are alive", "kind", {(k,): n for k, n in levels.components.items()}),
        ("dags", "DAGs that a file defines", "state", dags),
        ("import_errors", "Files that cannot be parsed", "", levels.import_errors),
        ("parse_all_seconds", "The sum of each file's latest parse", "", sum(parses)),
        ("parse_slowest_seconds", "The latest parse of the slowest file", "", max(parses, default=0)),
        ("runs", "Runs that have not ended", "state", {(state,): n for state, n in levels.runs.items()}),
        ("tasks", "Task instances that are ready or under way", "queue state", tasks),
        ("queue_wait_seconds", "For how long the first task in a queue has waited for a worker", "queue", longest),
        ("pool_slots", "The size of a pool that has a limit", "pool", limits),
        ("pool_use_slots", "The slots that a pool's tasks hold or want", "pool state", slots),
    ]  # fmt: skip
    return (_family(name, "gauge", meaning, labels, samples) for name, meaning, labels, samples in table)


def _counters(totals: Totals, readable: rights.DagSet) -> Iterator[str]:
    for counter, meaning in _COUNTERS.items():
        samples = Counter[tuple[str, ...]]()
        for dag_id, counts in totals.dags.items():
            label = dag_id if dag_id in readable else OTHER
            samples.update({(label, state): n for state, n in counts[counter].items()})
        yield _family(f"{counter}_total", "counter", meaning, "dag_id state", samples)


def _histograms(totals: Totals) -> Iterator[str]:
    for name, meaning in _HISTOGRAMS.items():
        histogram, limits = totals.histograms[name], [(str(limit),) for limit in [*map(float, BUCKETS), "+Inf"]]
        yield _family(f"{name}_seconds", "histogram", meaning, "", {})
        yield _lines(f"{name}_seconds_bucket", "le", dict(zip(limits, accumulate(histogram.counts), strict=True)))
        yield _lines(f"{name}_seconds_sum", "", histogram.sum)
        yield _lines(f"{name}_seconds_count", "", sum(histogram.counts))
