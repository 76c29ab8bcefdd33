"""One trigger's life: it is rebuilt, run, and cleaned up after."""

import asyncio
import inspect
import logging
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

from tradewind.model.jobs import StartTrigger
from tradewind.model.requests import TriggerFired, XComKey
from tradewind.runtime.loading import resolve
from tradewind.runtime.triggers.blame import blame
from tradewind.sdk import serde, xcom
from tradewind.sdk.display import printable
from tradewind.sdk.instance import TaskInstance
from tradewind.sdk.triggers import BaseTaskEndEvent, BaseTrigger, TriggerEvent

log = logging.getLogger("tradewind")
# Between runs of an asset's watcher that returns after an event, so that one that always has an event cannot spin.
_WATCHER_PAUSE = 1.0


class _DeferredInstance(TaskInstance):
    """It has no task to say which of its upstream tasks are mapped."""

    def _pull_all(self, of: XComKey, include_prior_dates: bool) -> list[Any]:
        return list(xcom.read_all(of, include_prior_dates=include_prior_dates))


def class_of(classpath: str) -> Any:
    try:
        return resolve(classpath, is_top_level=True)
    except (ImportError, AttributeError, ValueError) as error:
        raise ImportError(
            f"{error}. Define the class in a module of the DAGs or plugins folder, and return its path from serialize()"
        ) from error


class RunningTrigger:
    """It reports a task's trigger once, and a watcher's for each event. Once stopped, it reports nothing."""

    def __init__(
        self, start: StartTrigger, report: Callable[[TriggerFired], None], load: Callable[[str], Any] = class_of
    ) -> None:
        self.start, self._report, self._load = start, report, load
        self._is_over = self._is_killed = False
        # Set while the trigger's own `run` may be cancelled. Its cleanup never is.
        self._task: asyncio.Task[Any] | None = None

    def stop(self, *, kill: bool) -> None:
        if not self._is_over:
            self._is_over, self._is_killed = True, kill
            # Not at once: if this is the trigger's own step, its `run` may end first and its cleanup would be hit.
            asyncio.get_running_loop().call_soon(self._cancel)

    def _cancel(self) -> None:
        if self._task:
            self._task.cancel()

    def fail(self, error: str) -> None:
        if not self._is_over:
            log.error("%s", error)
            self._report(TriggerFired(self.start.id, error=printable(error)))
            self.stop(kill=False)

    def fail_with(self, error: BaseException) -> None:
        if not self._is_over:
            traceback.print_exception(error)
            stack = traceback.extract_tb(error.__traceback__)
            self.fail(blame(self.start.classpath, f"raised {type(error).__name__}", stack, str(error)))

    async def run(self) -> None:
        # One that is killed before it began is still made, for the sake of its `on_kill`.
        while await self._run_once() and not self._is_over:
            await asyncio.sleep(_WATCHER_PAUSE)

    async def _run_once(self) -> bool:
        """Say whether it returned after an event."""
        trigger, fired = None, False
        try:
            trigger = self._rebuilt()
            if not self._is_over:
                fired = await self._relay(trigger)
            if not fired:
                self.fail(f"The trigger {self.start.classpath} ended without an event: its run() must yield one")
        except BaseException as error:
            if isinstance(error, asyncio.CancelledError) and _is_being_cancelled():
                self.stop(kill=True)
            else:
                self.fail_with(error)
        if trigger is not None:
            if self._is_killed:
                await self._tidy(trigger.on_kill)
            await self._tidy(trigger.cleanup)
        return fired

    def _rebuilt(self) -> BaseTrigger:
        trigger: BaseTrigger = self._load(self.start.classpath)(**serde.decode(self.start.kwargs))
        trigger.trigger_id = self.start.id
        if instance := self.start.instance:
            trigger.task_instance = _DeferredInstance(instance)
            trigger.task_id = trigger.task_id or instance.task_id
        return trigger

    async def _relay(self, trigger: BaseTrigger) -> bool:
        events, fired = trigger.run(), False
        if not hasattr(events, "__aiter__"):
            if inspect.iscoroutine(events):
                events.close()
            raise TypeError("its run() must be an `async def` that yields a TriggerEvent")
        self._task = asyncio.current_task()
        try:
            async for event in events:
                if self._is_over:  # Many triggers answer their cancellation with an event.
                    break
                self._report(self._fired(event))
                fired, self._is_over = True, self.start.instance is not None
                if self._is_over:
                    break
                await asyncio.sleep(0)
        finally:
            self._task = None
            if inspect.isasyncgen(events):
                await self._tidy(events.aclose)
        return fired

    def _fired(self, event: object) -> TriggerFired:
        if isinstance(event, BaseTaskEndEvent) and self.start.instance:
            xcoms = {key: xcom.encode(key, value) for key, value in (event.xcoms or {}).items()}
            return TriggerFired(self.start.id, end_state=event.task_instance_state, xcoms=xcoms)
        if not isinstance(event, TriggerEvent):
            raise TypeError(f"it yielded a {type(event).__name__}: wrap that in a TriggerEvent")
        return TriggerFired(self.start.id, serde.encode(event.payload))

    async def _tidy(self, step: Callable[[], Awaitable[None]]) -> None:
        try:
            await step()
        except (Exception, SystemExit):
            log.exception("The trigger %s failed while it was being ended", self.start.classpath)


def _is_being_cancelled() -> bool:
    """False for a CancelledError that only came out of something that the trigger awaited."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


async def run_trigger(start: StartTrigger) -> TriggerFired:
    """Run a trigger to its first event, through the link that is connected. Cancelling this kills the trigger."""
    reports: list[TriggerFired] = []

    def report(fired: TriggerFired) -> None:
        reports.append(fired)
        if start.instance is None and fired.error is None:
            running.stop(kill=False)

    running = RunningTrigger(start, report)
    await running.run()
    if not reports:
        raise asyncio.CancelledError
    return reports[0]
