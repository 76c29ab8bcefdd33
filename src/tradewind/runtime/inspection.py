"""Reads a DAG file and the authors' modules behind it, for what would fail only when a task runs."""

import ast
import contextlib
import importlib
import importlib.util
import linecache
import os
import re
import sys
from collections.abc import Iterator

from tradewind.compat.airflow2 import orm
from tradewind.model.findings import Finding, Kind
from tradewind.runtime.code import AuthorCode

# Names that import, and fail when they are used.
_ORM = frozenset(f"Session engine create_session provide_session clear_task_instances merge_conn {orm.TABLES}".split())
_INSTEAD_OF_ORM = "Use `ti`, `dag_run`, DagRun.find, Variables or the REST API."
# Functions that run in another environment, whose packages are not ours to judge.
_ELSEWHERE = re.compile("virtualenv|external_?python|docker|kubernetes|pyspark|snowpark", re.IGNORECASE)
_PROVIDER_FAMILIES = ("apache", "atlassian", "cncf", "common", "dbt", "microsoft")
_INSTALLABLE = {"cosmos": "cosmos", "dagfactory": "dag-factory"}
_COMMAND = re.compile(
    r"(?:^|[;&|(\n])\s*airflow ((?:backfill|connections|dags|db|pools|tasks|users|variables) [a-z-]+)"
)
_COMPOSER_PATH = re.compile(r"/home/airflow/gcs\b")


def inspect_file(file: str, code: AuthorCode, loaded: bool) -> list[Finding]:
    """Call it after executing the file, which may have changed the import path."""
    path = code.path_of(file)
    queue = [path, *(code.path_of(name) for name in code.modules if name != file)]
    queue += [name for name in linecache.cache if name.startswith(f"{path}/")]  # The members of an archive.
    findings: dict[tuple[str, str], Finding] = {}
    for each in queue:
        with contextlib.suppress(SyntaxError, ValueError, RecursionError):  # Importing it says so.
            if each.endswith(".py"):
                reader = _Reader(each, code, loaded, is_helper=each != path and not each.startswith(f"{path}/"))
                for finding in reader.read():
                    findings.setdefault((finding.file, finding.message), finding)
                queue += [module for module in reader.own_modules if module not in queue]
    return list(findings.values())


