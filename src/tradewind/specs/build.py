"""Makes the SDK's DAG from the model. Every attempt does this, so it checks only what costs nothing to check."""

import functools
import inspect
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

from tradewind.sdk import files, timezone
from tradewind.sdk.dag import DAG
from tradewind.sdk.deadlines import AsyncCallback, Callback, SyncCallback
from tradewind.sdk.decorators import TaskDecorator
from tradewind.sdk.default_args import argument_names, renamed
from tradewind.sdk.expansion import Expansion, MappedArgument, Product, Rows
from tradewind.sdk.groups import MappedTaskGroup, TaskGroup
from tradewind.sdk.nodes import Label
from tradewind.sdk.operator import BaseOperator
from tradewind.sdk.signatures import parameters_of
from tradewind.sdk.templates import is_plain_text, literal
from tradewind.sdk.unset import NOTSET
from tradewind.specs import shell
from tradewind.specs.model import Call, DagSpec, GroupSpec, Import, Item, Need, Node, Output, TaskSpec, Template, Text
from tradewind.specs.problems import Place, Problems, SpecError, blaming, explained, suggest

_PLAIN = frozenset({str, int, float, bool, type(None)})
_YES_NO = frozenset({"yes", "no", "on", "off", "y", "n", "true", "false"})


class _Field(NamedTuple):
    """What becomes of an argument's value when the task runs."""

    # None if that is not known.
    is_rendered: bool | None = None
    file_endings: tuple[str, ...] = ()
    # For a message, if it is not rendered.
    name: str = ""
    operator: Any = None


_UNKNOWN = _Field()
_RENDERED = _Field(True)


class _Skipped(Exception):
    """It needs a task whose problem has been noted already."""


def build(spec: DagSpec) -> DAG:
    return _Builder(spec).build()


