"""Lengths of time as plain data. They are added in UTC, so a day is always 24 hours."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from msgspec import Struct

if TYPE_CHECKING:
    from dateutil.relativedelta import relativedelta


class Relative(Struct, frozen=True, omit_defaults=True):
    """A dateutil `relativedelta`: the arguments that it was given."""

    fields: tuple[tuple[str, int | float], ...] = ()
    # Monday is 0; then which one, or None for the next.
    weekday: tuple[int, int | None] | None = None


Span = timedelta | Relative


@lru_cache(maxsize=1024)
def duration(span: Span) -> "timedelta | relativedelta":
    """The span as something to add to a datetime."""
    if isinstance(span, timedelta):
        return span
    from dateutil.relativedelta import relativedelta, weekday

    fields: dict[str, Any] = dict(span.fields)
    return relativedelta(**fields, weekday=span.weekday and weekday(*span.weekday))


def nominal(span: Span) -> timedelta:
    """Its rough length, with months of 30 days and years of 365."""
    delta = duration(span)
    if isinstance(delta, timedelta):
        return delta
    days = delta.years * 365 + delta.months * 30 + delta.days
    return timedelta(days, delta.seconds, delta.microseconds, minutes=delta.minutes, hours=delta.hours)


def advances(span: Span) -> bool:
    """Whether adding it again and again keeps moving forward, as `relativedelta(day=1)` does not."""
    moment = datetime(2000, 1, 1, tzinfo=UTC)
    for _ in range(3):
        previous, moment = moment, moment + duration(span)
        if moment <= previous:
            return False
    return nominal(span) > timedelta(0)
