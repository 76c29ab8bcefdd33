"""What in a file's text shows which Airflow it was written for."""

import ast
import linecache
import re
import sys
from collections.abc import Iterator
from types import FrameType
from typing import NamedTuple

_NEW_IMPORT = re.compile(r"(airflow\.sdk|tradewind)(?=\.|$)")
_OLD_IMPORT = re.compile(
    r"airflow\.(contrib|operators\.(dummy|subdag)|operators\.\w+_operator|hooks\.\w+_hook|sensors\.\w+_sensor"
    r"|sensors\.base_sensor_operator|utils\.dates\.days_ago|utils(\.decorators)?\.apply_defaults)(?=\.|$)"
)
_OLD_KEY = r"(?:next_|prev_)?execution_date|prev_execution_date_success|(?:next|prev|yesterday|tomorrow)_ds(?:_nodash)?"
_OLD_KEY += "|triggering_dataset_events"
# As a variable of a template: not an attribute, a keyword or quoted text.
_IN_TEMPLATE = re.compile(rf"\{{\{{[^{{}}]{{0,200}}?(?<![\w.'\"])({_OLD_KEY})\b(?!\s*=[^=])")
_CONTEXTS = ("context", "kwargs", "ctx")


class Markers(NamedTuple):
    """Each is in words, to follow the file's name."""

    new: str | None = None
    old: str | None = None
    # The removed context keys that it reads, which a DAG may also define as macros of its own.
    keys: tuple[str, ...] = ()


_seen: dict[str, tuple[list[str], Markers]] = {}


def calling_files() -> list[str]:
    """The authors' files that are building a DAG right now: the one being executed, and then its helpers."""
    files: list[str] = []
    frame: FrameType | None = sys._getframe(1)
    while frame:
        path, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
        if not (module.startswith("tradewind.") or "/site-packages/" in path or "/dist-packages/" in path):
            if frame.f_globals.get("__loader__"):  # As a module in a zip file has.
                linecache.lazycache(path, frame.f_globals)
            files.insert(0, path)
            if frame.f_code.co_name == "<module>":
                break
        frame = frame.f_back
    return list(dict.fromkeys(files))


def markers_of(path: str) -> Markers:
    linecache.checkcache(path)
    lines = linecache.getlines(path)
    if path not in _seen or _seen[path][0] is not lines:
        try:
            _seen[path] = lines, _read(ast.parse("".join(lines)))
        except SyntaxError:  # It is no Python, or was edited after it was imported.
            _seen[path] = lines, Markers()
    return _seen[path][1]


def _read(tree: ast.Module) -> Markers:
    imports = list(_imports(tree))
    for found in filter(None, map(_NEW_IMPORT.match, imports)):
        return Markers(new=f"imports {found[0]}")
    for found in filter(None, map(_OLD_IMPORT.match, imports)):
        return Markers(old=f"imports {found[0]}")
    return Markers(keys=tuple(dict.fromkeys(_old_keys(tree))))


def _imports(block: ast.AST) -> Iterator[str]:
    """An import under `try` or `if` says nothing: that is how a file is written for both versions."""
    for node in getattr(block, "body", ()):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif not isinstance(node, ast.Try | ast.If):
            yield from _imports(node)


def _old_keys(tree: ast.Module) -> Iterator[str]:
    prose = set()
    for node in ast.walk(tree):
        match node:
            case ast.Expr(ast.Constant() as docstring) | ast.keyword("doc_md", docstring):
                prose.add(docstring)
            case ast.Constant(str(text)) if node not in prose:
                yield from _IN_TEMPLATE.findall(text)
            case ast.Subscript(ast.Name(name), ast.Constant(str(key)), ast.Load()) if name in _CONTEXTS:
                if re.fullmatch(_OLD_KEY, key):
                    yield key
            case ast.Attribute(ast.Name("dates") | ast.Attribute(_, "dates"), "days_ago"):
                yield "days_ago"
