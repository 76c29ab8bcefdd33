from airflow.providers.common.sql.operators.sql import (
    SQLColumnCheckOperator,
    SQLExecuteQueryOperator,
    SQLTableCheckOperator,
    SQLValueCheckOperator,
)
from airflow.providers.common.sql.sensors.sql import SqlSensor
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.sdk import DAG, task

with DAG("postgres", default_args={"conn_id": "warehouse"}):
    create = SQLExecuteQueryOperator(task_id="create", sql="sql/create_bikes.sql", params={"table": "bikes"})
    insert = SQLExecuteQueryOperator.partial(
        task_id="insert", sql="INSERT INTO bikes VALUES (%(id)s, %(km)s, '{{ ds }}')"
    ).expand(parameters=[{"id": n, "km": 10 * n} for n in (1, 2, 3)])
    arrived = SqlSensor(task_id="arrived", sql="SELECT count(*) = 3 FROM bikes", poke_interval=0.2, timeout=60)
    checks = [
        SQLColumnCheckOperator(
            task_id="columns", table="bikes", column_mapping={"id": {"unique_check": {"equal_to": 0}}}
        ),
        SQLTableCheckOperator(task_id="table", table="bikes", checks={"far": {"check_statement": "max(km) = 30"}}),
        SQLValueCheckOperator(task_id="wrong_total", sql="SELECT sum(km) FROM bikes", pass_value=61),
    ]

    @task.sql
    def decorated(least):
        return f"SELECT id, seen FROM bikes WHERE km >= {least} ORDER BY id"

    @task
    def through_the_hook():
        return PostgresHook("warehouse").get_first("SELECT sum(km) FROM bikes")[0]

    create >> [insert, arrived]
    arrived >> [*checks, decorated(20), through_the_hook()]
