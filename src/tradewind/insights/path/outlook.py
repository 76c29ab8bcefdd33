"""When a run in flight will end: what is left of it is played through at the pace of each of its DAG's last runs."""

import functools
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import Struct

from tradewind.insights.deadlines import Deadlines
from tradewind.insights.path.history import PastRun, Runs
from tradewind.insights.report.statistics import percentile
from tradewind.model.states import FINISHED, RunState, RunType, TaskState
from tradewind.store import dags
from tradewind.store import tables as t

FEWEST_RUNS, _MOST_RUNS = 3, 20
# A task that has outlasted its usual time is given this share of its time so far.
_OVERRUN = 0.1
_r, _i = t.dag_run.c, t.task_instance.c


class Outlook(Struct, kw_only=True):
    """With too little history there is no expected finish."""

    dag_id: str
    run_id: str
    start_date: datetime | None
    expected_finish: datetime | None = None
    # Nine of ten past runs would be done by then.
    latest_finish: datetime | None = None
    deadline: datetime | None = None
    # The share of past runs at whose pace it would miss the deadline.
    miss_rate: float | None = None
    based_on_runs: int = 0
    # The unfinished tasks that will decide the finish, each as DAG.TASK.
    remaining: list[str] = []


class _Pace(NamedTuple):
    """What a task took in one past run: from being ready, from starting, and from the run's falling due."""

    span: float
    work: float
    offset: float


class _End(NamedTuple):
    at: float
    label: str = ""
    after: "_End | None" = None


class Prophet:
    def __init__(self, runs: Runs, now: datetime) -> None:
        self._runs, self._now, self._deadlines = runs, now.timestamp(), Deadlines(runs.db)
        self._paces = functools.cache(self._read_paces)
        self._targets = functools.cache(PastRun.targets)
        self._played: dict[tuple[PastRun, int], dict[str, _End]] = {}

    def outlook(self, row: Any, deadline: datetime | None = None) -> Outlook:
        run = self._runs.of(row)
        deadline = deadline or min((due for each, due in self._deadlines.of(row) if not each.task_ids), default=None)
        found = Outlook(dag_id=row.dag_id, run_id=row.run_id, start_date=row.start_date, deadline=deadline)
        found.based_on_runs = count = len(self._paces(row.dag_id))
        if count < FEWEST_RUNS:
            return found
        ends = sorted(
            (_latest([_End(self._now), *self._play(run, n).values()]) for n in range(count)), key=lambda end: end.at
        )
        times = [end.at for end in ends]
        found.expected_finish, found.latest_finish = (
            datetime.fromtimestamp(percentile(times, p), UTC) for p in (0.5, 0.9)
        )
        found.miss_rate = sum(time > deadline.timestamp() for time in times) / count if deadline else None
        step: _End | None = ends[count // 2]
        while step and step.label:
            found.remaining.insert(0, step.label)
            step = step.after
        return found

    def _read_paces(self, dag_id: str) -> list[dict[str, _Pace]]:
        usual = _r.state == RunState.SUCCESS, _r.clear_number == 0, _r.run_type != RunType.BACKFILL_JOB
        rows = self._runs.select(_r.dag_id == dag_id, _r.start_date.is_not(None), *usual).order_by(_r.run_after.desc())
        db, paces = self._runs.db, []
        for row in db.execute(rows.limit(_MOST_RUNS)).all():
            query = sa.select(_i.task_id, sa.func.min(_i.start_date), sa.func.max(_i.end_date)).filter_by(
                dag_run_id=row.id
            )
            times = {name: (start, end) for name, start, end in db.execute(query.group_by(_i.task_id)) if start and end}
            tasks, pace = dags.version(db, row.version_id).graph.tasks, {}
            for name, (start, end) in times.items():
                upstream = (times[each][1] for each in (tasks[name].upstream if name in tasks else ()) if each in times)
                ready = max([row.start_date, *(time for time in upstream if time <= start)])
                pace[name] = _Pace(*((end - since).total_seconds() for since in (ready, start, row.run_after)))
            paces.append(pace)
        return paces

    def _play(self, run: PastRun, number: int) -> dict[str, _End]:
        """When each task would end at the pace of the DAG's nth last run."""
        if (run, number) in self._played:
            return self._played[run, number]
        ends = self._played[run, number] = {}  # Runs that wait for each other then find what is known so far.
        history, now = self._paces(run.row.dag_id), self._now
        paces = history[number % len(history)] if history else {}
        begins = _End(run.row.start_date.timestamp() if run.row.start_date else max(now, run.row.run_after.timestamp()))
        for task in run.graph.dag.tasks:
            instances, pace = run.instances.get(task.task_id, []), paces.get(task.task_id, _Pace(0, 0, 0))
            if not (unfinished := [one for one in instances if one.state not in FINISHED]) and instances:
                ends[task.task_id] = _End(
                    max((one.end_date.timestamp() for one in instances if one.end_date), default=0)
                )
                continue
            ready = _latest([begins, *(ends[name] for name in task.upstream)])
            began = [one.start_date.timestamp() for one in instances if one.start_date and one.state not in _NOT_BEGUN]
            awaited = self._awaited(run, unfinished[0], number) if unfinished else []
            if awaited:
                ready = _latest([ready, *awaited])
                at = max(ready.at, now)
            elif task.sensor:  # What it waits for comes by the clock.
                at = max(ready.at, run.row.run_after.timestamp() + pace.offset)
            elif retries := [
                one.wake_at.timestamp() for one in unfinished if one.state == TaskState.UP_FOR_RETRY and one.wake_at
            ]:
                at = max(now, *retries) + pace.work
            else:
                at = min(began) + pace.work if began else max(ready.at + pace.span, now + pace.work)
            if at < now:
                at = now + _OVERRUN * (now - min(began, default=now))
            ends[task.task_id] = _End(at, f"{run.row.dag_id}.{task.task_id}", ready)
        return ends

    def _awaited(self, run: PastRun, instance: Any, number: int) -> list[_End]:
        found: list[_End] = []
        if (link := run.link_of(instance)) and link.waits:
            for target in self._targets(run, instance):
                if target.row.end_date or self._paces(target.row.dag_id):
                    ends = self._play(target, number)
                    found += [ends[name] for name in target.awaited_tasks(link) or ends if name in ends]
        return found


_NOT_BEGUN = (None, TaskState.UP_FOR_RETRY, TaskState.RESTARTING)


def _latest(ends: list[_End]) -> _End:
    return max(ends, key=lambda end: end.at)
