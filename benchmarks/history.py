"""Fill a new installation with a long, realistic history.

    TRADEWIND_HOME=/tmp/old python benchmarks/history.py --instances 1000000

It takes the settings from the environment, as `tradewind` does, and no server may be up. The DAGs are real: they are
written to the DAGs folder, and parsed in three revisions. Their history ends now, and reaches as far back as the number
of instances takes it: about 40 days for a million. The same arguments give the same history, apart from its dates.
"""

import argparse
import contextlib
import json
import random
import time
from collections import defaultdict
from datetime import UTC, datetime

import sqlalchemy as sa

from tradewind.config import load_settings
from tradewind.parsing.once import refresh
from tradewind.store import dags as stored_dags
from tradewind.store import installation, summaries
from tradewind.store import tables as t
from tradewind.store.schema import open_store

REVISIONS = 3
TEAMS = ["sales", "finance", "ads", "search", "ml", "logistics", "support", "platform"]
STEPS = ["extract", "validate", "clean", "enrich", "join", "aggregate", "score", "load", "audit", "export"]
SOURCES = ["orders", "users", "events", "items"]
CRON = {900: "*/15 * * * *", 3600: "{minute} * * * *", 86400: "{minute} {hour} * * *"}
DAG_FILE = """\
import json
from datetime import datetime

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, Asset, cross_downstream

REVISION = {revision}


def work(*_):
    return 1


for spec in json.loads({specs!r}):
    with DAG(
        spec["id"], schedule=spec["cron"] or [Asset(spec["after"])], start_date=datetime(2015, 1, 1), catchup=False,
        tags=[spec["team"]], default_args={{"owner": spec["team"], "retries": 2}},
    ):
        before = []
        for names in [*spec["layers"], *([f"check_{{n}}"] for n in range(1, REVISION))]:
            layer = [
                PythonOperator.partial(task_id=name, python_callable=work).expand(op_args=[[n] for n in range(8)])
                if name.startswith("score") else
                BashOperator(task_id=name, bash_command="true") if name.startswith(("extract", "load")) else
                PythonOperator(task_id=name, python_callable=work)
                for name in names
            ]
            cross_downstream(before, layer)
            before = layer
        cross_downstream(before, [PythonOperator(task_id="publish", python_callable=work, outlets=[Asset(spec["id"])])])
"""

_scratch = sa.MetaData()


def _scratch_table(name, key, **kinds):
    columns = [sa.Column(each, kind, primary_key=each in key, autoincrement=False) for each, kind in kinds.items()]
    return sa.Table(name, _scratch, *columns, prefixes=["TEMPORARY"])


# A row for each run, and for each instance of each version. Times are in seconds, which a run's `pace` stretches.
_seed = _scratch_table(
    "seed", ["id"], id=sa.BigInteger, dag_id=sa.Text, run_id=sa.Text, run_type=sa.Text, version_id=sa.BigInteger,
    due=sa.Double, began=sa.Double, ended=sa.Double, pace=sa.Double, fails=sa.Integer, fails_in=sa.Integer,
    upstream=sa.BigInteger,
)  # fmt: skip
_shape = _scratch_table(
    "shape", ["version_id", "serial"], version_id=sa.BigInteger, serial=sa.Integer, task_id=sa.Text,
    map_index=sa.Integer, operator=sa.Text, layer=sa.Integer, begins=sa.Double, lasts=sa.Double,
)  # fmt: skip


def fill(settings, instances, dags=300, paused=True):
    """Returns the number of rows in each table."""
    rng = random.Random(7)
    specs = _specs(rng, dags)
    folder = settings.code_folders["dags"]
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(open_store(settings)) as store:
        with store.read() as db:
            if db.scalar(sa.select(t.dag_run.c.id).limit(1)):
                raise SystemExit(f"{store.url} has runs already: give it a new home")
        for revision in range(1, REVISIONS + 1):
            (folder / "history.py").write_text(DAG_FILE.format(revision=revision, specs=json.dumps(specs)))
            refresh(settings, store)
        with store.read() as db:
            _load_quickly(db, store.is_sqlite)
            db.exec_driver_sql("BEGIN")
            _scratch.create_all(db, checkfirst=False)
            shapes = _shapes(db, specs)
            _insert(db, _shape, [row for versions in shapes.values() for rows in versions for row in rows])
            _insert(db, _seed, _runs(rng, specs, shapes, instances))
            _expand(db)
            db.execute(t.dag.update().where(t.dag.c.dag_id.in_(list(shapes))).values(is_paused=paused))
            db.exec_driver_sql("COMMIT")
            # What autovacuum and the API server would have done over those months.
            if not store.is_sqlite:
                db.exec_driver_sql("ANALYZE")
            summaries.summarise(settings, store)
            if not store.is_sqlite:
                db.exec_driver_sql("VACUUM ANALYZE")
            names = ["dag", "dag_version", "dag_run", "task_instance", "attempt", "xcom", "asset_event", "audit_event"]
            return {name: db.exec_driver_sql(f"SELECT count(*) FROM {name}").scalar() for name in names}


