"""A spec and the same DAG in Python."""

import functools
import sqlite3
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import tradewind as tw
from tests.specs import jobs
from tests.support.local_runs import pulled, states
from tradewind.sdk.serialize import serialize_dag

EVERYTHING = """
timezone: Europe/Helsinki
start_date: 2026-01-01
schedule: 30 2 * * *
tags: [sales]
dagrun_timeout: 1h30m
default_args: {owner: sales, retries: 1, retry_delay: 5m}
params: {limit: {type: integer, default: 5, minimum: 1}, mode: full}
on_failure_callback: jobs.alert
deadline: {after: 2h, from: logical_date, callback: jobs.alert, with: {channel: ops}}
templates:
  careful: {retries: 3, execution_timeout: PT10M, with: {other: x}}
groups:
  - {id: each, expand: {region: {$x: regions}}, tooltip: By region}
  - {id: end, needs: [gather]}
tasks:
  - {id: open, bash: echo open, setup: true}
  - {id: regions, call: jobs.regions, needs: open}
  - {id: first, group: each, call: jobs.echo, with: {value: {$item: region}, other: {$t: "{{ params.limit }}"}}}
  - {id: second, group: each, call: jobs.shout, with: {value: {$x: first}}}
  - {id: gather, call: jobs.gather, with: {values: {$x: second}}, result: true}
  - {id: loud, extends: careful, call: jobs.echo, expand: {value: {$x: regions, map: jobs.shout}}}
  - {id: totals, call: jobs.totals, multiple_outputs: true}
  - {id: rows, call: jobs.echo, with: {value: {$x: totals, key: rows}}, outlets: ["shop://rows"]}
  - {id: shells, uses: BashOperator, expand_kwargs: [{bash_command: echo 1}, {bash_command: echo 2}]}
  - {id: choose, uses: task.branch, call: jobs.choose, on_success_callback: {uses: jobs.Pager, with: {channel: a}}}
  - {id: left, needs: [{id: choose, label: usual}]}
  - {id: right, needs: choose, on_retry_callback: [{uses: jobs.alert, with: {channel: b}}]}
  - {id: own, group: end, call: jobs.already_a_task}
  - {id: query, group: end, needs: own, uses: jobs.Query, with: {sql: {$t: {$f: query.sql}}}}
  - {id: close, bash: echo close, teardown: [open], needs: end, on_failure_fail_dagrun: true}
"""


def everything():
    with tw.DAG(
        "job",
        start_date=datetime(2026, 1, 1, tzinfo=ZoneInfo("Europe/Helsinki")),
        schedule="30 2 * * *",
        tags=["sales"],
        dagrun_timeout=timedelta(minutes=90),
        default_args={"owner": "sales", "retries": 1, "retry_delay": timedelta(minutes=5)},
        params={"limit": tw.Param(5, type="integer", minimum=1), "mode": "full"},
        on_failure_callback=jobs.alert,
        deadline=tw.DeadlineAlert(
            tw.DeadlineReference.DAGRUN_LOGICAL_DATE,
            timedelta(hours=2),
            tw.SyncCallback(jobs.alert, {"channel": "ops"}),
        ),
        airflow_version=3,
    ) as dag:
        opened = tw.BashOperator(task_id="open", bash_command="echo open").as_setup()
        regions = opened >> tw.task(jobs.regions)()

        @tw.task_group(tooltip="By region")
        def each(region):
            first = tw.task(jobs.echo, task_id="first")(value=region, other="{{ params.limit }}")
            return tw.task(jobs.shout, task_id="second")(value=first)

        gathered = tw.result(tw.task(jobs.gather))(values=each.expand(region=regions))
        careful = tw.task(jobs.echo, task_id="loud", retries=3, execution_timeout=timedelta(minutes=10))
        careful.partial(other="x").expand(value=regions.map(jobs.shout))
        totals = tw.task(jobs.totals, multiple_outputs=True)()
        tw.task(jobs.echo, task_id="rows", outlets=[tw.Asset("shop://rows")])(value=totals["rows"])
        tw.BashOperator.partial(task_id="shells").expand_kwargs([{"bash_command": f"echo {n}"} for n in (1, 2)])
        choose = tw.task.branch(jobs.choose, on_success_callback=jobs.Pager("a"))()
        choose >> tw.Label("usual") >> tw.EmptyOperator(task_id="left")
        choose >> tw.EmptyOperator(task_id="right", on_retry_callback=[functools.partial(jobs.alert, channel="b")])
        with tw.TaskGroup("end") as end:
            jobs.already_a_task.override(task_id="own")() >> jobs.Query(task_id="query", sql="SELECT '{{ ds }}'")
        closed = tw.BashOperator(task_id="close", bash_command="echo close")
        gathered >> end >> closed.as_teardown(setups=opened, on_failure_fail_dagrun=True)
    return dag


def outcome(dag):
    run = dag.test(logical_date=datetime(2026, 3, 2, 12))
    return {
        (ti.task_id, ti.map_index): (ti.state, ti.xcom_pull(ti.task_id, map_indexes=ti.map_index))
        for ti in run.get_task_instances()
    }


