"""DAGs as lists show them, with their tags, warnings and import errors."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

import msgspec
import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.model.errors import unknown_dag
from tradewind.model.states import RunState, RunType, SchedulingState
from tradewind.queries import files
from tradewind.queries import filters as f
from tradewind.queries.listing import Listing
from tradewind.store import tables as t
from tradewind.store.statements import Prepared

_d, _tag, _run, _error = t.dag.c, t.dag_tag.c, t.dag_run.c, t.import_error.c
_APERIODIC = (None, "@once", "@continuous", "Asset")
_EXISTS = Prepared(lambda _: sa.select(_d.dag_id).where(_d.dag_id == sa.bindparam("dag_id")))
_TAGS_BETWEEN = Prepared(
    lambda _: (
        sa.select(_tag.dag_id, _tag.name)
        .where(_tag.dag_id >= sa.bindparam("first"), _tag.dag_id <= sa.bindparam("last"))
        .order_by(_tag.dag_id, _tag.name)
    )
)


class Tag(Struct):
    name: str
    dag_id: str
    dag_display_name: str


class Dag(Struct, kw_only=True):
    dag_id: str
    dag_display_name: str
    is_paused: bool
    scheduling_state: SchedulingState
    is_stale: bool
    last_parsed_time: datetime
    last_parse_duration: float | None
    last_expired: datetime | None = None
    bundle_name: str
    bundle_version: str | None = None
    relative_fileloc: str
    fileloc: str
    description: str | None
    timetable_summary: str | None
    timetable_description: str | None
    timetable_partitioned: bool = False
    timetable_periodic: bool
    tags: list[Tag]
    max_active_tasks: int
    max_active_runs: int
    max_consecutive_failed_dag_runs: int
    has_task_concurrency_limits: bool
    has_import_errors: bool
    next_dagrun_logical_date: datetime | None
    next_dagrun_data_interval_start: datetime | None
    next_dagrun_data_interval_end: datetime | None
    next_dagrun_run_after: datetime | None
    allowed_run_types: tuple[RunType, ...] | None = None
    owners: list[str]
    is_backfillable: bool
    file_token: str
    warning: str | None


class DagWarning(Struct):
    dag_id: str
    warning_type: str
    message: str
    timestamp: datetime
    dag_display_name: str


class ImportFailure(Struct, kw_only=True):
    import_error_id: int
    timestamp: datetime
    filename: str
    source_reference: str
    bundle_name: str
    stack_trace: str
    file_token: str


def _dags(db: Connection, rows: list[Any]) -> list[Dag]:
    tags = defaultdict(list)
    if ids := [row.dag_id for row in rows]:
        for dag_id, name in _TAGS_BETWEEN.rows(db, first=min(ids), last=max(ids)):
            tags[dag_id].append(name)
    return [
        Dag(
            dag_id=row.dag_id,
            dag_display_name=row.display_name,
            is_paused=bool(row.is_paused),
            scheduling_state="paused" if row.is_paused else "draining" if row.is_draining else "active",
            is_stale=bool(row.is_stale),
            last_parsed_time=row.last_parsed_time,
            last_parse_duration=row.last_parse_duration,
            bundle_name=files.bundle_of(row.file),
            relative_fileloc=files.path_of(row.file),
            fileloc=row.fileloc,
            description=row.description,
            timetable_summary=row.timetable_summary,
            timetable_description=row.timetable_description,
            timetable_periodic=row.timetable_summary not in _APERIODIC,
            tags=[Tag(name, row.dag_id, row.display_name) for name in tags[row.dag_id]],
            max_active_tasks=row.max_active_tasks,
            max_active_runs=row.max_active_runs,
            max_consecutive_failed_dag_runs=row.max_consecutive_failed_dag_runs,
            has_task_concurrency_limits=bool(row.has_task_concurrency_limits),
            has_import_errors=bool(row.has_import_errors),
            next_dagrun_logical_date=row.next_interval_start,
            next_dagrun_data_interval_start=row.next_interval_start,
            next_dagrun_data_interval_end=row.next_interval_end,
            next_dagrun_run_after=row.next_run_after,
            owners=row.owners,
            is_backfillable=row.timetable_summary not in _APERIODIC,
            file_token=files.token_of(row.file),
            warning=row.warning,
        )
        for row in rows
    ]


def _of_last_run(column: f.Expression) -> f.Expression:
    latest = sa.select(column).where(_run.dag_id == _d.dag_id).order_by(_run.run_after.desc(), _run.id.desc())
    return latest.limit(1).scalar_subquery()


def tag_filters(dag_id: f.Expression) -> f.Filters:
    def where(binds: Sequence[Any]) -> f.Expression:
        tagged = sa.select(_tag.dag_id).where(_tag.name.in_(binds[1:])).group_by(_tag.dag_id)
        return dag_id.in_(tagged.having(sa.func.count() >= binds[0]))

    def bound(tags: list[str], given: Mapping[str, Any]) -> list[Any]:
        return [len(set(tags)) if given.get("tags_match_mode") == "all" else 1, *tags] if tags else []

    mode = f.Filter(Literal["any", "all"], where, lambda *_: ())
    return {"tags": f.Filter(list[str], where, bound), "tags_match_mode": mode}


def _owner_patterns(owners: list[str], _: object) -> list[str]:
    """Parts of the JSON text in which the owners are stored."""
    return ["%" + msgspec.json.encode(owner).decode()[1:-1].replace("\\", "\\\\") + "%" for owner in f.few(owners)]


def _scheduled_on(binds: Sequence[Any]) -> f.Expression:
    use, asset = t.asset_use.c, t.asset.c
    ids = sa.select(sa.cast(asset.id, sa.Text)).where(asset.name.ilike(binds[0]) | asset.uri.ilike(binds[0]))
    named = sa.case((use.by == "asset", use.value.in_(ids)), else_=use.value.ilike(binds[0]))
    return _d.dag_id.in_(sa.select(use.dag_id).where(use.role == "schedule", named))


def _favoured(binds: Sequence[Any]) -> f.Expression:
    favorite = t.dag_favorite.c
    return f.holds(_d.dag_id.in_(sa.select(favorite.dag_id).where(favorite.username == binds[1]))).where(binds)


DAGS = Listing(
    t.dag,
    lambda: sa.select(*(column for column in _d if column is not _d.last_slot)),
    _dags,
    {
        "dag_id": f.equals(_d.dag_id),
        **f.internal(file=f.equals(_d.file), viewer=f.Filter(str, _favoured, lambda *_: ())),
        **f.patterns("dag_id", _d.dag_id),
        **f.patterns("dag_display_name", _d.display_name),
        **tag_filters(_d.dag_id),
        "owners": f.Filter(list[f.Pattern], f.contains(sa.type_coerce(_d.owners, sa.Text)).where, _owner_patterns),
        "exclude_stale": f.switch(~_d.is_stale),
        "paused": f.equals(_d.is_paused, bool),
        "has_import_errors": f.equals(_d.has_import_errors, bool),
        "has_asset_schedule": f.equals(_d.has_asset_schedule, bool),
        "asset_dependency": f.Filter(f.Pattern, _scheduled_on, lambda value, _: (f"%{value}%",)),
        "is_scheduled": f.holds(_d.timetable_summary.is_not(None) | _d.has_asset_schedule),
        "is_favorite": f.Filter(bool, _favoured, lambda wanted, given: (wanted, given.get("viewer", ""))),
        "bundle_name": f.equals(files.bundle_in_sql(_d.file)),
        "bundle_version": f.matches_nothing(),
        "last_dag_run_state": f.equals(_of_last_run(_run.state), RunState),
        "dag_run_state": f.state_among(_of_last_run(_run.state), RunState),
        **f.ranges("dag_run_start_date", _of_last_run(_run.start_date)),
        **f.ranges("dag_run_end_date", _of_last_run(_run.end_date)),
        "timetable_type": f.one_of(_d.timetable_type),
    },
    {
        "dag_id": _d.dag_id,
        "dag_display_name": _d.display_name,
        "next_dagrun": _d.next_interval_start,
        "last_run_state": _of_last_run(_run.state),
        "last_run_start_date": _of_last_run(_run.start_date),
    },
)

_names = sa.select(_tag.name).distinct().subquery("tag_name")
TAGS = Listing(
    _names,
    lambda: sa.select(_names.c.name),
    lambda _, rows: [str(row.name) for row in rows],
    f.patterns("tag_name", _names.c.name),
    {"name": _names.c.name},
    ["name"],
)

WARNING_TYPE = "scheduling"
_warned = sa.select(t.dag).where(_d.warning.is_not(None), ~_d.is_stale).subquery("warned")
_w = _warned.c
WARNINGS = Listing(
    _warned,
    lambda: sa.select(_w.dag_id, _w.warning, _w.last_parsed_time, _w.display_name),
    lambda _, rows: [DagWarning(row.dag_id, WARNING_TYPE, *row[1:]) for row in rows],
    {"dag_id": f.equals(_w.dag_id), "warning_type": f.equals(sa.literal(WARNING_TYPE))},
    {"dag_id": _w.dag_id, "warning_type": _w.dag_id, "message": _w.warning, "timestamp": _w.last_parsed_time},
)

_path, _bundle = files.path_in_sql(_error.file), files.bundle_in_sql(_error.file)
IMPORT_ERRORS = Listing(
    t.import_error,
    lambda: sa.select(t.import_error),
    lambda _, rows: [
        ImportFailure(
            import_error_id=row.id,
            timestamp=row.timestamp,
            filename=files.path_of(row.file),
            source_reference=files.path_of(row.file),
            bundle_name=files.bundle_of(row.file),
            stack_trace=row.stack_trace,
            file_token=files.token_of(row.file),
        )
        for row in rows
    ],
    {
        "id": f.equals(_error.id, f.Int64),
        "filename": f.equals(_path),
        **f.patterns("filename", _path),
        "bundle_name": f.equals(_bundle),
    },
    {
        "id": _error.id,
        "import_error_id": _error.id,
        "timestamp": _error.timestamp,
        "filename": _path,
        "source_reference": _path,
        "bundle_name": _bundle,
        "stacktrace": _error.stack_trace,
    },
)


def get(db: Connection, dag_id: str) -> Dag:
    if (dag := DAGS.first(db, dag_id=dag_id)) is None:
        raise unknown_dag(dag_id)
    return dag


def require(db: Connection, dag_id: str) -> None:
    """Raise unless the DAG exists or every DAG is meant."""
    if dag_id != f.EVERY and not _EXISTS.rows(db, dag_id=dag_id):
        raise unknown_dag(dag_id)