def _specs(rng, count):
    specs = []
    for number in range(count):
        team = TEAMS[number % len(TEAMS)]
        period = 900 if number % 50 == 7 else 3600 if number % 7 == 1 else 86400
        hour, minute = rng.choice([0, 1, 2, 2, 3, 4, 5, 6, 12, 22]), rng.choice([0, 0, 15, 30])
        steps = sorted(rng.sample(STEPS, 1 if period == 900 else rng.randint(2, 9)), key=STEPS.index)
        spec = {"id": f"{team}_{steps[-1]}_{number:03}", "team": team, "period": period, "after": None}
        spec["phase"] = (hour * 3600 + minute * 60) % period
        spec["cron"] = CRON[period].format(hour=hour, minute=minute)
        spec["layers"] = [
            [f"{step}_{source}" for source in SOURCES[: 1 if step == "score" else rng.randint(1, 4)]] for step in steps
        ]
        if number % 6 == 5:
            spec |= {"cron": None, "after": rng.choice([s["id"] for s in specs[-12:] if s["period"] == 86400])}
        specs.append(spec)
    return specs


def _shapes(db, specs):
    """By DAG, the instances of each of its versions."""
    shapes = {spec["id"]: [] for spec in specs}
    query = sa.select(t.dag_version.c.id).where(t.dag_version.c.dag_id.in_(list(shapes))).order_by(t.dag_version.c.id)
    for version_id in db.scalars(query).all():
        dag, rows, ends = stored_dags.version(db, version_id).dag, [], {}
        for task in dag.tasks:
            lasts = random.Random(dag.dag_id + task.task_id).lognormvariate(3.5, 1)
            layer, begins = max((ends[name] for name in task.upstream), default=(0, 0))
            ends[task.task_id] = layer + 1, begins + lasts
            for index in range(8) if task.length else [-1]:
                rows.append([version_id, len(rows), task.task_id, index, task.operator, layer, begins, lasts])
        shapes[dag.dag_id].append(rows)
    if any(len(versions) != REVISIONS for versions in shapes.values()):
        errors = db.scalars(sa.select(t.import_error.c.stack_trace)).all()
        raise SystemExit("\n".join(errors) or "The DAGs were not parsed: stop the server first")
    return shapes


def _runs(rng, specs, shapes, instances):
    """Goes back in time until there are enough instances, and numbers the runs from the oldest."""
    now, consumers = time.time(), defaultdict(list)
    for spec in specs:
        consumers[spec["after"]].append(spec["id"])
    per_second = sum(len(shapes[spec["id"]][1]) / spec["period"] for spec in specs)
    failure_rate = {spec["id"]: rng.choice([0, 0.005, 0.01, 0.02, 0.03, 0.15]) for spec in specs}
    runs = []

    def add(dag_id, due, run_type, upstream=None):
        age = (now - due) * per_second / instances
        rows = shapes[dag_id][max(0, REVISIONS - 1 - int(age * REVISIONS))]
        # One DAG in ten has been getting slower.
        pace = rng.lognormvariate(0, 0.2) * (2 - min(age, 1) if dag_id.endswith("3") else 1)
        fails = rng.choice(rows) if rng.random() < failure_rate[dag_id] else None
        began = due + rng.uniform(0.01, 0.4)
        ended = began + pace * max(row[6] + row[7] for row in rows if not fails or row[5] <= fails[5])
        if ended < now:
            run_id = f"{run_type}__{datetime.fromtimestamp(due, UTC).isoformat()}"
            failure = (fails[1], fails[5]) if fails else (-1, 1000)
            runs.append(
                run := [None, dag_id, run_id, run_type, rows[0][0], due, began, ended, pace, *failure, upstream]
            )
            total[0] += len(rows)
            for consumer in [] if fails else consumers[dag_id]:
                add(consumer, ended, "asset_triggered", run)

    total, tick, scheduled = [0], int(now) // 900 * 900, [spec for spec in specs if spec["cron"]]
    while total[0] < instances:
        for spec in scheduled:
            if tick % spec["period"] == spec["phase"]:
                add(spec["id"], tick, "scheduled")
                if rng.random() < 0.02:
                    add(spec["id"], tick + rng.uniform(1, 899), "manual")
        tick -= 900
    runs.sort(key=lambda run: run[5])
    for number, run in enumerate(runs, 1):
        run[0], run[-1] = number, run[-1] and run[-1][0]
    return runs


