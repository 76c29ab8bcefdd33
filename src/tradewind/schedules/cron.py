"""Schedules that follow cron expressions."""

from datetime import datetime, timedelta

from tradewind.model.errors import Invalid
from tradewind.schedules.base import GRACE, NOTICE, BaseSchedule, Bounds, Slot
from tradewind.schedules.crontab import check_cron, cron_ticks, cron_warning
from tradewind.schedules.spans import Span, duration, nominal
from tradewind.schedules.ticks import Ticks, Zone, zone_info
from tradewind.schedules.wording import describe_cron


def next_tick(
    ticks: Ticks, last: Slot | None, bounds: Bounds, now: datetime, run_immediately: bool | timedelta = False
) -> datetime | None:
    """When a schedule that runs at each of its ticks is next due."""
    if last is not None and (bounds.earliest is None or bounds.earliest <= last.end):
        tick = ticks.after(last.end)
    elif bounds.earliest is not None:
        tick = ticks.at_or_after(bounds.earliest)
    else:
        tick = _first_tick(ticks, now, run_immediately)
    if tick is not None and tick < now and not bounds.catchup:
        tick = ticks.at_or_before(now)
    return None if tick is None or bounds.ends_before(tick) else tick


def _first_tick(ticks: Ticks, now: datetime, run_immediately: bool | timedelta) -> datetime | None:
    """With no start date and no run so far: the tick just gone if it is recent enough, or else the coming one."""
    gone, coming = ticks.at_or_before(now), ticks.after(now)
    if gone is None:
        return coming
    if run_immediately is True:
        return gone
    if run_immediately is False:
        run_immediately = max(((coming or gone) - gone) / 10, timedelta(minutes=5))
    return gone if now - gone <= max(run_immediately, GRACE) else coming


def trigger_slot(moment: datetime, interval: Span) -> Slot:
    return Slot(moment, moment - duration(interval), moment)


def check_interval(interval: Span) -> None:
    if nominal(interval) < timedelta(0):
        raise Invalid("The timetable's interval is negative. Give how far back each run's data starts.")


class _Cron(BaseSchedule, frozen=True):
    @property
    def crons(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def ticks(self) -> Ticks:
        raise NotImplementedError

    @property
    def summary(self) -> str:
        return ", ".join(self.crons)

    @property
    def description(self) -> str:
        return "; ".join(map(describe_cron, self.crons))

    @property
    def periodic(self) -> bool:
        return True

    def validate(self) -> None:
        if not self.crons:
            raise Invalid("The timetable has no cron expression. Give at least one.")
        for expression in self.crons:
            check_cron(expression)
        zone_info(self.ticks.zone)

    def warning(self, now: datetime) -> str | None:
        if self.ticks.after(now + NOTICE) is None:
            return f"The schedule {self.summary!r} runs out. Extend or remove its year field."
        return next(filter(None, map(cron_warning, self.crons)), None)


class _CronTrigger(_Cron, frozen=True, kw_only=True):
    interval: Span = timedelta(0)
    run_immediately: bool | timedelta = False

    def next_slot(self, last: Slot | None, bounds: Bounds, now: datetime) -> Slot | None:
        tick = next_tick(self.ticks, last, bounds, now, self.run_immediately)
        return trigger_slot(tick, self.interval) if tick else None

    def manual_slot(self, moment: datetime) -> Slot:
        return trigger_slot(moment, self.interval)

    def validate(self) -> None:
        super().validate()
        check_interval(self.interval)


class CronTrigger(_CronTrigger, frozen=True):
    """A run at each tick, whose data reaches back by `interval`."""

    expression: str
    timezone: Zone = "UTC"

    @property
    def crons(self) -> tuple[str, ...]:
        return (self.expression,)

    @property
    def ticks(self) -> Ticks:
        return cron_ticks(self.timezone, self.expression)


class MultipleCron(_CronTrigger, frozen=True):
    """A run at each tick of any of the expressions."""

    expressions: tuple[str, ...]
    timezone: Zone = "UTC"

    @property
    def crons(self) -> tuple[str, ...]:
        return self.expressions

    @property
    def ticks(self) -> Ticks:
        return cron_ticks(self.timezone, *self.expressions)


class CronInterval(_Cron, frozen=True):
    """A run for each stretch from one tick to the next, once it is over."""

    expression: str
    timezone: Zone = "UTC"

    @property
    def crons(self) -> tuple[str, ...]:
        return (self.expression,)

    @property
    def ticks(self) -> Ticks:
        return cron_ticks(self.timezone, self.expression)

    def next_slot(self, last: Slot | None, bounds: Bounds, now: datetime) -> Slot | None:
        ticks = self.ticks
        if last is not None and (bounds.earliest is None or bounds.earliest <= last.start):
            start = self._resume(last)
        elif bounds.earliest is not None:
            start = ticks.at_or_after(bounds.earliest)
            if start is not None and last is not None:
                start = max(start, self._resume(last) or start)
        elif bounds.catchup:
            return None
        else:
            start = self._newest_start(now) or ticks.at_or_before(now) or ticks.after(now)
        if start is None or (end := ticks.after(start)) is None:
            return None
        if end < now and not bounds.catchup and (newest := self._newest_start(now)) and newest > start:
            start, end = newest, ticks.after(newest) or end
        return None if bounds.ends_before(start) else Slot(end, start, end)

    def manual_slot(self, moment: datetime) -> Slot:
        end = self.ticks.at_or_before(moment) or moment
        return Slot(moment, self.ticks.before(end) or end, end)

    def _resume(self, last: Slot) -> datetime | None:
        start = self.ticks.at_or_before(last.end)
        if start is not None and start > last.start:
            return start
        # The schedule was edited, and that tick's logical date is taken or past. A short interval bridges the gap.
        return last.end if last.end > last.start else self.ticks.after(last.end)

    def _newest_start(self, now: datetime) -> datetime | None:
        end = self.ticks.at_or_before(now)
        return end and self.ticks.before(end)
