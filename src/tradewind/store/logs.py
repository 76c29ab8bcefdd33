"""Chunks of logs, as workers send them."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.store import tables as t
from tradewind.store.statements import Prepared, binds, upsert

# The most that a row holds, and so the most that a ranged read fetches in vain at either end.
CHUNK_BYTES = 2**18
_c, _o, _bind = t.log_chunk.c, t.log_object.c, sa.bindparam
_OF_LOG = (_c.dag_run_id == _bind("dag_run_id"), _c.name == _bind("name"))
_OF_WRITER = (*_OF_LOG, _c.writer == _bind("writer"))


def _writers(_: object) -> Any:
    first = t.log_chunk.alias().c
    own = (first.dag_run_id == _bind("dag_run_id"), first.name == _bind("name"), first.writer == _c.writer)
    size = sa.select(first.stop).where(*own).order_by(first.start.desc()).limit(1).scalar_subquery()
    query = sa.select(_c.writer, _c.received_at, size.label("size")).where(*_OF_LOG, _c.start == 0)
    return query.order_by(_c.received_at, _c.writer)


_WRITERS = Prepared(_writers)
_SIZE = Prepared(lambda _: sa.select(_c.stop).where(*_OF_WRITER).order_by(_c.start.desc()).limit(1))
_INSERT = Prepared(lambda dialect: upsert(dialect, t.log_chunk).values(binds(t.log_chunk, _c.keys())))
_RANGE = Prepared(
    lambda _: (
        sa.select(_c.start, _c.data)
        .where(*_OF_WRITER, _c.start > _bind("earliest"), _c.start < _bind("high"), _c.stop > _bind("low"))
        .order_by(_c.start)
    )
)
_OBJECTS = Prepared(
    lambda _: (
        sa.select(_o.url, _o.start, _o.stop, _o.file_size, _o.file_head)
        .where(_o.dag_run_id == _bind("dag_run_id"), _o.name == _bind("name"))
        .order_by(_o.start)
    )
)


def append(db: Connection, dag_run_id: int, name: str, writer: str, offset: int, data: bytes) -> int:
    """Store what is new of `data`, and say how many bytes of this writer are stored: it resumes from there.

    So a chunk may be sent twice, even through two servers at once. One that would leave a gap is not stored.
    """
    key = {"dag_run_id": dag_run_id, "name": name, "writer": writer}
    while True:
        size: int = next((stop for (stop,) in _SIZE.rows(db, **key)), 0)
        if not offset <= size < offset + len(data):
            return size
        new = data[size - offset : size - offset + CHUNK_BYTES]
        row = key | {"start": size, "stop": size + len(new), "received_at": datetime.now(UTC), "data": new}
        if _INSERT.run(db, [row]) and size + len(new) == offset + len(data):
            return size + len(new)


def writers(db: Connection, dag_run_id: int, name: str) -> list[tuple[str, datetime, int]]:
    """Each writer of a log, with the time of its first chunk and its size, the earliest first."""
    return _WRITERS.rows(db, dag_run_id=dag_run_id, name=name)


def read(db: Connection, dag_run_id: int, name: str, writer: str, start: int, stop: int) -> bytes:
    key = {"dag_run_id": dag_run_id, "name": name, "writer": writer}
    rows = _RANGE.rows(db, **key, earliest=start - CHUNK_BYTES, low=start, high=stop)
    return b"".join(data[max(0, start - at) : stop - at] for at, data in rows)


def objects(db: Connection, dag_run_id: int, name: str) -> list[tuple[str, int, int, int, bytes | None]]:
    return _OBJECTS.rows(db, dag_run_id=dag_run_id, name=name)