def _load_quickly(db, is_sqlite):
    if is_sqlite:
        for pragma in ("journal_mode = OFF", "synchronous = OFF", "foreign_keys = OFF", "cache_size = -500000"):
            db.exec_driver_sql(f"PRAGMA {pragma}")
    elif db.exec_driver_sql("SHOW is_superuser").scalar() == "on":
        db.exec_driver_sql("SET session_replication_role = replica; SET work_mem = '256MB'")  # No foreign key checks.


def _insert(db, table, rows):
    cursor = db.connection.driver_connection.cursor()
    if db.dialect.name == "sqlite":
        cursor.executemany(f"INSERT INTO {table.name} VALUES ({','.join('?' * len(table.c))})", rows)
    else:
        with cursor.copy(f"COPY {table.name} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        cursor.execute(f"ANALYZE {table.name}")


def _expand(db):
    """Makes the history from the seeds, without a row passing through Python."""
    s, p, r, i = _seed.c, _shape.c, t.dag_run.c, t.task_instance.c

    def at(seconds):
        if db.dialect.name == "sqlite":
            return sa.func.strftime("%Y-%m-%d %H:%M:%f000", seconds, "unixepoch")
        return sa.func.to_timestamp(seconds)

    def put(table, source, where, order, **values):
        columns = [each if isinstance(each, sa.ColumnElement) else sa.literal(each) for each in values.values()]
        query = sa.select(*(each.label(f"c{n}") for n, each in enumerate(columns))).select_from(source)
        db.execute(table.insert().from_select(list(values), query.where(where).order_by(*order)))

    def only(condition, value):
        return sa.case((condition, value))

    failed, by_hand, text = s.fails >= 0, s.run_type == "manual", lambda value: sa.cast(value, sa.Text)
    date = only(s.run_type != "asset_triggered", at(s.due))
    put(
        t.dag_run, _seed, sa.true(), [s.id], id=s.id, uid="history" + text(s.id), dag_id=s.dag_id, run_id=s.run_id,
        run_type=s.run_type, state=sa.case((failed, "failed"), else_="success"), logical_date=date,
        data_interval_start=date, data_interval_end=date, run_after=at(s.due), queued_at=at(s.due),
        start_date=at(s.began), end_date=at(s.ended), conf=sa.case((by_hand, '{"full":true}'), else_="{}"),
        triggered_by=sa.case({"manual": "rest_api", "scheduled": "timetable"}, value=s.run_type, else_="asset"),
        triggering_user_name=only(by_hand, "admin"), clear_number=0, version_id=s.version_id,
        snapshot=installation.get(db, "snapshot"), revision=1, updated_at=at(s.ended),
    )  # fmt: skip

    dice = (s.id * 7919 + p.serial * 104729) % 997
    ran, fails = p.layer <= s.fails_in, p.serial == s.fails
    due = s.began + s.pace * p.begins
    lasts = s.pace * p.lasts * (0.85 + dice / 7000.0)
    tries = sa.case((~ran, 0), (fails, 3), (dice < 15, 2), else_=1)
    # Earlier tries take the first half of the instance's time.
    start, end = due + 0.004 + sa.case((tries > 1, lasts / 2), else_=0), due + 0.004 + lasts
    common = {"max_tries": 2, "operator": p.operator, "pool": "default_pool", "pool_slots": 1, "queue": "default"}
    common |= {"priority_weight": 20 - p.layer, "version_id": s.version_id, "dag_run_id": s.id, "serial": p.serial}
    error = sa.case(
        (dice % 3 == 0, "ConnectionError: warehouse:5432 refused the connection"),
        (dice % 3 == 1, "TimeoutError: the query took more than 600 s"),
        else_="ValueError: 12 rows have no key",
    )
    instances = _seed.join(_shape, p.version_id == s.version_id)
    put(
        t.task_instance, instances, sa.true(), [s.id, p.serial], **common, dag_id=s.dag_id, run_id=s.run_id,
        task_id=p.task_id, map_index=p.map_index, try_number=tries,
        state=sa.case((~ran, "upstream_failed"), (fails, "failed"), else_="success"),
        scheduled_dttm=only(ran, at(start - 0.004)), queued_dttm=only(ran, at(start - 0.002)),
        start_date=at(sa.case((ran, start), else_=s.ended)), end_date=at(sa.case((ran, end), else_=s.ended)),
        duration=sa.case((ran, end - start), else_=0), hostname=only(ran, "worker-1"), pid=only(ran, 2000 + dice),
        reason=only(fails, error), rendered_fields=only(ran, '{"op_args":[],"op_kwargs":{},"templates_dict":null}'),
        launch=tries, interruptions=0, reschedules=0, updated_at=at(sa.case((ran, end), else_=s.ended)),
    )  # fmt: skip
    for number in (1, 2):
        start = due + lasts * (number - 1) / 4.0
        put(
            t.attempt, instances, tries > number, [], **common, try_number=number, state="failed", reason=error,
            scheduled_dttm=at(start), queued_dttm=at(start), start_date=at(start), end_date=at(start + lasts / 8),
            duration=lasts / 8, hostname="worker-1", pid=1000 + dice,
        )  # fmt: skip
    put(
        t.xcom, t.task_instance, (i.state == "success") & (i.serial % 4 == 0), [], dag_run_id=i.dag_run_id,
        task_id=i.task_id, map_index=i.map_index, key="return_value", timestamp=i.end_date,
        dag_id=i.dag_id, run_id=i.run_id, value='{"rows":' + text(i.pid) + "}",
    )  # fmt: skip

    # An event has the id of the run that emitted it.
    put(
        t.asset_event, _seed.join(t.asset, t.asset.c.name == s.dag_id), ~failed, [s.id], id=s.id, asset_id=t.asset.c.id,
        timestamp=at(s.ended), extra="{}", source_dag_id=s.dag_id, source_run_id=s.run_id, source_task_id="publish",
        source_map_index=-1,
    )  # fmt: skip
    put(t.asset_delivery, _seed, s.upstream.is_not(None), [], dag_id=s.dag_id, event_id=s.upstream, dag_run_id=s.id)
    put(
        t.audit_event, t.dag_run, (r.run_type == "manual") | (r.state == "failed") | (r.id % 3 == 0), [r.id],
        at=r.queued_at, actor="admin", dag_id=r.dag_id, run_id=r.run_id, extra='{"via":"rest_api"}',
        event=sa.case((r.run_type == "manual", "trigger_dag_run"), else_="patch_dag_run"),
    )  # fmt: skip
    first_use = sa.select(sa.func.min(r.queued_at)).where(r.dag_id == t.dag_version.c.dag_id)
    first_use = first_use.where(r.version_id == t.dag_version.c.id).scalar_subquery()
    db.execute(t.dag_version.update().values(created_at=sa.func.coalesce(first_use, t.dag_version.c.created_at)))
    if db.dialect.name == "postgresql":
        for name in ("dag_run", "asset_event"):
            db.exec_driver_sql(f"SELECT setval(pg_get_serial_sequence('{name}', 'id'), max(id)) FROM {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--instances", type=int, default=100_000)
    parser.add_argument("--dags", type=int, default=300)
    parser.add_argument("--unpaused", action="store_true", help="a server would then go on running the DAGs")
    options = parser.parse_args()
    began = time.monotonic()
    counts = fill(load_settings(), options.instances, options.dags, paused=not options.unpaused)
    print(", ".join(f"{count:,} {name}" for name, count in counts.items()), f"in {time.monotonic() - began:.0f} s")
