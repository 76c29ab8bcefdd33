"""A DAG's versions, and the source of each."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.model.errors import NotFound
from tradewind.queries import files
from tradewind.queries import filters as f
from tradewind.queries.ids import as_uuid
from tradewind.queries.listing import Listing
from tradewind.store import dags as stored
from tradewind.store import tables as t

_v, _d = t.dag_version.c, t.dag.c
# What `version_of` needs of a row, beside `dag_id` and `version_id`.
VERSION_COLUMNS = (_v.version_number, _v.created_at.label("version_created_at"), _d.display_name, _d.file)


class DagVersion(Struct, kw_only=True):
    id: str
    version_number: int
    dag_id: str
    bundle_name: str
    bundle_version: str | None = None
    created_at: datetime
    dag_display_name: str
    bundle_url: str | None = None


class DagSource(Struct, kw_only=True):
    content: str | None
    dag_id: str
    version_number: int
    dag_display_name: str
    language: str = "python"


def version_of(row: Any) -> DagVersion:
    return DagVersion(
        id=as_uuid(row.version_id),
        version_number=row.version_number,
        dag_id=row.dag_id,
        bundle_name=files.bundle_of(row.file),
        created_at=row.version_created_at,
        dag_display_name=row.display_name,
    )


VERSIONS = Listing(
    t.dag_version,
    lambda: sa.select(_v.id.label("version_id"), _v.dag_id, *VERSION_COLUMNS).join_from(t.dag_version, t.dag),
    lambda _, rows: [version_of(row) for row in rows],
    {
        "id": f.equals(_v.id, f.Int64),
        "dag_id": f.equals_or_every(_v.dag_id),
        "version_number": f.equals(_v.version_number, f.Int32),
        "bundle_name": f.Filter(
            str,
            lambda b: _v.dag_id.in_(sa.select(_d.dag_id).where(files.bundle_in_sql(_d.file) == b[0]).correlate(None)),
        ),
        "bundle_version": f.matches_nothing(),
    },
    {
        "id": _v.id,
        "version_number": _v.version_number,
        "bundle_name": files.bundle_in_sql(_d.file),
        "bundle_version": _v.id,
    },
)


def numbered(db: Connection, dag_id: str, number: int | None) -> stored.Version:
    """The latest, if no number is given."""
    if number is None:
        return stored.latest_version(db, dag_id)
    version_id = db.scalar(sa.select(_v.id).where(_v.dag_id == dag_id, _v.version_number == number))
    if version_id is None:
        raise unknown_version(dag_id, number)
    return stored.version(db, version_id)


def unknown_version(dag_id: str, number: int) -> NotFound:
    return NotFound(f"there is no version {number} of a DAG {dag_id!r}: list its dagVersions to see which exist")


def source(db: Connection, dag_id: str, number: int | None) -> DagSource:
    from importlib.util import decode_source

    version = numbered(db, dag_id, number)
    digest = version.source.modules.get(version.source.file)
    content = db.scalar(sa.select(t.code.c.content).where(t.code.c.digest == digest))
    return DagSource(
        content=None if content is None else decode_source(content),
        dag_id=dag_id,
        version_number=version.number,
        dag_display_name=version.dag.display_name or dag_id,
    )
