from airflow.providers.http.operators.http import HttpOperator
from airflow.providers.http.sensors.http import HttpSensor
from airflow.sdk import DAG

with DAG("web", default_args={"http_conn_id": "web"}):
    for name, deferrable in [("plain", False), ("deferred", True)]:
        ready = HttpSensor(
            task_id=f"{name}_ready", endpoint=f"third-time/{name}", poke_interval=0.2, timeout=60, deferrable=deferrable
        )
        ready >> HttpOperator(
            task_id=f"{name}_post",
            endpoint="echo",
            data="day={{ ds }}",
            response_filter=lambda response: response.json(),
            deferrable=deferrable,
        )
        HttpOperator(task_id=f"{name}_missing", method="GET", endpoint="missing", deferrable=deferrable)
