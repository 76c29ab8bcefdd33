"""Triggers: what a deferred task waits for."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, ClassVar

from tradewind.model.runs import Question, Watch
from tradewind.model.states import TaskState
from tradewind.sdk.logs import LoggingMixin

Until = datetime | Watch | Question


@dataclass
class TriggerEvent:
    """Its payload reaches the resumed task as `event`."""

    payload: Any


class BaseTaskEndEvent(TriggerEvent):
    """Ends the task without resuming it."""

    task_instance_state: ClassVar[TaskState]

    def __init__(self, *, xcoms: dict[str, Any] | None = None) -> None:
        super().__init__(self.task_instance_state.value)
        self.xcoms = xcoms


class TaskSuccessEvent(BaseTaskEndEvent):
    task_instance_state = TaskState.SUCCESS


class TaskFailedEvent(BaseTaskEndEvent):
    task_instance_state = TaskState.FAILED


class TaskSkippedEvent(BaseTaskEndEvent):
    task_instance_state = TaskState.SKIPPED


@dataclass
class StartTriggerArgs:
    """The deferral with which a task begins, if its operator sets `start_from_trigger`."""

    trigger_cls: str
    next_method: str
    trigger_kwargs: dict[str, Any] | None = None
    next_kwargs: dict[str, Any] | None = None
    timeout: timedelta | None = None


class BaseTrigger(ABC, LoggingMixin):
    # Set before `run`. An asset's watcher has no instance.
    task_instance: Any = None
    task_id: str | None = None
    trigger_id: int | None = None
    queue: str | None = None

    def __init__(self, **kwargs: Any) -> None:
        super().__init__()

    @abstractmethod
    def serialize(self) -> tuple[str, dict[str, Any]]:
        """The path of the class, and the arguments with which another process can make the trigger anew."""

    @abstractmethod
    def run(self) -> AsyncIterator[TriggerEvent]:
        """An async generator that yields once the wait is over."""

    async def cleanup(self) -> None:
        """Called when `run` has ended or was cancelled, for whatever reason."""

    async def on_kill(self) -> None:
        """Stop the work that is waited for: the task was cleared, marked or timed out. Not called on a restart."""

    def native_wait(self) -> tuple[Until, Any] | None:
        """What the scheduler can wait for by itself, in place of `run`, and the event to resume with.

        A person's answer to a Question takes the place of that event.
        """
        return None

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"  # Its arguments may be secret.


class BaseEventTrigger(BaseTrigger):
    """A trigger that may watch an asset, where each of its events counts."""


class SchedulerWait(BaseTrigger):
    """A wait that the scheduler keeps, so that there is nothing to run."""

    def __init__(self, until: Until) -> None:
        super().__init__()
        self.until = until

    def native_wait(self) -> tuple[Until, Any]:
        return self.until, None

    def serialize(self) -> tuple[str, dict[str, Any]]:
        raise TypeError(f"{type(self).__name__} runs in no trigger host: defer a task on it")

    def run(self) -> AsyncIterator[TriggerEvent]:
        raise TypeError(f"{type(self).__name__} runs in no trigger host: defer a task on it")
