"""A task's place in its DAG: its edges, its group, and its role as a setup or teardown."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Self, cast

from tradewind.model.states import TriggerRule
from tradewind.sdk import scopes
from tradewind.sdk.nodes import Wirable, Wirables, listed
from tradewind.sdk.setup_teardown import SetupTeardownScope

if TYPE_CHECKING:
    from tradewind.sdk.dag import DAG
    from tradewind.sdk.groups import MappedTaskGroup, TaskGroup
    from tradewind.sdk.operator import BaseOperator
    from tradewind.sdk.xcom_arg import PlainXComArg


class TaskNode(Wirable):
    """The half of BaseOperator that concerns the graph."""

    task_id: str
    upstream_task_ids: set[str]
    downstream_task_ids: set[str]
    trigger_rule: TriggerRule
    task_group: TaskGroup | None = None
    is_mapped: bool
    is_setup = False
    is_teardown = False
    on_failure_fail_dagrun = False
    _dag: DAG | None = None
    # The `id`s of arguments that came from XComs, which are data and never templates.
    _resolved_ids: Collection[int] = ()

    @property
    def dag(self) -> DAG:
        if self._dag is None:
            raise RuntimeError(f"Task {self.task_id!r} is in no DAG: make it inside `with DAG(...)`, or pass dag=")
        return self._dag

    @dag.setter
    def dag(self, dag: DAG) -> None:
        dag.add_task(cast("BaseOperator", self))

    def has_dag(self) -> bool:
        return self._dag is not None

    def get_dag(self) -> DAG | None:
        return self._dag

    @property
    def dag_id(self) -> str:
        return "adhoc_airflow" if self._dag is None else self._dag.dag_id

    @property
    def node_id(self) -> str:
        return self.task_id

    @property
    def label(self) -> str:
        group = self.task_group
        own = self.task_id.removeprefix(group.child_id("")) if group else self.task_id
        return getattr(self, "_task_display_name", None) or own

    @property
    def output(self) -> PlainXComArg:
        """Stands for what the task returns."""
        from tradewind.sdk.xcom_arg import PlainXComArg

        return PlainXComArg(cast("BaseOperator", self))

    def _stand_in_for(self, task: TaskNode) -> None:
        self._dag, self.task_group = task._dag, task.task_group
        self.upstream_task_ids, self.downstream_task_ids = task.upstream_task_ids, task.downstream_task_ids
        self.is_setup, self.is_teardown = task.is_setup, task.is_teardown
        self.on_failure_fail_dagrun = task.on_failure_fail_dagrun

    # Edges.

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [self]  # type: ignore[list-item]

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        return [self]  # type: ignore[list-item]

    def _precede(self, other: TaskNode) -> None:
        if self._dag is None or self._dag is not other._dag:
            if self._dag is None and other._dag is None:
                raise ValueError(f"Neither {self.task_id!r} nor {other.task_id!r} is in a DAG: put one in a DAG first")
            if self._dag is not None and other._dag is not None:
                raise ValueError(
                    f"{self.task_id!r} is in DAG {self.dag_id!r} and {other.task_id!r} in {other.dag_id!r}, so one "
                    "cannot depend on the other: use an asset, ExternalTaskSensor or TriggerDagRunOperator"
                )
            self.dag = other.dag = self._dag or other.dag
        self.downstream_task_ids.add(other.task_id)
        other.upstream_task_ids.add(self.task_id)

    @property
    def upstream_list(self) -> list[BaseOperator]:
        return self.get_direct_relatives(upstream=True)

    @property
    def downstream_list(self) -> list[BaseOperator]:
        return self.get_direct_relatives(upstream=False)

    def get_direct_relative_ids(self, upstream: bool = False) -> set[str]:
        return self.upstream_task_ids if upstream else self.downstream_task_ids

    def get_direct_relatives(self, upstream: bool = False) -> list[BaseOperator]:
        return [self.dag.task_dict[task_id] for task_id in sorted(self.get_direct_relative_ids(upstream))]

    def get_flat_relative_ids(self, *, upstream: bool = False) -> set[str]:
        found: set[str] = set()
        pending = list(self.get_direct_relative_ids(upstream))
        while pending:
            if (task_id := pending.pop()) not in found:
                found.add(task_id)
                pending += self.dag.task_dict[task_id].get_direct_relative_ids(upstream)
        return found

    def get_flat_relatives(self, upstream: bool = False) -> list[BaseOperator]:
        return [self.dag.task_dict[task_id] for task_id in sorted(self.get_flat_relative_ids(upstream=upstream))]

    # Mapping.

    def get_closest_mapped_task_group(self) -> MappedTaskGroup | None:
        return None if self.task_group is None else self.task_group._mapped_group

    def iter_mapped_task_groups(self) -> Iterator[MappedTaskGroup]:
        if group := self.get_closest_mapped_task_group():
            yield group

    def get_needs_expansion(self) -> bool:
        return self.is_mapped or self.get_closest_mapped_task_group() is not None

    # Setup and teardown.

    def as_setup(self) -> Self:
        if self.is_teardown:
            raise ValueError(f"Task {self.task_id!r} is a teardown, so it cannot be a setup too")
        self.is_setup = True
        return self

    def as_teardown(self, *, setups: Wirables = (), on_failure_fail_dagrun: bool | None = None) -> Self:
        if self.is_setup:
            raise ValueError(f"Task {self.task_id!r} is a setup, so it cannot be a teardown too")
        self.is_teardown = True
        self.trigger_rule = TriggerRule.ALL_DONE_SETUP_SUCCESS
        if on_failure_fail_dagrun is not None:
            self.on_failure_fail_dagrun = on_failure_fail_dagrun
        for setup in listed(setups or ()):
            for task in setup.leaves:
                task.as_setup()._precede(self)
        return self

    def __enter__(self) -> SetupTeardownScope:
        return SetupTeardownScope(self).open()

    def __exit__(self, *exception: object) -> None:
        scopes.setups[-1].close()
