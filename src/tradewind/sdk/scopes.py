"""The `with` blocks that are open while a file builds its DAGs, innermost last."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tradewind.sdk.dag import DAG
    from tradewind.sdk.groups import TaskGroup
    from tradewind.sdk.setup_teardown import SetupTeardownScope

dags: list[DAG] = []
groups: list[TaskGroup] = []
setups: list[SetupTeardownScope] = []
# While a file is being loaded: the DAGs whose blocks it has closed.
registered: list[DAG] | None = None


def placement(dag: DAG | None, group: TaskGroup | None) -> tuple[DAG | None, TaskGroup | None]:
    """Where a new task or group goes, given what its author said."""
    if dag is None:
        dag = group.dag if group is not None else dags[-1] if dags else groups[-1].dag if groups else None
    if group is None and dag is not None:
        group = groups[-1] if groups and groups[-1].dag is dag else dag.task_group
    return dag, group
