"""What every schedule offers. All datetimes are standard-library ones in UTC."""

from datetime import datetime, timedelta

from msgspec import Struct

# The smallest step of a datetime: "after x - INSTANT" means "at or after x".
INSTANT = timedelta(microseconds=1)
# A slot that is asked for this soon after its time has not been missed.
GRACE = timedelta(seconds=1)
# How long before a schedule runs out it says so.
NOTICE = timedelta(days=92)


class Slot(Struct, frozen=True):
    """One run's place in a schedule. Its logical date is `start`."""

    run_after: datetime
    start: datetime
    end: datetime


class Bounds(Struct, frozen=True):
    earliest: datetime | None = None
    latest: datetime | None = None
    catchup: bool = False

    def ends_before(self, moment: datetime) -> bool:
        return self.latest is not None and self.latest < moment


class BaseSchedule(Struct, frozen=True, tag=True, omit_defaults=True):
    @property
    def summary(self) -> str | None:
        """The schedule in a few characters, as Airflow's API shows it."""
        return None

    @property
    def description(self) -> str:
        return "Never, external triggers only"

    @property
    def periodic(self) -> bool:
        """Whether it has slots that a backfill can fill."""
        return False

    @property
    def active_runs_limit(self) -> int | None:
        return None

    def next_slot(self, last: Slot | None, bounds: Bounds, now: datetime) -> Slot | None:
        """The slot that follows `last`, or the first. It may lie in the future; None means that there is no more."""
        return None

    def manual_slot(self, moment: datetime) -> Slot:
        """The data interval of a run that is triggered by hand for this moment."""
        return Slot(moment, moment, moment)

    def validate(self) -> None:
        """Raise `Invalid` if the schedule cannot work."""

    def check_range(self, start: datetime | None, end: datetime | None) -> None:
        """Raise `Invalid` if the schedule cannot tell which slots lie between these times."""

    def warning(self, now: datetime) -> str | None:
        """What its owner should know about a schedule that is valid, but may not do what they expect."""
        return None


class Unscheduled(BaseSchedule, frozen=True):
    pass


class Custom(BaseSchedule, frozen=True):
    """An author's own timetable. Only the author world can evaluate it: see `ListSlots` and `InferInterval`."""

    classpath: str
    # What its `serialize` returned, as encoded JSON.
    data: str
    label: str = ""
    text: str = ""
    is_periodic: bool = True
    runs_limit: int | None = None

    @property
    def summary(self) -> str | None:
        return self.label

    @property
    def description(self) -> str:
        return self.text

    @property
    def periodic(self) -> bool:
        return self.is_periodic

    @property
    def active_runs_limit(self) -> int | None:
        return self.runs_limit
