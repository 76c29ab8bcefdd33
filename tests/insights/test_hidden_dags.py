"""A DAG that the caller may not read shows in no insight, however it is tied to those that they may."""

from tests.access.conftest import api, client_of  # noqa: F401
from tests.support.simulation import dag, task
from tradewind.model.access import grants_of
from tradewind.model.assets import AssetDef, Emission
from tradewind.model.dag import SqlDef
from tradewind.model.runs import Failed, Succeeded


def test_no_reply_names_it(sim, api, client_of):  # noqa: F811
    feed, sql = AssetDef("feed", "feed"), SqlDef(text="DELETE FROM shared")
    tasks = task("make", outlets=(feed,), sql=sql), task("fail"), task("stay")
    sim.add(
        dag(
            "payroll",
            *tasks,
            owners=("payroll",),
            tags=("payroll",),
            access_control=grants_of("payroll", {"hr": {"can_read"}}),
        ),
        dag("open", task("use", sql=sql), asset_condition=feed),
    )
    sim.trigger("payroll")
    sim.finish("fail", Failed(error="payroll broke"))
    sim.finish("make", Succeeded(emissions=(Emission(feed),)))
    sim.finish("use")
    viewer = client_of("Viewer")
    questions = [("report", {"by": by}) for by in ("owner", "tag")]
    questions += [
        ("estate", {}),
        ("criticalPath", {}),
        ("criticalPath", {"dag_id": "open"}),
    ]
    for name, params in [*questions, ("criticalPath", {"asset": "feed"})]:
        ours, theirs = (client.get(f"/api/v2/insights/{name}", params=params) for client in (api, viewer))
        assert "payroll" in ours.text and "payroll" not in theirs.text, (name, params)
        assert theirs.status_code == (404 if "asset" in params else 200)
    assert viewer.read("/insights/estate")["problems"] == []
    for name in ("report", "estate", "criticalPath"):
        assert viewer.get(f"/api/v2/insights/{name}", params={"dag_id": "payroll"}).status_code in (403, 404)
