"""Sensors: tasks that wait until something is so. Their arguments mean the same in every mode."""

import dataclasses
import functools
import itertools
import math
import zlib
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NoReturn, TypeVar

from tradewind.config import author_settings
from tradewind.model.runs import Watch
from tradewind.sdk import clock
from tradewind.sdk import context as contexts
from tradewind.sdk.context import Context
from tradewind.sdk.exceptions import (
    AirflowFailException,
    AirflowRescheduleException,
    AirflowSensorTimeout,
    AirflowSkipException,
    AirflowTaskTimeout,
    TaskDeferralTimeout,
)
from tradewind.sdk.operator import BaseOperator
from tradewind.sdk.triggers import BaseTrigger

S = TypeVar("S", bound="type[BaseSensorOperator]")
# A longer wait is as good as endless, and would overflow a date.
FOREVER = 100 * 365 * 86400.0


@dataclasses.dataclass
class PokeReturnValue:
    """What `poke` returns in place of True, to give the sensor an XCom."""

    is_done: bool
    xcom_value: Any = None

    def __bool__(self) -> bool:
        return bool(self.is_done)


def seconds_of(name: str, length: timedelta | float) -> float:
    seconds = length.total_seconds() if isinstance(length, timedelta) else length
    if not isinstance(seconds, int | float) or not seconds >= 0:
        raise ValueError(f"{name} is {length!r}: give a timedelta or a number of seconds, 0 or more")
    return min(float(seconds), FOREVER)


def backed_off(interval: float, pokes: int, longest: timedelta | None, seed: str) -> float:
    """The interval, doubled for each earlier poke, less up to half so that sensors that began together drift apart."""
    share = 1 - zlib.crc32(f"{seed} {pokes}".encode()) / 2**33
    pause = math.ldexp((interval or 1) * share, min(pokes - 1, 64))
    return min(pause, longest.total_seconds() if longest else FOREVER)


