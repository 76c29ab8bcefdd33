"""The standard sensors, triggers and date branches, run by `dag.test()`."""

import json
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from datetime import time as time_of_day

import pendulum
import pytest

from tests.sdk.fake_link import FakeLink
from tests.support.local_runs import pulled, states, tries
from tradewind import DAG, BaseOperator, EmptyOperator, PokeReturnValue, task
from tradewind.operators import clock, days, files
from tradewind.operators.empty import SmoothOperator
from tradewind.operators.sensors import BashSensor, PythonSensor

TUESDAY = datetime(2024, 3, 5, 6, tzinfo=UTC)
SOON = timedelta(seconds=0.15)
MODES = [{}, {"mode": "reschedule"}, {"deferrable": True}]


class On(BaseOperator):
    def __init__(self, trigger, **kwargs):
        super().__init__(**kwargs)
        self.trigger = trigger

    def execute(self, context):
        self.defer(trigger=self.trigger, method_name="resume")

    def resume(self, context, event):
        return event


@pytest.mark.parametrize(
    ("kind", "mode"),
    [(kind, mode) for kind in ("DateTimeSensor", "TimeSensor", "TimeDeltaSensor", "WaitSensor") for mode in MODES]
    + [(kind, {"end_from_trigger": True}) for kind in ("TimeSensorAsync", "TimeDeltaSensorAsync")]
    + [("DateTimeSensorAsync", {"start_from_trigger": True})],
)
def test_time_sensors_end_when_their_time_has_come_whatever_their_interval(kind, mode):
    target = datetime.now(UTC) + SOON
    arguments = {
        "DateTimeSensor": {"target_time": f"{{{{ '{target.isoformat()}' }}}}"},
        "TimeSensor": {"target_time": target.timetz()},
        "TimeDeltaSensor": {"delta": target - TUESDAY},
        "WaitSensor": {"time_to_wait": "{{ 0.15 / 60 }}"},
    }[kind.removesuffix("Async")]
    with DAG("d") as dag:
        getattr(clock, kind)(task_id="t", poke_interval=3600, **arguments, **mode)
    ti = dag.test(logical_date=TUESDAY, run_after=TUESDAY).get_task_instance("t")
    assert ti.state == "success"
    assert ti.end_date >= target


def test_a_distant_moment_is_a_timer_that_outlasts_the_default_timeout():
    target = datetime.now(UTC) + timedelta(days=30)
    with DAG("d") as dag:
        clock.DateTimeSensorAsync(task_id="t", target_time=target)
    with FakeLink() as link:
        deferred = link.attempt(dag, "t")
    assert deferred.until == target < deferred.timeout_at


def test_a_time_of_day_is_in_the_dags_zone_on_the_day_that_the_try_began():
    began = datetime.now(UTC) + timedelta(days=3)
    with DAG("d", start_date=pendulum.datetime(2024, 1, 1, tz="Asia/Tokyo")) as dag:
        clock.TimeSensor(task_id="t", target_time=time_of_day(8), deferrable=True)
    with FakeLink() as link:
        until = link.attempt(dag, "t", start_date=began).until
    assert until == pendulum.instance(began).in_timezone("Asia/Tokyo").at(8)


def test_time_triggers():
    with DAG("d") as dag:
        On(task_id="moment", trigger=clock.DateTimeTrigger(TUESDAY))
        On(task_id="ends", trigger=clock.TimeDeltaTrigger(SOON, end_from_trigger=True))
    run = dag.test()
    assert set(states(run).values()) == {"success"}
    assert (pulled(run, "moment"), pulled(run, "ends")) == (TUESDAY, None)
    with pytest.raises(ValueError, match="no time zone"):
        clock.DateTimeTrigger(datetime(2024, 1, 1))


