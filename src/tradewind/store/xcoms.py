"""Reading XComs for tasks. Values stay JSON text."""

from datetime import datetime
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.config import author_settings
from tradewind.model.requests import TYPE_KEY, FindXCom, XComKey
from tradewind.model.states import TaskState
from tradewind.rules.state import Callback, Changes, Run
from tradewind.store import tables as t
from tradewind.store.statements import Prepared

_PAGE_BYTES = 4 * 2**20
_x, _r = t.xcom.c, t.dag_run.c


def _select(*columns: Any) -> sa.Select[Any]:
    query = sa.select(*columns).select_from(t.xcom.join(t.dag_run)).where(_r.dag_id == sa.bindparam("dag_id"))
    return query.where(_x.task_id == sa.bindparam("task_id"), _x.key == sa.bindparam("key"))


_IN_RUN = _r.run_id == sa.bindparam("run_id")
_AT_INDEX = _x.map_index == sa.bindparam("map_index")
_GET = Prepared(lambda _: _select(_x.value).where(_IN_RUN, _AT_INDEX))
_STAMP = Prepared(lambda _: _select(_x.timestamp).where(_IN_RUN, _AT_INDEX))
_COUNT = Prepared(lambda _: _select(sa.func.count()).where(_IN_RUN))
# The lists that were mapped over most recently, split into items. Each instance needs just one of them.
_split: dict[tuple[XComKey, datetime], list[Any] | None] = {}


def _up_to(of: XComKey) -> Any:
    own = t.dag_run.alias().c
    date = sa.select(own.logical_date).where(own.dag_id == of.dag_id, own.run_id == of.run_id).scalar_subquery()
    return _IN_RUN | (_r.logical_date <= date)


def get(db: Connection, of: XComKey, map_index: int, include_prior_dates: bool = False) -> str | None:
    values = msgspec.structs.asdict(of) | {"map_index": map_index}
    if include_prior_dates:
        query = _select(_x.value).where(_up_to(of), _AT_INDEX).order_by(_r.logical_date.desc()).limit(1)
        value: str | None = db.scalar(query, values)
        return value
    rows = _GET.rows(db, **values)
    return rows[0][0] if rows else None


def of_instance(db: Connection, run: int, task_id: str, map_index: int) -> dict[str, str]:
    query = sa.select(_x.key, _x.value).filter_by(dag_run_id=run, task_id=task_id, map_index=map_index)
    return dict(db.execute(query).all())


def owe_purges(db: Connection, run: Run, changes: Changes, now: datetime) -> None:
    """An attempt purges what it replaces. XComs that are dropped with no attempt at hand, by a clear, need a job."""
    for i in dict.fromkeys(changes.dropped_xcoms) if author_settings().core.xcom_backend else ():
        is_launched = i.state in (TaskState.QUEUED, TaskState.RUNNING)
        if not is_launched and (held := of_instance(db, run.record.id, i.task_id, i.map_index)):
            key, info = f"purge {i.serial} {i.launch}", run.info(i)
            owed = Callback(key=key, event="purge", due_at=now, serial=i.serial, instance=info, xcoms=held)
            changes.callbacks.append(owed)


def latest(db: Connection, find: FindXCom) -> XComKey | None:
    runs = _up_to(XComKey(find.dag_id, find.run_id, "", "")) if find.include_prior_dates else _IN_RUN
    query = sa.select(_r.dag_id, _r.run_id, _x.task_id, _x.key).select_from(t.xcom.join(t.dag_run))
    query = query.where(_r.dag_id == find.dag_id, runs).order_by(_r.logical_date.desc(), _x.timestamp.desc())
    if find.task_id is not None:
        query = query.where(_x.task_id == find.task_id)
    if find.key is not None:
        query = query.where(_x.key == find.key)
    row = db.execute(query.limit(1), {"run_id": find.run_id}).first()
    return XComKey(*row) if row else None


def count(db: Connection, of: XComKey) -> int:
    return int(_COUNT.rows(db, **msgspec.structs.asdict(of))[0][0])


def page(
    db: Connection, of: XComKey, offset: int, limit: int, include_prior_dates: bool = False
) -> list[tuple[int, str]]:
    """The sizes are read first, so that a page of large values is never held in memory whole."""
    query = _select(_x.map_index).where(_up_to(of) if include_prior_dates else _IN_RUN)
    query = query.order_by(*[_r.logical_date.desc()] * include_prior_dates, _x.map_index).offset(offset)
    values, size, fitting = msgspec.structs.asdict(of), 0, 0
    if limit > 1:
        for _, length in db.execute(query.add_columns(sa.func.length(_x.value)).limit(limit), values):
            fitting, size = fitting + (size < _PAGE_BYTES), size + length
    return [(index, text) for index, text in db.execute(query.add_columns(_x.value).limit(fitting or limit), values)]


def item(db: Connection, of: XComKey, position: int) -> str | None:
    stamp = _STAMP.rows(db, **msgspec.structs.asdict(of), map_index=-1)
    if not stamp:
        return None
    key = (of, stamp[0][0])
    if key not in _split:
        if len(_split) >= 32:
            del _split[next(iter(_split))]
        _split[key] = split_items(get(db, of, -1) or "null")
    items = _split[key]
    return msgspec.json.encode(items[position]).decode() if items and 0 <= position < len(items) else None


def split_items(value: str) -> list[Any] | None:
    try:
        parts = msgspec.json.decode(value, type=list[msgspec.Raw] | dict[str, msgspec.Raw])
    except msgspec.DecodeError:
        return None
    if isinstance(parts, dict):
        return None if TYPE_KEY in parts else [{TYPE_KEY: "builtins.tuple", "__data__": pair} for pair in parts.items()]
    return list(parts)
