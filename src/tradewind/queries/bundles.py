"""The folders of DAG files, which Airflow calls bundles."""

from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.queries import files, visibility
from tradewind.store import tables as t

_d = t.dag.c


class BundleFile(Struct):
    relative_fileloc: str
    dag_count: int = 0
    last_parsed_time: datetime | None = None
    last_parse_duration: float | None = None
    import_error_count: int = 0


class Bundle(Struct, kw_only=True):
    name: str
    active: bool
    version: str | None = None
    last_refreshed: datetime | None
    bundle_url: str | None = None
    team_name: str | None = None
    import_error_count: int
    dag_count: int


def files_by_bundle(db: Connection, settings: Settings) -> dict[str, list[BundleFile]]:
    """The files that define a DAG or fail to, as far as the caller may see them."""
    parsed = sa.select(_d.file, sa.func.count(), sa.func.max(_d.last_parsed_time), sa.func.max(_d.last_parse_duration))
    rows = db.execute(parsed.where(~_d.is_stale, visibility.shown(db, _d.dag_id)).group_by(_d.file))
    found = {file: BundleFile(files.path_of(file), count, at, seconds) for file, count, at, seconds in rows}
    for file in db.scalars(sa.select(t.import_error.c.file).where(visibility.shown_rows(db, t.import_error))):
        found.setdefault(file, BundleFile(files.path_of(file))).import_error_count = 1
    return {
        files.bundle_of(role): [found[file] for file in sorted(found) if file.startswith(f"{role}/")]
        for role in settings.code_folders
        if role not in ("plugins", "config")
    }


def summary(name: str, held: list[BundleFile]) -> Bundle:
    return Bundle(
        name=name,
        active=True,
        last_refreshed=max((file.last_parsed_time for file in held if file.last_parsed_time), default=None),
        import_error_count=sum(file.import_error_count for file in held),
        dag_count=sum(file.dag_count for file in held),
    )
