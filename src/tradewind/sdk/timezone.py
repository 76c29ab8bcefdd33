"""Dates as authors see them: pendulum's, with naive ones taken to be in `[core] default_timezone`."""

import datetime as dt
from typing import Any, overload

import pendulum
from pendulum import DateTime
from pendulum.tz.local_timezone import get_local_timezone
from pendulum.tz.timezone import FixedTimezone, Timezone

from tradewind.config import author_settings

utc = pendulum.UTC
_Plain = dt.datetime  # Even while a test has put another class in its place.


def parse_timezone(name: str | int) -> Timezone | FixedTimezone:
    return pendulum.timezone(name)


def default_timezone() -> Timezone | FixedTimezone:
    name = author_settings().core.default_timezone
    if name.upper() == "UTC":
        return utc
    return get_local_timezone() if name == "system" else pendulum.timezone(name)


def utcnow() -> dt.datetime:
    return dt.datetime.now(utc)


def is_localized(value: dt.datetime) -> bool:
    return value.utcoffset() is not None


def is_naive(value: dt.datetime) -> bool:
    return value.utcoffset() is None


def make_aware(value: dt.datetime, timezone: dt.tzinfo | None = None) -> dt.datetime:
    if is_localized(value):
        raise ValueError(f"make_aware takes a naive datetime, and {value} has a time zone")
    # Of an hour that occurs twice, Airflow means the second.
    naive, zone = value.replace(fold=1), timezone or default_timezone()
    return zone.convert(naive) if isinstance(zone, Timezone) and zone is not utc else naive.replace(tzinfo=zone)


def make_naive(value: dt.datetime, timezone: dt.tzinfo | None = None) -> dt.datetime:
    if is_naive(value):
        raise ValueError(f"make_naive takes a datetime with a time zone, and {value} has none")
    local = value.astimezone(timezone or default_timezone())
    return dt.datetime.combine(local.date(), local.time())


@overload
def convert_to_utc(value: dt.datetime) -> DateTime: ...
@overload
def convert_to_utc(value: None) -> None: ...
def convert_to_utc(value: dt.datetime | None) -> DateTime | None:
    if value is None or (type(value) is DateTime and value.tzinfo is utc):
        return value
    if not isinstance(value, dt.datetime):
        raise TypeError(f"{value!r} is not a datetime: write, for example, datetime(2026, 1, 31)")
    # The constructor is several times cheaper than pendulum.instance.
    at = dt.datetime.astimezone(value if is_localized(value) else make_aware(value), dt.UTC)
    return DateTime(at.year, at.month, at.day, at.hour, at.minute, at.second, at.microsecond, utc)


def plain_utc(value: dt.datetime) -> dt.datetime:
    """The moment as messages carry it: the standard library's datetime, in UTC."""
    at = convert_to_utc(value)
    return _Plain.combine(at, _Plain.time(at), dt.UTC)


def coerce_datetime(v: dt.datetime | None, tz: dt.tzinfo | None = None) -> DateTime | None:
    return None if v is None else pendulum.instance(v if is_localized(v) else make_aware(v, tz))


def datetime(*args: Any, **kwargs: Any) -> dt.datetime:
    kwargs.setdefault("tzinfo", default_timezone())
    return dt.datetime(*args, **kwargs)


def parse(string: str, timezone: Any = None, *, strict: bool = False) -> DateTime:
    parsed = pendulum.parse(string, tz=timezone or default_timezone(), strict=strict)
    if not isinstance(parsed, DateTime):
        raise ValueError(f"{string!r} is not a date: write, for example, 2026-01-31T06:00:00Z")
    return parsed


def from_timestamp(timestamp: float, tz: str | Timezone | FixedTimezone = utc) -> DateTime:
    return pendulum.from_timestamp(timestamp).in_timezone(tz)


def name_of(zone: dt.tzinfo, at: dt.datetime) -> str:
    """The zone's IANA name or, if it has none, its offset at that moment, as in "+05:30"."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    _, found, name = getattr(zone, "_filename", "").rpartition("zoneinfo/")  # All that dateutil's zones know.
    if found:
        return str(name)
    offset = at.replace(tzinfo=zone).strftime("%z")
    return "UTC" if offset == "+0000" else f"{offset[:3]}:{offset[3:5]}"
