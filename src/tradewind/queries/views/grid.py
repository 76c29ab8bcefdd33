"""The grid of tasks by runs, at one character a cell."""

import functools
from collections import defaultdict
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.model.states import RunState, RunType
from tradewind.queries.views.dag_list import BRIEF_COLUMNS, NEWEST_FIRST, RunBrief
from tradewind.queries.views.structure import GroupNode, TaskNode, group_node, run_row, task_node
from tradewind.store import dags
from tradewind.store import tables as t
from tradewind.store.statements import Prepared

# Most urgent first: a cell that stands for several instances shows the first state that any of them has.
LEGEND = {
    "f": "failed", "u": "upstream_failed", "a": "awaiting_input", "y": "up_for_retry", "r": "running",
    "t": "restarting", "d": "deferred", "e": "up_for_reschedule", "q": "queued", "c": "scheduled", "-": "none",
    "s": "success", "k": "skipped", "x": "removed",
}  # fmt: skip
_ABSENT = " "
_CHARACTER = {state: character for character, state in LEGEND.items()}
_URGENCY = list(_CHARACTER)
_CACHED_RUNS = 2000
_r, _i = t.dag_run.c, t.task_instance.c
_STATES = Prepared(
    lambda _: (
        sa.select(_i.task_id, _i.state, sa.func.count())
        .where(_i.dag_run_id == sa.bindparam("run"))
        .group_by(_i.task_id, _i.state)
    )
)


class GridRun(RunBrief):
    version_number: int
    has_note: bool
    # A key of the legend for each task of the grid, or a space where the run has no such task.
    cells: str
    # For each mapped task, how many of its instances are in each state.
    mapped: dict[str, dict[str, int]]


class Grid(Struct):
    tasks: list[TaskNode]
    groups: list[GroupNode]
    # Oldest first.
    runs: list[GridRun]
    # How many newer runs there are.
    offset: int
    has_older: bool
    legend: dict[str, str]


class _Column(NamedTuple):
    revision: int
    task_ids: tuple[str, ...]
    cells: str
    mapped: dict[str, dict[str, int]]


@functools.lru_cache(_CACHED_RUNS)
def _place(run_uid: str) -> list[_Column]:
    """Where a run's latest column is kept. Only runs that have changed are read again."""
    return []


def grid(
    db: Connection,
    dag_id: str,
    limit: int,
    offset: int,
    state: RunState | None = None,
    run_type: RunType | None = None,
    around: str | None = None,
) -> Grid:
    latest = dags.latest_version(db, dag_id)
    chosen = [_r.dag_id == dag_id]
    chosen += [column == value for column, value in [(_r.state, state), (_r.run_type, run_type)] if value]
    if around is not None:
        run = run_row(db, dag_id, around)
        later = (_r.run_after >= run.run_after) & ((_r.run_after > run.run_after) | (_r.id > run.id))
        newer = db.execute(sa.select(sa.func.count()).where(*chosen, later)).scalar_one()
        if not offset <= newer < offset + limit:
            offset = newer - newer % limit
    query = sa.select(*BRIEF_COLUMNS, _r.id, _r.uid, _r.revision, _r.version_id, _r.note).where(*chosen)
    found = db.execute(query.order_by(*NEWEST_FIRST).offset(offset).limit(limit + 1)).all()
    rows = found[:limit]
    versions = {latest.id: latest}
    versions |= {each: dags.version(db, each) for each in dict.fromkeys(row.version_id for row in rows)}
    tasks: dict[str, TaskNode] = {}
    groups: dict[str, GroupNode] = {}
    for graph in (version.graph for version in versions.values()):
        tasks |= {
            key: task_node(graph, task, with_edges=False) for key, task in graph.tasks.items() if key not in tasks
        }
        groups |= {key: group_node(group) for key, group in graph.groups.items() if key not in groups}
    task_ids, runs = tuple(tasks), []
    for row in reversed(rows):
        version = versions[row.version_id]
        column = _column(db, row, version, task_ids)
        brief = row[: len(BRIEF_COLUMNS)]
        runs.append(GridRun(*brief, version.number, bool(row.note), column.cells, column.mapped))  # type: ignore[call-arg]
    return Grid(list(tasks.values()), list(groups.values()), runs, offset, len(found) > limit, LEGEND)


def _column(db: Connection, run: Any, version: dags.Version, task_ids: tuple[str, ...]) -> _Column:
    place = _place(run.uid)
    for column in place[:]:
        if (column.revision, column.task_ids) == (run.revision, task_ids):
            return column
    cells: dict[str, str] = {}
    mapped: dict[str, dict[str, int]] = defaultdict(dict)
    for task_id, state, count in _STATES.rows(db, run=run.id):
        if task_id in version.graph.length:
            mapped[task_id][state or "none"] = count
        cells[task_id] = _CHARACTER[state or "none"]
    for task_id, counts in mapped.items():
        cells[task_id] = _CHARACTER[min(counts, key=_URGENCY.index)]
    place[:] = [
        column := _Column(run.revision, task_ids, "".join([cells.get(key, _ABSENT) for key in task_ids]), mapped)
    ]
    return column
