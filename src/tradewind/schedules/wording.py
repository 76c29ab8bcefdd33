"""Schedules in plain English."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from tradewind.schedules.crontab import fields_of, series_of
from tradewind.schedules.spans import Relative, Span, duration

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def listed(words: Iterable[str], last: str = "and") -> str:
    *most, final = words
    return f"{', '.join(most)} {last} {final}" if most else final


def ordinal(number: int) -> str:
    """1st, 2nd and so on; negative numbers count from the end."""
    if number < 0:
        return "last" if number == -1 else f"{ordinal(-number)} last"
    return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}" + (f":{seconds % 60:02}" if seconds % 60 else "")


def describe_span(span: Span) -> str:
    """What follows "Every": 'day', or '1 hour and 30 minutes'."""
    parts: dict[str, float]
    if isinstance(span, Relative):
        parts = dict(span.fields)
        if span.weekday or not all(unit.endswith("s") for unit in parts):
            return str(duration(span))
    else:
        seconds = span.seconds % 60 + span.microseconds / 1e6
        parts = {
            "days": span.days,
            "hours": span.seconds // 3600,
            "minutes": span.seconds // 60 % 60,
            "seconds": seconds,
        }
    words = [f"{count:g} {unit[:-1] if count == 1 else unit}" for unit, count in parts.items() if count]
    return words[0].removeprefix("1 ") if len(words) == 1 else listed(words or ["0 seconds"])


def _ranges(values: Iterable[int], name: Callable[[int], str] = str) -> str:
    runs: list[list[int]] = []
    for value in sorted(set(values)):
        if runs and runs[-1][-1] == value - 1:
            runs[-1].append(value)
        else:
            runs.append([value])
    words: list[str] = []
    for run in runs:
        words += [f"{name(run[0])} to {name(run[-1])}"] if len(run) > 2 else map(name, run)
    return listed(words)


def _period(times: Sequence[int], cycle: int) -> str | None:
    """'Every 5 minutes', if the times divide the cycle evenly from its start."""
    step = cycle // len(times)
    if times[0] or step * len(times) != cycle or any(b - a != step for a, b in pairwise(times)):
        return None
    size, unit = next(each for each in ((3600, "hour"), (60, "minute"), (1, "second")) if step % each[0] == 0)
    return f"Every {unit}" if step == size else f"Every {step // size} {unit}s"


def _times(times: Sequence[int]) -> str:
    if len(times) <= 6:
        return "At " + listed(map(clock, times))
    if period := _period(times, 86400):
        return period
    hours = sorted({time // 3600 for time in times})
    within = sorted({time % 3600 for time in times})
    text = _period(within, 3600)
    if text is None:
        text = f"At minute {_ranges(time // 60 for time in within)}"
        if any(time % 60 for time in within):
            text += f", second {_ranges(time % 60 for time in within)},"
        text += " of every hour" if len(hours) == 24 else " of each hour"
    if len(hours) == 24:
        return text
    if hours[-1] - hours[0] == len(hours) - 1:
        return f"{text} from {clock(times[0])} to {clock(times[-1])}"
    return f"{text.replace(' of each hour', '')} in hours {_ranges(hours)}"


def describe_cron(expression: str) -> str:
    from croniter import croniter

    fields = fields_of(expression)
    text = _times(series_of(expression).times)
    expanded, nth = croniter.expand(" ".join(fields))[:2]
    numbers = [[value for value in field if isinstance(value, int)] for field in expanded]
    days = []
    if nearest := re.fullmatch(r"(\d+)w|w(\d+)", fields[2], re.IGNORECASE):
        days.append(f"the weekday nearest the {ordinal(int(nearest[1] or nearest[2]))}")
    elif "*" not in expanded[2]:
        words = [_ranges(numbers[2], ordinal)] if numbers[2] else []
        days.append(f"the {listed(words + ['last day'] * (len(expanded[2]) > len(numbers[2])))}")
    if nth:
        ranks = ((ordinal(n) if isinstance(n, int) else "last", day) for day in nth for n in sorted(nth[day], key=str))
        days.append("the " + listed(f"{rank} {WEEKDAYS[(int(day) - 1) % 7]}" for rank, day in ranks))
    elif numbers[4]:
        days.append(_ranges(((day - 1) % 7 for day in numbers[4]), WEEKDAYS.__getitem__))
    if days:
        text += " on " + (" if it is " if nth else " and on ").join(days)
    if (nth or "*" not in expanded[2]) and not numbers[3] and (nth or not numbers[4]):
        text += " of the month"
    if numbers[3]:
        text += " in " + _ranges(numbers[3], lambda month: MONTHS[month - 1])
    if len(numbers) == 7 and numbers[6]:
        text += " in " + _ranges(numbers[6])
    return text
