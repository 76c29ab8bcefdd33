"""Retry policies: decide from the exception whether a failed try is retried, and how soon."""

from __future__ import annotations

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tradewind.sdk.context import Context


class RetryAction(Enum):
    """RETRY, like DEFAULT, stays within the task's `retries`."""

    RETRY = "retry"
    FAIL = "fail"
    DEFAULT = "default"


@dataclass(frozen=True)
class RetryDecision:
    action: RetryAction = RetryAction.DEFAULT
    retry_delay: timedelta | None = None
    reason: str | None = None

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
                return RetryDecision(rule.action, rule.retry_delay, rule.reason)
        return RetryDecision(self.default)


@dataclass
class ChainRetryPolicy(RetryPolicy):
    """The first policy that does not answer DEFAULT decides."""

    policies: Sequence[RetryPolicy]

    def evaluate(
        self, exception: BaseException, try_number: int, max_tries: int, context: Context | None = None
    ) -> RetryDecision:
        decisions = (policy.evaluate(exception, try_number, max_tries, context) for policy in self.policies)
        return next((one for one in decisions if one.action is not RetryAction.DEFAULT), RetryDecision())
