"""The module names of 1.10, `apply_defaults`, `days_ago`, `default_var` and the old trigger rules work."""

import pendulum
from airflow import DAG
from airflow.models import BaseOperator, Variable
from airflow.operators.bash_operator import BashOperator
from airflow.operators.dummy_operator import DummyOperator
from airflow.operators.python_operator import BranchPythonOperator
from airflow.utils.dates import days_ago
from airflow.utils.decorators import apply_defaults
from airflow.utils.trigger_rule import TriggerRule


class Greeter(BaseOperator):
    @apply_defaults
    def __init__(self, greeting, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.greeting = greeting

    def execute(self, context):
        before, past, after = pendulum.today("UTC"), days_ago(2, hour=5), pendulum.today("UTC")
        is_right = past in (before.subtract(days=2).add(hours=5), after.subtract(days=2).add(hours=5))
        return [self.greeting, Variable.get("v2_old_imports", default_var="unset"), is_right]


dag = DAG("v2_old_imports", schedule=None, start_date=pendulum.datetime(2024, 1, 1), default_args={"greeting": "hello"})
branch = BranchPythonOperator(task_id="branch", python_callable=lambda: "taken", dag=dag)
taken, passed = Greeter(task_id="taken", dag=dag), DummyOperator(task_id="passed", dag=dag)
(
    branch
    >> [taken, passed]
    >> BashOperator(task_id="join", bash_command="echo joined", trigger_rule="none_failed_or_skipped", dag=dag)
)
passed >> BashOperator(task_id="always", bash_command="echo always", trigger_rule=TriggerRule.DUMMY, dag=dag)
