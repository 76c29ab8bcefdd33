"""Storing what parsing found: DAGs, their versions, and import errors."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.code import Source, digest_of, with_format
from tradewind.model.dag import DagDef
from tradewind.model.profile import UNSETTLED
from tradewind.store import assets, notices
from tradewind.store import tables as t
from tradewind.store.database import store_of
from tradewind.store.statements import Prepared, binds, upsert

# What a failed fetch from a repository or a bucket is listed as, among the import errors.
FAILED_FETCH = "dags/(bundle)"
_d, _v = t.dag.c, t.dag_version.c
_DESCRIBED = [
    "is_stale", "has_import_errors", "file", "fileloc", "last_parsed_time", "last_parse_duration", "display_name",
    "description", "owners", "timetable_summary", "timetable_description", "max_active_runs", "max_active_tasks",
    "max_consecutive_failed_dag_runs", "has_task_concurrency_limits", "has_asset_schedule", "access_control",
    "timetable_type",
]  # fmt: skip
_VERSIONED = ["identity", "inputs", "digest", "data", "outline", "source"]
_TIMETABLES = {
    "Unscheduled": "Null", "CronInterval": "CronDataInterval", "DeltaInterval": "DeltaDataInterval",
    "MultipleCron": "MultipleCronTrigger", "BusinessSchedule": "Business",
}  # fmt: skip
# The identity of the empty version that stands in for a spec which has never parsed.
_UNPROVEN = "unproven"
_UNSEEN: Any = (None, 0, None, None, None, None, False)
_THE_DAG = _d.dag_id == sa.bindparam("the_dag")
_CURRENT = Prepared(
    lambda _: (
        sa.select(_v.id, _v.version_number, _v.identity, _v.inputs, _v.digest, _v.source)
        .add_columns(_d.is_stale | _d.has_import_errors)
        .join(t.dag, _d.version_id == _v.id)
        .where(_THE_DAG)
    )
)
_PUT_DAG = Prepared(
    lambda dialect: upsert(dialect, t.dag, _DESCRIBED).values(binds(t.dag, ["dag_id", "is_paused", *_DESCRIBED]))
)
_ADD_VERSION = Prepared(
    lambda _: (
        t.dag_version.insert()
        .values(binds(t.dag_version, ["dag_id", "version_number", "created_at", *_VERSIONED]))
        .returning(_v.id)
    )
)
_SET_VERSION = Prepared(
    lambda _: t.dag_version.update().where(_v.id == sa.bindparam("the_id")).values(binds(t.dag_version, _VERSIONED))
)
_USE_VERSION = Prepared(lambda _: t.dag.update().where(_THE_DAG).values(binds(t.dag, ["version_id"])))
_DROP_TAGS = Prepared(lambda _: t.dag_tag.delete().where(t.dag_tag.c.dag_id == sa.bindparam("the_dag")))
_ADD_TAG = Prepared(lambda _: t.dag_tag.insert().values(binds(t.dag_tag, ["dag_id", "name"])))
# Content that comes back is dated anew, so that a cleaning which is under way spares it.
_ADD_CODE = Prepared(lambda dialect: upsert(dialect, t.code, ["stored_at"]).values(binds(t.code, t.code.c.keys())))


class Origin(NamedTuple):
    source: Source
    path: str
    # A digest of the data files that were read.
    inputs: str = ""
    seconds: float = 0


def store_code(db: Connection, contents: Mapping[str, bytes], now: datetime) -> None:
    _ADD_CODE.run(db, [{"digest": digest, "content": data, "stored_at": now} for digest, data in contents.items()])


def store_dag(db: Connection, dag: DagDef, origin: Origin, now: datetime, *, paused: bool) -> None:
    """A DAG gets a new version when its graph, code or profile changes, or its data files and with them its definition.

    Whatever else differs from one parse to the next, such as a start date read from the clock, is updated in place.
    """
    data = with_format(dag)
    version: dict[str, Any] = {
        "identity": _identity(dag, origin.source),
        "inputs": origin.inputs,
        "digest": digest_of(data),
        "data": store_of(db).encrypt(data.decode()) if _has_triggers(dag) else data.decode(),
        "outline": _outline(dag) if _has_triggers(dag) else None,
        "source": origin.source,
    }
    rows = _CURRENT.rows(db, the_dag=dag.dag_id)
    version_id, number, identity, inputs, digest, source, was_broken = rows[0] if rows else _UNSEEN
    paused = paused if dag.is_paused_upon_creation is None else dag.is_paused_upon_creation
    _PUT_DAG.run(db, [_described(dag, origin, now) | {"dag_id": dag.dag_id, "is_paused": paused}])
    differs = digest != version["digest"]
    if identity == _UNPROVEN:
        _SET_VERSION.run(db, [version | {"the_id": version_id}])
        if dag.is_paused_upon_creation is not None:
            flag_dags(db, [dag.dag_id], is_paused=paused)
    elif identity != version["identity"] or (differs and inputs != origin.inputs):
        ((version_id,),) = _ADD_VERSION.rows(
            db, dag_id=dag.dag_id, version_number=number + 1, created_at=now, **version
        )
        _USE_VERSION.run(db, [{"the_dag": dag.dag_id, "version_id": version_id}])
    elif differs or source != origin.source or inputs != origin.inputs:
        _SET_VERSION.run(db, [version | {"the_id": version_id}])
    elif not was_broken:
        return
    uses_assets = dag.asset_condition or any(task.inlets or task.outlets for task in dag.tasks)
    if differs:
        if rows:
            _DROP_TAGS.run(db, [{"the_dag": dag.dag_id}])
        _ADD_TAG.run(db, [{"dag_id": dag.dag_id, "name": name} for name in set(dag.tags)])
        if rows or dag.profile.unsettled:  # It must show with no scheduler up, and for a DAG that none looks at.
            stale = sa.true() if dag.profile.unsettled else _d.warning.startswith(UNSETTLED)
            db.execute(t.dag.update().where(_d.dag_id == dag.dag_id, stale).values(warning=dag.profile.unsettled))
        if rows or uses_assets:
            assets.record_uses(db, dag, now)
    if rows or dag.schedule.summary or dag.asset_condition:
        notices.post(db, "dag", [dag.dag_id])


def _has_triggers(dag: DagDef) -> bool:
    """Their arguments may be secret."""
    mentioned = [*assets.leaves(dag.asset_condition), *(a for task in dag.tasks for a in task.inlets + task.outlets)]
    return any(task.starts_deferred for task in dag.tasks) or any(getattr(a, "watchers", None) for a in mentioned)


def _outline(dag: DagDef) -> str:
    names = ("task_id", "display_name", "operator", "operator_name", "executor")
    return msgspec.json.encode(
        {"tasks": [{name: getattr(task, name) for name in names} for task in dag.tasks]}
    ).decode()


def store_unproven(db: Connection, dag_id: str, origin: Origin, now: datetime, *, paused: bool) -> None:
    """List a DAG of which only the id is known. One that was there before comes back with its history."""
    if _CURRENT.rows(db, the_dag=dag_id):
        place = {"file": origin.source.file, "fileloc": origin.path, "is_stale": False}
        db.execute(t.dag.update().where(_d.dag_id == dag_id).values(place))
    else:
        store_dag(db, DagDef(dag_id=dag_id, tasks=()), origin, now, paused=paused)
        db.execute(t.dag_version.update().where(_v.dag_id == dag_id).values(identity=_UNPROVEN))


def unproven_ids(db: Connection) -> set[str]:
    listed = sa.select(_d.dag_id).where(_d.has_import_errors, ~_d.is_stale)
    return set(db.scalars(listed.join(t.dag_version, _d.version_id == _v.id).where(_v.identity == _UNPROVEN)))


def _identity(dag: DagDef, source: Source) -> str:
    tasks = sorted(
        (
            task.task_id, task.operator, sorted(task.upstream), task.trigger_rule, task.group_id, task.length,
            task.is_setup, task.is_teardown, task.is_empty,
        )
        for task in dag.tasks
    )  # fmt: skip
    groups = sorted((group.group_id, group.parent_id, group.length) for group in dag.groups)
    rules = dag.profile.rules
    return digest_of(msgspec.json.encode([tasks, groups, source.file, sorted(source.modules.items()), rules]))


def _timetable_type(dag: DagDef) -> str:
    """The name of the class that Airflow would use."""
    if dag.asset_condition:
        return "AssetOrTimeSchedule" if dag.schedule.summary else "AssetTriggeredTimetable"
    kind = type(dag.schedule).__name__
    return getattr(dag.schedule, "classpath", None) or f"{_TIMETABLES.get(kind, kind)}Timetable"


def _described(dag: DagDef, origin: Origin, now: datetime) -> dict[str, Any]:
    summary, description = dag.schedule.summary, dag.schedule.description
    if dag.asset_condition:
        summary = f"Asset or {summary}" if summary else "Asset"
        description = f"Triggered by assets or {description}" if dag.schedule.summary else "Triggered by assets"
    return {
        "is_stale": False,
        "has_import_errors": False,
        "file": origin.source.file,
        "fileloc": origin.path,
        "last_parsed_time": now,
        "last_parse_duration": origin.seconds,
        "display_name": dag.display_name or dag.dag_id,
        "description": dag.description,
        "owners": dag.owners,
        "timetable_summary": summary,
        "timetable_description": description,
        "timetable_type": _timetable_type(dag),
        "max_active_runs": dag.max_active_runs,
        "max_active_tasks": dag.max_active_tasks,
        "max_consecutive_failed_dag_runs": dag.max_consecutive_failed_dag_runs,
        "has_task_concurrency_limits": any(t.max_active_tis_per_dag or t.max_active_tis_per_dagrun for t in dag.tasks),
        "has_asset_schedule": dag.asset_condition is not None,
        "access_control": dag.access_control or None,
    }


def flag_dags(db: Connection, dag_ids: Collection[str], **flags: bool) -> None:
    if dag_ids:
        db.execute(t.dag.update().where(_d.dag_id.in_(dag_ids)).values(flags))
        notices.post(db, "dag", dag_ids)


def set_error(db: Connection, file: str, error: str | None, now: datetime, *, may_restrict: bool = False) -> None:
    if error is None:
        db.execute(t.import_error.delete().where(t.import_error.c.file == file))
    else:
        statement = upsert(db, t.import_error, ["stack_trace", "may_restrict", "timestamp"], on=["file"])
        trace = error.replace("\0", "")
        db.execute(statement, {"file": file, "stack_trace": trace, "may_restrict": may_restrict, "timestamp": now})
