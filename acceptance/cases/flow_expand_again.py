"""After a clear a task is expanded to its new input: extra indexes are removed, and come back when needed."""

from airflow.sdk import DAG, task
from casekit import Scratch

scratch = Scratch("flow_expand_again")

with DAG("flow_expand_again"):

    @task
    def items(ti):
        return list(range([3, 1, 2, 0][ti.try_number - 1]))

    @task
    def each(n):
        return n

    @task(trigger_rule="none_failed")
    def count(values):
        scratch.note(len(values or []))

    count(each.expand(n=items()))
