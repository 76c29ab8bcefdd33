"""The estate: how DAGs depend on each other, what is wrong with that, and what a failure holds up."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.insights import catalog
from tradewind.insights.estate.graph import Edge, Place, Web
from tradewind.insights.estate.problems import Problem, problems
from tradewind.insights.estate.sql import can_read_sql
from tradewind.model.errors import unknown_dag, unknown_task
from tradewind.model.states import RunState, TaskState
from tradewind.rules.reasons import some_of
from tradewind.store import tables as t

_r, _i = t.dag_run.c, t.task_instance.c
SECTIONS = {
    "problems": ("Problems", "kind dag_id task_id text"),
    "downstream": ("Downstream", "origin_dag_id origin_task_ids dag_id task_id hops after_dag_id kind via"),
    "edges": ("Dependencies", "source_dag_id source_task_id kind via target_dag_id target_task_id"),
    "tables": ("Tables", "name writers readers"),
    "dags": ("DAGs", "dag_id schedule owners is_paused last_state"),
}


class EstateDag(Struct):
    dag_id: str
    schedule: str | None
    owners: list[str]
    is_paused: bool
    last_state: str | None


class Table(Struct):
    name: str
    # Each as DAG.TASK.
    writers: list[str]
    readers: list[str]


class Affected(Struct):
    """A DAG that the origin holds up, and the last edge of the shortest way there."""

    origin_dag_id: str
    origin_task_ids: list[str]
    dag_id: str
    task_id: str | None
    hops: int
    after_dag_id: str
    kind: str
    via: str | None


class Estate(Struct):
    dags: list[EstateDag]
    edges: list[Edge]
    tables: list[Table]
    problems: list[Problem]
    downstream: list[Affected]
    notes: list[str]


def survey(db: Connection, dag_id: str | None = None, task_id: str | None = None) -> Estate:
    """`downstream` is that of the DAG or task that is named, or else of each DAG whose latest run failed."""
    web, readable = Web(db, with_sql=True), catalog.readable(db)
    shown = {name: known for name, known in web.dags.items() if name in readable}
    if dag_id is not None and dag_id not in shown:
        raise unknown_dag(dag_id)
    if dag_id is not None and task_id is not None and task_id not in shown[dag_id].graph.tasks:
        raise unknown_task(dag_id, task_id)
    last = _last_runs(db)
    origins = {dag_id: [task_id] if task_id else []} if dag_id else dict(_failures(db, last))

    def labels(places: list[Place]) -> list[str]:
        return [f"{dag}.{task}" for dag, task in places if dag in shown]

    names = sorted({*web.writers, *web.readers})
    tables = [Table(name, labels(web.writers.get(name, [])), labels(web.readers.get(name, []))) for name in names]
    notes = []
    if not can_read_sql() and any(task.sql for _, task in web.tasks()):
        notes.append("Tables are left out: to read the tasks' SQL, install Tradewind with the extra `sql`")
    if unread := labels(web.unread):
        notes.append(f"The SQL of {some_of(unread)} could not be read, so its tables are left out")
    if unnamed := labels([(dag, task.task_id) for dag, task in web.tasks() if task.link and not task.link.dag_id]):
        notes.append(f"Only a run can tell which DAG is meant by {some_of(unnamed)}")
    return Estate(
        [
            EstateDag(
                name, row.timetable_summary, row.owners, row.is_paused, last[name].state if name in last else None
            )
            for name, (row, _) in shown.items()
        ],
        [edge for edge in web.edges if edge.source_dag_id in shown and edge.target_dag_id in shown],
        [table for table in tables if table.writers or table.readers],
        [problem for problem in problems(db, web, datetime.now(UTC)) if readable.issuperset(problem.dag_ids)],
        [
            Affected(
                origin, tasks, edge.target_dag_id, edge.target_task_id, hops, edge.source_dag_id, edge.kind, edge.via
            )
            for origin, tasks in origins.items()
            if origin in shown
            for edge, hops in web.spread([(origin, task) for task in tasks] or [(origin, None)], shown)
        ],
        notes,
    )


def _last_runs(db: Connection) -> dict[str, Any]:
    run = t.dag_run.alias().c
    begun = sa.select(run.id).where(run.dag_id == t.dag.c.dag_id, run.start_date.is_not(None))
    latest = sa.select(begun.order_by(run.run_after.desc()).limit(1).scalar_subquery()).select_from(t.dag)
    return {row.dag_id: row for row in db.execute(sa.select(_r.dag_id, _r.id, _r.state).where(_r.id.in_(latest)))}


def _failures(db: Connection, last: dict[str, Any]) -> Iterator[tuple[str, list[str]]]:
    for dag_id, run in sorted(last.items()):
        if run.state != RunState.SUCCESS:
            failed = sa.select(_i.task_id).where(_i.dag_run_id == run.id, _i.state == TaskState.FAILED).distinct()
            if (tasks := sorted(db.scalars(failed))) or run.state == RunState.FAILED:
                yield dag_id, tasks