class _Builder:
    def __init__(self, spec: DagSpec) -> None:
        self._spec, self._problems = spec, Problems()
        self._nodes = {node.name: node for node in spec.nodes}
        # None while it is being made, or if that failed.
        self._made: dict[str, Any] = {}
        self._making: list[Node] = []

    def build(self) -> DAG:
        spec = self._spec
        arguments: dict[str, Any] = {"airflow_version": 3}
        for name, value in spec.arguments.items():
            with self._problems, blaming(spec.places.get(name, spec.at)):
                is_default = name == "default_args" and isinstance(value, dict)
                arguments[name] = self._defaults(value) if is_default else self._value(value, _UNKNOWN)
        zone = arguments.pop("timezone", None)
        with self._problems, blaming(spec.places.get("dag_id", spec.at)):
            dag = DAG(spec.dag_id, **arguments)
            dag.fileloc = spec.file or spec.at.file
            dag._files = []  # What loads a spec says nothing of the Airflow that it was written for.
            dag.timezone = timezone.parse_timezone(zone) if zone else dag.timezone
            dag.user_defined_filters = shell.FILTERS | (dag.user_defined_filters or {})
            vars(dag)["_spec"] = spec
            with dag:
                for node in spec.nodes:
                    self._make(node)
                self._wire()
        self._problems.check()
        return dag

    def _defaults(self, values: dict[str, Any]) -> dict[str, Any]:
        own = argument_names(BaseOperator)
        return {name: self._value(value, _UNKNOWN if name in own else _RENDERED) for name, value in values.items()}

    def _make(self, node: TaskSpec | GroupSpec) -> Any:
        if node.name not in self._made:
            self._made[node.name] = None
            self._making.append(node)
            with self._problems, blaming(node.at):
                try:
                    group = self._named(node.group, node.at) if node.group else None
                    made = self._task(node, group) if isinstance(node, TaskSpec) else self._group(node, group)
                    self._made[node.name] = made
                except _Skipped:
                    pass
            self._making.pop()
        return self._made[node.name]

    def _named(self, name: str, at: Place) -> Any:
        if (node := self._nodes.get(name)) is None:
            raise SpecError(f"There is no task or group {name!r}", at, suggest(name, self._nodes))
        if any(node is each for each in self._making):
            raise SpecError(f"{name!r} would need its own output", at, "Take the output of an earlier task")
        if (made := self._make(node)) is None:
            raise _Skipped
        return made

    def _group(self, node: GroupSpec, parent: TaskGroup | None) -> TaskGroup:
        arguments: dict[str, Any] = {
            name: self._defaults(value) if name == "default_args" else self._value(value, _UNKNOWN)
            for name, value in node.arguments.items()
        } | {"group_id": node.id, "parent_group": parent}
        expansion: Expansion
        if node.expand is not None:
            expansion = Product(self._value(node.expand, _RENDERED))
        elif node.expand_kwargs is not None:
            expansion = Rows(self._value(node.expand_kwargs, _RENDERED))
        else:
            return TaskGroup(**arguments)
        return MappedTaskGroup(expansion=expansion, **arguments)

    def _task(self, node: TaskSpec, group: TaskGroup | None) -> BaseOperator:
        maker = imported(node.operator)
        placed: dict[str, Any] = {"task_id": node.id} | ({"task_group": group} if group else {})
        if node.function is not None:
            function = self._value(node.function, _UNKNOWN)
            if not callable(function):
                raise SpecError("This is not a function", getattr(node.function, "at", node.at), "Name a function")
            decorated = function if isinstance(function, TaskDecorator) else maker(function)
            options = self._arguments(node, node.arguments, decorated.operator_class) | placed
            maker = decorated.override(**options)
            fixed = self._value(node.function_arguments, _RENDERED)
            self._check_call(node, decorated.function)
            varying = self._value(node.expand, _RENDERED)
        elif isinstance(maker, type) and issubclass(maker, BaseOperator):
            fixed = self._arguments(node, node.arguments, maker) | placed
            varying = node.expand and self._arguments(node, node.expand, maker, are_expanded=True)
        else:
            hint = "For a function, write `call` in place of `uses`"
            if "operator" in node.places:
                hint = "For a function, write `decorator: airflow.sdk.task` and `python_callable`"
            raise SpecError(f"{node.operator.path} is not an operator class", node.operator.at, hint)
        try:
            if node.expand is not None:
                made = maker.partial(**fixed).expand(**varying)
            elif node.expand_kwargs is not None:
                made = maker.partial(**fixed).expand_kwargs(self._value(node.expand_kwargs, _RENDERED))
            else:
                made = maker(**fixed)
        except (TypeError, ValueError) as error:
            raise _refusal(node, maker, error) from None
        task: BaseOperator = made.operator if node.function is not None else made
        if node.is_setup:
            task.as_setup()
        if node.teardown_of is not None:
            task.as_teardown()
        for name, value in node.attributes.items():
            setattr(task, name, self._value(value, _UNKNOWN))
        return task

    def _check_call(self, node: TaskSpec, function: Any) -> None:
        takes = parameters_of(function)
        for name in () if takes.takes_kwargs else (*node.function_arguments, *(node.expand or ())):
            if name not in takes.named:
                message = f"{getattr(function, '__name__', 'The function')} takes no argument {name!r}"
                raise SpecError(message, node.places.get(name, node.at), suggest(name, takes.named))

    def _arguments(self, node: Node, values: dict[str, Any], kind: Any, are_expanded: bool = False) -> dict[str, Any]:
        fields, found = kind.template_fields, {}
        for name, value in values.items():
            if type(value) in _PLAIN:
                if type(value) is str and (fix := _meant_otherwise(kind, name, value)):
                    raise SpecError(f"{name} is the text {value!r}", node.places.get(name, node.at), fix)
                found[name] = value
            elif not isinstance(fields, list | tuple | set | frozenset):  # A property, for example.
                found[name] = self._value(value, _UNKNOWN)
            elif name in fields:
                found[name] = self._value(value, _Field(True, tuple(kind.template_ext)))
            else:
                found[name] = self._value(value, _UNKNOWN if are_expanded else _Field(False, (), name, kind))
        return found

    def _value(self, value: Any, field: _Field) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return value
        if isinstance(value, dict):
            return {key: self._value(each, field) for key, each in value.items()}
        if isinstance(value, list) or kind is tuple:
            items = [self._value(each, field) for each in value]
            return tuple(items) if kind is tuple else items
        if kind is Text:
            text = value.text
            is_safe = not field.is_rendered or (is_plain_text(text) and not text.endswith((*field.file_endings, "\n")))
            return text if is_safe else literal(text)
        if kind is Import:
            return imported(value)
        if kind is Call:
            target = self._value(value.target, _UNKNOWN)
            args, kwargs = self._value((value.args, value.kwargs), _UNKNOWN)
            with blaming(getattr(value.target, "at", self._making[-1].at if self._making else self._spec.at)):
                return target(*args, **kwargs)
        if kind in (Template, Output, Item):
            return self._late_value(value, field)
        return value

    def _late_value(self, value: Template | Output | Item, field: _Field) -> Any:
        # An operator may keep an argument under another name, which is then the one that it lists.
        if field.is_rendered is False and {field.name, *field.operator.template_fields} <= argument_names(
            field.operator
        ):
            listed = ", ".join(field.operator.template_fields) or "none"
            message = f"{field.operator.__name__} does not render {field.name}, so it would never get this value"
            raise SpecError(message, value.at, f"Give a fixed value. Its templated fields are: {listed}")
        if isinstance(value, Template):  # An empty comment keeps it from being taken for a file's name.
            return f"{value.text}{{##}}" if value.text.endswith(field.file_endings) else value.text
        if isinstance(value, Output):
            if not isinstance(task := self._named(value.task, value.at), BaseOperator):
                raise SpecError(f"{value.task!r} is a group, which has no output", value.at, "Name one of its tasks")
            return task.output if value.key is None else task.output[value.key]
        group = self._making[-1].group if self._making else None
        mapped = self._made[group]._mapped_group if group else None
        if mapped is None:
            raise SpecError("Only a task in a mapped group has items", value.at, "Give its group an `expand`")
        if isinstance(mapped.expansion, Product) and value.name not in (names := mapped.expansion.value):
            raise SpecError(f"The group is not expanded over {value.name!r}", value.at, suggest(value.name, names))
        return MappedArgument(mapped.expansion, value.name, NOTSET)

    def _wire(self) -> None:
        """A group's first and last tasks are known only once the edges inside it are, so those come first."""
        later: list[tuple[int, TaskSpec | GroupSpec, Need | None]] = []
        for node in self._spec.nodes:
            for need in (node.teardown_of or ()) if isinstance(node, TaskSpec) else ():
                self._join(node, need, as_setup=True)
            for need in node.needs:
                is_plain = isinstance(node, TaskSpec) and not isinstance(self._nodes.get(need.name), GroupSpec)
                if is_plain or self._spec.wires_in_order:
                    self._join(node, need)
                else:
                    other = self._nodes.get(need.name, node)
                    later.append((len(self._above(node) & self._above(other)), node, need))
            if isinstance(self._made[node.name], MappedTaskGroup):
                later.append((len(self._above(node)), node, None))
        for _, node, edge in sorted(later, key=lambda each: -each[0]):
            if edge:
                self._join(node, edge)
            else:
                with self._made[node.name]:  # Leaving it puts it after what it is expanded over.
                    pass

    def _above(self, node: Node) -> set[str]:
        groups: set[str] = set()
        while node.group in self._nodes and node.group not in groups:
            groups.add(node.group)
            node = self._nodes[node.group]
        return groups

    def _join(self, node: Node, need: Need, as_setup: bool = False) -> None:
        with self._problems, blaming(need.at):
            if need.name not in self._nodes:
                self._named(need.name, need.at)
            before, after = self._made[need.name], self._made[node.name]
            if before is None or after is None:
                return
            if as_setup:
                after.as_teardown(setups=before)
            elif need.label:
                before >> Label(need.label) >> after
            else:
                after.set_upstream(before)


