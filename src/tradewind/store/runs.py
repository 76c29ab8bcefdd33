"""Loading runs into the rules' form, and storing what the rules did to them."""

import os
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection, Table

from tradewind.model.errors import Conflict
from tradewind.model.runs import Deferred
from tradewind.model.states import RunState, RunType, TaskState
from tradewind.rules.graph import Graph
from tradewind.rules.state import Callback, Changes, Instance, Run, RunRecord, Suspension
from tradewind.store import assets, xcoms
from tradewind.store import tables as t
from tradewind.store.database import store_of
from tradewind.store.statements import Prepared, Values, binds, upsert

RECORD_COLUMNS = [t.dag_run.c[name] for name in RunRecord.__struct_fields__]
_RUN_FIELDS = [name for name in RunRecord.__struct_fields__ if name != "id"]
_CHANGING_RUN_FIELDS = [
    "run_type", "state", "data_interval_start", "data_interval_end", "queued_at", "start_date", "end_date",
    "clear_number", "backfill_id", "version_id", "snapshot", "ending", "reason",
]  # fmt: skip
_INSTANCE_FIELDS = Instance.__struct_fields__
_TRY_FIELDS = [column.name for column in t.attempt.c]
_STATES = {None: None} | {state.value: state for state in TaskState}


class Stale(Conflict):
    """The run was changed by someone else since it was loaded."""


def _is(table: Table, *names: str) -> Any:
    return sa.and_(*(table.c[name] == sa.bindparam(f"the_{name}") for name in names))


def _insert(table: Table, names: Sequence[str], replace: Iterable[str] | None = None) -> Prepared:
    return Prepared(
        lambda dialect: (
            (table.insert() if replace is None else upsert(dialect, table, replace))
            .values(binds(table, names))
            .inline()
        )
    )


def _update(table: Table, names: Sequence[str], *key: str) -> Prepared:
    return Prepared(lambda _: table.update().where(_is(table, *key)).values(binds(table, names)))


def _delete(table: Table, *key: str) -> Prepared:
    return Prepared(lambda _: table.delete().where(_is(table, *key)))


_ADD_RUN = Prepared(
    lambda dialect: (
        upsert(dialect, t.dag_run)
        .values(binds(t.dag_run, [*_RUN_FIELDS, "note", "updated_at"]))
        .returning(t.dag_run.c.id)
    )
)
_READ_RUN = Prepared(lambda _: sa.select(*RECORD_COLUMNS).where(_is(t.dag_run, "id")))
_SET_RUN = _update(t.dag_run, [*_CHANGING_RUN_FIELDS, "revision", "updated_at"], "id", "revision")
_READ_INSTANCES = Prepared(
    lambda _: (
        sa.select(*t.task_instance.c[_INSTANCE_FIELDS])
        .where(_is(t.task_instance, "dag_run_id"))
        .order_by(t.task_instance.c.serial)
    )
)
_ADD_INSTANCE = _insert(t.task_instance, [*_INSTANCE_FIELDS, "dag_run_id", "dag_id", "run_id", "updated_at"])
_SET_INSTANCE = _update(t.task_instance, [*_INSTANCE_FIELDS[2:], "updated_at"], "dag_run_id", "serial")
_ADD_TRY = _insert(t.attempt, _TRY_FIELDS, replace=())
_DROP_XCOMS = _delete(t.xcom, "dag_run_id", "task_id", "map_index")
_DROP_STORE = _delete(t.task_store, "dag_run_id", "serial")
_DROP_QUESTION = _delete(t.question, "dag_run_id", "serial")
_ADD_QUESTION = _insert(t.question, ["dag_run_id", "serial", "asked", "asked_at"])
_ANSWER = _update(t.question, ["answer", "answered_at"], "dag_run_id", "serial")
_ADD_CALLBACK = _insert(t.callback, ["dag_run_id", "key", "due_at", "data"], replace=["due_at", "data"])
_DROP_CALLBACK = _delete(t.callback, "dag_run_id", "key")
_READ_CALLBACKS = Prepared(lambda _: sa.select(t.callback.c.data).where(_is(t.callback, "dag_run_id")))
# Other callbacks may lie ahead too, if the clock that dated them was fast.
IS_DEADLINE = t.callback.c.key.startswith("deadline ")
PUT_XCOM = _insert(t.xcom, [column.name for column in t.xcom.c], replace=["value", "timestamp"])


def as_record(row: Sequence[Any]) -> RunRecord:
    record = RunRecord(**dict(zip(RunRecord.__struct_fields__, row, strict=True)))
    record.state, record.run_type = RunState(record.state), RunType(record.run_type)
    record.ending = record.ending and RunState(record.ending)
    return record


def add(db: Connection, record: RunRecord, now: datetime, note: str | None = None) -> bool:
    """Store a new run and give it its id. False if the DAG has a run with that run id or logical date."""
    record.uid, record.queued_at = os.urandom(10).hex(), now
    rows = _ADD_RUN.rows(db, **msgspec.structs.asdict(record), note=note, updated_at=now)
    record.id = rows[0][0] if rows else 0
    return bool(rows)


def read_record(db: Connection, run: int) -> RunRecord | None:
    rows = _READ_RUN.rows(db, the_id=run)
    return as_record(rows[0]) if rows else None


