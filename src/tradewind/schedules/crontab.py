"""Cron expressions as dates and times of day. croniter reads them, and never sees a time zone."""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from tradewind.model.errors import Invalid
from tradewind.schedules.ticks import Series, Ticks, Zone

PRESETS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 */3 *",
    "@yearly": "0 0 1 1 *",
}
_ALIASES = PRESETS | {"@midnight": PRESETS["@daily"], "@annually": PRESETS["@yearly"]}


class CronDays(NamedTuple):
    # An expression that matches each midnight of the days.
    expression: str

    def nearest(self, day: date, forward: bool) -> date | None:
        return _nearest_day(self.expression, day, forward)


@lru_cache(maxsize=16384)
def _nearest_day(expression: str, day: date, forward: bool) -> date | None:
    from croniter import CroniterBadDateError, croniter

    if expression == "0 0 * * *":
        return day
    start = datetime(day.year, day.month, day.day) + timedelta(hours=-1 if forward else 1)
    # The year field spans 1970 to 2099.
    walk = croniter(expression, start, max_years_between_matches=130)
    try:
        return (walk.get_next(datetime) if forward else walk.get_prev(datetime)).date()
    except CroniterBadDateError:
        return None


def fields_of(expression: str) -> list[str]:
    """Minute, hour, day of month, month and weekday; then second and year, if given."""
    return _ALIASES.get(expression.strip().lower(), expression).split()


@lru_cache(maxsize=8192)
def series_of(expression: str) -> Series:
    from croniter import croniter

    fields = fields_of(expression)
    if not 5 <= len(fields) <= 7:
        raise Invalid(
            f"The schedule {expression!r} is not a cron expression. Give five fields (minute, hour, day of month, "
            f"month, weekday) or one of {', '.join(PRESETS)}, @once and @continuous. For no schedule, give None."
        )
    try:
        expanded = croniter.expand(" ".join(fields))[0]
    except ValueError as error:
        raise Invalid(
            f"The cron expression {expression!r} is not valid: {str(error).rstrip('.')}. Its fields are the minute "
            "(0-59), hour (0-23), day of month (1-31), month (1-12) and weekday (0-7)."
        ) from None

    def values(index: int, size: int) -> list[int]:
        return list(range(size)) if "*" in expanded[index] else sorted({int(value) for value in expanded[index]})

    minutes, hours, seconds = values(0, 60), values(1, 24), values(5, 60) if len(fields) > 5 else [0]
    times = tuple(hour * 3600 + minute * 60 + second for hour in hours for minute in minutes for second in seconds)
    year = ["0", fields[6]] if len(fields) == 7 else []
    return Series(CronDays(" ".join(["0", "0", *fields[2:5], *year])), times, hourly=len(hours) == 24)


@lru_cache(maxsize=8192)
def cron_ticks(zone: Zone, *expressions: str) -> Ticks:
    return Ticks(zone, *map(series_of, expressions))


def check_cron(expression: str) -> None:
    if series_of(expression).days.nearest(date(1970, 1, 1), forward=True) is None:
        raise Invalid(
            f"The cron expression {expression!r} matches no date, so the DAG would never run. "
            "Check its day of month, month and weekday, or give None for a DAG that is only triggered."
        )


def cron_warning(expression: str) -> str | None:
    for part in re.split(r"[\s,]+", expression):
        if re.fullmatch(r"r(\(.*\))?(/\d+)?", part, re.IGNORECASE):
            return f"In {expression!r}, {part} is drawn at random whenever the scheduler starts. Give a fixed value."
        if same := re.fullmatch(r"(\w+)-\1(/\d+)?", part, re.IGNORECASE):
            return (
                f"In {expression!r}, {part} goes round the field's whole range. For that value alone, write {same[1]}."
            )
    return None
