"""Business calendars and schedules on them.

Every task executes its DAG file, so building these objects only notes the arguments. They are checked, and
holidays and date files are read, on first use; parsing the DAG is such a use.
"""

import copy
import os
import sys
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

from tradewind.model.errors import Invalid
from tradewind.schedules import BusinessSchedule, holiday_data
from tradewind.schedules.business import stored_days
from tradewind.schedules.date_rules import Rule, business_date_of
from tradewind.schedules.open_days import IsOpen, add_open_days, roll_day
from tradewind.schedules.rule_words import parse_day, parse_roll, parse_rule, parse_times, parse_weekdays, several
from tradewind.schedules.ticks import day_of
from tradewind.schedules.wording import WEEKDAYS, listed
from tradewind.sdk.files import read_text
from tradewind.sdk.time_values import Timezone, to_utc, zone_of
from tradewind.sdk.timetables import BuiltInTimetable

Day = date | str
_BASES = ("base", "weekend", "all_open", "any_open")
# For calendars that need no data.
_ALL_YEARS = range(1900, 2200)


class _Days(NamedTuple):
    name: str
    is_open: IsOpen
    years: range
    uses_holidays: bool = False


class Calendar:
    """A set of open days: `Calendar("XNYS") & Calendar("GB-ENG", closed=[{"file": "shutdown.txt"}])`.

    Date files are found from `folder`: by default that of the file which builds the calendar.
    """

    def __init__(
        self,
        base: "CalendarLike | None" = None,
        *,
        weekend: Iterable[str] | None = None,
        all_open: "Iterable[CalendarLike] | None" = None,
        any_open: "Iterable[CalendarLike] | None" = None,
        open: Any = None,
        closed: Any = None,
        folder: str | os.PathLike[str] | None = None,
    ) -> None:
        lists = {"weekend": weekend, "all_open": all_open, "any_open": any_open, "open": open, "closed": closed}
        self._words: dict[str, Any] = {word: several(value) for word, value in lists.items() if value is not None}
        if base is not None:
            self._words["base"] = base
        self._folder = _callers_folder() if folder is None else os.fspath(folder)

    def __and__(self, other: "CalendarLike") -> "Calendar":
        return Calendar(all_open=[self, other])

    def __or__(self, other: "CalendarLike") -> "Calendar":
        return Calendar(any_open=[self, other])

    def __repr__(self) -> str:
        return f"Calendar({', '.join(f'{word}={value!r}' for word, value in self._words.items())})"

    @property
    def name(self) -> str:
        return self._days.name

    def is_open(self, day: Day) -> bool:
        return self._is_open(parse_day(day))

    def add(self, day: Day, count: int) -> date:
        """The `count`th open day after `day`, or before it if negative."""
        return add_open_days(self._is_open, parse_day(day), count)

    def roll(self, day: Day, roll: str = "following") -> date | None:
        """The day itself if it is open, or else where this convention moves it."""
        return roll_day(self._is_open, parse_day(day), parse_roll(roll))

    def open_days(self, first: Day, last: Day) -> list[date]:
        """The open days from `first` to `last`, both included."""
        start = parse_day(first)
        return list(filter(self._is_open, (start + timedelta(n) for n in range((parse_day(last) - start).days + 1))))

    def _is_open(self, day: date) -> bool:
        name, is_open, years, _ = self._days
        if day.year not in years:
            raise Invalid(
                f"The calendar {name} has data for {years[0]} to {years[-1]}, not for {day}. Keep to those years."
            )
        return is_open(day)

    @property
    def _known(self) -> tuple[date, date]:
        return date(self._days.years[0], 1, 1), date(self._days.years[-1], 12, 31)

    @cached_property
    def _days(self) -> _Days:
        base = self._base()
        if "open" not in self._words and "closed" not in self._words:
            return base
        opened, closed = (_read_dates(self._folder, self._words.get(word, [])) for word in ("open", "closed"))
        years = base.years
        if opened and len(parse_weekdays(self._words.get("weekend", []))) == len(WEEKDAYS):
            # Nothing but a list of dates, which says nothing of other years.
            years = range(min(opened).year, max(opened).year + 1)

        def is_open(day: date) -> bool:
            return day not in closed and (day in opened or base.is_open(day))

        return _Days(f"{_operand(base)} as amended", is_open, years, base.uses_holidays)

    def _base(self) -> _Days:
        given = [word for word in _BASES if word in self._words]
        if len(given) != 1:
            raise Invalid(f"A calendar takes exactly one of {listed(_BASES, 'or')}, such as Calendar('XNYS').")
        word, value = given[0], self._words[given[0]]
        if word == "weekend":
            weekend = parse_weekdays(value)
            name = f"weekend {listed([WEEKDAYS[day][:3] for day in weekend] or ['none'])}"
            return _Days(name, lambda day: day.weekday() not in weekend, _ALL_YEARS)
        if word == "base":
            if not isinstance(value, str):
                return _calendar(value, self._folder)._days
            if value == "weekdays":
                return _Days(value, lambda day: day.weekday() < 5, _ALL_YEARS)
            return _Days(value, partial(holiday_data.is_working_day, value), holiday_data.years_of(value), True)
        parts = [_calendar(each, self._folder)._days for each in value]
        if not parts:
            raise Invalid(f"`{word}` is empty. List the calendars to combine.")
        combine, sign = (all, " & ") if word == "all_open" else (any, " | ")
        name = sign.join(map(_operand, parts))
        years = range(max(part.years.start for part in parts), min(part.years.stop for part in parts))
        if not years:
            raise Invalid(f"The calendars in {name} have no year of data in common. Extend their date lists.")
        uses_holidays = any(part.uses_holidays for part in parts)
        return _Days(name, lambda day: combine(part.is_open(day) for part in parts), years, uses_holidays)


