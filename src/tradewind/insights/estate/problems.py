"""What is wrong with the way that DAGs are tied together."""

import contextlib
import functools
from collections import deque
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, Literal

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.insights.estate.graph import Edge, Web
from tradewind.insights.sheets import span
from tradewind.model.dag import DagDef, DagLink
from tradewind.model.errors import Invalid
from tradewind.model.states import RunType
from tradewind.rules.reasons import some_of
from tradewind.schedules import Custom, DeltaInterval, DeltaTrigger, Schedule, slots_between
from tradewind.store import tables as t

_r = t.dag_run.c
# Where a schedule is sampled: every day of two weeks for weekdays, then every month of a year for summer time.
_SAMPLED_DAYS = (*range(1, 15), *range(30, 366, 30))
Kind = Literal[
    "cycle", "missing_target", "dates_never_match", "dates_sometimes_differ", "paused_target", "no_producer",
    "shared_table",
]  # fmt: skip


class Problem(Struct):
    kind: Kind
    dag_id: str
    task_id: str | None
    text: str
    # Every DAG that the text speaks of and that exists.
    dag_ids: list[str]


def problems(db: Connection, web: Web, now: datetime) -> Iterator[Problem]:
    yield from _cycles(web)
    for dag_id, task in web.tasks():
        if (link := task.link) and link.dag_id and (found := _of_link(db, web, dag_id, link, now)):
            yield Problem(found[0], dag_id, task.task_id, found[1], sorted({dag_id, link.dag_id} & web.dags.keys()))
    for dag_id, asset in web.starved:
        yield Problem("no_producer", dag_id, None, f"is scheduled on {asset}, which nothing produces", [dag_id])
    for table, writers in web.writers.items():
        if len(dag_ids := sorted({dag_id for dag_id, _ in writers})) > 1:
            yield Problem("shared_table", *writers[0], f"{table} is written by {some_of(dag_ids, 6)}", dag_ids)


def _cycles(web: Web) -> Iterator[Problem]:
    """From task to task, since two DAGs may well wait for different parts of each other."""
    edges = {edge for edge in web.edges if edge.kind in ("asset", "sensor", "trigger")}
    while True:  # Only an edge with one before it and one after it can be on a cycle.
        sources, targets = {edge.source_dag_id for edge in edges}, {edge.target_dag_id for edge in edges}
        if not (ends := {e for e in edges if e.source_dag_id not in targets or e.target_dag_id not in sources}):
            break
        edges -= ends
    after = {e: [each for each in web.onward(e.target_dag_id, e.target_task_id) if each in edges] for e in edges}
    reported: set[frozenset[str]] = set()
    for first in filter(edges.__contains__, web.edges):
        ring = _ring_through(first, after)
        dag_ids = [edge.source_dag_id for edge in ring]
        links = [web.dags[e.target_dag_id].graph.tasks[e.target_task_id].link for e in ring if e.target_task_id]
        # Sensors that together look back in time wait for an earlier night, and with code for dates they may.
        looks_back = (
            any(link and link.delta is None for link in links) or sum(link.delta or 0 for link in links if link) > 0
        )
        if ring and not looks_back and frozenset(dag_ids) not in reported:
            reported.add(frozenset(dag_ids))
            effect = (
                "none can finish before the others" if links else "each run starts another, unless a branch stops it"
            )
            text = f"{' → '.join([*dag_ids, dag_ids[0]])}: {effect}"
            yield Problem("cycle", first.target_dag_id, first.target_task_id, text, sorted(set(dag_ids)))


def _ring_through(first: Edge, after: dict[Edge, list[Edge]]) -> list[Edge]:
    queue, seen = deque([[first]]), {first}
    while queue:
        way = queue.popleft()
        if first in after[way[-1]]:
            return way
        queue += [[*way, edge] for edge in after[way[-1]] if edge not in seen]
        seen.update(after[way[-1]])
    return []


