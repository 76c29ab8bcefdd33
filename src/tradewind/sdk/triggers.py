"""Triggers: what a deferred task waits for."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from tradewind.model.runs import Question, Watch
from tradewind.sdk.logs import LoggingMixin


@dataclass
class TriggerEvent:
    """Its payload reaches the resumed task as `event`."""

    payload: Any


@dataclass
class StartTriggerArgs:
    trigger_cls: str
    next_method: str
    trigger_kwargs: dict[str, Any] | None = None
    next_kwargs: dict[str, Any] | None = None
    timeout: timedelta | None = None


class BaseTrigger(ABC, LoggingMixin):
    task_instance: Any = None
    trigger_id: int | None = None

    def __init__(self, **kwargs: Any) -> None:
        super().__init__()

    @abstractmethod
    def serialize(self) -> tuple[str, dict[str, Any]]:
        """The path of the class, and the arguments with which another process can make the trigger anew."""

    @abstractmethod
    def run(self) -> AsyncIterator[TriggerEvent]:
        """An async generator that yields once the wait is over."""

    async def cleanup(self) -> None:
        """Called when `run` has ended or was cancelled."""

    def native_wait(self) -> tuple[datetime | Watch | Question, Any] | None:
        """What the scheduler can wait for by itself, in place of `run`, and the event to resume with.

        A person's answer to a Question takes the place of that event.
        """
        return None

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class BaseEventTrigger(BaseTrigger):
    """A trigger that may watch an asset, where each of its events counts."""
