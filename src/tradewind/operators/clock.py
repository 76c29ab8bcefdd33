"""Waiting for a moment. When deferred, that is a timer in the scheduler."""

import datetime as dt
from collections.abc import AsyncIterator, Sequence
from typing import Any

from tradewind.operators.triggers import DEFERRABLE, StandardTrigger, sleep
from tradewind.sdk import clock, timezone
from tradewind.sdk.context import Context
from tradewind.sdk.sensors import FOREVER, BaseSensorOperator
from tradewind.sdk.triggers import TaskSuccessEvent, TriggerEvent, Until


def moment_of(value: dt.datetime | str) -> dt.datetime:
    return timezone.convert_to_utc(timezone.parse(value.strip()) if isinstance(value, str) else value)


def _length_of(value: dt.timedelta | int | str) -> dt.timedelta:
    """A number, as a template would give, counts minutes."""
    return dt.timedelta(minutes=float(value)) if isinstance(value, int | float | str) else value


class DateTimeTrigger(StandardTrigger):
    """Its event is the moment."""

    _arguments = ("moment", "end_from_trigger")

    def __init__(
        self,
        moment: dt.datetime | None = None,
        *,
        target_time: dt.datetime | str | None = None,
        end_from_trigger: bool = False,
    ) -> None:
        super().__init__()
        if (given := moment or target_time) is None or (moment and target_time):
            raise TypeError("DateTimeTrigger takes either moment or target_time")
        if isinstance(moment, dt.datetime) and moment.tzinfo is None:
            raise ValueError(f"The moment {moment} has no time zone: give it one")
        self.moment = moment_of(given)
        self.end_from_trigger = end_from_trigger

    def native_wait(self) -> tuple[Until, Any] | None:
        is_plain = type(self).run is DateTimeTrigger.run and not self.end_from_trigger
        return (self.moment, self.moment) if is_plain else None

    async def run(self) -> AsyncIterator[TriggerEvent]:
        while (left := self.moment.timestamp() - clock.time()) > 0:
            await sleep(min(left, 60))  # The loop's clock stands still while the machine sleeps.
        yield TaskSuccessEvent() if self.end_from_trigger else TriggerEvent(self.moment)


class TimeDeltaTrigger(DateTimeTrigger):
    def __init__(self, delta: dt.timedelta, *, end_from_trigger: bool = False) -> None:
        super().__init__(clock.now() + delta, end_from_trigger=end_from_trigger)


class _ClockSensor(BaseSensorOperator):
    """It takes the arguments that spare Airflow a process, but a timer between two forks is cheaper than a trigger."""

    def __init__(
        self,
        *,
        deferrable: bool = DEFERRABLE,
        start_from_trigger: bool = False,
        end_from_trigger: bool = False,
        trigger_kwargs: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.deferrable = deferrable or start_from_trigger
        self.end_from_trigger = end_from_trigger

    def _default_timeout(self) -> float:
        return FOREVER  # The moment is sure to come.

    def _target(self, context: Context) -> dt.datetime:
        raise NotImplementedError

    def poke(self, context: Context) -> bool:
        self._awaited = target = self._target(context)
        print(f"Waiting until {target.isoformat()}")
        return clock.time() >= target.timestamp()

    def execute(self, context: Context) -> Any:
        if not self.deferrable:
            return super().execute(context)
        if clock.time() < (target := self._target(context)).timestamp():
            self.defer(trigger=DateTimeTrigger(target), method_name="execute_complete")
        return self._already_past(context, target)

    def _already_past(self, context: Context, target: dt.datetime) -> Any:
        return self.execute_complete(context, target)

    def execute_complete(self, context: Context, event: Any = None) -> Any:
        return None


class DateTimeSensor(_ClockSensor):
    """Waits until a date and time."""

    template_fields: Sequence[str] = ("target_time",)

    def __init__(self, *, target_time: dt.datetime | str, deferrable: bool = False, **kwargs: Any) -> None:
        super().__init__(deferrable=deferrable, **kwargs)
        self.target_time = target_time

    def _target(self, context: Context) -> dt.datetime:
        return moment_of(self.target_time)


class DateTimeSensorAsync(DateTimeSensor):
    def __init__(self, **kwargs: Any) -> None:
        kwargs["deferrable"] = True
        super().__init__(**kwargs)


class TimeSensor(_ClockSensor):
    """Waits until a time of day, on the day on which its try began. Without a zone, the time is in the DAG's."""

    def __init__(self, *, target_time: dt.time, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(target_time, dt.time):
            raise TypeError(f"Sensor {self.task_id!r} has target_time={target_time!r}: give a datetime.time")
        self.target_time = target_time

    @property
    def target_datetime(self) -> dt.datetime:
        zone = self.target_time.tzinfo or self.dag.timezone
        began = self._began() if self._own_instance() else timezone.utcnow()
        local = dt.datetime.combine(began.astimezone(zone), self.target_time, None)
        return timezone.convert_to_utc(timezone.make_aware(local, zone))

    def _target(self, context: Context) -> dt.datetime:
        return self.target_datetime


class TimeSensorAsync(TimeSensor):
    def __init__(self, **kwargs: Any) -> None:
        kwargs["deferrable"] = True
        super().__init__(**kwargs)


class TimeDeltaSensor(_ClockSensor):
    """Waits until `delta` after the end of the run's data interval or, if it has none, after the run was due."""

    template_fields: Sequence[str] = ("delta",)

    def __init__(self, *, delta: dt.timedelta | int | str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.delta = delta

    def _target(self, context: Context) -> dt.datetime:
        base: dt.datetime = context.get("data_interval_end") or context["dag_run"].run_after
        return base + _length_of(self.delta)

    def _already_past(self, context: Context, target: dt.datetime) -> Any:
        return True  # Airflow pushes this.


class TimeDeltaSensorAsync(TimeDeltaSensor):
    def __init__(self, **kwargs: Any) -> None:
        kwargs["deferrable"] = True
        super().__init__(**kwargs)


class WaitSensor(_ClockSensor):
    """Waits for a length of time from the start of its try."""

    template_fields: Sequence[str] = ("time_to_wait",)

    def __init__(self, *, time_to_wait: dt.timedelta | int | str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.time_to_wait = time_to_wait

    def _target(self, context: Context) -> dt.datetime:
        return self._began() + _length_of(self.time_to_wait)
