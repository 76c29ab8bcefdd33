"""Adding up DAGs' days into a report's rows."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import astuple

from tradewind.insights.report.results import Row, Slower
from tradewind.insights.report.scan import Day, Error, Sums, TaskColumns, total
from tradewind.insights.report.statistics import clock, latest_finish, median, percentile, step_up, usual_finish

HOUR = 3600
_columns_of = msgspec.msgpack.Decoder(TaskColumns).decode
_counts_of = attrgetter("runs", "failed_runs", "reruns", "missed", "late")
_brief_of = attrgetter("sums", "runs", "failed_runs", "reruns", "missed", "late", "durations")
_Finish = tuple[float, float]


def _row(name: str, sums: Sums, durations: Sequence[float], finish: _Finish | None, **rest: Any) -> Row:
    ordered = sorted(durations)
    return Row(
        name=name,
        instances=int(sums.instances),
        failed=int(sums.failed),
        tries=int(sums.tries),
        failure_rate=sums.failed / (sums.instances or 1),
        retry_rate=sums.retried / (sums.instances or 1),
        p50_seconds=percentile(ordered, 0.5) if ordered else None,
        p95_seconds=percentile(ordered, 0.95) if ordered else None,
        finish_p50=clock(finish[0]) if finish else None,
        finish_p95=clock(finish[1]) if finish else None,
        wait_hours=(sums.pool_wait + sums.queue_wait) / HOUR,
        pool_wait_hours=sums.pool_wait / HOUR,
        queue_wait_hours=sums.queue_wait / HOUR,
        slot_hours=sums.working / HOUR,
        poking_hours=sums.poking / HOUR,
        sensor_hours=sums.sensing / HOUR,
        rows=int(sums.rows),
        bytes=int(sums.bytes),
        cost=round(sums.cost, 6),
        **rest,
    )


def _merged(days: Sequence[Day]) -> Day:
    runs, failed, reruns, missed, late = total(list(map(_counts_of, days)))[:5]
    durations = list(chain.from_iterable([day.durations for day in days]))
    return Day(total([day.sums for day in days]), int(runs), int(failed), int(reruns), int(missed), late, durations)


class Tally:
    """It keeps little of each DAG, so that a report's memory does not grow with the instances."""

    def __init__(self, zone: tzinfo | None, first_date: str, *, by_task: bool) -> None:
        self._zone, self._first_date, self._by_task = zone, first_date, by_task
        self.dags: dict[str, Day] = {}
        self._finishes: dict[str, _Finish] = {}
        self._dates: dict[str, list[Day]] = defaultdict(list)
        self.task_rows: list[Row] = []
        self.errors: list[tuple[str, Error]] = []
        self.slower: list[Slower] = []
        self.poking: dict[tuple[str, str], float] = defaultdict(float)
        # By pool: its instances, and how long each DAG waited.
        self.pool_instances: Counter[str] = Counter()
        self.pool_waits: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))

    def add(self, dag_id: str, days: dict[str, Day]) -> None:
        self.dags[dag_id] = _merged(list(days.values()))
        finishes = [moment for day in days.values() for moment in day.finishes]
        # What runs all day long has no time of finishing.
        if is_daily := bool(finishes) and len(finishes) <= 1.25 * sum(bool(day.finishes) for day in days.values()):
            self._finishes[dag_id] = usual_finish(finishes, self._zone)
        for date, day in days.items():
            self._dates[max(date, self._first_date)].append(Day(*_brief_of(day)))
            self.errors += [(dag_id, error) for error in day.errors] if day.errors else ()
            for task_id, seconds in day.poking.items():
                self.poking[dag_id, task_id] += seconds
            for pool, (count, seconds) in day.pools.items():
                self.pool_instances[pool] += count
                self.pool_waits[pool][dag_id] += seconds
        self._find_slower(dag_id, days)
        if self._by_task:
            self._add_tasks(dag_id, days.values(), is_daily)

    def _find_slower(self, dag_id: str, days: dict[str, Day]) -> None:
        paces = [day.paces for day in days.values()]
        for task_id in dict.fromkeys(chain.from_iterable(paces[-3:])):
            series = [pace[task_id] for pace in paces if task_id in pace]
            if at := step_up(series):
                since, was = [date for date, day in days.items() if task_id in day.paces][at:], median(series[:at])
                counts = (days[date].successes[list(days[date].paces).index(task_id)] for date in since)
                lost = sum(count * (mean - was) for count, mean in zip(counts, series[at:], strict=True)) / HOUR
                self.slower.append(Slower(dag_id, task_id, since[0], was, median(series[at:]), lost))

    def _add_tasks(self, dag_id: str, days: Iterable[Day], is_daily: bool) -> None:
        alike: dict[tuple[str, ...], list[TaskColumns]] = defaultdict(list)
        for day in days:
            alike[(columns := _columns_of(day.tasks)).task_ids].append(columns)
        tasks: dict[str, list[Any]] = defaultdict(list)
        for task_ids, some in alike.items():
            _, *figures = (zip(*column, strict=True) for column in zip(*map(astuple, some), strict=True))
            all_sums = zip(*[map(sum, figures[0])] * len(Sums()), strict=True)
            for task_id, *part in zip(task_ids, all_sums, *figures[1:], strict=True):
                tasks[task_id].append(part)
        for task_id, parts in tasks.items():
            each_sums, durations, finishes = zip(*parts, strict=True)
            sums, seconds = total(each_sums), array("d", b"".join(chain.from_iterable(durations)))
            ends = sorted(filter(None, chain.from_iterable(finishes))) if is_daily else None
            finish = usual_finish(ends, self._zone) if ends else None
            place = {"dag_id": dag_id, "task_id": task_id, "reruns": int(sums.reruns)}
            self.task_rows.append(_row(f"{dag_id}.{task_id}", sums, seconds, finish, **place))

    def row(self, name: str, dag_ids: Iterable[str], **place: str | None) -> Row:
        """Several DAGs finish when the one that is usually last does."""
        members = [dag_id for dag_id in dag_ids if dag_id in self.dags]
        finishes = [self._finishes[dag_id] for dag_id in members if dag_id in self._finishes]
        return _of_runs(
            name, [self.dags[dag_id] for dag_id in members], latest_finish(finishes) if finishes else None, **place
        )

    def dates(self) -> list[Row]:
        return [_of_runs(date, days, None) for date, days in sorted(self._dates.items())]


def _of_runs(name: str, days: Sequence[Day], finish: _Finish | None, **place: Any) -> Row:
    day = days[0] if len(days) == 1 else _merged(days)
    counts = {"runs": day.runs, "failed_runs": day.failed_runs, "reruns": day.reruns, "missed_deadlines": day.missed}
    return _row(name, Sums(*day.sums), day.durations, finish, **counts | place)
