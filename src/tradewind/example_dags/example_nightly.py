"""A daily schedule in a time zone, templated commands, and a branch."""

from datetime import datetime
from zoneinfo import ZoneInfo

from tradewind import DAG, BashOperator, EmptyOperator, get_current_context, task

START = datetime(2026, 1, 1, tzinfo=ZoneInfo("Europe/Helsinki"))

with DAG("example_nightly", schedule="30 6 * * *", start_date=START, tags=["example"], doc_md=__doc__):

    @task.branch
    def choose() -> str:
        return "full_load" if get_current_context()["dag_run"].run_after.weekday() == 6 else "increment"

    loads = [
        BashOperator(
            task_id=name,
            bash_command='echo "$KIND for $DAY"',
            env={"KIND": name, "DAY": "{{ dag_run.run_after | ds }}"},
        )
        for name in ("full_load", "increment")
    ]
    choose() >> loads >> EmptyOperator(task_id="done", trigger_rule="none_failed_min_one_success")
