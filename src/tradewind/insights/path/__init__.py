"""The critical path: the chain, across DAGs, that decided when a run, a task or an asset was done."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, NamedTuple, get_args

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.insights import catalog
from tradewind.insights.forecast import Span
from tradewind.insights.path.history import PastRun, Runs
from tradewind.insights.path.network import Event, Kind, Network
from tradewind.insights.path.outlook import FEWEST_RUNS, Outlook, Prophet
from tradewind.model.errors import Invalid, NotFound, unknown_dag, unknown_run, unknown_task
from tradewind.model.states import RunState, TaskState
from tradewind.queries.visibility import shown_rows
from tradewind.rules.reasons import some_of
from tradewind.store import dags
from tradewind.store import tables as t

SECTIONS = {
    "steps": ("The critical path", "start seconds kind dag_id task_id gain_seconds detail"),
    "parts": ("Where the time went", "kind seconds share_rate"),
    "slack": ("Slack of everything else that it waited for", "dag_id task_id end seconds slack_seconds"),
    "in_flight": ("In flight", "dag_id run_id expected_finish latest_finish deadline miss_rate remaining"),
}
_r, _e = t.dag_run.c, t.asset_event.c
_MOST_GAINS, _MOST_IN_FLIGHT = 100, 200
# A step that is a smaller share of the path than this goes unlisted, unless it is work.
_LEAST_SHARE = 0.001
# How far the path reaches back from the finish, or from the start of a run that took longer.
_REACH = timedelta(days=1)


class Goal(NamedTuple):
    """With no DAG and no asset, it asks only for the runs in flight. With no run or date, the latest is meant."""

    dag_id: str | None = None
    task_id: str | None = None
    asset: str | None = None
    run_id: str | None = None
    # The local date on which it finished.
    on: str | None = None
    # Each as DAG.TASK=SECONDS.
    shorten: Sequence[str] = ()


class Step(Struct):
    kind: Kind
    dag_id: str
    run_id: str
    task_id: str | None
    map_index: int
    start: datetime
    end: datetime
    seconds: float
    # How much earlier the finish would be if this step took no time. None for the least of very many steps.
    gain_seconds: float | None
    detail: str


class Part(Struct):
    kind: Kind
    seconds: float
    share_rate: float


class Slack(Struct):
    dag_id: str
    run_id: str
    task_id: str
    map_index: int
    start: datetime
    end: datetime
    seconds: float
    slack_seconds: float


class CriticalPath(Struct, kw_only=True):
    dag_id: str | None = None
    run_id: str | None = None
    task_id: str | None = None
    start: datetime | None = None
    finish: datetime | None = None
    # With the tasks shortened as asked.
    predicted_finish: datetime | None = None
    steps: list[Step] = []
    parts: list[Part] = []
    slack: list[Slack] = []
    in_flight: list[Outlook] = []
    notes: list[str] = []


def critical_path(db: Connection, goal: Goal, zone: tzinfo | None, now: datetime | None = None) -> CriticalPath:
    runs, now = Runs(db), now or datetime.now(UTC)
    if goal.asset and (goal.dag_id or goal.task_id or goal.run_id):
        raise Invalid("the path leads to an asset, or to a DAG's run or task: name one of the two")
    if not (goal.dag_id or goal.asset):
        if any(goal):
            raise Invalid("name the DAG or the asset whose finish is to be explained")
        flying = runs.select(_r.state == RunState.RUNNING).order_by(_r.start_date).limit(_MOST_IN_FLIGHT)
        return _in_flight(CriticalPath(), runs, db.execute(flying).all(), now)
    day = Span(goal.on, goal.on).within(zone, now) if goal.on else None
    run, task_id, last = _of_asset(runs, goal.asset, day) if goal.asset else _of_run(runs, goal, day)
    found = CriticalPath(dag_id=run.row.dag_id, run_id=run.row.run_id, task_id=task_id)
    if last is None and run.row.end_date:
        raise NotFound(f"task {task_id!r} did not run in {run.row.run_id!r}: name another run")
    if last is None:
        return _in_flight(found, runs, [run.row], now)
    runs.period = min(_moment(last.at) - _REACH, _moment(run.start.at) - _REACH / 2), _moment(last.at)
    network = Network(last, runs.period[0].timestamp())
    path = network.path()
    found.start, found.finish = _moment(path[0].at), _moment(last.at)
    found.steps, whole = _steps(runs, network, path), last.at - path[0].at
    totals = {kind: sum(event.seconds for event in path if event.kind == kind) for kind in get_args(Kind)}
    found.parts = [Part(kind, seconds, seconds / whole) for kind, seconds in totals.items() if seconds]
    on_path = set(path)
    for event, slack in sorted(network.slack().items(), key=lambda each: each[1]):
        if event.began is not None and event.place.task_id and event not in on_path:
            place = *event.place[:2], event.place.task_id, event.place.map_index
            found.slack.append(Slack(*place, _moment(event.began), _moment(event.at), event.at - event.began, slack))
    if goal.shorten:
        found.predicted_finish = _moment(network.finish(_cuts(db, network, goal.shorten)))
    return found


def _moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)


def _in_flight(found: CriticalPath, runs: Runs, rows: Sequence[Any], now: datetime) -> CriticalPath:
    prophet = Prophet(runs, now)
    found.in_flight = sorted((prophet.outlook(row) for row in rows), key=lambda outlook: -(outlook.miss_rate or 0))
    if young := sorted({outlook.dag_id for outlook in found.in_flight if not outlook.expected_finish}):
        found.notes.append(f"An expected finish takes {FEWEST_RUNS} successful runs: {some_of(young)} had fewer")
    if len(rows) == _MOST_IN_FLIGHT:
        found.notes.append(f"These are the {_MOST_IN_FLIGHT} oldest runs: name a DAG for another")
    return found


def _of_run(runs: Runs, goal: Goal, day: tuple[datetime, datetime] | None) -> tuple[PastRun, str | None, Event | None]:
    dag_id = goal.dag_id or ""
    if dag_id not in catalog.readable(runs.db):
        raise unknown_dag(dag_id)
    wanted = [_r.run_id == goal.run_id] if goal.run_id else [_r.start_date.is_not(None)]
    run = runs.last(_r.dag_id == dag_id, *wanted, *([_r.end_date.between(*day)] if day else []))
    if run is None and goal.run_id:
        raise unknown_run(dag_id, goal.run_id)
    if run is None:
        what = f"ended on {goal.on}" if day else "has begun"
        raise NotFound(f"no run of DAG {dag_id!r} {what}: see `tradewind dags list-runs {dag_id}`")
    if not goal.task_id:
        return run, None, run.end
    if goal.task_id not in run.graph.tasks:
        raise unknown_task(dag_id, goal.task_id)
    is_done = all(
        one.state in (TaskState.SUCCESS, TaskState.FAILED, TaskState.SKIPPED) for one in run.instances[goal.task_id]
    )
    return run, goal.task_id, run.task_end(goal.task_id, None) if is_done else None


def _of_asset(runs: Runs, name: str, day: tuple[datetime, datetime] | None) -> tuple[PastRun, str | None, Event | None]:
    a = t.asset.c
    ids = runs.db.scalars(sa.select(a.id).where((a.name == name) | (a.uri == name), shown_rows(runs.db, t.asset))).all()
    if not ids:
        raise NotFound(f"there is no asset {name!r}: see `tradewind assets list`")
    events = sa.select(t.asset_event).where(_e.asset_id.in_(ids), _e.source_run_id.is_not(None))
    events = events.where(*([_e.timestamp.between(*day)] if day else [])).order_by(_e.timestamp.desc())
    for event in runs.db.execute(events.limit(1)).all():
        if run := runs.last(_r.dag_id == event.source_dag_id, _r.run_id == event.source_run_id):
            by = event.timestamp + timedelta(seconds=5)
            return run, event.source_task_id, run.task_end(event.source_task_id, by, event.source_map_index)
    raise NotFound(f"no run that is still stored updated {name!r}{' on that date' if day else ''}: see its events")


def _steps(runs: Runs, network: Network, path: list[Event]) -> list[Step]:
    least = _LEAST_SHARE * (path[-1].at - path[0].at)
    # The first says what set it all off.
    listed = [e for e in path if e is path[0] or e.seconds > least or (e.kind == "work" and e.seconds)]
    longest = set(sorted(listed, key=lambda event: -event.seconds)[:_MOST_GAINS])
    return [
        Step(
            event.kind,
            *event.place,
            _moment(event.at - event.seconds),
            _moment(event.at),
            event.seconds,
            round(network.last.at - network.finish({event: event.seconds}), 4) if event in longest else None,
            _pool_users(runs, event) if event.kind == "pool" else event.detail,
        )
        for event in listed
    ]


def _pool_users(runs: Runs, wait: Event) -> str:
    users = runs.pool(wait.detail).users(_moment(wait.at - wait.seconds), _moment(wait.at))
    return f"pool {wait.detail}" + f", used meanwhile by {some_of(users, 2)}" * bool(users)


def _cuts(db: Connection, network: Network, wishes: Sequence[str]) -> dict[Event, float]:
    cuts: dict[Event, float] = {}
    readable = catalog.readable(db)
    for wish in wishes:
        name, _, amount = wish.rpartition("=")
        if not amount.replace(".", "", 1).isdecimal():
            raise Invalid(f"{wish[:100]!r} does not say how much to shorten which task: write DAG.TASK=SECONDS")
        ends = [e for e in network.events if e.began is not None and f"{e.place.dag_id}.{e.place.task_id}" == name]
        homes = (dag_id for dag_id in readable if name.startswith(f"{dag_id}."))
        if not ends and not any(name[len(each) + 1 :] in dags.latest_version(db, each).graph.tasks for each in homes):
            raise NotFound(f"there is no task {name!r} to shorten: write it as DAG.TASK")
        cuts |= dict.fromkeys(ends, float(amount))
    return cuts
