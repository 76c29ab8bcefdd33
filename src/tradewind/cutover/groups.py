"""Which DAGs must move together: sensors, triggers and assets see only their own engine."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.insights.estate.graph import Edge, Web
from tradewind.store import tables as t

_WORDS = {
    "asset": "{target} is scheduled on {via}, which {source} produces",
    "sensor": "the sensor {target} waits for {source}",
    "trigger": "{source} triggers {target}",
}


class Ties:
    """Between the DAGs that are about to move, and those that stay on the engine that they leave."""

    def __init__(self, db: Connection, moving: Collection[str], in_airflow: Collection[str], *, back: bool) -> None:
        web = Web(db, with_sql=False)
        taken = {
            name
            for name, cutover in db.execute(sa.select(*t.dag.c["dag_id", "cutover"]))
            if cutover and cutover.starts_runs
        }
        staying = {name for name in web.dags if (name in in_airflow and name not in taken) != back} - set(moving)
        self._moving, among = set(moving), staying | set(moving)
        self._edges = [e for e in web.edges if e.kind in _WORDS and {e.source_dag_id, e.target_dag_id} <= among]
        self.unknown = [
            f"{dag_id}.{task.task_id}"
            for dag_id, task in web.tasks()
            if dag_id in moving and task.link and task.link.dag_id not in web.dags
        ]

    def crossings(self) -> Iterator[str]:
        for edge in self._edges:
            if (edge.source_dag_id in self._moving) != (edge.target_dag_id in self._moving):
                yield _described(edge)

    def group(self) -> list[str]:
        """The fewest DAGs, these among them, that leave no tie crossing."""
        neighbours = defaultdict(set)
        for edge in self._edges:
            neighbours[edge.source_dag_id].add(edge.target_dag_id)
            neighbours[edge.target_dag_id].add(edge.source_dag_id)
        group, new = set[str](), self._moving
        while new:
            group |= new
            new = {other for name in new for other in neighbours[name]} - group
        return sorted(group)


def _described(edge: Edge) -> str:
    source = ".".join(filter(None, [edge.source_dag_id, edge.source_task_id]))
    target = ".".join(filter(None, [edge.target_dag_id, edge.target_task_id]))
    return _WORDS[edge.kind].format(source=source, target=target, via=edge.via)
