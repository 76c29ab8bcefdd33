"""What every timetable offers, and how a built-in one answers from its `Schedule`."""

from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

from pendulum import DateTime

from tradewind.model.errors import Invalid
from tradewind.schedules import Bounds, Schedule, Slot
from tradewind.sdk.time_values import (
    Timezone,
    to_pendulum,
    to_utc,
)

_BUILT_IN = f"{__package__}.built_in"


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
            if getattr(getattr(self, step, None), "__module__", _BUILT_IN) != _BUILT_IN:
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


def interval_of(slot: Slot) -> DataInterval:
    return DataInterval(to_pendulum(slot.start), to_pendulum(slot.end))
