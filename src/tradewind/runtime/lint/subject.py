"""What the rules look at: a file's DAGs, where each part of them was written, and what executing the file did."""

import ast
import functools
import itertools
import linecache
import sys
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from types import CodeType, FrameType
from typing import Any, NamedTuple, TypeVar

from tradewind.model.lint import Options
from tradewind.runtime.code import AuthorCode
from tradewind.runtime.lint.sources import Sources, Spot, find_text, first_line, spot_of
from tradewind.sdk import link
from tradewind.sdk.dag import DAG
from tradewind.sdk.mapping import MappedOperator
from tradewind.sdk.operator import BaseOperator

T = TypeVar("T")
_EVENTS = {"socket.connect": "network", "socket.getaddrinfo": "network", "socket.gethostbyname": "network",
           "subprocess.Popen": "program", "os.system": "program"}  # fmt: skip


class Found(NamedTuple):
    """With neither `tasks` nor `dag`, it is about the file."""

    rule: str
    spot: Spot
    message: str
    fix: str
    tasks: Sequence[BaseOperator] = ()
    dag: DAG | None = None


class Site(NamedTuple):
    """Where a DAG or a task was made."""

    spot: Spot
    # In Python, the calls that led to it, innermost first. In a spec, where each argument is.
    calls: Sequence[Any] = ()
    places: Mapping[str, Any] = {}


def arguments_of(task: BaseOperator) -> Mapping[str, Any]:
    return task.dag.default_args | task.partial_kwargs if isinstance(task, MappedOperator) else vars(task)


