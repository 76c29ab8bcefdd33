import pytest

from tests.access.conftest import restricted


@pytest.fixture
def estate(api):
    api.add_dag(restricted("pay", {"finance": {"can_read", "can_edit"}, "audit": {"DAGs": ["can_read"]}}, tags=("hr",)))
    api.add_dag(restricted("ops", {"User": {"can_read"}}, tags=()))
    for dag_id in ("shop", "pay", "ops"):
        api.trigger(dag_id=dag_id)
    return api


@pytest.mark.parametrize(
    ("roles", "reads", "edits"),
    [
        (["Admin"], "ops pay shop", "ops pay shop"),
        (["Op"], "ops shop", "shop"),
        (["Viewer"], "shop", ""),
        (["Viewer", "finance"], "pay shop", "pay"),
        (["audit"], "pay", ""),
        ([], "", ""),
    ],
)
def test_what_each_role_reads_and_edits(estate, client_of, roles, reads, edits):
    client, reads, edits = client_of(*roles, name="u"), reads.split(), edits.split()
    for path, field in [("/dags", "dags"), ("/dags/~/dagRuns", "dag_runs"), ("/eventLogs", "event_logs")]:
        assert {row["dag_id"] for row in client.read(path)[field]} - {None} == set(reads)
    instances = client.read("/dags/~/dagRuns/~/taskInstances", limit=1)
    assert instances["total_entries"] == len(reads) * estate.read("/dags/shop/dagRuns/r/taskInstances")["total_entries"]
    assert ("hr" in client.read("/dagTags")["tags"]) == ("pay" in reads)
    me = client.get("/auth/me").json()["edit_dags"]
    assert [each for each in reads if me["default"] != (each in me["exceptions"])] == edits
    for dag_id in ("ops", "pay", "shop"):
        client.read(f"/dags/{dag_id}/dagRuns/r", expect=200 if dag_id in reads else 403)
        client.call("POST", f"/dags/{dag_id}/dagRuns", {"logical_date": None}, expect=200 if dag_id in edits else 403)
    client.call("PATCH", "/dags", {"is_paused": True}, dag_id_pattern="~", expect=200 if edits else 403)
    assert [dag["dag_id"] for dag in estate.read("/dags", paused=True)["dags"]] == edits
