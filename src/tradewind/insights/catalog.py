"""The DAGs that an analysis covers."""

from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.queries.visibility import shown
from tradewind.rules.graph import Graph
from tradewind.store import dags
from tradewind.store import tables as t

_d = t.dag.c


class Known(NamedTuple):
    row: Any
    graph: Graph


def readable(db: Connection) -> set[str]:
    return set(db.scalars(sa.select(_d.dag_id).where(shown(db, _d.dag_id))))


def known_dags(db: Connection, only: list[str] | None = None) -> dict[str, Known]:
    """All that a file defines, whoever is asking: show only those that are `readable`."""
    rows = db.execute(
        sa.select(t.dag).where(~_d.is_stale, sa.true() if only is None else _d.dag_id.in_(only)).order_by(_d.dag_id)
    ).all()
    return {row.dag_id: Known(row, dags.version(db, row.version_id).graph) for row in rows}
