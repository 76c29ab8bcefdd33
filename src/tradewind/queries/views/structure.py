"""A version of a DAG: its graph, and the files that it was parsed from."""

from importlib.util import decode_source
from typing import Any, Literal

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.model.assets import AssetDef
from tradewind.model.dag import GroupDef, TaskDef
from tradewind.model.errors import NotFound, unknown_run
from tradewind.model.states import TriggerRule
from tradewind.queries import versions
from tradewind.rules.graph import Graph
from tradewind.store import dags, rights
from tradewind.store import tables as t

_r = t.dag_run.c


class TaskNode(Struct, kw_only=True):
    id: str
    label: str
    operator: str
    group: str | None
    upstream: tuple[str, ...]
    is_mapped: bool
    trigger_rule: TriggerRule
    role: Literal["setup", "teardown"] | None
    outlets: list[str]


class GroupNode(Struct):
    id: str
    label: str
    parent: str | None
    is_mapped: bool
    tooltip: str


class Structure(Struct):
    version_number: int
    tasks: list[TaskNode]
    groups: list[GroupNode]
    # Of edges: upstream, downstream, text.
    labels: tuple[tuple[str, str, str], ...]


class SourceFiles(Struct):
    version_number: int
    # The digest of each, with the DAG's own file first.
    files: dict[str, str]
    file: str
    # None if this version has no such file, or its text is no longer kept.
    content: str | None


def run_row(db: Connection, dag_id: str, run_id: str) -> Any:
    query = sa.select(_r.id, _r.version_id, _r.run_after).where(_r.dag_id == dag_id, _r.run_id == run_id)
    if (row := db.execute(query).first()) is None:
        raise unknown_run(dag_id, run_id)
    return row


def version_of(db: Connection, dag_id: str, run_id: str | None, number: int | None) -> dags.Version:
    """The one with this number, else the run's, else the latest."""
    if run_id is None or number is not None:
        return versions.numbered(db, dag_id, number)
    return dags.version(db, run_row(db, dag_id, run_id).version_id)


def task_node(graph: Graph, task: TaskDef, *, with_edges: bool) -> TaskNode:
    return TaskNode(
        id=task.task_id,
        label=task.display_name or _within(task.group_id, task.task_id),
        operator=task.operator_name or task.operator,
        group=task.group_id,
        upstream=task.upstream if with_edges else (),
        is_mapped=task.task_id in graph.length,
        trigger_rule=task.trigger_rule,
        role="setup" if task.is_setup else "teardown" if task.is_teardown else None,
        outlets=[asset.name if isinstance(asset, AssetDef) else asset.value for asset in task.outlets],
    )


def group_node(group: GroupDef) -> GroupNode:
    label = group.display_name or _within(group.parent_id, group.group_id)
    return GroupNode(group.group_id, label, group.parent_id, group.length is not None, group.tooltip)


def _within(group_id: str | None, node_id: str) -> str:
    return node_id.removeprefix(f"{group_id}.") if group_id else node_id


def structure(version: dags.Version) -> Structure:
    tasks = [task_node(version.graph, task, with_edges=True) for task in version.dag.tasks]
    return Structure(version.number, tasks, [group_node(group) for group in version.dag.groups], version.dag.labels)


def source_files(db: Connection, version: dags.Version, file: str | None) -> SourceFiles:
    own = version.source.file
    files = dict(sorted(version.source.modules.items(), key=lambda item: (item[0] != own, item[0])))
    # A module that this DAG imports may define another.
    defined, readable = sa.select(t.dag.c.dag_id).where(t.dag.c.file == (file or own)), rights.readable(db)
    if (file or own) in files and not all(dag_id in readable for dag_id in db.scalars(defined)):
        raise rights.Forbidden("this file also defines a DAG that you may not read: ask an Admin for a role that may")
    content = db.scalar(sa.select(t.code.c.content).where(t.code.c.digest == files.get(file or own, "")))
    try:
        return SourceFiles(version.number, files, file or own, None if content is None else decode_source(content))
    except (SyntaxError, UnicodeError):
        raise NotFound(f"{file or own} is no text that can be shown: open it where the DAGs are kept") from None
