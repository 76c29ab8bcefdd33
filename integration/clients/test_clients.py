"""Airflow's official clients, unchanged."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from acceptance.engine import PASSWORD
from tests.support.server import until


def test_the_python_client(server, referee):
    from airflow_client import client as c

    token = server.http.headers["Authorization"].removeprefix("Bearer ")
    api = c.ApiClient(c.Configuration(host=referee.url, access_token=token))
    dags, runs, instances = c.DAGApi(api), c.DagRunApi(api), c.TaskInstanceApi(api)

    def ended(dag_id, run_id):
        until("the run", lambda: runs.get_dag_run(dag_id, run_id).state.value == "success")

    assert [dag.dag_id for dag in dags.get_dags(tags=["sales"]).dags] == ["shop"]
    assert dags.get_dag_details("shop").params["n"]["value"] == 1
    run_id = runs.trigger_dag_run("shop", c.TriggerDAGRunPostBody(logical_date=None, conf={"n": 2})).dag_run_id
    ended("shop", run_id)
    assert instances.get_task_instances("shop", run_id, state=["success"]).total_entries == 3
    assert "extracted 2 orders" in instances.get_log("shop", run_id, "group.extract", 1).to_json()
    assert c.XComApi(api).get_xcom_entry("shop", "group.extract", run_id, "return_value").actual_instance.value == [
        1,
        2,
    ]

    instances.patch_task_instance_by_map_index(
        "shop", run_id, "group.load", 1, c.PatchTaskInstanceBody(new_state="failed")
    )
    cleared = instances.post_clear_task_instances("shop", c.ClearTaskInstancesBody(dag_run_id=run_id, dry_run=False))
    assert [each.map_index for each in cleared.task_instances] == [1]
    ended("shop", run_id)
    assert instances.get_mapped_task_instance("shop", run_id, "group.load", 1).try_number == 2

    backfills, first, last = c.BackfillApi(api), datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 1, 3, tzinfo=UTC)
    backfill = backfills.create_backfill(c.BackfillPostBody(dag_id="daily", from_date=first, to_date=last))
    until("the backfill", lambda: backfills.get_backfill(backfill.id).completed_at)
    assert runs.get_dag_runs("daily", run_type=["backfill"], state=["success"]).total_entries == 3
    assert dags.patch_dag("daily", c.DAGPatchBody(is_paused=True)).is_paused

    variables, connections, pools = c.VariableApi(api), c.ConnectionApi(api), c.PoolApi(api)
    variables.post_variable(c.VariableBody(key="region", value="eu"))
    assert variables.patch_variable("region", c.VariableBody(key="region", value="us")).value == "us"
    connections.post_connection(c.ConnectionBody(connection_id="db", conn_type="postgres", password="pw"))
    moved = c.ConnectionBody(connection_id="db", conn_type="postgres", host="db2")
    assert connections.patch_connection("db", moved, update_mask=["host"]).password == "***"
    pools.post_pool(c.PoolBody(name="etl", slots=1))
    assert pools.patch_pool("etl", c.PoolPatchBody(slots=3), update_mask=["slots"]).open_slots == 3
    for delete, name in [
        (variables.delete_variable, "region"),
        (connections.delete_connection, "db"),
        (pools.delete_pool, "etl"),
    ]:
        delete(name)
        with pytest.raises(c.exceptions.NotFoundException):
            delete(name)


def test_the_python_client_of_airflow_2(referee, envs):
    environ = os.environ | {"PYTHONPATH": str(envs / "apache-airflow-client-2.10.0")}
    script = Path(__file__).with_name("with_client_2.py")
    subprocess.run([sys.executable, script, f"{referee.url}/api/v1", PASSWORD], env=environ, check=True)


def test_airflowctl(server, referee, tmp_path, monkeypatch, capsys):
    from airflowctl.__main__ import main

    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    monkeypatch.setenv("AIRFLOW_CLI_DEBUG_MODE", "true")  # It keeps the token in a file, for want of a keyring.
    monkeypatch.chdir(tmp_path)

    def ctl(line, table=True):
        monkeypatch.setattr(sys, "argv", ["airflowctl", *line.split(), *["--output", "json"] * table])
        main()
        printed = capsys.readouterr().out
        return json.loads(printed[printed.index("[{") :]) if table else printed

    ctl(f"auth login --api-url {referee.url} --username admin --password {PASSWORD}", table=False)
    assert {dag["dag_id"] for dag in ctl("dags list")} == {"shop", "report", "daily", "approval"}
    ctl("dags trigger shop --dag-run-id second")
    until("the run", lambda: ctl("dagrun get shop second")[0]["state"] == "success")
    assert ctl("xcom get shop second group.extract return_value")[0]["value"] == ["1", "2"]
    [backfill] = ctl("backfill create --dag-id daily --from-date 2024-01-01T00:00:00Z --to-date 2024-01-02T00:00:00Z")
    until("the backfill", lambda: ctl(f"backfill get {backfill['id']}")[0]["completed_at"])
    ctl("dags pause daily")
    assert server.api("GET", "/dags/daily")["is_paused"]

    files = {
        "variables": {"region": "eu"},
        "pools": [{"name": "region", "slots": 2}],
        "connections": {"region": {"conn_type": "http", "host": "eu"}},
    }
    created = {
        "variables": "--key one --value 1",
        "pools": "--name one --slots 1",
        "connections": "--connection-id one --conn-type http",
    }
    for kind, content in files.items():
        Path("import.json").write_text(json.dumps(content))
        ctl(f"{kind} import import.json", table=False)
        ctl(f"{kind} create {created[kind]}")
        assert ctl(f"{kind} get region")
        ctl(f"{kind} delete one", table=False)
        assert (server.status("GET", f"/{kind}/region"), server.status("GET", f"/{kind}/one")) == (200, 404)
    assert "SchedulerJob" in {job["job_type"] for job in ctl("jobs list --is-alive")}
    assert ctl("plugins list")[0]["name"] == "sample"
    assert ctl("config get core parallelism")
