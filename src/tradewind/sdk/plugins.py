"""What plugins and policies are made of, and the register of those that this process has loaded."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tradewind.sdk.instance import TaskInstance
    from tradewind.sdk.links import BaseOperatorLink

# The listeners' hook for each event.
TASK_LISTENERS = {
    "success": "on_task_instance_success",
    "failure": "on_task_instance_failed",
    "retry": "on_task_instance_failed",
    "skipped": "on_task_instance_skipped",
}
RUN_LISTENERS = {"running": "on_dag_run_running", "success": "on_dag_run_success", "failure": "on_dag_run_failed"}
# Those for what belongs to no run, by the name under which it is announced.
ANNOUNCEMENTS = {
    "asset": ("on_asset_created", "on_dataset_created"),
    "alias": ("on_asset_alias_created",),
    "event": ("on_asset_changed", "on_dataset_changed", "on_asset_event_emitted"),
    "new_error": ("on_new_dag_import_error",),
    "same_error": ("on_existing_dag_import_error",),
}


class AirflowPlugin:
    """Subclass it in the plugins folder, give it a `name`, and list what it adds."""

    name: str | None = None
    macros: Sequence[Callable[..., Any]] = ()
    listeners: Sequence[object] = ()
    global_operator_extra_links: Sequence[BaseOperatorLink] = ()
    operator_extra_links: Sequence[BaseOperatorLink] = ()
    # These are found by their import path, so listing them is not required.
    timetables: Sequence[type] = ()
    priority_weight_strategies: Sequence[type] = ()

    @classmethod
    def on_load(cls, *args: Any, **kwargs: Any) -> None:
        """Called in each process that loads the plugin."""


class PriorityWeightStrategy(ABC):
    """Give an instance, or the class's import path, as a task's `weight_rule`."""

    @abstractmethod
    def get_weight(self, ti: TaskInstance) -> int:
        """The priority of the try that is about to be queued. Higher goes first."""


class HookMarker:
    """`@hookimpl`. It leaves the attribute that pluggy's would, so functions marked by either are found."""

    def __init__(self, project: str) -> None:
        self.attribute = f"{project}_impl"

    def __call__(self, function: Any = None, **options: Any) -> Any:
        def mark(function: Any) -> Any:
            setattr(function, self.attribute, options)
            return function

        return mark if function is None else mark(function)


listener_hook = HookMarker("airflow")
policy_hook = HookMarker("airflow.policy")


class Extensions:
    def __init__(self) -> None:
        # Where they came from; see `runtime.plugins.discover`.
        self.sources: tuple[str, ...] = ()
        self.loaded: list[tuple[str, AirflowPlugin]] = []
        self.macros: dict[str, ModuleType] = {}
        self.links: list[BaseOperatorLink] = []
        self.global_links: list[BaseOperatorLink] = []
        # Functions by the name of the hook, in the order of calling.
        self.listeners: dict[str, list[Callable[..., Any]]] = {}
        self.policies: dict[str, list[Callable[..., Any]]] = {}
        # By source: why it could not be loaded.
        self.errors: dict[str, str] = {}
        self.warnings: list[str] = []


active = Extensions()