def test_sensors_of_functions_commands_and_days(tmp_path):
    answers = iter([False, PokeReturnValue(True, 7)])
    second_time = f"test -e {tmp_path}/$NAME || {{ touch {tmp_path}/$NAME; exit 3; }}"
    with DAG("d", default_args={"poke_interval": 0.01, "retries": 1, "retry_delay": timedelta(0)}) as dag:
        PythonSensor(task_id="python", python_callable=lambda day, ds: day == ds, op_args=["{{ ds }}"])
        task.sensor(task_id="decorated", mode="reschedule")(lambda: next(answers))()
        BashSensor(task_id="bash", bash_command=second_time, env={"NAME": "{{ ds }}"}, retry_exit_code=3)
        BashSensor(task_id="fatal", bash_command="exit 4", retry_exit_code=3)
        days.DayOfWeekSensor(task_id="today", week_day={"tuesday", days.WeekDay.FRIDAY}, use_task_logical_date=True)
        days.DayOfWeekSensor(task_id="never", week_day="Monday", use_task_logical_date=True, timeout=0)
        SmoothOperator(task_id="smooth")
        task.stub(task_id="stub")(lambda: None)()
    run = dag.test(logical_date=TUESDAY)
    unsuccessful = {name: end for name, end in tries(run).items() if end != ("success", 1)}
    assert unsuccessful == dict.fromkeys(["fatal", "never", "stub"], ("failed", 1))
    assert pulled(run, "decorated") == 7
    assert (tmp_path / "2024-03-05").exists()


@pytest.mark.parametrize("mode", MODES)
def test_file_sensor(tmp_path, monkeypatch, mode):
    monkeypatch.setenv("AIRFLOW_CONN_DROP", json.dumps({"conn_type": "fs", "extra": {"path": str(tmp_path)}}))
    (tmp_path / "empty").mkdir()
    (tmp_path / "a/b").mkdir(parents=True)
    with DAG("d", default_args={"poke_interval": 0.01, "exponential_backoff": True, "max_wait": 0.05} | mode) as dag:
        files.FileSensor(task_id="glob", fs_conn_id="drop", filepath="**/{{ ds }}*.csv", recursive=True)
        files.FileSensor(task_id="folder", filepath=str(tmp_path / "a"))
        files.FileSensor(task_id="empty", fs_conn_id="drop", filepath="empty", timeout=0.05)
    threading.Timer(0.2, (tmp_path / "a/b/2024-03-05_x.csv").touch).start()
    assert states(dag.test(logical_date=TUESDAY)) == {"glob": "success", "folder": "success", "empty": "failed"}
    assert files.FSHook("drop").test_connection()[0]


def test_triggers_that_take_their_file(tmp_path):
    with DAG("d") as dag:
        On(task_id="one", trigger=files.FileDeleteTrigger(tmp_path / "one", poke_interval=0.01))
        trigger = files.DirectoryFileDeleteTrigger(directory=tmp_path, filename="two", poke_interval=0.01)
        On(task_id="two", trigger=trigger)
    (tmp_path / "one").touch()
    threading.Timer(0.2, (tmp_path / "two").touch).start()
    run = dag.test()
    assert (pulled(run, "one"), pulled(run, "two")) == (True, {"filepath": str(tmp_path / "two")})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "expected"),
    [  # The run is at 01:00 on Tuesday in New York.
        ({"week_day": "Tuesday"}, "yes"),
        ({"week_day": ["Monday", "Sunday"]}, "no"),
        ({"target_lower": time_of_day(1), "target_upper": time_of_day(2)}, "yes"),
        ({"target_lower": time_of_day(5), "target_upper": time_of_day(7)}, "no"),
        ({"target_lower": time_of_day(22), "target_upper": time_of_day(2)}, "yes"),
        ({"target_lower": time_of_day(22), "target_upper": time_of_day(0, 30)}, "no"),
        ({"target_lower": None, "target_upper": TUESDAY}, "yes"),
        ({"target_lower": datetime(2024, 3, 5, 1, 1), "target_upper": None}, "no"),
    ],
)
def test_date_branches(options, expected):
    kind = days.BranchDayOfWeekOperator if "week_day" in options else days.BranchDateTimeOperator
    with DAG("d", start_date=pendulum.datetime(2024, 1, 1, tz="America/New_York")) as dag:
        routes = {"follow_task_ids_if_true": "yes", "follow_task_ids_if_false": ["no"]}
        branch = kind(task_id="t", use_task_logical_date=True, **routes, **options)
        branch >> [EmptyOperator(task_id="yes"), EmptyOperator(task_id="no")]
    assert {name for name, state in states(dag.test(logical_date=TUESDAY)).items() if state == "success"} == {
        "t",
        expected,
    }


def test_no_standard_module_imports_asyncio():
    script = """
import importlib, sys
from tradewind import compat
compat.install()
for name in compat.standard.STANDARD:
    module = importlib.import_module(name)
    [getattr(module, attribute) for attribute in module.__all__]
sys.exit("asyncio" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