CalendarLike = Calendar | str | Mapping[str, Any]


class CalendarSchedule(BuiltInTimetable):
    """Runs on the dates that a rule picks from a calendar, at local times in `timezone` or else the DAG's."""

    def __init__(
        self,
        *,
        calendar: CalendarLike,
        business_day: int | str | Iterable[int] | None = None,
        of: str | None = None,
        after: str | None = None,
        year_starts: int | None = None,
        day: int | Iterable[int] | None = None,
        weekday: str | Iterable[str] | None = None,
        nth: int | Iterable[int] | None = None,
        dates: Any = None,
        months: int | Iterable[int] | None = None,
        roll: str | None = None,
        offset: int | None = None,
        exclude: Mapping[str, Any] | None = None,
        at: str | time | Iterable[str | time] = "00:00",
        timezone: Timezone | None = None,
        folder: str | os.PathLike[str] | None = None,
    ) -> None:
        self._folder = _callers_folder() if folder is None else os.fspath(folder)
        self.calendar = _calendar(calendar, self._folder)
        self._at = at
        self._timezone = timezone
        self._words = {
            "business_day": business_day,
            "of": of,
            "after": after,
            "year_starts": year_starts,
            "day": day,
            "weekday": weekday,
            "nth": nth,
            "dates": dates,
            "months": months,
            "roll": roll,
            "offset": offset,
            "exclude": exclude,
        }

    def serialize(self) -> dict[str, Any]:
        words = {word: value for word, value in self._words.items() if value is not None}
        more = {"calendar": self.calendar, "at": self._at, "timezone": self._zone, "folder": self._folder}
        return {word: _plain(value) for word, value in (words | more).items()}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(**data)

    def business_date(self, logical_date: datetime) -> date | None:
        """The selected date behind a run. For a manual run, that of the latest run up to its day, if any."""
        day = day_of(self._zone, self._times, to_utc(logical_date))
        self.calendar.is_open(day)  # Refuses a year outside the data.
        return business_date_of(self._rule, self.calendar._days.is_open, self.calendar._known, day)

    def explain(self, day: Day) -> str:
        """Why there is a run on a local date, or why not."""
        return self._schedule.explain(parse_day(day))

    def context(self, logical_date: datetime | None) -> dict[str, Any]:
        return {"business_date": logical_date and self.business_date(logical_date), "calendar": self.calendar}

    def _in_zone(self, timezone: Timezone) -> Self:
        if self._timezone is not None:
            return self
        # A copy, since DAGs in different zones may share one schedule.
        bound = copy.copy(self)
        bound._timezone = timezone
        vars(bound).pop("_schedule", None)
        return bound

    def _as_schedule(self) -> BusinessSchedule:
        return self._schedule

    @property
    def _zone(self) -> str | int:
        return "UTC" if self._timezone is None else zone_of(self._timezone)

    @cached_property
    def _times(self) -> tuple[int, ...]:
        return parse_times(self._at)

    @cached_property
    def _rule(self) -> Rule:
        return parse_rule(self._words, partial(_read_dates, self._folder))

    @cached_property
    def _schedule(self) -> BusinessSchedule:
        rule, days = self._rule, self.calendar._days
        for day in rule.dates:
            self.calendar.is_open(day)  # Refuses a year outside the data.
        stored = stored_days(rule, days.is_open, self.calendar._known, datetime.now(UTC).year)
        version = holiday_data.data_version() if days.uses_holidays else ""
        return BusinessSchedule(rule, self._times, self._zone, days.name, version, *stored)


def _calendar(value: CalendarLike, folder: str) -> Calendar:
    if isinstance(value, Calendar):
        return value
    if isinstance(value, str):
        return Calendar(value, folder=folder)
    words = (*_BASES, "open", "closed")
    if not isinstance(value, Mapping) or not set(value) <= {*words, "folder"}:
        raise Invalid(f"{value!r} is not a calendar. Give a name in quotes, or a mapping of {listed(words)}.")
    return Calendar(**{"folder": folder, **value})


def _operand(days: _Days) -> str:
    return f"({days.name})" if " " in days.name else days.name


def _callers_folder() -> str:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals is globals():
        frame = frame.f_back
    return os.path.dirname(os.path.abspath(frame.f_code.co_filename))


def _read_dates(folder: str, entries: Any) -> frozenset[date]:
    from tradewind.schedules.date_files import parse_dates

    dates: set[date] = set()
    for entry in several(entries):
        if isinstance(entry, Mapping) and set(entry) == {"file"}:
            path = os.path.normpath(os.path.join(folder, entry["file"]))
            try:
                dates |= parse_dates(read_text(path), os.fspath(entry["file"]))
            except UnicodeDecodeError:
                raise Invalid(f"The date file {path} is not UTF-8 text. Save it as text or CSV in UTF-8.") from None
            except OSError as error:
                raise Invalid(f"The date file {path} cannot be read: {error.strerror}. Check its path.") from None
        else:
            try:
                dates.add(parse_day(entry))
            except Invalid:
                raise Invalid(f"{entry!r} is not a date. Write YYYY-MM-DD, or {{'file': path}} for a file.") from None
    return frozenset(dates)


def _plain(value: Any) -> Any:
    """An argument as JSON data."""
    match value:
        case None | str() | int():
            return value
        case Calendar():
            return _plain(value._words | {"folder": value._folder})
        case Mapping():
            return {word: _plain(each) for word, each in value.items()}
        case set() | frozenset():
            return sorted(map(_plain, value), key=str)
        case Iterable():
            return list(map(_plain, value))
    return str(value)
