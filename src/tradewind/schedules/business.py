"""A rule over a business calendar, expanded to dates so that the scheduler needs no holiday data."""

from datetime import date, datetime, time, timedelta

from tradewind.model.errors import Invalid
from tradewind.schedules.base import NOTICE, BaseSchedule, Bounds, Slot
from tradewind.schedules.cron import next_tick
from tradewind.schedules.date_rules import Move, Rule, business_date_of, business_days, expand
from tradewind.schedules.open_days import DaySet, IsOpen
from tradewind.schedules.ticks import Series, Ticks, Zone, day_of, zone_info
from tradewind.schedules.wording import MONTHS, clock, listed

# The stored dates change once a year, and not with each parse.
FIRST_YEAR = 2000
YEARS_AHEAD = 10


class BusinessSchedule(BaseSchedule, frozen=True):
    rule: Rule
    # Seconds since local midnight.
    times: tuple[int, ...]
    timezone: Zone
    # The calendar's name, such as "XNYS & XFED", and where its holidays came from.
    calendar: str
    data_version: str
    open_days: DaySet
    run_days: DaySet

    @property
    def summary(self) -> str:
        return f"{self.rule.selection.removeprefix('the ')} ({self.calendar})"

    @property
    def description(self) -> str:
        return f"At {listed(map(clock, self.times))} on {self.rule.description} ({self.calendar})"

    @property
    def periodic(self) -> bool:
        return True

    def next_slot(self, last: Slot | None, bounds: Bounds, now: datetime) -> Slot | None:
        tick = next_tick(Ticks(self.timezone, Series(self.run_days, self.times)), last, bounds, now)
        return Slot(tick, tick, tick) if tick else None

    def validate(self) -> None:
        zone_info(self.timezone)
        if self.run_days.nearest(self.run_days.first, forward=True) is None:
            raise Invalid(
                f"The schedule {self.summary!r} matches no date from {self.run_days.first} to {self.run_days.last}, "
                "so the DAG would never run. Check its rule."
            )

    def check_range(self, start: datetime | None, end: datetime | None) -> None:
        # Midnight in UTC, the usual way to write a bare date, may be the evening before in the schedule's zone.
        for moment in filter(None, (start, end)):
            if not (moment.time() == time(0) and self._covers(moment.date())):
                self._check_day(day_of(self.timezone, self.times, moment))

    def warning(self, now: datetime) -> str | None:
        final = self.run_days.nearest(self.run_days.last, forward=False)
        if final is None or final > (now + NOTICE).date():
            return None
        return f"The calendar schedule has no run after {final}. Add dates to it, or upgrade its holiday data."

    def business_date(self, run: Slot | datetime) -> date | None:
        """The selected date behind a slot or logical date. Between runs, that of the latest; None before the first."""
        day = day_of(self.timezone, self.times, run.start if isinstance(run, Slot) else run)
        self._check_day(day)
        return business_date_of(self.rule, self.open_days.has, (self.open_days.first, self.open_days.last), day)

    def explain(self, day: date) -> str:
        """Why there is a run on a local date, or why not."""
        self._check_day(day)
        found = expand(self.rule, self.open_days.has, (self.open_days.first, self.open_days.last), day, day)
        arriving = [move for move in found.moves if move.run == day]
        if self.run_days.has(day):
            reasons = "; ".join(self._arrival(move, day) for move in arriving)
            return f"run on {_named(day, day)} at {listed(map(clock, self.times))}: {reasons}"
        steps = [] if self.open_days.has(day) else [f"{self.calendar} is closed"]
        if arriving and self.rule.exclude:
            steps.append(f"excluded as {self.rule.exclude.description}")
        for move in found.moves:
            if move.selected == day != move.run:
                steps.append(self._departure(move))
        return f"no run on {_named(day, day)}: " + ("; ".join(steps) or f"the rule selects {self.rule.description}")

    def _arrival(self, move: Move, day: date) -> str:
        origin = _named(move.selected, day)
        if move.selected == day:
            return self.rule.selection
        if self.rule.after:
            return f"{self.rule.description}, counted from {origin}"
        if not self.rule.offset:
            return f"rolled from {origin}, when {self.calendar} is closed"
        if move.rolled and move.rolled != move.selected:
            origin = f"{_named(move.rolled, day)} (rolled from {origin})"
        return f"{business_days(self.rule.offset)} {'after' if self.rule.offset > 0 else 'before'} {origin}"

    def _departure(self, move: Move) -> str:
        if move.rolled is None or move.run is None:
            return "skipped"
        steps = [f"rolled to {_named(move.rolled, move.selected)}"] * (move.rolled != move.selected)
        steps += [f"its run is on {_named(move.run, move.selected)}"] * (move.run != move.rolled)
        excluded = self._covers(move.run) and not self.run_days.has(move.run)
        return "; ".join(steps) + ", which is excluded" * excluded

    def _covers(self, day: date) -> bool:
        return self.run_days.first <= day <= self.run_days.last

    def _check_day(self, day: date) -> None:
        if not self._covers(day):
            raise Invalid(
                f"The schedule on {self.calendar} is known from {self.run_days.first} to {self.run_days.last}, "
                f"not on {day}. Keep to those dates."
            )


def _named(day: date, beside: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1]}" + (f" {day.year}" if day.year != beside.year else "")


def stored_days(rule: Rule, is_open: IsOpen, known: tuple[date, date], year: int) -> tuple[DaySet, DaySet]:
    """The open days and the run days to store during a given year."""
    first = min([date(FIRST_YEAR, 1, 1), *(date(day.year - 1, 1, 1) for day in rule.dates[:1])])
    last = max([date(year + YEARS_AHEAD, 12, 31), *(date(day.year + 1, 12, 31) for day in rule.dates[-1:])])
    # Runs at either end depend on open days beyond it.
    margin = timedelta(days=3 * 366)
    open_days = DaySet.where(max(first - margin, known[0]), min(last + margin, known[1]), is_open)
    found = expand(rule, open_days.has, (open_days.first, open_days.last), first, last)
    return open_days, DaySet.where(found.first, found.last, found.runs().__contains__)