def load(db: Connection, record: RunRecord, graph: Graph) -> Run:
    instances = []
    for row in _READ_INSTANCES.rows(db, the_dag_run_id=record.id):
        values = dict(zip(_INSTANCE_FIELDS, row, strict=True))
        values["state"] = _STATES[values["state"]]
        if token := values["suspension"]:
            values["suspension"] = msgspec.json.decode(store_of(db).decrypt(token), type=Suspension)
        instances.append(Instance(**values))
    return Run(record, graph, instances)


def callbacks(db: Connection, run: int) -> list[Callback]:
    return [msgspec.json.decode(data, type=Callback) for (data,) in _READ_CALLBACKS.rows(db, the_dag_run_id=run)]


def drop_callbacks(db: Connection, keys: Iterable[tuple[int, str]]) -> None:
    _DROP_CALLBACK.run(db, [{"the_dag_run_id": run, "the_key": key} for run, key in keys])


def save_records(db: Connection, records: Iterable[RunRecord], now: datetime) -> None:
    """Each write assumes the revision that was read, and raises it."""
    rows = []
    for record in sorted(records, key=lambda record: record.id):  # One order of locks for everyone.
        row = {name: getattr(record, name) for name in _CHANGING_RUN_FIELDS}
        rows.append(row | {"the_id": record.id, "the_revision": record.revision, "updated_at": now})
        record.revision = rows[-1]["revision"] = record.revision + 1
    if _SET_RUN.run(db, rows) != len(rows):
        raise Stale("the run was changed at the same moment by someone else: try again")


def save(db: Connection, runs: Iterable[Run], now: datetime) -> list[tuple[Run, Changes]]:
    """Store what changed in these runs, in one statement per kind of change, and return it."""
    batch = [(run, run.take_changes()) for run in runs]
    save_records(db, (run.record for run, _ in batch), now)
    rows: dict[Prepared, list[Values]] = {statement: [] for statement in _ORDER}
    for run, changes in batch:
        if changes.dropped_xcoms:
            xcoms.owe_purges(db, run, changes, now)
        _collect(db, run.record, changes, now, rows)
    for statement, values in rows.items():
        statement.run(db, values)
    for run, changes in batch:
        for instance, emission in changes.emissions:
            assets.emit(db, emission, now, run.info(instance))
        if changes.ended and run.graph.dag.deadlines and run.record.state is RunState.SUCCESS:
            met = (t.callback.c.dag_run_id == run.record.id) & (t.callback.c.due_at > now)
            db.execute(t.callback.delete().where(met, IS_DEADLINE))
    return batch


_ORDER = [
    _SET_INSTANCE, _ADD_INSTANCE, _ADD_TRY, _DROP_XCOMS, PUT_XCOM, _DROP_STORE, _DROP_QUESTION, _ADD_QUESTION,
    _ANSWER, _ADD_CALLBACK,
]  # fmt: skip


def _collect(
    db: Connection, record: RunRecord, changes: Changes, now: datetime, rows: dict[Prepared, list[Values]]
) -> None:
    run = record.id
    for instance in changes.changed:
        row = msgspec.structs.asdict(instance)
        if instance.suspension:
            row["suspension"] = store_of(db).encrypt(msgspec.json.encode(instance.suspension).decode())
        if instance in changes.added:
            row.update(dag_run_id=run, dag_id=record.dag_id, run_id=record.run_id, updated_at=now)
            rows[_ADD_INSTANCE].append(row)
        else:
            row.update(the_dag_run_id=run, the_serial=instance.serial, updated_at=now)
            rows[_SET_INSTANCE].append(row)
    for past in changes.past_tries:
        rows[_ADD_TRY].append(msgspec.structs.asdict(past) | {"dag_run_id": run})
    for i in changes.dropped_xcoms:
        rows[_DROP_XCOMS].append({"the_dag_run_id": run, "the_task_id": i.task_id, "the_map_index": i.map_index})
    for i, key, value in changes.xcoms:
        place = {"dag_run_id": run, "task_id": i.task_id, "map_index": i.map_index}
        rows[PUT_XCOM].append(
            place | {"dag_id": record.dag_id, "run_id": record.run_id, "key": key, "value": value, "timestamp": now}
        )
    for i in changes.cleared:
        rows[_DROP_STORE].append({"the_dag_run_id": run, "the_serial": i.serial})
    for i in changes.cleared + changes.questions:
        rows[_DROP_QUESTION].append({"the_dag_run_id": run, "the_serial": i.serial})
    for i in changes.questions:
        if i.suspension and isinstance(wait := i.suspension.wait, Deferred):
            rows[_ADD_QUESTION].append({"dag_run_id": run, "serial": i.serial, "asked": wait.until, "asked_at": now})
    for i, options in changes.defaulted:
        answer = {"chosen_options": options, "params_input": {}}
        rows[_ANSWER].append({"the_dag_run_id": run, "the_serial": i.serial, "answer": answer, "answered_at": now})
    for callback in changes.callbacks:
        data = msgspec.json.encode(callback).decode()
        rows[_ADD_CALLBACK].append({"dag_run_id": run, "key": callback.key, "due_at": callback.due_at, "data": data})