class BaseSensorOperator(BaseOperator):
    """Subclass it and write `poke`."""

    ui_color = "#e6f1f2"
    valid_modes = ("poke", "reschedule")
    _is_sensor = True
    # A poke that fails may leave here what would make the next one succeed, which then comes no later than that.
    _awaited: datetime | Watch | None = None

    def __init__(
        self,
        *,
        poke_interval: timedelta | float = 60,
        timeout: timedelta | float | None = None,
        soft_fail: bool = False,
        mode: str = "poke",
        exponential_backoff: bool = False,
        max_wait: timedelta | float | None = None,
        silent_fail: bool = False,
        never_fail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if mode not in self.valid_modes:
            raise ValueError(f"Sensor {self.task_id!r} has mode={mode!r}: use {' or '.join(self.valid_modes)}")
        if soft_fail and never_fail:
            raise ValueError(f"Sensor {self.task_id!r} has both soft_fail and never_fail: keep one")
        self.poke_interval = seconds_of("poke_interval", poke_interval)
        self.timeout = seconds_of("timeout", self._default_timeout() if timeout is None else timeout)
        self.max_wait = None if max_wait is None else timedelta(seconds=seconds_of("max_wait", max_wait))
        self.mode = mode
        self.exponential_backoff = exponential_backoff
        self.soft_fail = soft_fail
        self.silent_fail = silent_fail
        self.never_fail = never_fail

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if (execute := vars(cls).get("execute")) is None:
            return

        # A deferrable sensor makes its first poke in its own `execute`, out of reach of the loop below.
        @functools.wraps(execute)
        def judged(self: BaseSensorOperator, *args: Any, **kwargs: Any) -> Any:
            step = functools.partial(execute, self, *args, **kwargs)
            return self._deferring(step) if contexts.current and getattr(self, "deferrable", False) else step()

        cls.execute = judged  # type: ignore[method-assign]

    def _default_timeout(self) -> float:
        return author_settings().sensors.default_timeout

    def _constructed(self) -> None:
        super()._constructed()
        if self.start_from_trigger and (first := self.start_trigger_args):
            self.start_trigger_args = dataclasses.replace(first, timeout=_shorter(first.timeout, self.timeout))

    @property
    def reschedule(self) -> bool:
        return self.mode == "reschedule"

    def poke(self, context: Context) -> bool | PokeReturnValue:
        """Whether the wait is over."""
        raise NotImplementedError(f"{self.task_type} has no poke method: write one")

    def execute(self, context: Context) -> Any:
        vars(self).pop("_first_poke", None)  # One that is run by hand may be run twice.
        began = self._began()
        for pokes in itertools.count(self._reschedules() + 1):
            self._awaited = None
            try:
                if found := self.poke(context):
                    return found.xcom_value if isinstance(found, PokeReturnValue) else None
            except (Exception, AirflowTaskTimeout) as error:
                self._judge(error)
            pause = self._pause(began, pokes)
            if self.reschedule:
                self._come_back(pause)
            clock.sleep(pause)
        return None

    def defer(
        self,
        *,
        trigger: BaseTrigger,
        method_name: str,
        kwargs: dict[str, Any] | None = None,
        timeout: timedelta | float | None = None,
    ) -> NoReturn:
        timeout = _shorter(timeout, max(0, self._time_left(self._began())))
        super().defer(trigger=trigger, method_name=method_name, kwargs=kwargs, timeout=timeout)

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Context) -> Any:
        return self._deferring(functools.partial(super().resume_execution, next_method, next_kwargs, context))

    def _deferring(self, step: Callable[[], Any]) -> Any:
        """Run what comes before or after a deferral as if it were a poke."""
        try:
            return step()
        except TaskDeferralTimeout:
            self._time_out()
        except (Exception, AirflowTaskTimeout) as error:
            self._judge(error)
        return self._come_back(self._pause(self._began(), self._reschedules() + 1))

    def _judge(self, error: BaseException) -> None:
        """Raise what the error means for this sensor, or return if it only counts as a poke that found nothing."""
        if isinstance(error, AirflowSkipException | AirflowRescheduleException):
            raise error
        is_final = isinstance(error, AirflowSensorTimeout | AirflowTaskTimeout | AirflowFailException)
        if self.silent_fail and not is_final:
            self.log.error("The check failed, and will be made again because of silent_fail", exc_info=error)
        elif self.never_fail or (self.soft_fail and is_final):
            raise AirflowSkipException(f"{type(error).__name__}: {error}") from error
        else:
            raise error

    def _time_out(self) -> NoReturn:
        kind = AirflowSkipException if self.soft_fail or self.never_fail else AirflowSensorTimeout
        waited = (clock.now() - self._began()).total_seconds()
        raise kind(f"Sensor has timed out after {waited:.1f} s of waiting") from None

    def _pause(self, began: datetime, pokes: int) -> float:
        """Seconds until the next poke. The last one falls on the timeout."""
        if (left := self._time_left(began)) <= 0:
            self._time_out()
        pause = self.poke_interval
        if self.exponential_backoff:
            pause = backed_off(pause, pokes, self.max_wait, f"{self.task_id} {began}")
        if isinstance(self._awaited, datetime):
            pause = min(pause, max(0, self._awaited.timestamp() - clock.time()))
        return min(pause, left)

    def _come_back(self, pause: float) -> NoReturn:
        watch = self._awaited if isinstance(self._awaited, Watch) else None
        raise AirflowRescheduleException(clock.now() + timedelta(seconds=pause), watch)

    def _time_left(self, began: datetime) -> float:
        return began.timestamp() + seconds_of("timeout", self.timeout) - clock.time()

    def _own_instance(self) -> Any:
        """None if the sensor is run by hand, as in a unit test or from another task's code."""
        ti = contexts.current[-1].instance if contexts.current else None
        return ti if ti is not None and ti.task is self else None

    def _began(self) -> datetime:
        """When this try first started."""
        began: datetime | None = (ti := self._own_instance()) and ti.info.start_date
        return began or vars(self).setdefault("_first_poke", clock.now())

    def _reschedules(self) -> int:
        return ti.reschedule_count if (ti := self._own_instance()) else 0


def _shorter(given: timedelta | float | None, seconds: float) -> timedelta:
    given = given.total_seconds() if isinstance(given, timedelta) else given
    return timedelta(seconds=seconds if given is None else min(given, seconds))


def poke_mode_only(cls: S) -> S:
    """Mark a sensor class that keeps state between pokes, which rescheduling would lose."""
    if not issubclass(cls, BaseSensorOperator):
        raise ValueError(f"poke_mode_only is for sensors, and {cls.__name__} is not one")

    def check(_: object, mode: str) -> None:
        if mode != "poke":
            raise ValueError(f"{cls.__name__} keeps state between pokes, so its mode must be 'poke', not {mode!r}")

    cls.mode = property(lambda _: "poke", check)  # type: ignore[assignment]
    return cls
