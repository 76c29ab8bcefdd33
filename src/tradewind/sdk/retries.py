"""Retry policies: decide from the exception whether a failed try is retried, and how soon."""

from __future__ import annotations

import pkgutil
import traceback
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tradewind.sdk.context import Context


class RetryAction(Enum):
    """RETRY, like DEFAULT, stays within the task's `retries`. RESCHEDULE runs the same try again, and uses none."""

    RETRY = "retry"
    FAIL = "fail"
    DEFAULT = "default"
    RESCHEDULE = "reschedule"


@dataclass(frozen=True)
class RetryDecision:
    action: RetryAction = RetryAction.DEFAULT
    retry_delay: timedelta | None = None
    reason: str | None = None
    # For RESCHEDULE: how often, or for how long, before the failure counts after all.
    max_reschedules: int | None = None
    reschedule_timeout: timedelta | None = None

    def __post_init__(self) -> None:
        if self.action is RetryAction.RESCHEDULE and self.max_reschedules is None and self.reschedule_timeout is None:
            raise ValueError("RESCHEDULE would go on for ever: give max_reschedules or reschedule_timeout")

    @classmethod
    def reschedule(
        cls,
        delay: timedelta | None = None,
        *,
        max_reschedules: int | None = None,
        reschedule_timeout: timedelta | None = None,
        reason: str | None = None,
    ) -> RetryDecision:
        return cls(RetryAction.RESCHEDULE, delay, reason, max_reschedules, reschedule_timeout)

    @classmethod
    def fail(cls, reason: str | None = None) -> RetryDecision:
        return cls(RetryAction.FAIL, reason=reason)

    @classmethod
    def retry(cls, delay: timedelta | None = None, reason: str | None = None) -> RetryDecision:
        return cls(RetryAction.RETRY, delay, reason)

    @classmethod
    def default(cls) -> RetryDecision:
        return cls()


class RetryPolicy(ABC):
    @abstractmethod
    def evaluate(
        self, exception: BaseException, try_number: int, max_tries: int, context: Context | None = None
    ) -> RetryDecision: ...


@dataclass
class RetryRule:
    """`exception` is a class, a class's dotted path, or a list of either."""

    exception: type[BaseException] | str | Sequence[type[BaseException] | str]
    action: RetryAction = RetryAction.RETRY
    retry_delay: timedelta | None = None
    reason: str | None = None
    match_subclasses: bool = True
    max_reschedules: int | None = None
    reschedule_timeout: timedelta | None = None

    def __post_init__(self) -> None:
        self.decision = RetryDecision(
            self.action, self.retry_delay, self.reason, self.max_reschedules, self.reschedule_timeout
        )

    def matches(self, exception: BaseException) -> bool:
        named = [self.exception] if isinstance(self.exception, type | str) else self.exception
        kinds = tuple(pkgutil.resolve_name(kind) if isinstance(kind, str) else kind for kind in named)
        return isinstance(exception, kinds) if self.match_subclasses else type(exception) in kinds


@dataclass
class ExceptionRetryPolicy(RetryPolicy):
    """The first rule that matches decides."""

    rules: Sequence[RetryRule]
    default: RetryAction = RetryAction.DEFAULT

    def evaluate(
        self, exception: BaseException, try_number: int, max_tries: int, context: Context | None = None
    ) -> RetryDecision:
        for rule in self.rules:
            if rule.matches(exception):
                return rule.decision
        return RetryDecision(self.default)


@dataclass
class ChainRetryPolicy(RetryPolicy):
    """The first policy that does not answer DEFAULT decides."""

    policies: Sequence[RetryPolicy]

    def evaluate(
        self, exception: BaseException, try_number: int, max_tries: int, context: Context | None = None
    ) -> RetryDecision:
        decisions = (consult(policy, exception, try_number, max_tries, context) for policy in self.policies)
        return next((one for one in decisions if one.action is not RetryAction.DEFAULT), RetryDecision())


def consult(
    policy: RetryPolicy, exception: BaseException, try_number: int, max_tries: int, context: Context | None
) -> RetryDecision:
    """The policy's decision. A broken policy is logged, and leaves the task its usual retries."""
    try:
        decision = policy.evaluate(exception, try_number, max_tries, context)
        if not isinstance(decision, RetryDecision):
            raise TypeError(f"{type(policy).__name__}.evaluate must return a RetryDecision, not {decision!r}")
    except Exception:
        traceback.print_exc()
        return RetryDecision()
    return decision
