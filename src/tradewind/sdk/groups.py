"""Task groups, plain and mapped."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

from tradewind.sdk import scopes
from tradewind.sdk.exceptions import NodeNotFound, TaskAlreadyInTaskGroup
from tradewind.sdk.nodes import Wirable, check_id

if TYPE_CHECKING:
    from tradewind.sdk.dag import DAG
    from tradewind.sdk.expansion import Expansion
    from tradewind.sdk.operator import BaseOperator

MAX_GROUP_ID_LENGTH = 200


class TaskGroup(Wirable):
    """Prefixes its tasks' ids, gives them `default_args`, and can be wired as one. A DAG's root group has no id."""

    # The mapped group that this one is, or lies in.
    _mapped_group: MappedTaskGroup | None = None

    def __init__(
        self,
        group_id: str | None,
        group_display_name: str = "",
        prefix_group_id: bool = True,
        parent_group: TaskGroup | None = None,
        dag: DAG | None = None,
        default_args: Mapping[str, Any] | None = None,
        tooltip: str = "",
        doc_md: str | None = None,
        ui_color: str = "CornflowerBlue",
        ui_fgcolor: str = "#000",
        add_suffix_on_collision: bool = False,
    ) -> None:
        if group_id is not None:
            dag, parent_group = scopes.placement(dag, parent_group)
        if dag is None:
            raise RuntimeError(f"Task group {group_id!r} is in no DAG: make it inside `with DAG(...)`, or pass dag=")
        self.dag = dag
        self.group_id = group_id
        self.parent_group = parent_group
        self.prefix_group_id = prefix_group_id
        self.default_args = dict(default_args or {})
        self.group_display_name = group_display_name
        self.tooltip = tooltip
        self.doc_md = doc_md
        self.ui_color = ui_color
        self.ui_fgcolor = ui_fgcolor
        self.children: dict[str, BaseOperator | TaskGroup] = {}
        self._before: list[Wirable] = []
        # The tasks that were wired to the group as a whole.
        self.upstream_task_ids: set[str] = set()
        self.downstream_task_ids: set[str] = set()
        if parent_group is not None and group_id is not None:
            check_id("group id", group_id, MAX_GROUP_ID_LENGTH)
            if "." in group_id:
                raise ValueError(f"The group id {group_id!r} may not hold a dot: nest one group in another instead")
            if parent_group.dag is not dag:
                raise RuntimeError(f"Task group {group_id!r} and its parent group are in different DAGs")
            if add_suffix_on_collision:
                group_id = dag._free_id(group_id, parent_group)
            self.group_id = parent_group.child_id(group_id)
            dag._claim(self.group_id)
            dag.task_group_dict[self.group_id] = parent_group.children[self.group_id] = self
            self.default_args = parent_group.default_args | self.default_args
            self._mapped_group = parent_group._mapped_group

    def __enter__(self) -> Self:
        scopes.groups.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        scopes.groups.pop()

    def __repr__(self) -> str:
        return f"<TaskGroup: {self.group_id}>"

    @property
    def node_id(self) -> str:
        return self.group_id or ""

    @property
    def dag_id(self) -> str:
        return self.dag.dag_id

    @property
    def is_root(self) -> bool:
        return self.group_id is None

    @property
    def task_group(self) -> TaskGroup | None:
        return self.parent_group

    @property
    def label(self) -> str:
        return self.group_display_name or self.node_id.rpartition(".")[2]

    def child_id(self, label: str) -> str:
        return f"{self.group_id}.{label}" if self.prefix_group_id and self.group_id else label

    def add(self, task: BaseOperator) -> BaseOperator:
        """Take in a task that is in no group yet. Its id stays as it is."""
        self.dag.add_task(task)
        if (group := task.task_group) is not None and group is not self:
            if not group.is_root:
                raise TaskAlreadyInTaskGroup(f"Task {task.task_id!r} is already in group {group.group_id!r}")
            del group.children[task.task_id]
        self.children[task.task_id] = task
        task.task_group = self
        return task

    def get_child_by_label(self, label: str) -> BaseOperator | TaskGroup:
        try:
            return self.children[self.child_id(label)]
        except KeyError:
            raise NodeNotFound(f"Task group {self.group_id!r} has no task or group {label!r}") from None

    __getitem__ = get_child_by_label

    def iter_tasks(self) -> Iterator[BaseOperator]:
        for child in self.children.values():
            if isinstance(child, TaskGroup):
                yield from child.iter_tasks()
            else:
                yield child

    __iter__ = iter_tasks

    def has_task(self, task: BaseOperator) -> bool:
        return any(task.task_id == member.task_id for member in self)

    def get_task_group_dict(self) -> dict[str, TaskGroup]:
        found = {self.group_id: self} if self.group_id else {}
        for child in self.children.values():
            if isinstance(child, TaskGroup):
                found |= child.get_task_group_dict()
        return found

    def loop(self, *args: Any, **kwargs: Any) -> NoReturn:
        refuse_loop()

    # Edges.

    def get_roots(self) -> Iterator[BaseOperator]:
        tasks = {task.task_id: task for task in self}
        return (task for task in tasks.values() if tasks.keys().isdisjoint(task.upstream_task_ids))

    def get_leaves(self) -> Iterator[BaseOperator]:
        """The last tasks. What follows a group does not wait for its teardowns, but for the work before them."""
        tasks = {task.task_id: task for task in self}
        pending = [task for task in tasks.values() if tasks.keys().isdisjoint(task.downstream_task_ids)]
        seen = {task.task_id for task in pending}
        for task in pending:
            if not task.is_teardown:
                yield task
                continue
            for before in task.upstream_list:
                if before.task_id in tasks and before.task_id not in seen and not before.is_setup:
                    seen.add(before.task_id)
                    pending.append(before)

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return list(self.get_roots())

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        """A group without work passes arrows through: what follows it follows what came before it."""
        if own := list(self.get_leaves()):
            return own
        if self._before or self.parent_group is None or self.parent_group.is_root:
            return [leaf for before in self._before for leaf in before.leaves]
        return self.parent_group.leaves

    def _note_upstream(self, other: Wirable) -> None:
        if other is not self:
            self._before.append(other)
        if not isinstance(other, TaskGroup):
            self.upstream_task_ids.update(task.task_id for task in other.leaves)

    def _note_downstream(self, other: Wirable) -> None:
        if not isinstance(other, TaskGroup):
            self.downstream_task_ids.update(task.task_id for task in other.roots)


class MappedTaskGroup(TaskGroup):
    """A group whose tasks each have one instance for every item of its expansion."""

    def __init__(self, *, expansion: Expansion, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        refuse_nesting(f"Task group {self.group_id!r}", self)
        self._mapped_group = self
        self.expansion = expansion
        self.dag._mapped_over.update(expansion.sources())

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        self.set_upstream([producer for producer, _ in self.expansion.iter_references()])


def refuse_nesting(what: str, group: TaskGroup | None) -> None:
    if group is not None and group._mapped_group is not None:
        raise NotImplementedError(
            f"{what} is expanded inside the mapped task group {group._mapped_group.group_id!r}. Nested expansion is "
            "not supported: expand once, over a list of all the combinations"
        )


class LoopDecision:
    """Can be imported, so that a file with a loop is told what is wrong with it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        refuse_loop()


def refuse_loop() -> NoReturn:
    raise NotImplementedError(
        "Tradewind does not support task-group loops: loop inside one task, or expand the group over a list"
    )
