from datetime import timedelta

from tests.support.simulation import dag, task
from tradewind.operations import dags, draining
from tradewind.schedules import CronTrigger
from tradewind.store import tables as t


def state(sim):
    (row,) = sim.rows(t.dag)
    return row.is_paused, row.is_draining, [run.state for run in sim.rows(t.dag_run)]


def test_a_draining_dag_finishes_its_runs_makes_no_more_and_pauses(sim):
    schedule = CronTrigger(expression="0 * * * *", timezone="UTC")
    sim.add(
        dag("d", task("a"), task("b", "a"), schedule=schedule, start_date=sim.now() + timedelta(minutes=1)), paused=True
    )
    sim.trigger("d")
    sim.do(draining.set_state, ["d"], "draining")
    sim.pass_time(hours=3)
    assert state(sim) == (False, True, ["running"])
    sim.finish_all()
    assert state(sim) == (True, False, ["success"])


def test_unpausing_calls_a_drain_off(sim):
    sim.add(dag("d", task("a")))
    sim.trigger("d")
    sim.do(draining.set_state, ["d"], "draining")
    sim.do(dags.set_paused, ["d"], False)
    sim.finish_all()
    assert state(sim) == (False, False, ["success"])
