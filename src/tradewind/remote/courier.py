"""What an executor is: something that gets a ticket to a worker. All else passes through the execution API."""

from collections.abc import Callable, Collection
from typing import NamedTuple, Protocol

from tradewind.model.remote import Ticket
from tradewind.model.runs import AttemptId

# `tradewind run-attempt` takes its ticket's credential from this variable.
CREDENTIAL_VARIABLE = "TRADEWIND_ATTEMPT_TOKEN"


class Listener(NamedTuple):
    """Any thread may call these. They return once the news is stored, and ignore an attempt that is over."""

    # No worker has it yet, for this reason.
    waiting: Callable[[AttemptId, str], None]
    # Its processes are certainly gone, or it will never get any. True if that is no fault of the task.
    gone: Callable[[AttemptId, str, bool], None]
    # Those of these attempts that some scheduler still has.
    live: Callable[[Collection[AttemptId]], set[AttemptId]]


class Courier(Protocol):
    """Made from the settings and a `Listener`, in a process beside each scheduler. It has a thread, and may block."""

    def send(self, ticket: Ticket) -> None:
        """Called again, ever more rarely, until a worker claims the attempt. What it raises is the task's reason."""

    def withdraw(self, attempt: AttemptId, failed: bool) -> None:
        """The attempt is over, or it was never claimed and no longer can be."""

    def adopt(self, attempts: Collection[AttemptId]) -> None:
        """From now on this scheduler has exactly these attempts, and those that it sends."""

    def close(self) -> None:
        """Leave running attempts to the other schedulers."""
