"""Many slots of a schedule at once. A `Custom` schedule gives none here: ask the author world with `ListSlots`."""

from collections.abc import Iterator
from datetime import datetime

from tradewind.schedules.base import BaseSchedule, Bounds, Slot


def slots_between(schedule: BaseSchedule, start: datetime, end: datetime) -> Iterator[Slot]:
    """The slots of a backfill from `start` to `end`, both included."""
    if not schedule.periodic:
        return
    schedule.check_range(start, end)
    bounds = Bounds(start, end, catchup=True)
    slot = None
    while slot := schedule.next_slot(slot, bounds, end):
        yield slot


def forecast(
    schedule: BaseSchedule, last: Slot | None, bounds: Bounds, now: datetime, until: datetime
) -> Iterator[Slot]:
    """What the scheduler would create up to `until` if it kept up, overdue slots first."""
    schedule.check_range(None, min(until, bounds.latest or until))
    while (last := schedule.next_slot(last, bounds, now)) and last.run_after <= until:
        yield last
        if not schedule.periodic:
            # What follows depends on when this run ends.
            return
        now = max(now, last.run_after)
