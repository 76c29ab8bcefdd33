"""Authors' datetimes, zones and lengths of time, to and from the plain forms that schedules use."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

import pendulum
from dateutil.relativedelta import relativedelta, weekday
from pendulum import DateTime

from tradewind.model.errors import Invalid
from tradewind.schedules.spans import Relative, Span
from tradewind.schedules.ticks import Zone, zone_info
from tradewind.sdk.timezone import name_of

Duration = timedelta | relativedelta
Timezone = str | int | tzinfo


def to_utc(moment: datetime) -> datetime:
    """An author's datetime as a standard-library one in UTC."""
    offset = moment.utcoffset() if isinstance(moment, datetime) else None
    if offset is None:
        raise Invalid(f"{moment!r} is not a datetime with a time zone. Use pendulum.datetime(..., tz=...).")
    return datetime.combine(moment.date(), moment.time(), UTC).replace(fold=0) - offset


def to_pendulum(moment: datetime) -> DateTime:
    """A datetime in UTC as authors get it."""
    return DateTime(*moment.timetuple()[:6], moment.microsecond, tzinfo=pendulum.UTC)


def zone_of(timezone: Timezone) -> Zone:
    if isinstance(timezone, int):
        return timezone
    if not isinstance(timezone, str | tzinfo):
        raise Invalid(f"{timezone!r} is not a time zone. Give one such as 'Europe/Helsinki'.")
    name = timezone if isinstance(timezone, str) else name_of(timezone, datetime(2000, 1, 1))
    if isinstance(timezone, tzinfo) and name != name_of(timezone, datetime(2000, 7, 1)):
        raise Invalid(f"The time zone {timezone!r} changes its clocks but has no name. Give one such as 'Europe/Oslo'.")
    fixed = re.fullmatch(r"([+-])(\d\d):?(\d\d)", name)
    return int(f"{fixed[1]}1") * (int(fixed[2]) * 3600 + int(fixed[3]) * 60) if fixed else name


def pendulum_zone(timezone: Timezone) -> pendulum.Timezone | pendulum.FixedTimezone:
    zone = zone_of(timezone)
    zone_info(zone)
    return pendulum.timezone(zone)


_RELATIVE_FIELDS = ("years", "months", "days", "leapdays", "hours", "minutes", "seconds", "microseconds")
_ABSOLUTE_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")


def span_of(length: Duration) -> Span:
    if isinstance(length, timedelta):
        return timedelta(seconds=length.total_seconds())
    if not isinstance(length, relativedelta):
        raise Invalid(f"{length!r} is not a length of time. Give a timedelta or a relativedelta.")
    fields = [(name, value) for name in _RELATIVE_FIELDS if (value := getattr(length, name))]
    fields += [(name, value) for name in _ABSOLUTE_FIELDS if (value := getattr(length, name)) is not None]
    return Relative(tuple(fields), (length.weekday.weekday, length.weekday.n) if length.weekday else None)


def dump_duration(length: Duration) -> float | dict[str, Any]:
    span = span_of(length)
    if isinstance(span, timedelta):
        return span.total_seconds()
    return dict(span.fields) | ({"weekday": list(span.weekday)} if span.weekday else {})


def load_duration(data: float | dict[str, Any]) -> Duration:
    if not isinstance(data, dict):
        return timedelta(seconds=data)
    fields = dict(data)
    day = fields.pop("weekday", None)
    return relativedelta(**fields, weekday=weekday(*day) if day else None)
