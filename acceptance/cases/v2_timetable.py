"""`timetable=` keeps its own dates, and catches up by default."""

from datetime import datetime, timedelta

from airflow import DAG
from airflow.decorators import task
from airflow.timetables.trigger import CronTriggerTimetable

timetable = CronTriggerTimetable("0 1 * * *", timezone="UTC", interval=timedelta(hours=2))
with DAG("v2_timetable", timetable=timetable, start_date=datetime(2024, 1, 1, 12), end_date=datetime(2024, 1, 3, 12)):

    @task
    def dates(run_id, execution_date, prev_execution_date, next_execution_date):
        return [
            run_id,
            *(date and date.isoformat() for date in (prev_execution_date, execution_date, next_execution_date)),
        ]

    dates()
