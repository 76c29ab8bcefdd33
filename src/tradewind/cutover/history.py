"""Storing Airflow's runs as our own. A run is written whole, in one transaction, or not at all."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.cutover.records import Contents, LeftBehind, Row
from tradewind.model.dag import RETURN_KEY
from tradewind.model.requests import TYPE_KEY
from tradewind.model.states import FINISHED, UNFINISHED_RUNS, TaskState
from tradewind.store import notices, summaries
from tradewind.store import tables as t
from tradewind.store.dags import Version
from tradewind.store.statements import Prepared, binds

_r = t.dag_run.c
_UID = "airflow-"
# The runs that an import may replace: those that it made, and that nobody has run or changed here.
IS_COPY = _r.uid.startswith(_UID) & _r.snapshot.is_(None) & ((_r.revision == 0) | _r.state.in_(UNFINISHED_RUNS))
_STATES = {state.value for state in TaskState}
_UNSET = {"launch": 0, "interruptions": 0, "reschedules": 0, "reason": None, "result_length": None}
_NAMES = {
    t.task_instance: [name for name in t.task_instance.c.keys() if name not in ("wake_at", "suspension", "skips")],  # noqa: SIM118
    t.attempt: t.attempt.c.keys(),
    t.xcom: t.xcom.c.keys(),
}


def _inserter(table: sa.Table) -> Prepared:
    return Prepared(lambda _: table.insert().values(binds(table, _NAMES[table])).inline())


_INSERT = {table: _inserter(table) for table in _NAMES}


def _insert(db: Connection, table: sa.Table, rows: list[Row]) -> None:
    if db.dialect.name == "sqlite" or not rows:
        _INSERT[table].run(db, rows)  # type: ignore[arg-type,unused-ignore]
        return
    names = _NAMES[table]
    driver: Any = db.connection.driver_connection
    with driver.cursor() as cursor, cursor.copy(f"COPY {table.name} ({', '.join(names)}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row([row[name] for name in names])


def delete_copies(db: Connection, *conditions: Any) -> None:
    conditions = (*conditions, IS_COPY)
    found = db.execute(sa.select(_r.id, _r.state).where(*conditions).order_by(_r.id).with_for_update()).all()
    if found:
        summaries.outdate(db, *conditions)
        db.execute(t.dag_run.delete().where(*conditions))
        notices.post(db, "run", [run.id for run in found if run.state in UNFINISHED_RUNS])


def check(dag_id: str, contents: Contents, left: LeftBehind) -> Contents:
    """Without what cannot be stored. XComs get their value as text, and its length."""
    xcoms = {}
    for xcom in contents.xcoms:
        try:
            text = xcom["value"] or "null"
            value = msgspec.json.decode(text)
        except (ValueError, RecursionError, msgspec.DecodeError):
            name = f"{dag_id}.{xcom['task_id']}.{xcom['key']} of {xcom['run_id']}"
            left.add("XCom", name, "pickled, or otherwise not JSON")
            continue
        if isinstance(value, dict) and value.get(TYPE_KEY) == "builtins.tuple":
            value = value["__data__"]
        xcom["length"] = None if value is None else len(value) if isinstance(value, list | dict) else 1
        xcom["value"] = text if isinstance(text, str) else bytes(text).decode()
        xcoms[xcom["run_id"], xcom["task_id"], xcom["map_index"], xcom["key"]] = xcom
    instances = {(row["run_id"], row["task_id"], row["map_index"]): row for row in contents.instances}
    if len(instances) < len(contents.instances):
        left.add("DAG", dag_id, "of the passes of a loop, only one task instance is kept")
    return Contents(list(instances.values()), contents.earlier_tries, list(xcoms.values()))


def store(db: Connection, version: Version, runs: Sequence[Row], contents: Contents) -> None:
    """`contents` has been through `check`. A run that Airflow has not finished is queued, to go on from where it is."""
    dag_id, now = version.dag.dag_id, datetime.now(UTC)
    delete_copies(db, _r.dag_id == dag_id, _r.run_id.in_([run["run_id"] for run in runs]))
    delete_copies(db, _r.dag_id == dag_id, _r.logical_date.in_([r["logical_date"] for r in runs if r["logical_date"]]))
    carried = {run["run_id"] for run in runs if run["state"] in UNFINISHED_RUNS}
    common = {"dag_id": dag_id, "version_id": version.id, "updated_at": now}
    rows = [
        run
        | common
        | {"uid": _UID + os.urandom(8).hex(), "revision": 0, "conf": run["conf"] or {}}
        | {"state": "queued" if run["run_id"] in carried else run["state"]}
        for run in runs
    ]
    ids: dict[str, int] = dict(db.execute(t.dag_run.insert().returning(_r.run_id, _r.id), rows).all())
    lengths = {
        (x["run_id"], x["task_id"], x["map_index"]): x["length"] for x in contents.xcoms if x["key"] == RETURN_KEY
    }
    common |= _UNSET

    def complete(row: Row) -> tuple[str, str, int]:
        row.update(common, dag_run_id=ids[row["run_id"]])
        if row["state"] not in _STATES:  # Such as Airflow 2's "shutdown".
            row["state"] = None
        for name, default in (("operator", ""), ("queue", "default"), ("max_tries", 0), ("try_number", 0)):
            row[name] = row[name] or default
        return row["run_id"], row["task_id"], row["map_index"]

    serials, counts = {}, dict.fromkeys(ids, 0)
    for row in contents.instances:
        key = complete(row)
        serials[key] = row["serial"] = counts[key[0]]
        counts[key[0]] += 1
        row["result_length"] = lengths.get(key)
        if key[0] in carried and row["state"] not in FINISHED:
            if row["state"] in ("scheduled", "up_for_reschedule"):  # Airflow has counted a try that has yet to end.
                row["try_number"] = max(0, row["try_number"] - 1)
            row["state"] = None
    tries = {}
    for row in contents.earlier_tries:
        if (key := complete(row)) in serials:
            tries[key, row["try_number"]] = row | {"serial": serials[key]}
    _insert(db, t.task_instance, contents.instances)
    _insert(db, t.attempt, list(tries.values()))
    _insert(db, t.xcom, [xcom | {"dag_run_id": ids[xcom["run_id"]], "dag_id": dag_id} for xcom in contents.xcoms])
    notices.post(db, "run", [ids[run_id] for run_id in carried])
