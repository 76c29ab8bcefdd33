"""Rules such as "the fifth business day after month end", and the dates that they give."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice
from typing import Literal, NamedTuple

from msgspec import Struct

from tradewind.schedules.open_days import IsOpen, Roll, add_open_days, roll_day
from tradewind.schedules.ticks import DAY
from tradewind.schedules.wording import MONTHS, WEEKDAYS, listed, ordinal

Period = Literal["week", "month", "quarter", "year"]
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


class Rule(Struct, frozen=True, omit_defaults=True):
    """Select dates, keep those in `months`, roll, offset, exclude. With nothing to select by, every open day."""

    # Counted within each `period` or, if `after`, from its last day.
    business_days: tuple[int, ...] = ()
    period: Period = "month"
    after: bool = False
    year_starts: int = 1
    days: tuple[int, ...] = ()
    # Monday is 0.
    weekdays: tuple[int, ...] = ()
    nth: tuple[int, ...] = ()
    dates: tuple[date, ...] = ()
    months: tuple[int, ...] = ()
    roll: Roll = "keep"
    offset: int = 0
    exclude: "Rule | None" = None

    @property
    def reach(self) -> int:
        """The most open days that can lie between a selected date and its run."""
        return abs(self.offset) + (max(self.business_days) if self.after else 0) + 1

    @property
    def selection(self) -> str:
        period = ("fiscal " if self.year_starts != 1 else "") + self.period
        if self.business_days:
            where = f"after {period} end" if self.after else f"of the {period}"
            text = f"the {listed(map(ordinal, self.business_days))} business day {where}"
        elif self.days:
            text = f"the {listed(map(ordinal, self.days))} day of the month"
        elif self.weekdays:
            names = listed(WEEKDAYS[day] for day in self.weekdays)
            text = f"the {listed(map(ordinal, self.nth))} {names} of the month" if self.nth else f"every {names}"
        else:
            text = "the listed dates" if self.dates else "every business day"
        if self.months:
            text += f" {'for' if self.after else 'in'} {listed(MONTHS[month - 1] for month in self.months)}"
        return text

    @property
    def description(self) -> str:
        text = self.selection
        if self.roll != "keep":
            text += ", skipped if closed" if self.roll == "skip" else f", {self.roll.replace('_', ' ')} if closed"
        if self.offset:
            text += f", {business_days(self.offset)} {'later' if self.offset > 0 else 'earlier'}"
        return text + (f", except {self.exclude.description}" if self.exclude else "")


def business_days(count: int) -> str:
    return f"{abs(count)} business day{'s' * (abs(count) != 1)}"


class Move(NamedTuple):
    selected: date
    # None if it was closed and skipped.
    rolled: date | None
    run: date | None


class Expansion(NamedTuple):
    # The days for which the data decides whether there is a run.
    first: date
    last: date
    # Every move that starts or ends among those days, and perhaps some neighbours.
    moves: list[Move]
    excluded: set[date]

    def runs(self) -> dict[date, date]:
        """Each run date with its business date: the latest of the selected dates that lead to it."""
        return {
            run: selected
            for selected, _, run in sorted(self.moves, key=lambda move: move.selected)
            if run and self.first <= run <= self.last and run not in self.excluded
        }


def expand(rule: Rule, is_open: IsOpen, known: tuple[date, date], first: date, last: date) -> Expansion:
    """Apply a rule to the days from `first` to `last`, with a calendar whose data spans `known`.

    A run near the edge of the data may depend on days beyond it. Plain weekdays stand in for those, only to find
    out roughly where that run falls: it is left out, and the range shrinks so as not to include it.
    """
    guessed = False

    def probe(day: date) -> bool:
        nonlocal guessed
        if known[0] <= day <= known[1]:
            return is_open(day)
        guessed = True
        return day.weekday() < 5

    first, last = max(first, known[0]), min(last, known[1])
    start, end = add_open_days(probe, first, -rule.reach), add_open_days(probe, last, rule.reach)
    moves = []
    guessed = False
    for selected, steps in _select(rule, probe, start, end):
        if selected is not None and (not rule.months or selected.month in rule.months):
            rolled = roll_day(probe, selected, rule.roll)
            run = rolled and add_open_days(probe, add_open_days(probe, rolled, steps), rule.offset)
            if not guessed:
                moves.append(Move(selected, rolled, run))
            elif run and run - known[0] < known[1] - run:
                first = max(first, run + DAY)
            elif run:
                last = min(last, run - DAY)
        guessed = False
    if rule.exclude is None:
        return Expansion(first, last, moves, set())
    other = expand(rule.exclude, is_open, known, first, last)
    return Expansion(other.first, other.last, moves, set(other.runs()))


def _select(rule: Rule, is_open: IsOpen, start: date, end: date) -> Iterator[tuple[date | None, int]]:
    """Each attempt to select a date, with the open days to count on from it. None where there is no such date."""
    if rule.dates:
        yield from ((day, 0) for day in rule.dates if start <= day <= end)
        return
    for days in _periods(rule.period, rule.year_starts, start, end):
        if rule.after:
            yield from ((days[-1], count) for count in rule.business_days)
        elif rule.business_days:
            for n in rule.business_days:
                yield _nth(filter(is_open, days if n > 0 else days[::-1]), n), 0
        elif rule.days:
            yield from ((days[n - (n > 0)], 0) for n in rule.days if abs(n) <= len(days))
        elif rule.weekdays:
            for weekday in rule.weekdays:
                alike = [day for day in days if day.weekday() == weekday]
                chosen = [alike[n - (n > 0)] for n in rule.nth if abs(n) <= len(alike)] if rule.nth else alike
                yield from ((day, 0) for day in chosen)
        else:
            yield from ((day if is_open(day) else None, 0) for day in days)


def _nth(days: Iterator[date], n: int) -> date | None:
    return next(islice(days, abs(n) - 1, None), None)


def _periods(period: Period, year_starts: int, start: date, end: date) -> Iterator[list[date]]:
    """The days of each period that overlaps the range."""
    if period == "week":
        opens = start - timedelta(start.weekday())
    else:
        opens = _add_months(start, -((start.month - year_starts) % _MONTHS_IN[period]))
    while opens <= end:
        following = opens + timedelta(7) if period == "week" else _add_months(opens, _MONTHS_IN[period])
        yield list(map(date.fromordinal, range(opens.toordinal(), following.toordinal())))
        opens = following


def _add_months(day: date, count: int) -> date:
    """The first day of a later or earlier month."""
    year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
    return date(year, month + 1, 1)


def business_date_of(rule: Rule, is_open: IsOpen, known: tuple[date, date], day: date) -> date | None:
    """The business date of the latest run on or before a day."""
    # A scheduled run is found by the first, narrow look.
    for days_back in (0, 40, 400, 15000):
        if runs := expand(rule, is_open, known, day - timedelta(days_back), day).runs():
            return runs[max(runs)]
    return None