class _Reader:
    def __init__(self, path: str, code: AuthorCode, loaded: bool, is_helper: bool) -> None:
        self._path, self._code, self._loaded, self._is_helper = path, code, loaded, is_helper
        self._tree = ast.parse("".join(linecache.getlines(path)))
        # What each name that was imported from Airflow stands for.
        self._names: dict[str, str] = {}
        self.own_modules: dict[str, None] = {}
        self._run_elsewhere = {
            ast.unparse(argument.value)
            for call in ast.walk(self._tree)
            if isinstance(call, ast.Call)
            and _ELSEWHERE.search(getattr(call.func, "id", getattr(call.func, "attr", "")))
            for argument in call.keywords
            if argument.arg == "python_callable"
        }

    def read(self) -> Iterator[Finding]:
        nodes = list(self._walk(self._tree, in_function=False, is_optional=False))
        for node, in_function, is_optional in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    is_proven = is_optional or (self._loaded and not in_function)
                    for kind, message, remedy in self._import(node, alias, is_proven):
                        yield self._finding(kind, message, remedy, node, in_function)
        for node, in_function, _ in nodes:
            if isinstance(node, ast.Name | ast.Attribute):
                first, dot, rest = ast.unparse(node).partition(".")
                home, _, name = (self._names.get(first, "") + dot + rest).rpartition(".")
                if not home.startswith("airflow.") or home.startswith("airflow.providers"):
                    continue
                if name in _ORM and (name != "provide_session" or self._uses_a_session()):
                    message = f"{name} needs Airflow's database, which DAG code cannot open"
                    yield self._finding("unsupported", message, _INSTEAD_OF_ORM, node, True)
                elif name == "SubDagOperator":
                    yield self._finding("unsupported", "SubDAGs do not run", "Use a TaskGroup.", node, True)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield from self._text(node, node.value, in_function)

    def _finding(self, kind: Kind, message: str, remedy: str, node: ast.stmt | ast.expr, later: bool) -> Finding:
        # This file's DAGs may never call that part of a shared module.
        return Finding(kind, message, remedy, self._path, node.lineno, not (later and self._is_helper))

    def _walk(self, node: ast.AST, in_function: bool, is_optional: bool) -> Iterator[tuple[ast.AST, bool, bool]]:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            callers = [ast.unparse(getattr(one, "func", one)) for one in node.decorator_list]
            if node.name in self._run_elsewhere or any(map(_ELSEWHERE.search, callers)):
                return
            in_function = True
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return  # A docstring.
        elif isinstance(node, ast.If):
            is_optional |= bool(re.search("TYPE_CHECKING|__main__|version|_V_?[23]", ast.unparse(node.test), re.I))
        elif isinstance(node, ast.Try):
            caught = " ".join(ast.unparse(handler.type) for handler in node.handlers if handler.type)
            is_optional |= "ImportError" in caught or "ModuleNotFoundError" in caught
        yield node, in_function, is_optional
        for child in ast.iter_child_nodes(node):
            yield from self._walk(child, in_function, is_optional)

    def _uses_a_session(self) -> bool:
        return any(isinstance(n, ast.Attribute) and ast.unparse(n.value) == "session" for n in ast.walk(self._tree))

    def _text(self, node: ast.expr, text: str, in_function: bool) -> Iterator[Finding]:
        if _COMPOSER_PATH.search(text) and not os.path.isdir("/home/airflow/gcs"):
            remedy = "Mount the bucket there, or link that path to a copy of it."
            yield Finding(
                "missing_path", "/home/airflow/gcs is not on this machine", remedy, self._path, node.lineno, False
            )
        for command in _COMMAND.findall(text):
            from tradewind.runtime.task_commands import COMMANDS

            if command not in COMMANDS:  # It may be meant for another machine.
                message = f"a task cannot run `airflow {command}`"
                yield Finding("unsupported", message, "Call the REST API.", self._path, node.lineno, False)

    def _import(
        self, node: ast.Import | ast.ImportFrom, alias: ast.alias, is_proven: bool
    ) -> Iterator[tuple[Kind, str, str]]:
        is_from = isinstance(node, ast.ImportFrom)
        if getattr(node, "level", 0):
            return
        module = getattr(node, "module", None) or alias.name
        top, whole = module.partition(".")[0], f"{module}.{alias.name}" if is_from else module
        if top == "airflow":
            self._names[alias.asname or (alias.name if is_from else top)] = whole if is_from or alias.asname else top
        if is_proven or top in sys.stdlib_module_names:
            return
        try:
            if top == "airflow":
                found = __import__(module, fromlist=[alias.name] if is_from else [])
                if is_from and alias.name != "*" and not hasattr(found, alias.name):
                    importlib.import_module(whole)
            elif top not in sys.modules and importlib.util.find_spec(top) is None:
                raise ModuleNotFoundError(name=top)
            else:
                self._follow(whole)
        except ModuleNotFoundError as error:
            yield self._missing(error.name or module, whole)
        except Exception as error:
            yield "unsupported", f"{whole} cannot be imported: {type(error).__name__}: {error}", ""

    def _follow(self, name: str) -> None:
        """Queue the authors' modules along this name, without executing them."""
        parts = name.split(".")
        for root in filter(self._code.name_of, sys.path):
            for stem in (os.path.join(root, *parts[:n]) for n in range(1, len(parts) + 1)):
                self.own_modules |= dict.fromkeys(filter(os.path.isfile, (f"{stem}.py", f"{stem}/__init__.py")))

    def _missing(self, lacking: str, wanted: str) -> tuple[Kind, str, str]:
        parts = (wanted if wanted.startswith(f"{lacking}.") else lacking).split(".")
        if parts[:2] == ["airflow", "providers"] and parts[2:3] not in ([], ["standard"]):
            depth = 4 if parts[2] in _PROVIDER_FAMILIES else 3
            provider = "-".join(parts[2:depth]).replace("_", "-")
            if lacking.count(".") < depth:
                return (
                    "missing_package",
                    f"the {provider} provider is not installed",
                    f"tradewind providers install {provider}",
                )
            remedy = f"Install a version that has it: tradewind providers install {provider}==VERSION"
            return "missing_package", f"the installed {provider} provider has no {wanted}", remedy
        if parts[0] == "airflow":
            return "unsupported", f"Tradewind does not have {wanted}", ""
        message = f"the module {lacking} is not installed"
        if lacking in _INSTALLABLE:
            return "missing_package", message, f"tradewind providers install {_INSTALLABLE[lacking]}"
        for folder in (self._code.folders["dags"].parent, os.path.dirname(self._path)):
            if os.path.isdir(stem := os.path.join(folder, lacking)) or os.path.isfile(f"{stem}.py"):
                return (
                    "missing_package",
                    f"the module {lacking} is not on the import path",
                    f"Add {folder} to PYTHONPATH.",
                )
        return "missing_package", message, "Install the package that provides it beside Tradewind."
