"""Each run writes its slot, and the engine that ran it, to a witness file."""

import os
from datetime import UTC, datetime, timedelta

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG(
    "ticker",
    schedule=timedelta(seconds=int(os.environ["TICK_SECONDS"])),
    start_date=datetime.fromtimestamp(int(os.environ["TICK_START"]), UTC),
    catchup=True,
    max_active_runs=1,
):
    command = 'echo "{{ logical_date.int_timestamp }} $ENGINE" >> "$WITNESS"'
    BashOperator(task_id="tick", bash_command=command, depends_on_past=True)
