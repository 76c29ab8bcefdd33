"""The holds and bypasses that people have placed, as they stand at this moment."""

from collections.abc import Sequence

from tradewind.operations import holds
from tradewind.rules.holds import PLACED, Hold
from tradewind.rules.state import Run
from tradewind.scheduler.context import Context


class PlacedHolds:
    def __init__(self, context: Context) -> None:
        self._c = context
        self._stored: list[Hold] = []
        self._in_force: list[Hold] = []

    def on(self, run: Run) -> Sequence[Hold]:
        return self._in_force and [hold for hold in self._in_force if hold.covers(run)]

    def load(self) -> None:
        c, before = self._c, self._in_force
        self._stored = holds.stored(c.db)
        if any(hold.expires_at and hold.expires_at <= c.now for hold in self._stored):
            holds.end_expired(c.db, c.now)
        self._in_force = [hold for hold in self._stored if hold.is_in_force(c.now)]
        moments = (at for hold in self._stored for at in (hold.starts_at, hold.expires_at) if at and at > c.now)
        c.timers.set(min(moments, default=None), (self.load,))
        for hold in set(before) ^ set(self._in_force):
            for run in filter(hold.covers, c.runs.values()):
                run.release(PLACED)
                run.due.extend([hold.task_id] if hold.task_id else run.graph.tasks)
                c.wake(run)

    def run_ended(self, run: Run) -> None:
        if any(hold.run_id and hold.covers(run) for hold in self._stored):
            holds.end_with_run(self._c.db, run.record.id)
            self.load()
