"""Timetables as authors write them. The built-in ones are a pendulum face on `tradewind.schedules`."""

import copy
import json
import sys
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, Self

from dateutil.relativedelta import relativedelta
from pendulum import DateTime

from tradewind import schedules
from tradewind.model.errors import Invalid
from tradewind.model.profile import AIRFLOW_3, Profile
from tradewind.schedules import Bounds, Schedule, Slot
from tradewind.schedules.crontab import PRESETS, cron_ticks
from tradewind.schedules.ticks import Ticks
from tradewind.sdk import files
from tradewind.sdk.assets import BaseAsset, condition_of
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


class DataInterval(NamedTuple):
    start: DateTime
    end: DateTime

    @classmethod
    def exact(cls, at: DateTime) -> "DataInterval":
        return cls(at, at)


class TimeRestriction(NamedTuple):
    earliest: DateTime | None
    latest: DateTime | None
    catchup: bool


class DagRunInfo(NamedTuple):
    run_after: DateTime
    data_interval: DataInterval
    partition_date: DateTime | None = None
    partition_key: str | None = None

    @classmethod
    def exact(cls, at: DateTime) -> "DagRunInfo":
        return cls(at, DataInterval.exact(at))

    @classmethod
    def interval(cls, start: DateTime, end: DateTime) -> "DagRunInfo":
        return cls(end, DataInterval(start, end))

    @property
    def logical_date(self) -> DateTime:
        return self.data_interval.start


class _Description:
    """Worked out on demand, since every task builds its DAG's timetable. A subclass may still assign its own."""

    def __get__(self, timetable: "Timetable | None", owner: type) -> str:
        return "" if timetable is None else timetable._describe()


class Timetable:
    """Subclass this in a plugin or another importable module to decide when a DAG runs."""

    description = _Description()
    periodic: bool = True
    can_be_scheduled: bool = True
    active_runs_limit: int | None = None
    partitioned: bool = False
    asset_condition: Any = None
    batch_asset_events: bool | None = None
    run_ordering: tuple[str, ...] = ("data_interval_end", "logical_date")

    @property
    def summary(self) -> str:
        return type(self).__name__

    @property
    def type_name(self) -> str:
        return type(self).__name__

    def serialize(self) -> dict[str, Any]:
        """JSON data from which `deserialize` can build the timetable again."""
        return {}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls()

    def validate(self) -> None:
        """Raise if the timetable cannot work. Called when the DAG file is parsed."""

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        raise NotImplementedError(f"{type(self).__name__} must define next_dagrun_info.")

    def infer_manual_data_interval(self, *, run_after: DateTime) -> DataInterval:
        raise NotImplementedError(f"{type(self).__name__} must define infer_manual_data_interval.")

    def context(self, logical_date: datetime | None) -> dict[str, Any]:
        """What the timetable adds to the context of a run's tasks."""
        return {}

    def _describe(self) -> str:
        return ""

    def _in_zone(self, timezone: Timezone) -> Self:
        """The timetable for a DAG in this zone."""
        return self


class BuiltInTimetable(Timetable):
    """A timetable that the scheduler can evaluate by itself, as long as no author has subclassed it."""

    def _as_schedule(self) -> Schedule:
        raise NotImplementedError

    def _describe(self) -> str:
        return self._as_schedule().description

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.serialize() == other.serialize()

    def __hash__(self) -> int:
        return hash(type(self))

    @property
    def summary(self) -> str:
        return str(self._as_schedule().summary)

    def validate(self) -> None:
        self._as_schedule().validate()
        if type(self).next_dagrun_info is BuiltInTimetable.next_dagrun_info:
            self._refuse_replaced_steps()

    def _refuse_replaced_steps(self) -> None:
        # Airflow's own next_dagrun_info calls these private methods. Ours does not, so the dates would differ.
        for step in ("_get_next", "_get_prev", "_align_to_next", "_align_to_prev", "_skip_to_latest"):
            if getattr(getattr(self, step, None), "__module__", __name__) != __name__:
                raise Invalid(
                    f"{type(self).__name__} replaces the private method {step}, which the inherited next_dagrun_info "
                    "does not call in Tradewind. Work out the runs in its own next_dagrun_info."
                )

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        self._refuse_replaced_steps()
        last = None
        if last_automated_data_interval is not None:
            start, end = map(to_utc, last_automated_data_interval)
            last = Slot(end, start, end)
        earliest, latest, catchup = restriction
        bounds = Bounds(earliest and to_utc(earliest), latest and to_utc(latest), catchup)
        slot = self._as_schedule().next_slot(last, bounds, datetime.now(UTC))
        return DagRunInfo(to_pendulum(slot.run_after), interval_of(slot)) if slot else None

    def infer_manual_data_interval(self, *, run_after: DateTime) -> DataInterval:
        return interval_of(self._as_schedule().manual_slot(to_utc(run_after)))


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

    def _as_schedule(self) -> Schedule:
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
        raise _no_partitions(self)


