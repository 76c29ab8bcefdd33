"""XComs. Their values stay the JSON text that the author world wrote."""

from datetime import datetime
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec import UNSET, Raw, Struct, UnsetType
from sqlalchemy import Connection

from tradewind.model.dag import RETURN_KEY
from tradewind.model.requests import XComKey
from tradewind.queries import filters as f
from tradewind.queries import runs
from tradewind.queries.ids import REGION
from tradewind.queries.instances import Definitions
from tradewind.queries.listing import Listing
from tradewind.store import tables as t
from tradewind.store.statements import Prepared

_x, _r, _d = t.xcom.c, t.dag_run.c, t.dag.c


class XCom(Struct, kw_only=True):
    key: str
    timestamp: datetime
    logical_date: datetime | None
    map_index: int
    region_id: str | UnsetType
    region_index: int | UnsetType
    task_id: str
    dag_id: str
    run_id: str
    dag_display_name: str
    task_display_name: str
    run_after: datetime
    team_name: str | None = None


class XComWithValue(XCom, kw_only=True):
    value: Any


def _shape(db: Connection, rows: list[Any]) -> list[XCom]:
    definitions = Definitions(db)
    return [
        XCom(
            key=row.key,
            timestamp=row.timestamp,
            logical_date=row.logical_date,
            map_index=row.map_index,
            region_id=REGION if row.map_index >= 0 else UNSET,
            region_index=row.map_index if row.map_index >= 0 else UNSET,
            task_id=row.task_id,
            dag_id=row.dag_id,
            run_id=row.run_id,
            dag_display_name=row.display_name,
            task_display_name=getattr(definitions[row.version_id][1].get(row.task_id), "display_name", None)
            or row.task_id,
            run_after=row.run_after,
        )
        for row in rows
    ]


def _select() -> sa.Select[Any]:
    own = (_x.key, _x.timestamp, _x.task_id, _x.map_index)
    of_run = (_r.dag_id, _r.run_id, _r.logical_date, _r.run_after, _r.version_id)
    return sa.select(*own, *of_run, _d.display_name).join_from(t.xcom, t.dag_run).join(t.dag, _d.dag_id == _r.dag_id)


_dag_name = sa.select(_d.display_name).where(_d.dag_id == _r.dag_id).correlate(t.dag_run).scalar_subquery()
XCOMS = Listing(
    t.xcom,
    _select,
    _shape,
    {
        **f.on_run(runs.RUN_FILTERS | f.patterns("dag_display_name", _dag_name)),
        **{name: f.equals_or_every(_x[name]) for name in ("dag_id", "task_id")},
        "dag_run_id": f.equals_or_every(_x.run_id),
        "xcom_key": f.equals(_x.key),
        **dict.fromkeys(["map_index", "map_index_filter"], f.equals(_x.map_index, f.Int32)),
        **f.in_region(_x.map_index),
        "exclude_internal_keys": f.switch(sa.func.substr(_x.key, 1, 1) != "_"),
        **f.patterns("xcom_key", _x.key),
        **f.patterns("task_id", _x.task_id),
    },
    {
        **{name: _x[name] for name in ["dag_id", "run_id", "key", "task_id", "map_index", "timestamp"]},
        "run_after": _r.run_after,
        "region_id": _x.map_index,
        "region_index": _x.map_index,
    },
    ["dag_id", "task_id", "run_id", "map_index", "key"],
)

_VALUE = Prepared(
    lambda _: (
        sa.select(_x.value)
        .join_from(t.xcom, t.dag_run)
        .where(*(c == sa.bindparam(c.name) for c in (_r.dag_id, _r.run_id, _x.task_id, _x.map_index, _x.key)))
    )
)


def value(db: Connection, of: XComKey, map_index: int) -> str | None:
    rows = _VALUE.rows(db, **msgspec.structs.asdict(of), map_index=map_index)
    return rows[0][0] if rows else None


def get(db: Connection, of: XComKey, map_index: int) -> XComWithValue | None:
    text = value(db, of, map_index)
    entry = XCOMS.first(
        db, dag_id=of.dag_id, dag_run_id=of.run_id, task_id=of.task_id, xcom_key=of.key, map_index=map_index
    )
    return XComWithValue(**msgspec.structs.asdict(entry), value=Raw(text)) if entry and text is not None else None


def results(db: Connection, dag_id: str, run_id: str, task_ids: list[str] | None) -> dict[str, Any]:
    """What these tasks, or else the DAG's result tasks, returned. For a mapped task that is a list."""
    run_pk, version_id = db.execute(sa.select(_r.id, _r.version_id).filter_by(dag_id=dag_id, run_id=run_id)).one()
    if task_ids is None:
        task_ids = [task.task_id for task in Definitions(db)[version_id][1].values() if task.is_result]
    rows = sa.select(_x.task_id, _x.map_index, _x.value).filter_by(dag_run_id=run_pk, key=RETURN_KEY)
    found: dict[str, Any] = {}
    for task_id, index, text in db.execute(rows.where(_x.task_id.in_(task_ids)).order_by(_x.task_id, _x.map_index)):
        if index < 0:
            found[task_id] = Raw(text)
        elif isinstance(values := found.setdefault(task_id, []), list):
            values.append(Raw(text))
    return found
