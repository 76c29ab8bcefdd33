import itertools

import pytest

from tests.support.fleet import Member
from tests.support.simulation import dag, task
from tradewind.model.runs import Deferred, Watch
from tradewind.operations import pools
from tradewind.store import components
from tradewind.store import tables as t
from tradewind.store.components import Deposed


@pytest.fixture
def names(fleet):
    """A DAG id for each scheduler."""
    ids = [member.membership.id for member in fleet.members]
    candidates = [f"d{number}" for number in range(50)]
    return [next(name for name in candidates if components.owner_of(name, ids) == member) for member in ids]


def holders(fleet):
    return {row.dag_id: row.scheduler_id for row in fleet.rows(t.lease)}


def test_a_pool_holds_over_all_schedulers_and_its_slot_goes_to_the_best_task_of_any(fleet, worker, names):
    fleet.do(pools.put, "erp", 1)
    low = [task(f"low{n}", pool="erp") for n in range(3)]
    fleet.add(dag(names[0], *low), dag(names[1], task("high", pool="erp", priority_weight=9)))
    for name in names:
        fleet.trigger(name, run_id=name)
    assert len(set(holders(fleet).values())) == 2
    assert fleet.instances(names[1])["high"].reason == "pool erp is full: 1 of 1"
    order = []
    while tickets := fleet.take():
        (ticket,) = worker.claim(*tickets.values())
        order.append(ticket.task_id)
        worker.finish(ticket)
        fleet.step()
    assert order == ["low0", "high", "low1", "low2"]


def test_a_watch_sees_a_run_of_another_scheduler_end(fleet, worker, names):
    fleet.add(*(dag(name, task("a")) for name in names))
    for name in names:
        fleet.trigger(name, run_id=name)
    target, sensor = sorted(worker.claim(*fleet.take().values()), key=lambda ticket: names.index(ticket.dag_id))
    worker.finish(sensor, Deferred(until=Watch(dag_id=names[0], run_ids=(names[0],), allowed=("success",)), method="m"))
    fleet.step()
    assert fleet.states(names[1]) == {"a": "deferred"}
    worker.finish(target)
    fleet.step()
    assert list(fleet.take()) == [f"{names[1]}.a"]


def test_a_frozen_scheduler_is_deposed_its_tasks_adopted_and_its_writes_refused(fleet, worker, names):
    frozen, other = fleet.members
    fleet.add(dag(names[0], task("a"), task("b"), task("c", "a"), max_active_tasks=1))
    fleet.trigger(names[0])
    (ticket,) = worker.claim(*fleet.take().values())
    frozen.is_frozen = True
    fleet.pass_time(8, worker)
    assert holders(fleet) == {names[0]: frozen.membership.id}
    fleet.pass_time(4, worker)
    assert holders(fleet) == {names[0]: other.membership.id}
    assert (fleet.states()["a"], fleet.take()) == ("running", {})  # The adopted task counts against the limit.
    with pytest.raises(Deposed), frozen.store.write():
        pass
    worker.finish(ticket)
    fleet.step()
    assert (fleet.instances()["a"].try_number, fleet.states()["a"], len(fleet.take())) == (1, "success", 1)


def test_dags_move_to_a_scheduler_that_joins_and_back_when_it_leaves(fleet, worker):
    dag_ids = [f"d{number}" for number in range(20)]
    fleet.add(*(dag(dag_id, task("a")) for dag_id in dag_ids))
    for dag_id in dag_ids:
        fleet.trigger(dag_id, run_id=dag_id)
    tickets, before = worker.claim(*fleet.take().values()), holders(fleet)
    fleet.members.append(newcomer := Member(fleet))
    fleet.step()
    assert {now for dag_id, now in holders(fleet).items() if now != before[dag_id]} == {newcomer.membership.id}
    for ticket in itertools.islice(tickets, 0, None, 2):
        worker.finish(ticket)
    fleet.members.pop().membership.leave()
    newcomer.store.close()
    for ticket in list(worker.tickets):
        worker.finish(ticket)
    fleet.step()
    assert holders(fleet) == before
    assert ({run.state for run in fleet.rows(t.dag_run)}, fleet.take(), fleet.rows(t.attempt)) == ({"success"}, {}, [])
