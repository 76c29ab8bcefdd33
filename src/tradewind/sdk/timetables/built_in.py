"""The timetables that come with Tradewind: a pendulum face on `tradewind.schedules`."""

import copy
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Any, Self

from pendulum import DateTime

from tradewind import schedules
from tradewind.model.errors import Invalid
from tradewind.schedules import Schedule
from tradewind.schedules.crontab import PRESETS, cron_ticks
from tradewind.schedules.ticks import Ticks
from tradewind.sdk.assets import condition_of
from tradewind.sdk.time_values import (
    Duration,
    Timezone,
    dump_duration,
    load_duration,
    pendulum_zone,
    span_of,
    to_pendulum,
    to_utc,
    zone_of,
)
from tradewind.sdk.timetables.base import (
    BuiltInTimetable,
    DagRunInfo,
    DataInterval,
    TimeRestriction,
    Timetable,
)


class NullTimetable(BuiltInTimetable):
    periodic = False
    can_be_scheduled = False

    def _as_schedule(self) -> Schedule:
        return schedules.Unscheduled()


class OnceTimetable(BuiltInTimetable):
    periodic = False

    def _as_schedule(self) -> Schedule:
        return schedules.Once()


class ContinuousTimetable(BuiltInTimetable):
    periodic = False
    active_runs_limit = 1

    def _as_schedule(self) -> Schedule:
        return schedules.Continuous()


class _CronTimetable(BuiltInTimetable):
    """The underscored names are those that subclasses written for Airflow use."""

    def __init__(self, cron: str, timezone: Timezone) -> None:
        if not isinstance(cron, str):
            raise Invalid(f"A cron expression is text, such as '0 6 * * *', not {cron!r}.")
        self._expression = PRESETS.get(cron, cron)
        self._timezone = pendulum_zone(timezone)

    def serialize(self) -> dict[str, Any]:
        return {"expression": self._expression, "timezone": zone_of(self._timezone)}

    def _tick(self, find: Callable[[Ticks, datetime], datetime | None], moment: datetime) -> DateTime:
        tick = find(cron_ticks(zone_of(self._timezone), self._expression), to_utc(moment))
        if tick is None:
            raise Invalid(f"The cron expression {self._expression!r} has no tick on that side of {moment}.")
        return to_pendulum(tick)

    def _get_next(self, current: DateTime) -> DateTime:
        return self._tick(Ticks.after, current)

    def _get_prev(self, current: DateTime) -> DateTime:
        return self._tick(Ticks.before, current)

    def _align_to_next(self, current: DateTime) -> DateTime:
        return self._tick(Ticks.at_or_after, current)

    def _align_to_prev(self, current: DateTime) -> DateTime:
        return self._tick(Ticks.at_or_before, current)


class CronDataIntervalTimetable(_CronTimetable):
    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(data["expression"], pendulum_zone(data["timezone"]))

    def _as_schedule(self) -> Schedule:
        return schedules.CronInterval(self._expression, zone_of(self._timezone))


class CronTriggerTimetable(_CronTimetable):
    def __init__(
        self,
        cron: str,
        *,
        timezone: Timezone,
        interval: Duration = timedelta(0),
        run_immediately: bool | timedelta = False,
    ) -> None:
        super().__init__(cron, timezone)
        self._interval = interval
        self._run_immediately = run_immediately

    def serialize(self) -> dict[str, Any]:
        soon = self._run_immediately
        soon_data = dump_duration(soon) if isinstance(soon, timedelta) else bool(soon)
        return super().serialize() | {"interval": dump_duration(self._interval), "run_immediately": soon_data}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(data["expression"], **_load_trigger_options(data))

    def _options(self) -> dict[str, Any]:
        soon = self._run_immediately
        return {
            "timezone": zone_of(self._timezone),
            "interval": span_of(self._interval),
            "run_immediately": span_of(soon) if isinstance(soon, timedelta) else bool(soon),
        }

    def _as_schedule(self) -> Schedule:
        return schedules.CronTrigger(self._expression, **self._options())


class MultipleCronTriggerTimetable(BuiltInTimetable):
    def __init__(
        self,
        *crons: str,
        timezone: Timezone,
        interval: Duration = timedelta(0),
        run_immediately: bool | timedelta = False,
    ) -> None:
        if not crons:
            raise Invalid("MultipleCronTriggerTimetable needs at least one cron expression.")
        self._timetables = [
            CronTriggerTimetable(cron, timezone=timezone, interval=interval, run_immediately=run_immediately)
            for cron in crons
        ]

    def serialize(self) -> dict[str, Any]:
        data = self._timetables[0].serialize()
        del data["expression"]
        return {"expressions": [each._expression for each in self._timetables], **data}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(*data["expressions"], **_load_trigger_options(data))

    def _as_schedule(self) -> Schedule:
        expressions = tuple(each._expression for each in self._timetables)
        return schedules.MultipleCron(expressions, **self._timetables[0]._options())


class _DeltaTimetable(BuiltInTimetable):
    def __init__(self, delta: Duration) -> None:
        self._delta = delta

    def serialize(self) -> dict[str, Any]:
        return {"delta": dump_duration(self._delta)}

    def _get_next(self, current: DateTime) -> DateTime:
        return to_pendulum(to_utc(current) + self._delta)

    def _get_prev(self, current: DateTime) -> DateTime:
        return to_pendulum(to_utc(current) - self._delta)


