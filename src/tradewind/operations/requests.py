"""What author code may ask of the database, and the answers."""

import functools
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model import requests as r
from tradewind.model.assets import AssetDef, AssetRef
from tradewind.model.errors import Conflict, Invalid, NotFound
from tradewind.model.runs import AttemptId, RunInfo
from tradewind.model.states import RunType
from tradewind.operations import connections, instances, variables
from tradewind.operations import runs as run_operations
from tradewind.operations.audit import Actor
from tradewind.store import assets, dags, lookups, runs, xcoms
from tradewind.store import tables as t
from tradewind.store.database import Store
from tradewind.store.state_stores import StateStore
from tradewind.store.statements import upsert

# Called in the transaction of a request that writes, with its answer.
Record = Callable[[Connection, Any], None]


class Asker(NamedTuple):
    name: str
    attempt: AttemptId | None = None

    @property
    def actor(self) -> Actor:
        return Actor(self.name, "operator")


def answer(store: Store, asker: Asker, request: r.Request[Any], record: Record | None = None) -> Any:
    with store.write() if isinstance(request, r.WRITES) else store.read() as db:
        if isinstance(request, r.WRITES) and asker.attempt:
            _own_instance(db, asker)
        value = _answer(request, db, asker)
        if record and isinstance(request, r.WRITES):
            record(db, value)
        return value


def _own_instance(db: Connection, asker: Asker) -> tuple[AttemptId, dict[str, Any]]:
    """An attempt that was replaced matches no row, so it cannot write."""
    if asker.attempt is None:
        raise Invalid("only a running task has XComs and a state store of its own")
    if found := lookups.instance_of(db, asker.attempt):
        return asker.attempt, found
    raise Conflict("this attempt was cleared, marked or replaced, so it can no longer write")


@functools.singledispatch
def _answer(request: object, db: Connection, asker: Asker) -> Any:
    raise Invalid(f"{type(request).__name__} cannot be asked here")


@_answer.register
def _get_variable(request: r.GetVariable, db: Connection, asker: Asker) -> r.Secret[str]:
    return r.Secret(variables.get(db, request.key))


@_answer.register
def _set_variable(request: r.SetVariable, db: Connection, asker: Asker) -> None:
    variables.put(db, asker.actor, request.key, request.value, request.description)


@_answer.register
def _delete_variable(request: r.DeleteVariable, db: Connection, asker: Asker) -> None:
    if request.key in variables.keys(db, request.key):
        variables.delete(db, asker.actor, request.key)


@_answer.register
def _list_variables(request: r.ListVariables, db: Connection, asker: Asker) -> list[str]:
    return variables.keys(db, request.prefix)


@_answer.register
def _get_connection(request: r.GetConnection, db: Connection, asker: Asker) -> Any:
    return r.Secret(connections.get(db, request.conn_id))


@_answer.register
def _get_xcom(request: r.GetXCom, db: Connection, asker: Asker) -> str | None:
    return xcoms.get(db, request.of, request.map_index, request.include_prior_dates)


@_answer.register
def _get_xcom_item(request: r.GetXComItem, db: Connection, asker: Asker) -> str | None:
    return xcoms.item(db, request.of, request.position)


@_answer.register
def _count_xcoms(request: r.CountXComs, db: Connection, asker: Asker) -> int:
    return xcoms.count(db, request.of)


@_answer.register
def _get_xcom_page(request: r.GetXComPage, db: Connection, asker: Asker) -> list[tuple[int, str]]:
    return xcoms.page(db, request.of, request.offset, request.limit, request.include_prior_dates)


@_answer.register
def _find_xcom(request: r.FindXCom, db: Connection, asker: Asker) -> r.XComKey | None:
    return xcoms.latest(db, request)


@_answer.register
def _push_xcom(request: r.PushXCom, db: Connection, asker: Asker) -> None:
    place = _own_instance(db, asker)[1] | {"key": request.key}
    if request.value is None:
        db.execute(t.xcom.delete().filter_by(**{column.name: place[column.name] for column in t.xcom.primary_key}))
    elif problem := r.xcom_problem(request.key, request.value):
        raise Invalid(problem)
    else:
        runs.PUT_XCOM.run(db, [place | {"value": request.value, "timestamp": datetime.now(UTC)}])


def _state_store(db: Connection, asker: Asker, asset: AssetDef | AssetRef | None) -> StateStore:
    if asset is None:
        attempt = _own_instance(db, asker)[0]
        return StateStore.of_instance(attempt.run, attempt.serial)
    found = asset if isinstance(asset, AssetDef) else assets.resolve(db, asset)
    if found and (asset_id := db.scalar(sa.select(t.asset.c.id).filter_by(name=found.name, uri=found.uri))):
        return StateStore.of_asset(asset_id)
    raise NotFound("no DAG defines this asset, so it has no state store: define it with Asset(...) in some DAG")


@_answer.register
def _get_task_store(request: r.GetTaskStore, db: Connection, asker: Asker) -> str | None:
    row = _state_store(db, asker, request.asset).get(db, request.key)
    return str(row.value) if row else None


