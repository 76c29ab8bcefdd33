"""The script that calls a function in another interpreter, and the arguments that are handed to it."""

import ast
import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pendulum

from tradewind.sdk.lazy import Lazy
from tradewind.sdk.xcom import LazyXComSequence

SERIALIZERS: dict[str, Any] = {
    name: Lazy(functools.partial(importlib.import_module, name)) for name in ("pickle", "cloudpickle", "dill")
}


def source_of(function: Callable[..., Any]) -> str:
    """The function's source, without its decorators, as a statement of a module."""
    lines = inspect.getsourcelines(function)[0]
    # Dedenting would change its multi-line strings.
    opening = ["if True:\n"] if lines[0][0].isspace() else []
    node = ast.parse("".join(opening + lines)).body[0]
    definition = node.body[0] if isinstance(node, ast.If) else node
    return "".join(opening + lines[definition.lineno - 1 - len(opening) :])


def write_python_script(
    jinja_context: Mapping[str, Any], filename: str, render_template_as_native_obj: bool = False
) -> None:
    """The script takes the paths of four files: its arguments, its result, its string arguments and its error."""
    options = (
        jinja_context.get("pickling_library", "pickle"),
        bool(jinja_context.get("op_args") or jinja_context.get("op_kwargs")),
        bool(jinja_context.get("expect_airflow")),
    )
    runner = Path(__file__).with_name("runner.py").read_text(encoding="utf-8")
    script = (
        f"from __future__ import annotations\n{jinja_context['python_callable_source']}\n{runner}\n"
        f"if __name__ == '__main__':\n    _tradewind_run({jinja_context['python_callable']}, *{options!r})\n"
    )
    Path(filename).write_text(script, encoding="utf-8")


def write_arguments(path: Path, serializer: str, args: Any, kwargs: Mapping[str, Any]) -> None:
    class Pickler(SERIALIZERS[serializer].Pickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> object:
            """Dates travel as text, since the other side may have another pendulum, or none."""
            if type(value) is pendulum.DateTime:
                return value.isoformat(), getattr(value.tzinfo, "key", None)
            return None

        def reducer_override(self, value: Any) -> Any:
            if type(value) is not Lazy and isinstance(value, LazyXComSequence):
                return list, (list(value),)
            inherited = getattr(super(), "reducer_override", None)
            return inherited(value) if inherited else NotImplemented

    # A DAG file cannot be imported over there, so what it defines must travel whole.
    for name in [name for name in sys.modules if name.startswith("dag_file_")] if serializer == "cloudpickle" else ():
        SERIALIZERS[serializer].register_pickle_by_value(sys.modules[name])
    with path.open("wb") as file:
        options = {"recurse": True} if serializer == "dill" else {}
        Pickler(file, protocol=4, **options).dump({"args": args, "kwargs": kwargs})