def _of_link(db: Connection, web: Web, dag_id: str, link: DagLink, now: datetime) -> tuple[Kind, str] | None:
    does = f"{'waits for' if link.kind == 'waits' else 'triggers'} {link.dag_id}"
    if (target := web.dags.get(link.dag_id or "")) is None:
        return "missing_target", f"{does}, but there is no such DAG"
    missing = [f"task {name}" for name in link.task_ids if name not in target.graph.tasks]
    missing += [f"group {link.group_id}"] * bool(link.group_id and link.group_id not in target.graph.groups)
    if missing and not target.row.has_import_errors:
        return "missing_target", f"{does}, which has no {some_of(missing)}"
    own = web.dags[dag_id]
    if link.delta is not None and (
        found := _of_dates(db, own.graph.dag, target.graph.dag, timedelta(seconds=link.delta), now)
    ):
        return found[0], f"{does}, {found[1]}"
    if target.row.is_paused and not own.row.is_paused:
        return "paused_target", f"{does}, which is paused"
    return None


def _of_dates(db: Connection, own: DagDef, target: DagDef, delta: timedelta, now: datetime) -> tuple[Kind, str] | None:
    """A DAG with no schedule gets its dates from whoever triggers it, so nothing can be said of them."""
    if own.schedule.periodic and target.asset_condition and not target.schedule.summary:
        return "dates_never_match", "whose runs are dated by asset events, if at all: schedule this DAG on an asset"
    if not target.schedule.periodic:
        return None
    if own.asset_condition and not own.schedule.summary:
        return "dates_never_match", "from runs that asset events date: add an asset of that DAG to the schedule"
    if not own.schedule.periodic:
        return None
    if is_regular := not any(isinstance(dag.schedule, Custom | DeltaInterval | DeltaTrigger) for dag in (own, target)):
        today = now.replace(hour=0, minute=0, second=0, microsecond=0)
        sought = _dates_to_come(own.schedule, target.schedule, delta, today)
    else:
        sought = _dates_so_far(db, own.dag_id, target.dag_id, delta)
    if not (absent := [date for date, is_there in sought.items() if not is_there]):
        return None
    if len(absent) < len(sought):
        return "dates_sometimes_differ", f"which has no run for some dates, such as {absent[0]:%a %Y-%m-%d %H:%M} UTC"
    date = absent[0] + delta
    before = db.scalar(_dates_of(target.dag_id).where(_r.logical_date <= date).limit(1))
    for days in (1, 32) if is_regular else ():
        with contextlib.suppress(Invalid):
            if earlier := _starts(target.schedule, date - timedelta(days), days, 1500):
                before = earlier[-1]
                break
    hint = f": an execution_delta of {span((date - before).total_seconds())} would find its latest" if before else ""
    return "dates_never_match", f"whose schedule ({target.schedule.summary}) never has the date that is sought{hint}"


def _starts(schedule: Schedule, start: datetime, days: float, count: int) -> list[datetime]:
    return [slot.start for slot in islice(slots_between(schedule, start, start + timedelta(days)), count)]


@functools.lru_cache(maxsize=4096)
def _dates_to_come(own: Schedule, target: Schedule, delta: timedelta, today: datetime) -> dict[datetime, bool]:
    """Dates that the sensor will seek, and whether the target has them."""
    sought = {}
    with contextlib.suppress(Invalid):  # A calendar may end within the year.
        for day in (0, *_SAMPLED_DAYS):
            for start in _starts(own, today + timedelta(day), 31, 1 if day else 24):
                sought[start - delta] = bool(_starts(target, start - delta, 0, 1))
    return sought


def _dates_of(dag_id: str) -> sa.Select[Any]:
    query = sa.select(_r.logical_date).where(_r.dag_id == dag_id, _r.run_type == RunType.SCHEDULED)
    return query.order_by(_r.logical_date.desc())


def _dates_so_far(db: Connection, own: str, target: str, delta: timedelta) -> dict[datetime, bool]:
    """The same from the runs there have been, for schedules that count from the last run or that code gives."""
    if not (there := db.scalars(_dates_of(target).limit(1500)).all()):
        return {}
    within = _r.logical_date.between(there[-1] + delta, there[0] + delta)
    return {date - delta: date - delta in there for date in db.scalars(_dates_of(own).where(within).limit(14))}
