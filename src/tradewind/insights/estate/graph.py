"""What ties DAGs together, from task to task."""

import functools
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Literal

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.insights.catalog import known_dags
from tradewind.insights.estate.sql import can_read_sql, tables_of
from tradewind.model.assets import AssetDef, AssetRef
from tradewind.model.dag import DagLink, TaskDef
from tradewind.store import tables as t
from tradewind.store.assets import leaves

# A DAG and one of its tasks, or None for the whole of a run.
Place = tuple[str, str | None]


class Edge(Struct, frozen=True):
    """The target depends on the source. With no task, an end is the whole of a run."""

    source_dag_id: str
    source_task_id: str | None
    target_dag_id: str
    target_task_id: str | None
    # "result" leads from a triggered run back to the task that waits for it.
    kind: Literal["asset", "sensor", "trigger", "result", "table"]
    # The asset or table.
    via: str | None = None


def name_of(asset: AssetDef | AssetRef) -> str:
    return asset.name if isinstance(asset, AssetDef) else asset.value


def _keys(asset: AssetDef | AssetRef) -> list[tuple[str, str]]:
    """An asset's own key, and then those of the references that stand for it."""
    if isinstance(asset, AssetRef):
        return [(asset.by, asset.value)]
    return [(f"asset {asset.name}", asset.uri), ("name", asset.name), ("uri", asset.uri)]


class Web:
    def __init__(self, db: Connection, *, with_sql: bool, only: list[str] | None = None) -> None:
        self.dags = known_dags(db, only)
        self.writers: dict[str, list[Place]] = defaultdict(list)
        self.readers: dict[str, list[Place]] = defaultdict(list)
        self.unread: list[Place] = []
        # Consumers, each with an asset that nothing produces.
        self.starved: list[tuple[str, str]] = []
        found = [*self._links(), *self._assets(db), *(self._tables() if with_sql and can_read_sql() else ())]
        self.edges = list(dict.fromkeys(found))

    def tasks(self) -> Iterator[tuple[str, TaskDef]]:
        return ((dag_id, task) for dag_id, known in self.dags.items() for task in known.graph.dag.tasks)

    def awaited(self, link: DagLink) -> list[str | None]:
        members = self.dags[link.dag_id or ""].graph.members(link.group_id) if link.group_id else ()
        return [*link.task_ids, *members] or [None]

    def _links(self) -> Iterator[Edge]:
        for dag_id, task in self.tasks():
            if not (link := task.link) or link.dag_id is None or link.dag_id not in self.dags:
                continue
            if link.kind == "waits":
                yield from (Edge(link.dag_id, each, dag_id, task.task_id, "sensor") for each in self.awaited(link))
                continue
            yield Edge(dag_id, task.task_id, link.dag_id, None, "trigger")
            if link.waits:
                yield Edge(link.dag_id, None, dag_id, task.task_id, "result")

    def _assets(self, db: Connection) -> Iterator[Edge]:
        producers: dict[tuple[str, str], list[Place]] = defaultdict(list)
        watched: set[tuple[str, str]] = set()
        wanted = [
            (dag_id, leaf) for dag_id, known in self.dags.items() for leaf in leaves(known.graph.dag.asset_condition)
        ]
        outlets = [((dag_id, task.task_id), asset) for dag_id, task in self.tasks() for asset in task.outlets]
        defined = {
            key: asset for _, asset in [*wanted, *outlets] if isinstance(asset, AssetDef) for key in _keys(asset)
        }
        for place, asset in outlets:
            for key in _keys(defined.get(_keys(asset)[0], asset)):
                producers[key].append(place)
        watched.update(key for _, asset in wanted if getattr(asset, "watchers", None) for key in _keys(asset))
        for dag_id, asset in wanted:
            key = _keys(asset)[0]
            sources = producers.get(key) or ([] if key in watched else self._seen_producing(db, asset))
            if sources is None:
                self.starved.append((dag_id, name_of(asset)))
            yield from (Edge(*source, dag_id, None, "asset", name_of(asset)) for source in sources or ())

    def _seen_producing(self, db: Connection, asset: AssetDef | AssetRef) -> list[Place] | None:
        """Only its events tell of an asset that comes through an alias or, with no place, through the API."""
        if isinstance(asset, AssetRef) and asset.by == "alias":
            return None
        is_it = dict(_keys(asset)[-2:])
        e = t.asset_event.c
        events = sa.select(e.source_dag_id, e.source_task_id).where(
            e.asset_id.in_(sa.select(t.asset.c.id).filter_by(**is_it))
        )
        for dag_id, task_id in db.execute(events.order_by(e.timestamp.desc()).limit(1)).all():
            task = self.dags[dag_id].graph.tasks.get(task_id) if dag_id in self.dags else None
            if dag_id is None or (task and any(getattr(each, "by", None) == "alias" for each in task.outlets)):
                return [(dag_id, task_id)] if task else []
        return None

    def _tables(self) -> Iterator[Edge]:
        for dag_id, task in self.tasks():
            if task.sql and (touched := tables_of(task.sql)):
                for names, users in zip(touched, (self.readers, self.writers), strict=True):
                    for name in sorted(names):
                        users[name].append((dag_id, task.task_id))
            elif task.sql:
                self.unread.append((dag_id, task.task_id))
        for name, writers in self.writers.items():
            for reader in self.readers.get(name, ()):
                yield from (Edge(*writer, *reader, "table", name) for writer in writers if writer[0] != reader[0])

    @functools.cached_property
    def _leaving(self) -> dict[str, list[Edge]]:
        edges = defaultdict(list)
        for edge in self.edges:
            edges[edge.source_dag_id].append(edge)
        return edges

    def onward(self, dag_id: str, task_id: str | None) -> list[Edge]:
        """The edges out of a DAG that this task holds up."""
        graph, edges = self.dags[dag_id].graph, self._leaving.get(dag_id, [])
        if task_id is None or task_id not in graph.tasks or not edges:
            return edges
        held = {None, task_id, *graph.reach([task_id], "downstream")}
        return [edge for edge in edges if edge.source_task_id in held]

    def spread(self, places: Iterable[Place], within: Iterable[str]) -> Iterator[tuple[Edge, int]]:
        """For each other DAG that these places hold up: the edge that reaches it first, and after how many."""
        queue = deque((place, 1) for place in places)
        seen = {place for place, _ in queue}
        allowed, reached = set(within), {dag_id for dag_id, _ in seen}
        while queue:
            place, hops = queue.popleft()
            for edge in self.onward(*place):
                if (target := (edge.target_dag_id, edge.target_task_id)) in seen or target[0] not in allowed:
                    continue
                seen.add(target)
                queue.append((target, hops + 1))
                if target[0] not in reached:
                    reached.add(target[0])
                    yield edge, hops
