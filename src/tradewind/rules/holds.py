"""Holds and bypasses that people place on tasks, and which of them decides."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from tradewind.rules.reasons import when
from tradewind.rules.state import Run

Kind = Literal["hold", "bypass"]
# The key in `Run.held`.
PLACED = "placed"


class Hold(Struct, frozen=True, kw_only=True):
    """On a DAG, or on all that have a tag. Without a task or a run, it is on all of them."""

    id: int
    kind: Kind
    dag_id: str | None
    tag: str | None
    task_id: str | None
    run_id: str | None
    reason: str
    placed_by: str
    placed_at: datetime
    starts_at: datetime | None
    expires_at: datetime | None

    def is_in_force(self, now: datetime) -> bool:
        return (self.starts_at or now) <= now and not (self.expires_at and self.expires_at <= now)

    def covers(self, run: Run) -> bool:
        if self.tag is not None:
            return self.tag in run.graph.dag.tags
        return self.dag_id == run.record.dag_id and self.run_id in (None, run.record.run_id)

    def __str__(self) -> str:
        """To follow "is" or "was"."""
        window = f", with all that is tagged {self.tag}" if self.tag else ""
        until = f" until {when(self.expires_at)}" if self.expires_at and self.kind == "hold" else ""
        done = "held" if self.kind == "hold" else "bypassed"
        return f"{done} by {self.placed_by}{until} ({self.kind} {self.id}{window}): {self.reason}"


def deciding(holds: Iterable[Hold], task_id: str) -> Hold | None:
    """Of those that cover its run. A hold goes before a bypass, and of two holds the one that lasts longer."""
    own = (hold for hold in holds if hold.task_id in (None, task_id))
    return max(own, key=lambda hold: (hold.kind == "hold", not hold.expires_at, hold.expires_at or 0), default=None)
