"""TriggerDagRunOperator fails, skips or resets when its run exists; a deferred ExternalTaskSensor follows a group."""

from datetime import timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.sdk import DAG, TaskGroup

CHILD = "wait_trigger_again__child"
with DAG("wait_trigger_again", default_args={"retries": 1, "retry_delay": timedelta(0), "poke_interval": 1}):

    def start(name, **options):
        return TriggerDagRunOperator(
            task_id=name, trigger_dag_id=CHILD, trigger_run_id="one", logical_date="{{ logical_date }}", **options
        )

    reset = start("reset", reset_dag_run=True, wait_for_completion=True, deferrable=True, trigger_rule="all_done")
    watch = {"external_dag_id": CHILD, "deferrable": True}
    (
        [
            start("first", wait_for_completion=True),
            ExternalTaskSensor(task_id="group", external_task_group_id="load", **watch),
            ExternalTaskSensor(task_id="skipping", external_task_id="skipped", skipped_states=["skipped"], **watch),
        ]
        >> EmptyOperator(task_id="ended", trigger_rule="all_done")
        >> [start("clash"), start("yielding", skip_when_already_exists=True)]
        >> reset
    )
with DAG(CHILD):
    with TaskGroup("load"):
        EmptyOperator(task_id="a") >> EmptyOperator(task_id="b")
    BashOperator(task_id="skipped", bash_command="exit 99")