class DeltaDataIntervalTimetable(_DeltaTimetable):
    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(load_duration(data["delta"]))

    def _as_schedule(self) -> Schedule:
        return schedules.DeltaInterval(span_of(self._delta))


class DeltaTriggerTimetable(_DeltaTimetable):
    def __init__(self, delta: Duration, *, interval: Duration = timedelta(0)) -> None:
        super().__init__(delta)
        self._interval = interval

    def serialize(self) -> dict[str, Any]:
        return super().serialize() | {"interval": dump_duration(self._interval)}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(load_duration(data["delta"]), interval=load_duration(data["interval"]))

    def _as_schedule(self) -> Schedule:
        return schedules.DeltaTrigger(span_of(self._delta), span_of(self._interval))


class EventsTimetable(BuiltInTimetable):
    def __init__(
        self,
        event_dates: Iterable[datetime],
        restrict_to_events: bool = False,
        presorted: bool = False,
        description: str | None = None,
    ) -> None:
        # Sorting a sorted list costs nothing, and trusting `presorted` could lose events.
        self.event_dates = sorted(event_dates, key=to_utc)
        self.restrict_to_events = restrict_to_events
        self._label = description

    def serialize(self) -> dict[str, Any]:
        return {
            "event_dates": [to_utc(moment).isoformat() for moment in self.event_dates],
            "restrict_to_events": self.restrict_to_events,
            "description": self._label,
        }

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        moments = [to_pendulum(datetime.fromisoformat(text)) for text in data["event_dates"]]
        return cls(moments, restrict_to_events=data["restrict_to_events"], description=data.get("description"))

    def _as_schedule(self) -> Schedule:
        moments = tuple(sorted(set(map(to_utc, self.event_dates))))
        return schedules.Events(moments, bool(self.restrict_to_events), self._label)


class AssetTriggeredTimetable(NullTimetable):
    """Runs when its assets are updated: once for each event or, in batches, once for all that are waiting."""

    def __init__(self, assets: Any, *, batch_asset_events: bool | None = None) -> None:
        self.asset_condition = condition_of(assets)
        self.batch_asset_events = batch_asset_events

    def _as_schedule(self) -> Schedule:  # `schedule_of` takes a class without its own for an author's.
        return schedules.Unscheduled()

    def _describe(self) -> str:
        return "Triggered by assets"

    @property
    def summary(self) -> str:
        return "Asset"


class AssetAndTimeSchedule(Timetable):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise Invalid(
            "Tradewind does not support AssetAndTimeSchedule. Schedule the DAG by time, and begin it with an "
            "AssetEventSensor."
        )


class AssetOrTimeSchedule(Timetable):
    """Runs on its timetable, and also whenever its assets are updated."""

    def __init__(self, *, timetable: Timetable, assets: Any, batch_asset_events: bool | None = None) -> None:
        if not isinstance(timetable, Timetable) or timetable.asset_condition is not None:
            raise Invalid("AssetOrTimeSchedule needs a timetable that goes by time, such as CronTriggerTimetable.")
        self.timetable = timetable
        self.asset_condition = condition_of(assets)
        self.batch_asset_events = batch_asset_events
        self.periodic = timetable.periodic
        self.can_be_scheduled = timetable.can_be_scheduled
        self.active_runs_limit = timetable.active_runs_limit

    def _describe(self) -> str:
        return f"Triggered by assets or {self.timetable.description}"

    @property
    def summary(self) -> str:
        return f"Asset or {self.timetable.summary}"

    def validate(self) -> None:
        self.timetable.validate()

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        return self.timetable.next_dagrun_info(
            last_automated_data_interval=last_automated_data_interval, restriction=restriction
        )

    def infer_manual_data_interval(self, *, run_after: DateTime) -> DataInterval:
        return self.timetable.infer_manual_data_interval(run_after=run_after)

    def context(self, logical_date: datetime | None) -> dict[str, Any]:
        return self.timetable.context(logical_date)

    def _in_zone(self, timezone: Timezone) -> Self:
        bound = copy.copy(self)
        bound.timetable = self.timetable._in_zone(timezone)
        return self if bound.timetable is self.timetable else bound


class _Partitioned(Timetable):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise no_partitions(self)


class CronPartitionTimetable(_Partitioned):
    pass


class PartitionedAssetTimetable(_Partitioned):
    pass


class PartitionedAtRuntime(_Partitioned):
    pass


def no_partitions(timetable: Timetable) -> Invalid:
    return Invalid(
        f"{type(timetable).__name__} needs asset partitions, which Tradewind does not support. "
        "Schedule the DAG by time or by whole assets."
    )


def _load_trigger_options(data: dict[str, Any]) -> dict[str, Any]:
    soon = data.get("run_immediately", False)
    return {
        "timezone": pendulum_zone(data["timezone"]),
        "interval": load_duration(data["interval"]),
        "run_immediately": soon if isinstance(soon, bool) else timedelta(seconds=soon),
    }
