"""Business calendars as sets of open days, and the arithmetic on them."""

import zlib
from collections.abc import Callable
from datetime import date, timedelta
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from tradewind.model.errors import Invalid
from tradewind.schedules.ticks import DAY

IsOpen = Callable[[date], bool]
Roll = Literal["following", "preceding", "modified_following", "modified_preceding", "skip", "keep"]

_LONGEST_CLOSURE = timedelta(days=5 * 366)


def add_open_days(is_open: IsOpen, day: date, count: int) -> date:
    """The `count`th open day strictly after `day`, or before it if negative."""
    step = DAY if count > 0 else -DAY
    for _ in range(abs(count)):
        start, day = day, day + step
        while not is_open(day):
            day += step
            if abs(day - start) > _LONGEST_CLOSURE:
                raise Invalid(f"The calendar has no open day from {start} to {day}. Check what it combines and closes.")
    return day


def roll_day(is_open: IsOpen, day: date, roll: Roll) -> date | None:
    """Where a date goes if it is closed. None means nowhere."""
    if roll == "keep" or is_open(day):
        return day
    if roll == "skip":
        return None
    direction = 1 if roll.endswith("following") else -1
    if not roll.startswith("modified"):
        return add_open_days(is_open, day, direction)
    for step in (DAY * direction, DAY * -direction):
        moved = day
        while (moved := moved + step).month == day.month:
            if is_open(moved):
                return moved
    return None


class DaySet(Struct, frozen=True):
    """Some of the days from `first` to `last`. Nothing is known of the others."""

    first: date
    last: date
    # One byte for each day, compressed: decades take a few hundred bytes.
    packed: bytes

    @classmethod
    def where(cls, first: date, last: date, test: Callable[[date], bool]) -> "DaySet":
        days = map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1))
        return cls(first, last, zlib.compress(bytes(map(test, days))))

    def has(self, day: date) -> bool:
        return self.first <= day <= self.last and _unpack(self.packed)[(day - self.first).days] == 1

    def nearest(self, day: date, forward: bool) -> date | None:
        flags, index = _unpack(self.packed), (day - self.first).days
        found = flags.find(1, max(index, 0)) if forward else flags.rfind(1, 0, max(index + 1, 0))
        return None if found < 0 else self.first + timedelta(found)


_unpack = lru_cache(maxsize=1024)(zlib.decompress)
