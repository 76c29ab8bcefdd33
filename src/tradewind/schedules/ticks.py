"""Local dates and times of day as instants: the one place that knows about clock changes.

Instants are POSIX seconds here, because they are compared far more often than they are shown.
"""

from bisect import bisect_right
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple, Protocol

from tradewind.model.errors import Invalid
from tradewind.schedules.base import INSTANT

# An IANA name, or a fixed offset in seconds east of UTC.
Zone = str | int

DAY = timedelta(days=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)


@lru_cache(maxsize=1024)
def zone_info(zone: Zone) -> tzinfo:
    from zoneinfo import ZoneInfo

    try:
        if isinstance(zone, int):
            return timezone(timedelta(seconds=zone))
        return UTC if zone.upper() == "UTC" else ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise Invalid(f"{zone!r} is not a time zone. Use an IANA name such as 'Europe/Helsinki'.") from None


class Days(Protocol):
    def nearest(self, day: date, forward: bool) -> date | None:
        """This day if it is one of them, or else the closest in the given direction."""


class Series(NamedTuple):
    """Some times of day on some days."""

    days: Days
    # Seconds since local midnight, in order.
    times: tuple[int, ...]
    # A job that runs in every hour follows elapsed time; any other follows the wall clock.
    hourly: bool = False


class Ticks:
    """The instants of several series in one zone. An instant that they share counts once."""

    def __init__(self, zone: Zone, *series: Series) -> None:
        self.zone = zone
        self._series = series

    def after(self, moment: datetime) -> datetime | None:
        return self._find(moment, forward=True)

    def at_or_after(self, moment: datetime) -> datetime | None:
        return self._find(moment - INSTANT, forward=True)

    def at_or_before(self, moment: datetime) -> datetime | None:
        return self._find(moment, forward=False)

    def before(self, moment: datetime) -> datetime | None:
        return self._find(moment - INSTANT, forward=False)

    def _find(self, moment: datetime, forward: bool) -> datetime | None:
        second = (moment - _EPOCH) // _SECOND
        today = moment.astimezone(zone_info(self.zone)).date()
        step = DAY if forward else -DAY
        # A clock change can push a day's ticks among those of its neighbour.
        first = today if _midnight(self.zone, today - step) is not None else today - step
        found = []
        for series in self._series:
            day = series.days.nearest(first, forward)
            while day is not None:
                midnight = _midnight(self.zone, day)
                origin, times = midnight or 0, series.times
                if midnight is None:
                    times = _instants(self.zone, day, times, series.hourly)
                index = bisect_right(times, second - origin) - (not forward)
                if 0 <= index < len(times):
                    found.append(origin + times[index])
                    if midnight is not None:
                        break
                day = series.days.nearest(day + step, forward)
        return _EPOCH + _SECOND * (min(found) if forward else max(found)) if found else None


def day_of(zone: Zone, times: tuple[int, ...], moment: datetime) -> date:
    """The local date of a moment; or the day before, for a tick that a clock change pushed past midnight."""
    today = moment.astimezone(zone_info(zone)).date()
    eve = today - DAY
    return eve if _midnight(zone, eve) is None and moment.timestamp() in _instants(zone, eve, times, False) else today


def _readings(zone: Zone, day: date, seconds: int) -> tuple[int, int]:
    """A wall time by the offset before a clock change, and by the offset after it."""
    wall = datetime(day.year, day.month, day.day, tzinfo=zone_info(zone)) + _SECOND * seconds
    return int(wall.timestamp()), int(wall.replace(fold=1).timestamp())


@lru_cache(maxsize=8192)
def _midnight(zone: Zone, day: date) -> int | None:
    """When a day starts, or None if a clock change touches it."""
    start = _readings(zone, day, 0)
    end = _readings(zone, day, 86400)
    return start[0] if start[0] == start[1] == end[0] - 86400 == end[1] - 86400 else None


@lru_cache(maxsize=4096)
def _instants(zone: Zone, day: date, times: tuple[int, ...], hourly: bool) -> tuple[int, ...]:
    instants: set[int] = set()
    for seconds in times:
        old, new = _readings(zone, day, seconds)
        if not hourly:
            # A missing time moves forward by the gap's length, and a repeated one fires on the second pass.
            instants.add(max(old, new))
        elif old <= new:
            instants.update((old, new))
    return tuple(sorted(instants))
