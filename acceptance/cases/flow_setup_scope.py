"""A task needs every setup whose scope it is in, whatever its trigger rule; a teardown needs one of its setups."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, TaskGroup, chain


def step(name, code=0, **options):
    return BashOperator(task_id=name, bash_command=f"exit {code}", do_xcom_push=False, **options)


with DAG("flow_setup_scope"):
    for outcome, code in {"failed": 1, "skipped": 99}.items():
        with TaskGroup(outcome):
            bad, good = step("bad", code), step("good")
            both = step("both").as_teardown(setups=[bad, good])
            chain([bad, good], step("direct"), step("indirect", trigger_rule="all_done"), both)
            both >> step("outside", trigger_rule="all_done")
with DAG("flow_setup_scope__fail_fast", fail_fast=True):
    create = step("create")
    create >> step("work", 1) >> step("more") >> step("delete").as_teardown(setups=create)
