from tests.support.simulation import dag, task
from tradewind.store import dags


def test_the_graphs_that_edits_leave_behind_are_bounded_by_their_tasks(sim, monkeypatch):
    monkeypatch.setattr(dags, "_graphs", kept := {})
    monkeypatch.setattr(dags, "_CACHED_TASKS", 6)
    for edition in range(6):
        sim.add(dag("d", task("a"), task("b"), task(f"edition{edition}")))
        with sim.store.read() as db:
            assert dags.latest_version(db, "d").graph is dags.latest_version(db, "d").graph
    assert [list(graph.tasks)[-1] for graph in kept.values()] == ["edition3", "edition4", "edition5"]