def test_they_serialise_alike_and_give_the_same_run(folder):
    folder.write("query.sql", "SELECT '{{ ds }}'\n")
    spec, twin = folder.dag(EVERYTHING), everything()
    assert serialize_dag(spec) == serialize_dag(twin)
    found = outcome(spec)
    assert found == outcome(twin)
    assert found["gather", -1] == ("success", ["EU 5", "US 5"])
    assert found["loud", 1] == ("success", "US x")
    assert found["end.query", -1] == ("success", "SELECT '2026-03-02'")
    assert found["right", -1] == ("skipped", None)


A, B = tw.Asset("a://x"), tw.Asset("b://y")


@pytest.mark.parametrize(
    ("written", "schedule"),
    [
        ("null", None),
        ('"@daily"', "@daily"),
        ("15m", timedelta(minutes=15)),
        ("a://x", [A]),
        ("[a://x, b://y]", [A, B]),
        ("{any: [a://x, {all: [b://y, {name: c}]}]}", A | (B & tw.Asset("c"))),
        (
            "{cron: 0 1 * * *, assets: [a://x]}",
            tw.AssetOrTimeSchedule(timetable=tw.CronTriggerTimetable("0 1 * * *", timezone="Asia/Tokyo"), assets=[A]),
        ),
        (
            "{uses: CronDataIntervalTimetable, with: {cron: 0 1 * * *, timezone: UTC}}",
            tw.CronDataIntervalTimetable("0 1 * * *", "UTC"),
        ),
        (
            "{business_day: -1, of: month, at: 18:30, calendar: NO}",
            tw.CalendarSchedule(business_day=-1, of="month", at="18:30", calendar="NO"),
        ),
        (
            "{business_day: every, calendar: plant}",
            tw.CalendarSchedule(business_day="every", calendar=tw.Calendar("weekdays", closed=["2027-03-01"])),
        ),
    ],
)
def test_schedules(folder, written, schedule):
    folder.write("shared/plant.calendar.yaml", "base: weekdays\nclosed: [{file: stops.txt}]")
    folder.write("shared/stops.txt", "2027-03-01\n")
    spec = folder.dag(f"timezone: Asia/Tokyo\nstart_date: 2026-01-01\nschedule: {written}\ntasks: [{{id: a}}]")
    start = datetime(2026, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo"))
    with tw.DAG("job", schedule=schedule, start_date=start, airflow_version=3) as twin:
        tw.EmptyOperator(task_id="a")
    assert serialize_dag(spec) == serialize_dag(twin)


def test_a_time_zone_needs_no_start_date(folder):
    stored = serialize_dag(folder.dag("{timezone: Asia/Tokyo, schedule: 0 9 * * *, tasks: [{id: a}]}"))
    assert (stored.timezone, stored.schedule.timezone) == ("Asia/Tokyo", "Asia/Tokyo")


def test_markers_as_airflow_spells_them(folder):
    folder.write("query.sql", "{{ 1 + 1 }}")
    run = folder.dag("""
        tasks:
          - {id: a, call: jobs.totals, multiple_outputs: true}
          - id: b
            call: jobs.echo
            with: {value: {$xcom: {task: a, key: rows}}, other: {$template: {$file: query.sql}}}
    """).test()
    assert pulled(run, "b") == "3 2"


def test_text_is_literal_unless_marked(folder):
    folder.write("query.sql", "SELECT '{{ ds }}'")
    run = folder.dag("""
        tasks:
          - {id: file, uses: jobs.Query, with: {sql: {$f: query.sql}}}
          - {id: constant, uses: jobs.Query, with: {sql: {$const: "{{ ds }}"}}}
          - {id: ending, uses: jobs.Query, with: {sql: "-- see query.sql"}}
          - {id: marked, uses: jobs.Query, with: {sql: {$t: "{{ 1 + 1 }} -- see query.sql"}}}
          - {id: data, call: jobs.echo, with: {value: {$gt: 1, length: "${#name}", at: 18:30, country: NO}}}
    """).test()
    assert {name: pulled(run, name) for name in states(run)} == {
        "file": "SELECT '{{ ds }}'",
        "constant": "{{ ds }}",
        "ending": "-- see query.sql",
        "marked": "2 -- see query.sql",
        "data": {"$gt": 1, "length": "${#name}", "at": "18:30", "country": "NO"},
    }


@pytest.mark.parametrize(
    ("order_id", "checks", "after"), [(1, "success", "success"), (None, "failed", "upstream_failed")]
)
def test_a_failed_check_blocks_the_outlet(folder, tmp_path, monkeypatch, order_id, checks, after):
    database = sqlite3.connect(tmp_path / "shop.db", isolation_level=None)
    database.execute("CREATE TABLE orders AS SELECT ? AS id", [order_id])
    database.close()
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", f'{{"conn_type": "sqlite", "host": "{tmp_path}/shop.db"}}')
    dag = folder.dag("""
        tasks:
          - id: load
            call: jobs.regions
            checks: {conn_id: shop, table: orders, not_null: id, rules: [{row_count_min: 1}]}
            outlets: ["shop://orders"]
          - {id: after, needs: load}
          - {id: alone, with: {conn_id: shop, table: orders}, checks: [{not_null: [id]}]}
    """)
    assert [task.task_id for task in dag.tasks if task.outlets] == ["load_checks"]
    assert states(dag.test()) == {"load": "success", "load_checks": checks, "after": after, "alone": checks}