class Subject:
    """It watches from when it is made, which changes the process for good."""

    def __init__(self, code: AuthorCode, file: str, options: Mapping[str, Options]) -> None:
        self.code, self.path, self._options = code, code.path_of(file), options
        self.is_authors = functools.cache(lambda path: path.startswith("/") and code.name_of(path) is not None)
        self.sources = Sources(self.is_authors)
        self.dags: list[DAG] = []
        # What executing the file did at each line: "network", "program", "variable" or "connection".
        self.effects: dict[Spot, str] = {}
        self._stacks: dict[DAG | BaseOperator, list[tuple[CodeType, int]]] = {}
        self._functions: dict[DAG, Any] = {}
        self._memo: dict[Hashable, Any] = {}
        self._is_watching = True
        self._watch()

    def _watch(self) -> None:
        place, note_effect = DAG._place, self._note_effect

        def new_dag(kind: type, *args: Any, **kwargs: Any) -> Any:
            dag: DAG = object.__new__(kind)
            self._note_stack(dag, caller := sys._getframe(1))
            if caller.f_globals["__name__"] == "tradewind.sdk.decorators":
                self._functions[dag] = caller.f_locals["function"]
            return dag

        def place_task(dag: DAG, task: BaseOperator, group: Any) -> None:
            place(dag, task, group)
            self._note_stack(task, sys._getframe(1))

        class Consulted(set[str]):
            def add(self, what: str) -> None:
                super().add(what)
                if what in ("variable", "connection"):
                    note_effect(what)

        def on_event(event: str, args: tuple[Any, ...]) -> None:
            if event in _EVENTS and (event != "socket.connect" or isinstance(args[1], tuple)):
                note_effect(_EVENTS[event])

        DAG.__new__, DAG._place = staticmethod(new_dag), place_task  # type: ignore[assignment,method-assign]
        link.consulted = Consulted()
        sys.addaudithook(on_event)

    def _note_stack(self, made: Any, frame: FrameType | None) -> None:
        stack = self._stacks[made] = []
        while frame:
            code = frame.f_code
            is_own = code.co_name == "__init__" and frame.f_locals.get("self") is made
            if self.is_authors(code.co_filename) and not is_own:
                stack.append((code, frame.f_lasti))
            frame = frame.f_back

    def _note_effect(self, what: str) -> None:
        """What a library does while it is imported is not the author's doing."""
        frame: FrameType | None = sys._getframe(1)
        while self._is_watching and frame and not (file := frame.f_code.co_filename).startswith("<frozen importlib"):
            if self.is_authors(file):
                self.effects.setdefault(Spot(file, frame.f_lineno), what)
                return
            frame = frame.f_back

    def stop_watching(self, dag_ids: list[str]) -> None:
        self._is_watching = False
        by_id = {getattr(dag, "dag_id", None): dag for dag in self._stacks if isinstance(dag, DAG)}
        self.dags = [by_id[dag_id] for dag_id in dag_ids if dag_id in by_id]
        self.tasks = [task for dag in self.dags for task in dag.tasks]
        members = [name for name in linecache.cache if name.startswith(f"{self.path}/")]
        self.files = [path for path in map(self.code.path_of, self.code.modules) if not path.endswith(".zip")] + members

    def options(self, rule: str) -> Options:
        return self._options.get(rule) or Options()

    def memo(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """A factory makes thousands of tasks of one function."""
        if (key := (function, *arguments)) not in self._memo:
            self._memo[key] = function(*arguments)
        found: T = self._memo[key]
        return found

    def site_of(self, made: DAG | BaseOperator) -> Site:
        dag = made if isinstance(made, DAG) else made.dag
        if spec := vars(dag).get("_spec"):
            node = spec if made is dag else self.memo(_nodes_by_id, dag).get(vars(made)["task_id"], spec)
            return Site(Spot(*node.at[:2]), (), node.places)
        calls = [call for frame in self._stacks.get(made, ()) if (call := self.memo(self._call_at, *frame))]
        if isinstance(made, DAG):
            function = self._functions.get(made)
        else:
            function = arguments_of(made).get("python_callable") if made.operator_name.startswith("@") else None
        if node := function and self.sources.function(function):
            return Site(Spot(node.file, first_line(node)), [*getattr(node, "decorator_list", ()), *calls])
        return Site(spot_of(calls[0]) if calls else Spot(self.path, 1), calls)

    def _call_at(self, code: CodeType, offset: int) -> ast.Call | None:
        _, line, _, column = self.memo(_positions, code)[offset // 2]
        return self.sources.call_ending(code.co_filename, line, column)

    def code_of(self, task: BaseOperator) -> list[Any]:
        """The authors' functions that the task runs."""
        methods = (getattr(task.operator_class, name, None) for name in ("execute", "poke", "choose_branch"))
        functions = filter(None, (arguments_of(task).get("python_callable"), *methods))
        return list(filter(None, map(self.sources.function, functions)))

    def written(self, made: DAG | BaseOperator, argument: str) -> Iterator[ast.keyword]:
        """The keywords by that name in the calls that made it, also those of `partial` and `override`."""
        for call in self.site_of(made).calls:
            while isinstance(call, ast.Call):
                yield from (keyword for keyword in call.keywords if keyword.arg == argument)
                call = getattr(call.func, "value", None)

    def locate(self, made: DAG | BaseOperator, argument: str, *texts: str) -> Spot:
        """The line of an argument or, better, the line behind it that holds one of the texts."""
        site, keywords = self.site_of(made), list(self.written(made, argument))
        spot = Spot(*site.places[argument][:2]) if argument in site.places else site.spot
        spans: list[tuple[str, int, int | None]] = [] if site.calls else [(*spot, None)]
        for node in (node for keyword in keywords for node in self.sources.behind(keyword)) if texts else ():
            if isinstance(node, ast.Constant | ast.keyword):
                spans += [(*spot_of(node), node.lineno if isinstance(node, ast.keyword) else node.end_lineno)]
        found = (find_text(*span, text) for text, span in itertools.product(texts, spans))
        return next(filter(None, found), spot_of(keywords[0]) if keywords else spot)


def _positions(code: CodeType) -> list[Any]:
    return list(code.co_positions())


def _nodes_by_id(dag: DAG) -> dict[str, Any]:
    nodes = {node.name: node for node in vars(dag)["_spec"].nodes}

    def full_id(node: Any) -> str:
        group = nodes.get(node.group)
        return f"{full_id(group)}.{node.id}" if group and group.arguments.get("prefix_group_id", True) else str(node.id)

    return {full_id(node): node for node in nodes.values()}