@_answer.register
def _set_task_store(request: r.SetTaskStore, db: Connection, asker: Asker) -> None:
    store = _state_store(db, asker, request.asset)
    if request.key is None or request.value is None:
        store.delete(db, request.key)
    elif request.asset is None:
        store.put(db, request.key, request.value, expires_at=None)
    else:
        attempt, names = _own_instance(db, asker)[0], ("dag_id", "run_id", "task_id", "map_index", "try_number")
        own = sa.select(*t.task_instance.c[names]).filter_by(dag_run_id=attempt.run, serial=attempt.serial)
        store.put(db, request.key, request.value, writer={"kind": "task", **db.execute(own).mappings().one()})


@_answer.register
def _record_usage(request: r.RecordUsage, db: Connection, asker: Asker) -> None:
    if asker.attempt is None:  # A callback or a trigger has no try to charge.
        raise Invalid("record_usage works only while a task runs: call it from the task's own code")
    place = {"dag_run_id": asker.attempt.run, "serial": asker.attempt.serial}
    place["try_number"] = db.execute(sa.select(t.task_instance.c.try_number).filter_by(**place)).scalar_one()
    db.execute(upsert(db, t.task_usage), place)
    amounts = {t.task_usage.c[name]: getattr(request, name) for name in request.__struct_fields__}
    if sums := {column: sa.func.coalesce(column, 0) + n for column, n in amounts.items() if n is not None}:
        db.execute(t.task_usage.update().filter_by(**place).values(sums))


@_answer.register
def _find_runs(request: r.FindRuns, db: Connection, asker: Asker) -> list[RunInfo]:
    return lookups.find_runs(db, request)


@_answer.register
def _find_instances(request: r.FindInstances, db: Connection, asker: Asker) -> Any:
    return lookups.find_instances(db, request)


@_answer.register
def _check_watch(request: r.CheckWatch, db: Connection, asker: Asker) -> str | None:
    return lookups.check_watch(db, request.watch)


@_answer.register
def _get_dag(request: r.GetDag, db: Connection, asker: Asker) -> r.DagSummary | None:
    row = db.execute(sa.select(t.dag).where(t.dag.c.dag_id == request.dag_id, ~t.dag.c.is_stale)).first()
    if row is None:
        return None
    graph = dags.version(db, row.version_id).graph
    return r.DagSummary(row.is_paused, tuple(graph.tasks), tuple(graph.groups))


@_answer.register
def _get_past_profiles(request: r.GetPastProfiles, db: Connection, asker: Asker) -> Any:
    return {dag_id: profile for dag_id in request.dag_ids if (profile := dags.past_profile(db, dag_id))}


@_answer.register
def _trigger_run(request: r.TriggerRun, db: Connection, asker: Asker) -> RunInfo:
    run = t.dag_run.c
    same = run.run_id == request.run_id
    if request.logical_date:
        same |= run.logical_date == request.logical_date
    if request.reset and (existing := run_operations.lock(db, run.dag_id == request.dag_id, same)):
        run_pk = existing[0].id
        instances.clear(db, asker.actor, instances.Selection(request.dag_id, existing[0].run_id))
        if request.conf:
            db.execute(t.dag_run.update().where(run.id == run_pk).values(conf=request.conf))
    else:
        given = {name: getattr(request, name) for name in ("run_id", "logical_date", "run_after", "conf", "note")}
        run_pk = run_operations.trigger(db, asker.actor, request.dag_id, run_type=RunType.OPERATOR_TRIGGERED, **given)
    record = runs.read_record(db, run_pk)
    assert record
    return record.info()


@_answer.register
def _get_triggering_events(request: r.GetTriggeringEvents, db: Connection, asker: Asker) -> Any:
    run = db.scalar(sa.select(t.dag_run.c.id).filter_by(dag_id=request.dag_id, run_id=request.run_id))
    return assets.taken_by(db, run) if run else []


@_answer.register
def _get_asset_events(request: r.GetAssetEvents, db: Connection, asker: Asker) -> Any:
    event, query = t.asset_event.c, assets.select_events()
    if isinstance(request.of, AssetDef):
        query = query.where(t.asset.c.name == request.of.name, t.asset.c.uri == request.of.uri)
    elif request.of.by == "alias":
        query = query.join(t.asset_event_alias).where(t.asset_event_alias.c.alias == request.of.value)
    else:
        query = query.where(t.asset.c[request.of.by] == request.of.value)
    if request.after:
        query = query.where(event.timestamp >= request.after)
    if request.before:
        query = query.where(event.timestamp <= request.before)
    return assets.read_events(
        db, query.order_by(event.id if request.ascending else event.id.desc()).limit(request.limit)
    )


@_answer.register
def _get_asset(request: r.GetAsset, db: Connection, asker: Asker) -> Any:
    return assets.resolve(db, request.ref)


@_answer.register
def _read_code(request: r.ReadCode, db: Connection, asker: Asker) -> bytes:
    return lookups.contents(db, [request.digest])[request.digest]
