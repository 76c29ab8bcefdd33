"""Authors' Python as syntax: from a call or a function to all the code that it stands on."""

import ast
import functools
import linecache
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class Spot(NamedTuple):
    file: str
    line: int


class Sources:
    """Each node of the trees gets its `file` and its `parent`."""

    def __init__(self, is_authors: Callable[[str], bool]) -> None:
        self._is_authors = is_authors
        self.nodes = functools.cache(self._read)
        self.behind = functools.cache(self._behind)
        self._bindings: dict[tuple[Any, str], list[Any]] = defaultdict(list)
        self._functions: dict[tuple[str, int], Any] = {}
        self._calls: dict[tuple[str, int | None, int | None], ast.Call] = {}

    def _read(self, file: str) -> list[Any]:
        try:
            nodes: list[Any] = [ast.parse("".join(linecache.getlines(file)) if file.endswith(".py") else "")]
        except (SyntaxError, ValueError, RecursionError):  # Executing it says so.
            nodes = [ast.parse("")]
        nodes[0].parent, nodes[0].file, nodes[0].scope = None, file, nodes[0]
        for node in nodes:
            for child in ast.iter_child_nodes(node):
                scope = node if isinstance(node, (*FUNCTIONS, ast.ClassDef)) else node.scope
                vars(child).update(parent=node, file=file, scope=scope)
                nodes.append(child)
            if isinstance(node, FUNCTIONS):
                self._functions.setdefault((file, first_line(node)), node)
            match node:
                case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.arg(name):
                    self._bindings[vars(node)["scope"], name].append(node)
                case ast.alias(name, asname):
                    self._bindings[vars(node)["scope"], asname or name.partition(".")[0]].append(node)
                case ast.Call():
                    self._calls[file, node.end_lineno, node.end_col_offset] = node
        return nodes

    def call_ending(self, file: str, line: int | None, column: int | None) -> ast.Call | None:
        self.nodes(file)
        return self._calls.get((file, line, column))

    def function(self, function: Any) -> Any:
        """The definition of a function, if authors wrote it."""
        while inner := getattr(function, "__wrapped__", None) or getattr(function, "func", None):
            function = inner
        code = getattr(function, "__code__", None)
        if not (code and self._is_authors(code.co_filename)):
            return None
        self.nodes(code.co_filename)
        return self._functions.get((code.co_filename, code.co_firstlineno))

    def bindings(self, name: Any) -> list[Any]:
        """What gives this name its value where it is used."""
        scope = name.scope
        while not (found := self._bindings.get((scope, name.id))) and scope.parent:
            scope = scope.scope
        return found or []

    def dotted(self, node: Any) -> str:
        """An expression's name with imports spelt out: "datetime.datetime.now" for `dt.now`."""
        if isinstance(node, ast.Attribute):
            return f"{self.dotted(node.value)}.{node.attr}"
        for alias in self.bindings(node) if isinstance(node, ast.Name) else ():
            if isinstance(alias, ast.alias):
                module = getattr(vars(alias)["parent"], "module", None)
                return f"{module}.{alias.name}" if module else alias.name if alias.asname else node.id
        return getattr(node, "id", "")

    def calls_behind(self, node: Any, name: re.Pattern[str]) -> Iterator[ast.Call]:
        calls = (one for one in self.behind(node) if isinstance(one, ast.Call))
        return (call for call in calls if name.search(self.dotted(call.func)))

    def _definitions(self, node: Any) -> list[Any]:
        found = self.bindings(node) if isinstance(node, ast.Name) else []
        module, _, name = self.dotted(node).rpartition(".")
        if (file := getattr(sys.modules.get(module), "__file__", None)) and self._is_authors(file):
            found = self._bindings.get((self.nodes(file)[0], name), [])
        values = (one.parent.value for one in found if isinstance(one.parent, ast.Assign | ast.AnnAssign))
        return [*filter(None, values), *(one for one in found if isinstance(one, FUNCTIONS))]

    def _behind(self, start: ast.AST) -> list[Any]:
        """Its nodes, and those of the values and functions that it names, and so on."""
        found: list[Any] = [start]
        seen = {start}
        for node in found:
            later: Iterable[Any] = ast.iter_child_nodes(node)
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                later = node.body[1:] if ast.get_docstring(node) else node.body
            elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                later = [*later, *self._definitions(node)]
            for one in later:
                if one not in seen:
                    seen.add(one)
                    found.append(one)
        return found


def first_line(node: Any) -> int:
    return int(min(one.lineno for one in (node, *getattr(node, "decorator_list", ()))))


def spot_of(node: Any) -> Spot:
    return Spot(node.file, node.lineno)


def ancestors(node: Any) -> Iterable[Any]:
    while node := node.parent:
        yield node


def text_of(node: Any) -> str | None:
    """Of a string, with a name for each of an f-string's values."""
    if isinstance(node, ast.JoinedStr):
        return "".join(str(part.value) if isinstance(part, ast.Constant) else "x" for part in node.values)
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return str(node.value) if is_text and not isinstance(node.parent, ast.JoinedStr) else None


def find_text(file: str, first: int, last: int | None, text: str) -> Spot | None:
    lines = linecache.getlines(file)[first - 1 : last]
    return next((Spot(file, number) for number, line in enumerate(lines, first) if text in line), None)
