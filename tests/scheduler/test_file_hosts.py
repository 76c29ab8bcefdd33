"""A file host costs two forks, so a run gets one only where that pays."""

import pytest

from tests.support.simulation import USER, dag, task
from tradewind.model.code import Source
from tradewind.model.orders import Start
from tradewind.operations import runs
from tradewind.parsing import record


@pytest.mark.parametrize(
    ("tasks", "parse_seconds", "is_hosted"), [(1, 5, False), (4, 0.03, False), (2, 0.2, True), (8, 0, True)]
)
def test_a_run_gets_a_host_if_that_saves_time(sim, tasks, parse_seconds, is_hosted):
    origin = record.Origin(Source(file="dags/d.py", modules={}, pure=True), "/d.py", seconds=parse_seconds)
    with sim.store.write() as db:
        record.store_dag(db, dag("d", *(task(f"t{n}") for n in range(tasks))), origin, sim.now(), paused=False)
        runs.trigger(db, USER, "d", run_id="r")
    orders = [order for _ in range(3) for order in sim.scheduler.step(True)]
    assert {bool(order.host) for order in orders if isinstance(order, Start)} == {is_hosted}
