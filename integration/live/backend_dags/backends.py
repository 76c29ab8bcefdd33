from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG, Connection, Variable, task

with DAG("secrets"):
    SQLExecuteQueryOperator(task_id="query", conn_id="vaulted", sql="SELECT '{{ var.value.city }}'")

    @task
    def look_up():
        print("The password is", Connection.get("vaulted").password)
        return Variable.get("absent", default="fallback")

    look_up()

with DAG("large_xcoms"):

    @task(retries=1, retry_delay=0)
    def large(ti):
        ti.xcom_push("draft", "x" * 500)
        if ti.try_number == 1:
            raise ValueError("once more")
        return [{"ride": n, "note": "y" * 100} for n in range(3)]

    @task
    def number(ride):
        return ride["ride"]

    @task
    def total(numbers):
        return sum(numbers)

    total(number.expand(ride=large()))
