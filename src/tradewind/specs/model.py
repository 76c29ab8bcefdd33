"""A spec after its dialect has read it: the SDK calls that make a DAG, as data.

An argument's value is given to the SDK as it is (text is a template wherever the SDK renders it; a timedelta or a
datetime is itself), except that these stand for something else, at any depth of dicts, lists and tuples:
`Import`, `Call`, `Output`, `Item`, `Text` and `Template`.
"""

from typing import Any

from msgspec import Struct

from tradewind.specs.problems import Place


class Import(Struct, frozen=True):
    """A Python object by its dotted path or, with `file`, by its name in the Python file at that absolute path."""

    path: str
    at: Place
    file: str | None = None


class Call(Struct, frozen=True):
    """What calling something returns, such as a timetable, an asset, a notifier or a `functools.partial`."""

    target: "Import | Call"
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = {}


class Output(Struct, frozen=True):
    """A task's XCom, by default what it returned. The task is named by its `name`."""

    task: str
    at: Place
    key: str | None = None


class Item(Struct, frozen=True):
    """In a mapped group: this instance's value of an argument that the group is expanded over."""

    name: str
    at: Place


class Text(Struct, frozen=True):
    """Text that is neither rendered nor taken for a file's name, even in a templated field."""

    text: str


class Template(Struct, frozen=True):
    """Text that must be rendered, and is never a file's name. In a field that is not templated, it is an error."""

    text: str
    at: Place


class Need(Struct, frozen=True):
    """An edge from the task or group with this `name`."""

    name: str
    at: Place
    label: str | None = None


class Node(Struct, kw_only=True):
    # As given to the SDK, which puts the group's id before it.
    id: str
    # What `Need`, `Output` and `group` call it: unique among the DAG's tasks and groups.
    name: str
    at: Place
    # The `name` of the group that it is in.
    group: str | None = None
    needs: list[Need] = []
    # For the operator's or the TaskGroup's constructor.
    arguments: dict[str, Any] = {}
    # Either makes it mapped, and `arguments` are then those of `partial`.
    expand: dict[str, Any] | None = None
    expand_kwargs: Any = None
    # Where arguments were written, so that an error can point at one.
    places: dict[str, Place] = {}


class GroupSpec(Node, kw_only=True):
    pass


class TaskSpec(Node, kw_only=True):
    # An operator class or, with `function`, a decorator such as `tradewind.task`.
    operator: Import
    # The decorator gets this and `arguments`; the call gets `function_arguments`, and is what `expand` applies to.
    function: Import | Call | None = None
    function_arguments: dict[str, Any] = {}
    is_setup: bool = False
    # If it is a teardown: its setups, which may be none.
    teardown_of: list[Need] | None = None
    # Set on the task once it is made, as `on_failure_fail_dagrun` is.
    attributes: dict[str, Any] = {}


class DagSpec(Struct, kw_only=True):
    dag_id: str
    at: Place
    # The spec's path, if `at` is in another file, such as a pattern.
    file: str | None = None
    # For DAG's constructor, except `timezone`, which is a zone's name.
    arguments: dict[str, Any] = {}
    # In any order: a task is made after those whose outputs it takes, and a group before what is in it.
    nodes: list[TaskSpec | GroupSpec] = []
    places: dict[str, Place] = {}
    # Logged when the file is parsed, and printed by `spec validate`.
    warnings: list[str] = []
    # Edges are drawn node by node, so one at a group may reach tasks that are not yet known to be in its middle.
    wires_in_order: bool = False
    # The environment variables that went into it, with their values. None if it must be read anew each time.
    environment: dict[str, str | None] | None = {}
