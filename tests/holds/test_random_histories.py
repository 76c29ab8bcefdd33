"""The scheduler's random histories, with holds and bypasses coming and going."""

import contextlib
import os

import pytest

from tests.scheduler import test_random_histories as histories
from tests.support.simulation import USER
from tradewind.model.errors import NotFound
from tradewind.operations import holds
from tradewind.store import tables as t


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORY_SEEDS", "2"))))
def test_nothing_held_is_in_line_and_every_run_ends(sim, seed, caplog, monkeypatch):
    usual, check, do = histories.user_acts, histories.check, sim.do

    def user_acts(rng, sim):
        if rng.random() < 0.5:
            return usual(rng, sim)
        with contextlib.suppress(NotFound), sim.store.write() as db:
            if (placed := holds.stored(db)) and rng.random() < 0.5:
                return holds.release(db, USER, rng.choice(placed).id)
            on = {"task_id": f"t{rng.randrange(4)}", "run_id": rng.choice([None, *histories.RUN_IDS])}
            return holds.place(db, USER, rng.choice(["hold", "bypass"]), "x", dag_id="d", **on)

    def check_too(sim):
        check(sim)
        going = {row.run_id for row in sim.rows(t.dag_run, state="running")}
        for hold in sim.rows(t.hold):
            in_line = sim.rows(t.task_instance, task_id=hold.task_id, state="scheduled")
            assert not [row for row in in_line if row.run_id in going and hold.run_id in (None, row.run_id)]

    def release_all_before_the_end(operation, *arguments, **options):
        for hold in sim.rows(t.hold):
            with contextlib.suppress(NotFound):
                do(holds.release, hold.id)
        return do(operation, *arguments, **options)

    monkeypatch.setattr(histories, "user_acts", user_acts)
    monkeypatch.setattr(histories, "check", check_too)
    monkeypatch.setattr(sim, "do", release_all_before_the_end)
    histories.test_limits_hold_throughout_and_every_run_ends(sim, seed, caplog)
