import pytest


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("PATCH", "/dags/shop", {"scheduling_state": "draining"}),
        ("POST", "/dags/shop/dagRuns", {"logical_date": None, "drain_dag": True}),
    ],
)
def test_a_dag_drains_until_it_is_paused(api, method, path, body):
    api.call(method, path, body)
    shown = api.read("/dags/shop")
    assert (shown["is_paused"], shown["scheduling_state"]) == (False, "draining")
    api.call("PATCH", "/dags/shop", {"is_paused": True})
    assert api.read("/dags/shop")["scheduling_state"] == "paused"