def _meant_otherwise(kind: type, name: str, text: str) -> str | None:
    """The fix, if the text reads as a flag or a duration and the operator's annotation asks for one."""
    if not (is_flag := text.lower() in _YES_NO) and not (text[:1].isdigit() and text[-1] in "wdhms"):
        return None
    hints = (getattr(vars(base).get("__init__"), "__annotations__", {}).get(name) for base in kind.__mro__)
    hint = next((str(hint) for hint in hints if hint), "")
    if is_flag:
        return "Write true or false, without quotes" if hint in ("bool", "bool | None", str(bool)) else None
    return f"Write {{$duration: {text}}}" if "timedelta" in hint and "str" not in hint else None


def _refusal(node: TaskSpec, maker: Any, error: Exception) -> SpecError:
    kind, text = getattr(maker, "operator_class", maker) if node.function else maker, explained(error)
    known = argument_names(kind) | renamed.keys()
    for name in node.arguments if node.function else (*node.arguments, *(node.expand or ())):
        if name not in known and ("Invalid arguments" in text or "missing" in text):
            hint = suggest(
                name,
                known,
                f"It takes {', '.join(sorted(known - argument_names(BaseOperator) - {*renamed})) or 'none'}",
            )
            return SpecError(f"{kind.__name__} takes no argument {name!r}", node.places.get(name, node.at), hint)
    if "missing" in text or "needs" in text:
        hint = (
            "Add it"
            if node.places.keys() & {"operator", "decorator"}
            else f"Add it under `{'checks' if 'checks' in node.arguments else 'with'}`"
        )
        return SpecError(text.replace(".__init__()", " is"), node.at, hint)
    return SpecError(text, next((at for name, at in node.places.items() if f"{name}=" in text), node.at))


