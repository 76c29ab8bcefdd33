"""The words in which authors write a calendar rule, checked and turned into a `Rule`."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, time
from typing import Any, cast, get_args

from tradewind.model.errors import Invalid
from tradewind.schedules.date_rules import Period, Rule
from tradewind.schedules.open_days import Roll
from tradewind.schedules.wording import WEEKDAYS, listed

_SELECTORS = ("business_day", "day", "weekday", "dates")
_WORDS = (*_SELECTORS, "of", "after", "year_starts", "nth", "months", "roll", "offset", "exclude")
_MOST_BUSINESS_DAYS = 366


def parse_rule(words: Mapping[str, Any], read_dates: Callable[[Any], Iterable[date]]) -> Rule:
    if not isinstance(words, Mapping):
        raise Invalid(
            f"{words!r} is not a calendar rule. Give a mapping such as {{'business_day': -1, 'of': 'month'}}."
        )
    words = {word: value for word, value in words.items() if value is not None}
    if unknown := [repr(word) for word in words if word not in _WORDS]:
        raise Invalid(f"A calendar rule has no {listed(unknown)}. Its words are {listed(_WORDS)}.")
    selectors = [word for word in _SELECTORS if word in words]
    if len(selectors) != 1:
        raise Invalid(f"A calendar rule selects its dates by exactly one of {listed(_SELECTORS, 'or')}.")
    fields: dict[str, Any] = {}
    if selectors == ["business_day"]:
        fields = _business_day(words)
    elif "roll" not in words:
        raise Invalid(
            f"`{selectors[0]}` may select a closed day, so say what happens then with `roll`: "
            f"{listed(get_args(Roll), 'or')}."
        )
    else:
        fields["roll"] = parse_roll(words.pop("roll"))
    if "day" in words:
        fields["days"] = _numbers("day", words.pop("day"), -31, 31)
    if "weekday" in words:
        fields["weekdays"] = parse_weekdays(words.pop("weekday"))
        if not fields["weekdays"]:
            raise Invalid("`weekday` is empty. Name at least one day.")
        if "nth" in words:
            fields["nth"] = _numbers("nth", words.pop("nth"), -5, 5)
    if "dates" in words:
        fields["dates"] = tuple(sorted(read_dates(words.pop("dates"))))
        if not fields["dates"]:
            raise Invalid("`dates` is empty. List at least one date.")
    if "months" in words:
        fields["months"] = _numbers("months", words.pop("months"), 1, 12)
    if offset := words.pop("offset", 0):
        fields["offset"] = _number("offset", offset, -_MOST_BUSINESS_DAYS, _MOST_BUSINESS_DAYS)
    if "exclude" in words:
        other = words.pop("exclude")
        # Dates that are listed to be left out mean those very dates.
        listed_only = isinstance(other, Mapping) and "dates" in other
        fields["exclude"] = parse_rule({"roll": "keep", **other} if listed_only else other, read_dates)
    if words:
        raise Invalid(
            f"{listed(f'`{word}`' for word in words)} has no meaning in this `{selectors[0]}` rule. Remove it."
        )
    return Rule(**fields)


def _business_day(words: dict[str, Any]) -> dict[str, Any]:
    which = words.pop("business_day")
    if which == "every":
        return {}
    if ("of" in words) == ("after" in words):
        raise Invalid(
            "`business_day` is 'every', or a number with either `of` (week, month, quarter or year) "
            "or `after` (month_end, quarter_end or year_end)."
        )
    if after := "after" in words:
        period = _choice("after", words.pop("after"), ("month_end", "quarter_end", "year_end")).removesuffix("_end")
    else:
        period = _choice("of", words.pop("of"), get_args(Period))
    numbers = _numbers("business_day", which, 1 if after else -_MOST_BUSINESS_DAYS, _MOST_BUSINESS_DAYS)
    fields = {"business_days": numbers, "period": period, "after": after}
    if period in ("quarter", "year") and "year_starts" in words:
        fields["year_starts"] = _number("year_starts", words.pop("year_starts"), 1, 12)
    return fields


def several(value: Any) -> list[Any]:
    """A word takes one value or a list of them."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]


def _choice(word: str, value: Any, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise Invalid(f"`{word}` is {listed(choices, 'or')}, not {value!r}.")
    return str(value)


def _number(word: str, value: Any, lowest: int, highest: int) -> int:
    if type(value) is not int or value == 0 or not lowest <= value <= highest:
        backwards = f" or from -1 to {lowest}" if lowest < 0 else ""
        raise Invalid(f"`{word}` takes a whole number from 1 to {highest}{backwards}, not {value!r}.")
    return value


def _numbers(word: str, value: Any, lowest: int, highest: int) -> tuple[int, ...]:
    numbers = {_number(word, each, lowest, highest) for each in several(value) or [value]}
    return tuple(sorted(numbers, key=lambda number: (number < 0, number)))


def parse_roll(value: Any) -> Roll:
    return cast(Roll, _choice("roll", value, get_args(Roll)))


def parse_weekdays(value: Any) -> tuple[int, ...]:
    names = {name[:size].lower(): number for number, name in enumerate(WEEKDAYS) for size in (3, None)}
    try:
        return tuple(sorted({names[str(each).lower()] for each in several(value)}))
    except KeyError as error:
        raise Invalid(f"{error} is not a weekday. Use mon, tue, wed, thu, fri, sat or sun.") from None


def parse_times(value: Any) -> tuple[int, ...]:
    """Times of day as seconds since midnight."""
    times = set()
    for each in several(value) or [value]:
        text = each.isoformat() if isinstance(each, time) else str(each).strip()
        match = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", text)
        if match is None:
            raise Invalid(f"`at` takes a local time in quotes, such as '18:30', or a list of them, not {each!r}.")
        times.add(int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3] or 0))
    return tuple(sorted(times))


def parse_day(value: Any) -> date:
    """A date, ISO text, or a datetime's date in its own zone."""
    try:
        day = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
        return date(day.year, day.month, day.day)
    except (ValueError, AttributeError):
        raise Invalid(f"{value!r} is not a date. Write YYYY-MM-DD.") from None
