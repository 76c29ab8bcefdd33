"""Timetables as authors write them: from a DAG's `schedule` to one, and from that to the scheduler's data."""

import json
import sys
from datetime import timedelta

from dateutil.relativedelta import relativedelta

from tradewind import schedules
from tradewind.model.errors import Invalid
from tradewind.model.profile import AIRFLOW_3, Profile
from tradewind.schedules import Bounds, Schedule
from tradewind.sdk import files
from tradewind.sdk.assets import BaseAsset
from tradewind.sdk.time_values import Timezone
from tradewind.sdk.timetables.base import (
    BuiltInTimetable,
    DagRunInfo,
    DataInterval,
    TimeRestriction,
    Timetable,
    interval_of,
)
from tradewind.sdk.timetables.built_in import (
    AssetAndTimeSchedule,
    AssetOrTimeSchedule,
    AssetTriggeredTimetable,
    ContinuousTimetable,
    CronDataIntervalTimetable,
    CronPartitionTimetable,
    CronTriggerTimetable,
    DeltaDataIntervalTimetable,
    DeltaTriggerTimetable,
    EventsTimetable,
    MultipleCronTriggerTimetable,
    NullTimetable,
    OnceTimetable,
    PartitionedAssetTimetable,
    PartitionedAtRuntime,
    no_partitions,
)

__all__ = [
    "AssetAndTimeSchedule", "AssetOrTimeSchedule", "AssetTriggeredTimetable", "BuiltInTimetable",
    "ContinuousTimetable", "CronDataIntervalTimetable", "CronPartitionTimetable", "CronTriggerTimetable", "DagRunInfo",
    "DataInterval", "DeltaDataIntervalTimetable", "DeltaTriggerTimetable", "EventsTimetable",
    "MultipleCronTriggerTimetable", "NullTimetable", "OnceTimetable", "PartitionedAssetTimetable",
    "PartitionedAtRuntime", "TimeRestriction", "Timetable", "interval_of", "schedule_of", "timetable_for",
]  # fmt: skip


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
        raise no_partitions(timetable)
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
