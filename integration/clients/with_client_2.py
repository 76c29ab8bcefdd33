"""with_client_2.py URL PASSWORD: what an outside system does with apache-airflow-client 2, which checks each reply."""

import sys
import time
from datetime import UTC, datetime

import airflow_client.client as c
from airflow_client.client import apis, models

api = c.ApiClient(c.Configuration(host=sys.argv[1], username="admin", password=sys.argv[2]))
dags, runs, instances = apis.DAGApi(api), apis.DAGRunApi(api), apis.TaskInstanceApi(api)


def wait(run_id):
    while str(runs.get_dag_run("shop", run_id).state) != "success":
        time.sleep(0.05)


assert str(apis.MonitoringApi(api).get_health().scheduler.status) == "healthy"
assert {dag.dag_id for dag in dags.get_dags().dags} == {"shop", "report", "daily", "approval"}
assert dags.patch_dag("daily", models.DAG(is_paused=True), update_mask=["is_paused"]).is_paused

date = datetime(2025, 1, 1, tzinfo=UTC)
assert (
    runs.post_dag_run("shop", models.DAGRun(dag_run_id="old", logical_date=date, conf={"n": 2})).execution_date == date
)
wait("old")
assert [run.dag_run_id for run in runs.get_dag_runs("shop", execution_date_lte=date).dag_runs] == ["old"]
assert runs.get_dag_runs_batch(models.ListDagRunsForm(dag_ids=["shop"], states=["success"])).total_entries == 2
assert instances.get_task_instances("shop", "old", state=["success"]).total_entries == 3
assert instances.get_task_instances_batch(models.ListTaskInstanceForm(dag_run_ids=["old"])).total_entries == 3
assert "extracted 2 orders" in instances.get_log("shop", "old", "group.extract", 1).content
assert apis.XComApi(api).get_xcom_entry("shop", "old", "group.extract", "return_value").value == "[1, 2]"

failed = models.UpdateTaskState("failed")
mark = models.UpdateTaskInstancesState(dry_run=False, dag_run_id="old", task_id="group.load", new_state=failed)
assert len(dags.post_set_task_instances_state("shop", mark).task_instances) == 2
clear = models.ClearTaskInstances(dry_run=False, dag_run_id="old", reset_dag_runs=True)
assert len(dags.post_clear_task_instances("shop", clear).task_instances) == 2
wait("old")
assert instances.get_mapped_task_instance("shop", "old", "group.load", 1).try_number == 2
runs.clear_dag_run("shop", "old", models.ClearDagRun(dry_run=False))
wait("old")
assert runs.set_dag_run_note("shop", "old", models.SetDagRunNote(note="seen")).note == "seen"
runs.delete_dag_run("shop", "old")

datasets = apis.DatasetApi(api)
event = datasets.create_dataset_event(models.CreateDatasetEvent(dataset_uri="s3://lake/orders"))
assert datasets.get_dataset_events(dataset_id=event.dataset_id, order_by="-timestamp").dataset_events[0] == event
assert datasets.get_datasets(uri_pattern="orders").datasets[0].consuming_dags[0].dag_id == "report"

variables, connections, pools = apis.VariableApi(api), apis.ConnectionApi(api), apis.PoolApi(api)
variables.post_variables(models.Variable(key="region", value="eu"))
variables.patch_variable("region", models.Variable(key="region", value="us"))
assert variables.get_variable("region").value == "us"
connections.post_connection(models.Connection(connection_id="db", conn_type="postgres", password="pw"))
assert connections.patch_connection("db", models.Connection(host="db2"), update_mask=["host"]).host == "db2"
pools.post_pool(models.Pool(name="etl", slots=1))
assert pools.patch_pool("etl", models.Pool(name="etl", slots=3)).open_slots == 3
variables.delete_variable("region")
connections.delete_connection("db")
pools.delete_pool("etl")
left = variables.get_variables(), connections.get_connections(), pools.get_pools()
assert [each.total_entries for each in left] == [0, 0, 1]
