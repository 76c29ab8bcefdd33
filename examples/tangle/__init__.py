"""A tangled estate with a month of history, and causes planted in it. See README.md."""

import contextlib
import itertools
from collections import defaultdict
from datetime import UTC, datetime

import sqlalchemy as sa

from tradewind.parsing.once import refresh
from tradewind.store import tables as t
from tradewind.store.schema import open_store

from . import files
from .night import Night, run_id_of
from .plan import POOL, POOL_SLOTS, Plan

DAY = 86400


def build(settings, seed=1, size=300, days=30, now=None):
    """Write the DAG files, parse them, and store their history up to `now`. Returns the plan."""
    plan, now = Plan(seed, size), (now or datetime.now(UTC)).timestamp()
    folder = settings.code_folders["dags"]
    with contextlib.closing(open_store(settings)) as store:
        with store.read() as db:
            if db.scalar(sa.select(t.dag_run.c.id).limit(1)) or any(folder.glob("*")):
                raise SystemExit(f"{folder} or {store.url} is in use: set TRADEWIND_HOME to a new folder")
        files.write(plan, folder)
        refresh(settings, store)
        with store.write() as db:
            versions = dict(db.execute(sa.select(t.dag.c.dag_id, t.dag.c.version_id)).all())
            if not versions.keys() >= plan.dags.keys():
                raise SystemExit(db.scalar(sa.select(t.import_error.c.stack_trace)) or "Stop the server first")
            nights = (Night(plan, (now // DAY - age) * DAY, age) for age in reversed(range(days)))
            runs = [run for night in nights for run in night.runs if run["end"] < now]
            assets = dict(db.execute(sa.select(t.asset.c.name, t.asset.c.id)).all())
            db.execute(t.pool.insert().values(name=POOL, slots=POOL_SLOTS))
            for table, rows in _rows(runs, versions, assets).items():
                db.execute(table.insert(), rows)
            for name in () if store.is_sqlite else ("dag_run", "asset_event"):
                db.exec_driver_sql(f"SELECT setval(pg_get_serial_sequence('{name}', 'id'), max(id)) FROM {name}")
    return plan


def _at(seconds):
    return seconds and datetime.fromtimestamp(seconds, UTC)


def _rows(runs, versions, assets):
    rows, event_ids = defaultdict(list), itertools.count(1)
    for number, run in enumerate(runs, 1):
        dag, run_id, due = run["dag"], run_id_of(run["run_type"], run["due"]), _at(run["due"])
        date = None if run["run_type"] == "asset_triggered" else due
        rows[t.dag_run].append({
            "id": number, "uid": f"tangle{number}", "dag_id": dag.id, "run_id": run_id, "run_type": run["run_type"],
            "state": run["state"], "logical_date": date, "data_interval_start": date, "data_interval_end": date,
            "run_after": due, "queued_at": _at(run["start"]) if run["clears"] else due, "start_date": _at(run["start"]),
            "end_date": _at(run["end"]), "conf": {}, "triggered_by": "timetable", "clear_number": run["clears"],
            "version_id": versions[dag.id], "revision": 1, "updated_at": _at(run["end"]),
        })  # fmt: skip
        for serial, instance in enumerate(run["instances"]):
            task, place = instance["task"], {"dag_run_id": number, "serial": serial}
            named = {"task_id": task.id, "map_index": -1}
            shared = place | {"operator": instance["operator"], "pool": task.pool, "version_id": versions[dag.id]}
            rows[t.task_instance].append(
                _try_row(instance) | shared | named | {"dag_id": dag.id, "run_id": run_id, "interruptions": 0}
                | {"launch": instance["try_number"], "reschedules": 0, "updated_at": _at(instance["end"])}
            )  # fmt: skip
            rows[t.attempt] += [_try_row(one) | shared for one in instance["tries"]]
            if task.cost and instance["try_number"]:
                count = int(task.seconds * instance["pace"] * 500)
                amounts = {"rows": count, "bytes": count * 180, "cost": round(task.cost * instance["pace"], 2)}
                rows[t.task_usage].append(place | amounts | {"try_number": instance["try_number"]})
            if "xcom" in instance:
                value = {"key": "trigger_run_id", "value": instance["xcom"], "timestamp": _at(instance["start"])}
                rows[t.xcom].append(named | value | {"dag_run_id": number, "dag_id": dag.id, "run_id": run_id})
        if event := run.get("event"):
            event["id"] = next(event_ids)
            rows[t.asset_event].append({
                "id": event["id"], "asset_id": assets[dag.id], "timestamp": _at(event["at"]), "extra": {},
                "source_dag_id": dag.id, "source_run_id": run_id, "source_task_id": "publish", "source_map_index": -1,
            })  # fmt: skip
        taken = [event["id"] for event in run["events"] if "id" in event]
        rows[t.asset_delivery] += [{"dag_id": dag.id, "event_id": event, "dag_run_id": number} for event in taken]
    return {table: rows[table] for table in t.metadata.sorted_tables if rows[table]}


def _try_row(one):
    return {
        "try_number": one["try_number"], "max_tries": one["max_tries"], "state": one["state"], "pool_slots": 1,
        "queue": "default", "scheduled_dttm": _at(one.get("scheduled")), "queued_dttm": _at(one.get("queued")),
        "start_date": _at(one["start"]), "end_date": _at(one["end"]), "duration": one["end"] - one["start"],
        "reason": one.get("reason"),
    }  # fmt: skip
