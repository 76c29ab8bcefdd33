"""Schedules without a period: listed moments, one run, and one run after another."""

from bisect import bisect_left, bisect_right
from datetime import datetime

from tradewind.schedules.base import GRACE, INSTANT, BaseSchedule, Bounds, Slot


class Events(BaseSchedule, frozen=True):
    # In order, each once.
    moments: tuple[datetime, ...]
    # Whether a manual run takes the latest event as its date.
    restrict_to_events: bool = False
    label: str | None = None

    @property
    def summary(self) -> str:
        return self.label or f"{len(self.moments)} events"

    @property
    def description(self) -> str:
        if self.label or not self.moments:
            return self.label or "No events"
        return f"{self.summary} between {self.moments[0].isoformat()} and {self.moments[-1].isoformat()}"

    @property
    def periodic(self) -> bool:
        return True

    def next_slot(self, last: Slot | None, bounds: Bounds, now: datetime) -> Slot | None:
        index = bisect_left(self.moments, bounds.earliest) if bounds.earliest else 0
        if last is not None:
            index = max(index, bisect_right(self.moments, last.end))
        if not bounds.catchup:
            # A new DAG starts with the coming event; one that has run makes up the newest that it missed.
            newest = bisect_right(self.moments, now) - 1
            fresh = newest >= 0 and now - self.moments[newest] < GRACE
            index = max(index, newest if last is not None or fresh else newest + 1)
        if index == len(self.moments) or bounds.ends_before(moment := self.moments[index]):
            return None
        return Slot(moment, moment, moment)

    def manual_slot(self, moment: datetime) -> Slot:
        if not (self.restrict_to_events and self.moments):
            return Slot(moment, moment, moment)
        event = self.moments[max(bisect_right(self.moments, moment) - 1, 0)]
        return Slot(moment, event, event)


class Once(BaseSchedule, frozen=True):
    @property
    def summary(self) -> str:
        return "@once"

    @property
    def description(self) -> str:
        return "Once, as soon as possible"

    def next_slot(self, last: Slot | None, bounds: Bounds, now: datetime) -> Slot | None:
        moment = bounds.earliest or now
        return None if last is not None or bounds.ends_before(moment) else Slot(moment, moment, moment)


class Continuous(BaseSchedule, frozen=True):
    @property
    def summary(self) -> str:
        return "@continuous"

    @property
    def description(self) -> str:
        return "Again as soon as the last run ends"

    @property
    def active_runs_limit(self) -> int:
        return 1

    def next_slot(self, last: Slot | None, bounds: Bounds, now: datetime) -> Slot | None:
        start = bounds.earliest or now
        if last is not None:
            start = max(last.end, last.start + INSTANT, bounds.earliest or last.end)
        end = max(start, now)
        return None if bounds.ends_before(end) else Slot(end, start, end)
