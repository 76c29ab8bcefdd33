"""`pre_execute`, `post_execute`, `run_if` and `skip_if` can skip or fail a task."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException


def skip(context):
    raise AirflowSkipException


def refuse(context, result):
    raise AirflowFailException(result)


with DAG("flow_hooks"):
    BashOperator(task_id="before", bash_command="echo ran", pre_execute=skip)
    BashOperator(task_id="after", bash_command="echo ran", post_execute=refuse)
    for name, condition in {"run_if": task.run_if, "skip_if": task.skip_if}.items():
        for answer in (True, False):

            @condition(lambda context, answer=answer: answer)
            @task(task_id=f"{name}_{answer}")
            def work():
                return "ran"

            work()
