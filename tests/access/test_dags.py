from datetime import UTC, datetime

import pytest

from tests.access.conftest import restricted
from tradewind.model.errors import Invalid
from tradewind.parsing import record
from tradewind.sdk.dag import DAG
from tradewind.sdk.serialize import serialize_dag
from tradewind.store import tables as t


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


def test_the_first_restricted_dag_is_hidden_even_if_its_file_does_not_load(api, client_of):
    viewer = client_of("Viewer")
    for may_restrict, shown in ((False, 1), (True, 0)):
        with api.store.write() as db:
            record.set_error(db, "dags/pay.py", "salaries = {", datetime.now(UTC), may_restrict=may_restrict)
        assert [client.read("/importErrors")["total_entries"] for client in (viewer, api)] == [shown, 1]
        assert viewer.get("/auth/me").json()["edit_dags"]["exceptions"] == []


def test_a_file_is_shown_only_to_whoever_may_read_all_its_dags(estate, client_of):
    viewer, auditor = client_of("Viewer"), client_of("audit")
    with estate.store.write() as db:
        for file in ("dags/sub/shop.py", "dags/sub/pay.py", "dags/new.py"):
            record.set_error(db, file, "broken", datetime.now(UTC))

    def errors(client):
        return sorted(error["filename"] for error in client.read("/importErrors")["import_errors"])

    assert (errors(viewer), errors(auditor)) == (["sub/shop.py"], ["sub/pay.py"])
    assert errors(client_of("Viewer", "User", "finance")) == ["new.py", "sub/pay.py", "sub/shop.py"]
    viewer.read("/dags/new/why", expect=404)
    assert "broken" in str(estate.read("/dags/new/why"))
    viewer.read("/dagSources/shop")
    with estate.store.write() as db:
        db.execute(t.dag.update().filter_by(dag_id="pay").values(file="dags/sub/shop.py"))
    viewer.read("/dagSources/shop", expect=403)
    assert viewer.get("/ui/dags/shop/code").status_code == 403
    assert "sub/shop.py" not in errors(viewer)
    with estate.store.write() as db:
        record.set_error(db, "dags/sub/shop.py", "KeyError: salaries", datetime.now(UTC))
        record.flag_dags(db, ["shop"], has_import_errors=True)
    assert ["salaries" in str(each.read("/dags/shop/why")) for each in (estate, viewer)] == [True, False]


def test_a_change_of_access_control_holds_at_once(estate, client_of):
    viewer = client_of("Viewer")
    for access_control, status in [({"finance": {"can_read"}}, 403), ({}, 200)]:
        estate.add_dag(restricted("shop", access_control))
        viewer.read("/dags/shop", expect=status)


def test_the_events_of_a_deleted_dag_stay_hidden(estate, client_of):
    viewer, auditor = client_of("Viewer"), client_of("audit")
    estate.call("DELETE", "/dags/pay")
    assert [client.read("/eventLogs", dag_id="pay")["total_entries"] for client in (viewer, auditor)] == [0, 2]
    estate.add_dag(restricted("pay", {}))
    viewer.read("/dags/pay")


def test_only_an_admin_sees_events_that_are_about_no_dag(api, client_of):
    assert api.read("/eventLogs", event="create_user")["total_entries"] == 1
    assert client_of("Op").read("/eventLogs")["total_entries"] == 0


def test_access_control_as_authors_write_it():
    given = {"a": {"can_dag_read"}, "b": {"DAGs": ["can_edit", "can_delete"], "DAG Runs": {"can_create"}}, "c": set()}
    grants = serialize_dag(DAG("d", schedule=None, access_control=given)).access_control
    assert grants == {"a": ("read",), "b": ("delete", "edit"), "c": ()}
    for wrong in (["a"], {"a": "can_read"}, {"a": {"can_view"}}, {"a": {"Dags": {"can_read"}}}):
        with pytest.raises(Invalid, match="access_control of DAG 'd'"):
            serialize_dag(DAG("d", schedule=None, access_control=wrong))
