"""Branching on, and waiting for, the day of the week or the time of day."""

import datetime as dt
import enum
from collections.abc import Iterable
from typing import Any

from tradewind.sdk import timezone
from tradewind.sdk.branching import BaseBranchOperator, Choice
from tradewind.sdk.context import Context
from tradewind.sdk.exceptions import AirflowException
from tradewind.sdk.sensors import BaseSensorOperator

Bound = dt.datetime | dt.time | None


class WeekDay(enum.IntEnum):
    MONDAY = 1
    TUESDAY = 2
    WEDNESDAY = 3
    THURSDAY = 4
    FRIDAY = 5
    SATURDAY = 6
    SUNDAY = 7

    @classmethod
    def convert(cls, day: "str | WeekDay") -> "WeekDay":
        if isinstance(day, WeekDay):
            return day
        if not isinstance(day, str) or day.strip().upper() not in cls.__members__:
            raise ValueError(f"{day!r} is not a day of the week: write it in full, as in 'Monday'")
        return cls[day.strip().upper()]

    get_weekday_number = convert

    @classmethod
    def validate_week_day(cls, week_day: "Days") -> set[int]:
        is_many = isinstance(week_day, Iterable) and not isinstance(week_day, str)
        return set(map(cls.convert, week_day if is_many else [week_day]))  # type: ignore[arg-type]


Days = str | WeekDay | Iterable[str | WeekDay]


def _moment(context: Context, of_the_run: bool) -> dt.datetime:
    return context.get("logical_date") or context["dag_run"].run_after if of_the_run else timezone.utcnow()


class DayOfWeekSensor(BaseSensorOperator):
    """Waits until it is one of these days in UTC."""

    def __init__(self, *, week_day: Days, use_task_logical_date: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.week_day = week_day
        self.use_task_logical_date = use_task_logical_date
        self._days = WeekDay.validate_week_day(week_day)

    def poke(self, context: Context) -> bool:
        return _moment(context, self.use_task_logical_date).isoweekday() in self._days


class _DateBranch(BaseBranchOperator):
    def __init__(
        self,
        *,
        follow_task_ids_if_true: Choice,
        follow_task_ids_if_false: Choice,
        use_task_logical_date: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.follow_task_ids_if_true = follow_task_ids_if_true
        self.follow_task_ids_if_false = follow_task_ids_if_false
        self.use_task_logical_date = use_task_logical_date

    def _holds(self, moment: dt.datetime) -> bool:
        raise NotImplementedError

    def choose_branch(self, context: Context) -> Choice:
        holds = self._holds(_moment(context, self.use_task_logical_date))
        return self.follow_task_ids_if_true if holds else self.follow_task_ids_if_false


class BranchDayOfWeekOperator(_DateBranch):
    """Branches on whether it is one of these days: today in the DAG's time zone, or the logical date in UTC."""

    def __init__(self, *, week_day: Days, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.week_day = week_day
        self._days = WeekDay.validate_week_day(week_day)

    def _holds(self, moment: dt.datetime) -> bool:
        return (
            moment if self.use_task_logical_date else moment.astimezone(self.dag.timezone)
        ).isoweekday() in self._days


class BranchDateTimeOperator(_DateBranch):
    """Branches on whether the time lies between two bounds, both included. Times of day may span midnight."""

    def __init__(self, *, target_lower: Bound, target_upper: Bound, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if target_lower is None and target_upper is None:
            raise AirflowException(f"Task {self.task_id!r} needs target_lower, target_upper or both")
        self.target_lower = target_lower
        self.target_upper = target_upper

    def _holds(self, moment: dt.datetime) -> bool:
        lower, upper = self._on_day_of(moment, self.target_lower), self._on_day_of(moment, self.target_upper)
        is_after, is_before = lower is None or lower <= moment, upper is None or moment <= upper
        if isinstance(self.target_upper, dt.time) and lower and upper and upper < lower:
            return is_after or (is_before and isinstance(self.target_lower, dt.time))
        return is_after and is_before

    def _on_day_of(self, moment: dt.datetime, bound: Bound) -> dt.datetime | None:
        if bound is None:
            return None
        zone = bound.tzinfo or self.dag.timezone
        dated = bound if isinstance(bound, dt.datetime) else dt.datetime.combine(moment.astimezone(zone), bound)
        return timezone.convert_to_utc(timezone.coerce_datetime(dated, zone))