def imported(name: Import) -> Any:
    """It goes through `__import__`, so that parsing learns what to import ahead of the attempts."""
    with blaming(name.at):
        parts = name.path.replace(":", ".").split(".")
        found: Any = _module_at(name.file) if name.file else None
        for index, part in enumerate(parts):
            path = ".".join(parts[:index])
            if not name.file and isinstance(found, ModuleType | None):
                try:
                    found = __import__(path, fromlist=[part]) if index else __import__(part)
                except ModuleNotFoundError as error:
                    if error.name != part:
                        raise
                    hint = "Install its package, or put the module in the DAGs folder"
                    raise SpecError(f"There is no module {part!r}", name.at, hint) from None
            if index or name.file:
                if not hasattr(found, part):
                    raise _missing(found, path or name.file or "", part, name.at)
                found = getattr(found, part)
        return found


def _missing(owner: Any, path: str, part: str, at: Place) -> SpecError:
    import pkgutil

    modules = [module.name for module in pkgutil.iter_modules(getattr(owner, "__path__", []))]
    names = [name for name in (*dir(owner), *getattr(owner, "__all__", ()), *modules) if not name.startswith("_")]
    return SpecError(f"{path} has no {part!r}", at, suggest(part, names, "Check the name, or install its package"))


def _module_at(path: str) -> ModuleType:
    source = files.spec_source
    name = f"spec_code_{path.encode().hex()[-40:]}_{len(path)}"
    if not (source and getattr(module := sys.modules.get(name), "__file__", None) == path):
        module = ModuleType(name)
        module.__file__, sys.modules[name] = path, module
        try:
            if source and (known_as := source.name_of(path)):
                exec(source.compile(path, known_as), vars(module))
            else:
                with open(path, "rb") as file:
                    exec(compile(file.read(), path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    assert module
    return module


# What the model's calls name, beside the SDK.


def function(target: Any) -> Any:
    if not callable(target):
        raise TypeError(f"A callback is a function or a notifier, not a {type(target).__name__}: name one")
    return target() if isinstance(target, type) else target


def callback(target: Any, arguments: Mapping[str, Any]) -> Any:
    """A notifier made with these arguments, or a function that is given them too."""
    return target(**arguments) if isinstance(target, type) else functools.partial(target, **arguments)


def deadline_callback(target: Any, arguments: dict[str, Any]) -> Callback:
    return (AsyncCallback if inspect.iscoroutinefunction(target) else SyncCallback)(target, arguments)