class CronPartitionTimetable(_Partitioned):
    pass


class PartitionedAssetTimetable(_Partitioned):
    pass


class PartitionedAtRuntime(_Partitioned):
    pass


def _no_partitions(timetable: Timetable) -> Invalid:
    return Invalid(
        f"{type(timetable).__name__} needs asset partitions, which Tradewind does not support. "
        "Schedule the DAG by time or by whole assets."
    )


def timetable_for(schedule_argument: object, timezone: Timezone, profile: Profile = AIRFLOW_3) -> Timetable:
    """The timetable that a DAG's `schedule` stands for."""
    match schedule_argument:
        case Timetable():
            return schedule_argument._in_zone(timezone)
        case None | []:
            return NullTimetable()
        case BaseAsset() | list() | tuple() | set() | frozenset():
            return AssetTriggeredTimetable(schedule_argument)
        case "@once":
            return OnceTimetable()
        case "@continuous":
            return ContinuousTimetable()
        case str() if profile.cron_intervals:
            return CronDataIntervalTimetable(schedule_argument, timezone)
        case str():
            return CronTriggerTimetable(schedule_argument, timezone=timezone)
        case timedelta() | relativedelta() if profile.delta_intervals:
            return DeltaDataIntervalTimetable(schedule_argument)
        case timedelta() | relativedelta():
            return DeltaTriggerTimetable(schedule_argument)
    raise Invalid(
        f"{schedule_argument!r} is not a schedule. Give a cron expression, a timedelta, a timetable, assets or None."
    )


def schedule_of(timetable: Timetable, bounds: Bounds | None = None) -> Schedule:
    """The timetable as checked, inert data for the scheduler. Give the DAG's bounds to have them checked too."""
    kind = type(timetable)
    if timetable.partitioned:
        raise _no_partitions(timetable)
    if isinstance(timetable, AssetOrTimeSchedule) and kind is AssetOrTimeSchedule:
        return schedule_of(timetable.timetable, bounds)
    if isinstance(timetable, BuiltInTimetable) and "_as_schedule" in vars(kind):
        schedule = timetable._as_schedule()
        schedule.validate()
        if bounds is not None and bounds.catchup:
            schedule.check_range(bounds.earliest, None)
        return schedule
    timetable.validate()
    classpath = _classpath(kind)
    try:
        data = json.dumps(timetable.serialize(), sort_keys=True)
    except (TypeError, ValueError) as error:
        raise Invalid(f"{kind.__name__}.serialize must return JSON data: {error}.") from None
    try:
        kind.deserialize(json.loads(data))
    except Exception as error:
        raise Invalid(
            f"{kind.__name__} cannot be built again from what its serialize returns ({error!r}). "
            "Define serialize and deserialize so that they carry its arguments."
        ) from error
    label, text = str(timetable.summary), str(timetable.description)
    return schedules.Custom(classpath, data, label, text, bool(timetable.periodic), timetable.active_runs_limit)


def _classpath(kind: type) -> str:
    package = kind.__module__.partition(".")[0]
    # Asked of the finders themselves: `sys.modules` also holds the DAG file, under a name that nothing can import.
    findable = package != "__main__" and any(finder.find_spec(package, None) for finder in sys.meta_path)
    if not findable or "<locals>" in kind.__qualname__:
        raise Invalid(
            f"The timetable {kind.__name__} cannot be imported from outside the DAG file. Define it at the top level "
            "of a module in the plugins folder, and import it from there."
        )
    return files.located(f"{kind.__module__}.{kind.__qualname__}")


def interval_of(slot: Slot) -> DataInterval:
    return DataInterval(to_pendulum(slot.start), to_pendulum(slot.end))


def _load_trigger_options(data: dict[str, Any]) -> dict[str, Any]:
    soon = data.get("run_immediately", False)
    return {
        "timezone": pendulum_zone(data["timezone"]),
        "interval": load_duration(data["interval"]),
        "run_immediately": soon if isinstance(soon, bool) else timedelta(seconds=soon),
    }
