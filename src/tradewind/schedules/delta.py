"""Schedules that repeat after a length of time."""

from datetime import UTC, datetime, timedelta

from tradewind.model.errors import Invalid
from tradewind.schedules.base import BaseSchedule, Bounds, Slot
from tradewind.schedules.cron import check_interval, trigger_slot
from tradewind.schedules.spans import Span, advances, duration, nominal
from tradewind.schedules.wording import describe_span

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# A first run that is no later than this still starts on the start date's grid.
_FIRST_RUN_GRACE = timedelta(minutes=1)


class _Delta(BaseSchedule, frozen=True):
    delta: Span

    @property
    def summary(self) -> str:
        return str(duration(self.delta))

    @property
    def description(self) -> str:
        return f"Every {describe_span(self.delta)}"

    @property
    def periodic(self) -> bool:
        return True

    def validate(self) -> None:
        if not advances(self.delta):
            raise Invalid(f"The schedule {self.summary} does not move forward. Give a positive length of time.")


class DeltaTrigger(_Delta, frozen=True):
    """A run every `delta`, whose data reaches back by `interval`."""

    interval: Span = timedelta(0)

    def next_slot(self, last: Slot | None, bounds: Bounds, now: datetime) -> Slot | None:
        step = duration(self.delta)
        if last is None:
            tick = bounds.earliest or now
            stale = min(tick + step, tick + _FIRST_RUN_GRACE)
        else:
            tick = max(last.end + step, bounds.earliest or last.end)
            stale = tick + step
        if stale <= now and not bounds.catchup:
            tick = now
        return None if bounds.ends_before(tick) else trigger_slot(tick, self.interval)

    def manual_slot(self, moment: datetime) -> Slot:
        return trigger_slot(moment, self.interval)

    def validate(self) -> None:
        super().validate()
        check_interval(self.interval)


class DeltaInterval(_Delta, frozen=True):
    """A run for each stretch of `delta`, once it is over."""

    def next_slot(self, last: Slot | None, bounds: Bounds, now: datetime) -> Slot | None:
        step = duration(self.delta)
        start = bounds.earliest
        if last is not None:
            # After an edit of the schedule, the last run may be one that had no interval and holds this logical date.
            resume = last.end if last.end > last.start else last.end + step
            start = max(resume, start or resume)
        if not bounds.catchup and (last is None or start is None or start + step + step <= now):
            start = self._newest_start(start, now)
        if start is None or bounds.ends_before(start):
            return None
        return Slot(start + step, start, start + step)

    def manual_slot(self, moment: datetime) -> Slot:
        return trigger_slot(moment, self.delta)

    def _newest_start(self, earliest: datetime | None, now: datetime) -> datetime:
        """As in Airflow, months keep their day, while fixed lengths snap to a grid that starts in 1970."""
        step = duration(self.delta)
        if isinstance(step, timedelta) or not (step.months or step.years):
            newest = now - (now - _EPOCH) % nominal(self.delta) - step
            start = max(newest, earliest or newest)
        else:
            start = earliest or now - step
        while start + step + step <= now:
            start += step
        return start
