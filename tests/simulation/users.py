"""What people do, through the real operations."""

import contextlib
from datetime import timedelta

from tests.simulation.determinism import START, clock
from tests.simulation.estates import ASSETS, PERIOD, POOL, edited
from tests.support.simulation import USER
from tradewind.model.code import Source
from tradewind.model.errors import Conflict, Invalid, NotFound
from tradewind.model.states import RunState, TaskState
from tradewind.operations import assets, backfills, dags, holds, instances, pools, runs
from tradewind.operations.instances import Selection
from tradewind.parsing import record
from tradewind.store import assets as stored_assets
from tradewind.store import tables as t


def favouring_some(rng, weights):
    """Rare sequences come up sooner if each history does a few things often."""
    return {choice: weight * rng.choice([0.2, 1, 1, 8]) for choice, weight in weights.items()}


class Users:
    def __init__(self, world):
        self._world, self._rng = world, world.rng
        self._runs = 0
        weights = {
            self.trigger: 4, self.clear: 5, self.mark: 3, self.mark_run: 3, self.pause: 2, self.edit: 2, self.delete: 2,
            self.backfill: 1, self.hold: 1, self.release: 1, self.resize_pool: 1, self.post_event: 1, self.answer: 1,
        }  # fmt: skip
        self._weights = favouring_some(self._rng, weights)

    def act(self):
        (action,) = self._rng.choices(list(self._weights), list(self._weights.values()))
        with contextlib.suppress(Conflict, Invalid, NotFound):
            action()

    def do(self, operation, *arguments, **options):
        self._world.note("a user calls", operation.__name__, arguments, options)
        with self._world.database.write() as db:
            return operation(db, USER, *arguments, **options)

    def _dag(self):
        return self._rng.choice(list(self._world.estate))

    def _instance(self):
        """A DAG, a run and a task in it, by preference one that is under way."""
        seen = self._world.invariants.seen
        rows, live = list(seen.all_instances()), [each.attempt[:2] for each in self._world.processes() if each.attempt]
        if not rows:
            raise NotFound("there is nothing to choose from")
        (row,) = self._rng.choices(
            rows, [1 + 3 * each.has_begun + 8 * ((each.dag_run_id, each.serial) in live) for each in rows]
        )
        run = seen.runs[row.dag_run_id]
        return run.dag_id, run.run_id, [(row.task_id, self._rng.choice([None, row.map_index]))]

    def _selection(self):
        (dag_id, run_id, tasks), rng = self._instance(), self._rng
        return Selection(dag_id, run_id, tasks=tasks, upstream=rng.random() < 0.2, downstream=rng.random() < 0.5)

    def trigger(self):
        date = self._rng.choice([None, START + self._rng.randint(-1, 1) * PERIOD])
        run_after = clock.now() + timedelta(seconds=self._rng.choice([0, 0, 0, 3]))
        self._runs += 1
        self.do(runs.trigger, self._dag(), run_id=f"r{self._runs // 2}", logical_date=date, run_after=run_after)

    def clear(self):
        self.do(instances.clear, self._selection(), latest_code=self._rng.random() < 0.7)

    def mark(self):
        state = self._rng.choice([TaskState.SUCCESS, TaskState.FAILED, TaskState.SKIPPED])
        self.do(instances.mark, self._selection(), state)

    def mark_run(self):
        dag_id, run_id, _ = self._instance()
        self.do(runs.mark_run, dag_id, run_id, self._rng.choice([RunState.SUCCESS, RunState.FAILED, RunState.QUEUED]))

    def pause(self):
        self.do(dags.set_paused, [self._dag()], self._rng.random() < 0.5)

    def edit(self):
        dag_id, estate = self._dag(), self._world.estate
        estate[dag_id] = edited(self._rng, estate[dag_id])
        self.save(estate[dag_id])

    def save(self, definition):
        def parse(db, by, definition):
            source = Source(file=f"dags/{definition.dag_id}.py", modules={})
            record.store_dag(
                db, definition, record.Origin(source, "/dags", str(clock.seconds)), clock.now(), paused=False
            )

        self.do(parse, definition)

    def delete(self):
        dag_id, run_id, tasks = self._instance()
        match self._rng.randrange(5):
            case 0:
                self.do(dags.delete_dag, dag_id)
            case 1 | 2:
                self.do(runs.delete_run, dag_id, run_id)
            case _:
                self.do(instances.delete, dag_id, run_id, tasks)

    def backfill(self):
        rng, database = self._rng, self._world.database
        with database.read() as db:
            going = db.execute(t.backfill.select().filter_by(completed_at=None)).first()
        if going and rng.random() < 0.5:
            self.do(backfills.cancel, going.id)
        elif going:
            self.do(backfills.set_paused, going.id, not going.is_paused)
        else:
            first = START - rng.randint(1, 3) * PERIOD
            reprocess = rng.choice(["none", "failed", "completed"])
            request = backfills.Request("scheduled", first, first + PERIOD, reprocess, rng.randint(1, 2))
            self.do(backfills.create, request, backfills.slots_of(database, request, None))

    def hold(self):
        (dag_id, run_id, [(task_id, _)]), rng = self._instance(), self._rng
        place = {"dag_id": dag_id, "run_id": rng.choice([None, run_id]), "task_id": task_id}
        expires_at = rng.choice([None, clock.now() + timedelta(seconds=rng.choice([2, 8]))])
        self.do(holds.place, rng.choice(["hold", "bypass"]), "just so", **place, expires_at=expires_at)

    def release(self):
        if placed := self._world.invariants.seen.holds:
            self.do(holds.release, self._rng.choice(placed).id)

    def resize_pool(self):
        self.do(pools.put, POOL, self._rng.randint(0, 3), include_deferred=self._rng.random() < 0.3)

    def post_event(self):
        def post(db, by, asset):
            assets.post_event(db, by, stored_assets.define(db, asset, clock.now()), {})

        self.do(post, self._rng.choice(ASSETS))

    def answer(self):
        seen = self._world.invariants.seen
        for row in seen.all_instances():
            if row.state == "awaiting_input":
                run = seen.runs[row.dag_run_id]
                self.do(instances.answer, run.dag_id, run.run_id, row.task_id, row.map_index, ["yes"], {})
                return

    def lift_obstacles(self):
        """Undo all that would keep runs from ending."""
        self.do(pools.put, POOL, 3)
        for hold in self._world.invariants.seen.holds:
            with contextlib.suppress(NotFound):
                self.do(holds.release, hold.id)
        for dag_id, row in self._world.invariants.seen.dags.items():
            if row.is_paused and not row.has_import_errors:
                self.do(dags.set_paused, [dag_id], False)
        with self._world.database.read() as db:
            going = db.execute(t.backfill.select().filter_by(completed_at=None)).all()
        for row in going:
            self.do(backfills.set_paused, row.id, False)

    def give_up_on_the_past(self):
        """Only a person can end the wait for a task that has failed in the run before."""
        seen = self._world.invariants.seen
        for row in seen.all_instances():
            if (row.reason or "").startswith("depends_on_past"):
                run, tasks = seen.runs[row.dag_run_id], [(row.task_id, row.map_index)]
                self.do(instances.mark, Selection(run.dag_id, run.run_id, tasks=tasks), TaskState.SKIPPED)
                return
