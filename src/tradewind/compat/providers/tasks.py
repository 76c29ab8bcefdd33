"""Functions on a task's context, id and secrets, under the names and arguments that providers use."""

from collections.abc import Callable, Collection, Mapping, MutableMapping
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import Any, Self

from tradewind.config import author_settings
from tradewind.model.masking import Masker
from tradewind.model.secrets import is_sensitive
from tradewind.operators.python import determine_kwargs
from tradewind.sdk import masking, plugins, scopes
from tradewind.sdk.context import context_variables
from tradewind.sdk.operator import TRIGGER_TIMEOUT
from tradewind.sdk.threads import in_thread

# As a retention. The state store keeps every key for as long as the instance.
NEVER_EXPIRE = timedelta.max
DEFAULT_QUEUE = author_settings().operators.default_queue
AIRFLOW_VAR_NAME_FORMAT_MAPPING = {
    f"AIRFLOW_CONTEXT_{name.upper()}": {
        "default": f"airflow.ctx.{name}",
        "env_var_format": f"AIRFLOW_CTX_{name.upper()}",
    }
    for name in ("dag_id", "task_id", "logical_date", "try_number", "dag_run_id", "dag_owner", "dag_email")
}


class TriggerFailureReason(StrEnum):
    TRIGGER_TIMEOUT = TRIGGER_TIMEOUT
    TRIGGER_FAILURE = "Trigger failure"


@dataclass
class AssetAccessControl:
    """Which of Airflow's teams may use an asset. A Tradewind installation is one team."""

    producer_teams: list[str] | None = None
    consumer_teams: list[str] | None = None
    allow_global: bool = True


def context_merge(context: MutableMapping[str, Any], *args: Any, **kwargs: Any) -> None:
    if context is not None:
        context.update(*args, **kwargs)


def context_to_airflow_vars(context: Mapping[str, Any], in_env_var_format: bool = False) -> dict[str, str]:
    found = context_variables(context or {})
    if in_env_var_format:
        return found
    return {f"airflow.ctx.{name.removeprefix('AIRFLOW_CTX_').lower()}": text for name, text in found.items()}


class KeywordParameters:
    def __init__(self, kwargs: Mapping[str, Any]) -> None:
        self._kwargs = kwargs

    @classmethod
    def determine(cls, func: Callable[..., Any], args: Collection[Any], kwargs: Mapping[str, Any]) -> Self:
        return cls(determine_kwargs(func, args, kwargs))

    def unpacking(self) -> Mapping[str, Any]:
        return self._kwargs

    serializing = unpacking


def make_kwargs_callable(func: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **kwargs: func(*args, **determine_kwargs(func, args, kwargs))


def get_unique_task_id(task_id: str, dag: Any = None, task_group: Any = None) -> str:
    dag, task_group = scopes.placement(dag, task_group)
    return task_id if dag is None or task_group is None else str(dag._free_id(task_id, task_group))


def redact(value: Any, name: str | None = None, max_depth: int | None = None) -> Any:
    """The value without the secrets that this process knows, and without what lies under a sensitive name."""
    words = author_settings().core.sensitive_words
    masker = Masker(words)
    masker.add(masking.known)
    return masker.value(value, is_sensitive(name, words))


async def amask_secret(secret: Any, name: str | None = None) -> None:
    await in_thread(masking.mask_secret, secret, name)


def pod_mutation_hook(pod: Any) -> None:
    """Apply the cluster policies of this name."""
    for policy in plugins.active.policies.get("pod_mutation_hook", ()):
        policy(pod)
