"""What a course on Composer teaches, written for Airflow 2."""

import os
from datetime import timedelta
from pathlib import Path

import pendulum
from airflow import Dataset
from airflow.decorators import dag, task
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import BranchPythonOperator
from airflow.sensors.date_time import DateTimeSensorAsync
from airflow.sensors.external_task import ExternalTaskSensor
from airflow.sensors.filesystem import FileSensor
from airflow.sensors.time_delta import TimeDeltaSensorAsync
from airflow.timetables.datasets import DatasetOrTimeSchedule
from airflow.timetables.trigger import CronTriggerTimetable
from shared.alerts import alert, note

FIRST = pendulum.datetime(2026, 3, 1, tz="Europe/Helsinki")
RIDES, DOCKS, WEATHER = Dataset("bigquery://cycles/bikes/rides"), Dataset("file://depot/docks"), Dataset("weather")


@dag(schedule="@daily", start_date=FIRST, end_date=FIRST.add(days=2), catchup=True, max_active_runs=2)
def daily():
    @task(pool="loads", pool_slots=2, priority_weight=5, weight_rule="absolute", max_active_tis_per_dag=1)
    def files(ds=None, data_interval_start=None, data_interval_end=None, run_id=None) -> list[str]:
        note("intervals", f"{ds} {data_interval_start.isoformat()} {data_interval_end.isoformat()} {run_id}")
        return [f"{data_interval_start:%m%d}-{part}" for part in "ab"]

    @task
    def upper(name: str) -> str:
        return name.upper()

    @task
    def join(names) -> str:
        return " ".join(names)

    join(upper.expand(name=files()))


@dag(schedule="0 1 * * *", start_date=FIRST, end_date=FIRST.add(hours=1), catchup=True)
def an_hour_later():
    ExternalTaskSensor(
        task_id="wait",
        external_dag_id="daily",
        external_task_id="join",
        execution_delta=timedelta(hours=1),
        poke_interval=0.2,
        timeout=120,
    )


@dag(schedule=None, start_date=FIRST, max_active_tasks=4, default_args={"on_failure_callback": alert})
def outcomes():
    @task(retries=2, retry_delay=timedelta(0), on_retry_callback=alert, on_success_callback=alert)
    def flaky(ti=None):
        assert ti.try_number > 1

    ways = [EmptyOperator(task_id="left"), EmptyOperator(task_id="right")]
    BranchPythonOperator(task_id="choose", python_callable=lambda: "left") >> ways
    for rule in ("all_success", "none_failed", "none_failed_min_one_success"):
        ways >> EmptyOperator(task_id=rule, trigger_rule=rule)
    work = [flaky(), BashOperator(task_id="slow", bash_command="sleep 60", execution_timeout=timedelta(seconds=0.5))]
    for rule in ("all_done", "one_failed"):
        work >> BashOperator(task_id=rule, bash_command="true", trigger_rule=rule)


@dag(schedule=None, start_date=FIRST, default_args={"poke_interval": 0.5, "timeout": 120})
def waits():
    flag = str(Path(os.environ["SCRATCH"], "flag"))
    FileSensor(task_id="poke", filepath=flag)
    FileSensor(task_id="reschedule", filepath=flag, mode="reschedule")
    FileSensor(task_id="optional", filepath=f"{flag}.never", timeout=0.1, soft_fail=True)
    TimeDeltaSensorAsync(task_id="delta", delta=timedelta(seconds=1))
    DateTimeSensorAsync(task_id="moment", target_time="{{ macros.datetime.utcnow() + macros.timedelta(seconds=1) }}")


@dag(schedule=None, start_date=FIRST)
def producer():
    task(lambda: None, task_id="publish", outlets=[RIDES, DOCKS])()


for name, schedule in {
    "on_one": [RIDES],
    "on_expression": (RIDES & DOCKS) | WEATHER,
    "on_either": DatasetOrTimeSchedule(timetable=CronTriggerTimetable("0 0 29 2 *", timezone="UTC"), datasets=DOCKS),
}.items():

    @dag(dag_id=name, schedule=schedule, start_date=FIRST, catchup=False)
    def consumer():
        @task
        def causes(triggering_dataset_events=None):
            return sorted(triggering_dataset_events)

        causes()

    consumer()

daily(), an_hour_later(), outcomes(), waits(), producer()
