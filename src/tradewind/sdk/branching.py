"""Operators that choose which of the tasks after them run."""

from collections.abc import Iterable
from typing import Any

from tradewind.sdk.context import Context
from tradewind.sdk.exceptions import AirflowException
from tradewind.sdk.instance import TaskInstance
from tradewind.sdk.logs import LoggingMixin
from tradewind.sdk.operator import BaseOperator

Choice = str | Iterable[str] | None


class SkipMixin(LoggingMixin):
    """The skips are committed together with the task's success."""

    def skip(self, ti: TaskInstance, tasks: Iterable[Any]) -> None:
        ti.skips += tuple(task.task_id for task in tasks if isinstance(task, BaseOperator))

    def skip_all_except(self, ti: TaskInstance, branch_task_ids: Choice) -> None:
        """Skip the task's children, except those chosen and those that lie behind a chosen one."""
        dag, chosen = ti.task.dag, _ids(branch_task_ids)
        if unknown := sorted(set(chosen) - dag.task_dict.keys()):
            raise AirflowException(
                f"The branch chose {unknown}, which DAG {dag.dag_id!r} does not have. "
                f"The tasks that follow it are {sorted(ti.task.downstream_task_ids)}"
            )
        followed = set(chosen)
        for task_id in chosen:
            for later in dag.task_dict[task_id].downstream_task_ids - followed:
                followed.add(later)
                chosen.append(later)
        self.skip(ti, [task for task in ti.task.downstream_list if task.task_id not in followed])


class BranchMixIn(SkipMixin):
    def do_branch(self, context: Context, branches_to_execute: Choice) -> Choice:
        """Follow the tasks that are named, and the first tasks of the groups that are."""
        ti, chosen = context["ti"], []
        for name in _ids(branches_to_execute):
            group = ti.task.dag.task_group_dict.get(name)
            chosen += [name] if group is None else [task.task_id for task in group.roots]
        print(f"Following {', '.join(chosen) or 'no branch'}")
        self.skip_all_except(ti, chosen)
        return branches_to_execute


class BaseBranchOperator(BaseOperator, BranchMixIn):
    def choose_branch(self, context: Context) -> Choice:
        raise NotImplementedError(f"{self.task_type} has no choose_branch method: write one")

    def execute(self, context: Context) -> Choice:
        return self.do_branch(context, self.choose_branch(context))


def _ids(choice: Any) -> list[str]:
    if choice is None:
        return []
    ids = list(choice) if isinstance(choice, Iterable) and not isinstance(choice, str) else [choice]
    if not all(isinstance(one, str) for one in ids):
        raise AirflowException(f"A branch must return a task's or group's id, a list of ids or None, not {choice!r}")
    return ids
