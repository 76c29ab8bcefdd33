"""Operators whose function runs in another interpreter. It must be self-contained, with its imports inside it."""

import contextlib
import fcntl
import hashlib
import inspect
import os
import shutil
import sys
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tradewind.config import author_settings
from tradewind.operators.isolated.environments import PackageIndexHook, prepare_virtualenv
from tradewind.operators.isolated.relay import relayed
from tradewind.operators.isolated.script import SERIALIZERS, source_of, write_arguments, write_python_script
from tradewind.operators.python import PythonOperator
from tradewind.operators.shell import SubprocessHook, working_directory
from tradewind.sdk import dialect
from tradewind.sdk.branching import BranchMixIn
from tradewind.sdk.context import ASKED, Context
from tradewind.sdk.exceptions import AirflowException, AirflowSkipException
from tradewind.sdk.signatures import parameters_of
from tradewind.sdk.variables import Variable

# The entries of the context that are plain data, and so mean the same in another interpreter.
_PORTABLE = (
    "ds", "ds_nodash", "ts", "ts_nodash", "ts_nodash_with_tz", "run_id", "logical_date", "data_interval_start",
    "data_interval_end", "expanded_ti_count", "task_instance_key_str", "test_mode", "params", "templates_dict", *ASKED,
)  # fmt: skip
_RECORDS = ("dag_run", "ti", "task_instance")


class _IsolatedOperator(PythonOperator):
    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        serializer: str | None = None,
        use_dill: bool = False,
        string_args: Iterable[str] | None = None,
        expect_airflow: bool = True,
        skip_on_exit_code: int | Container[int] | None = None,
        env_vars: dict[str, str] | None = None,
        inherit_env: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(python_callable=python_callable, **kwargs)
        if not inspect.isfunction(python_callable) or python_callable.__name__ == "<lambda>":
            raise ValueError(f"Task {self.task_id!r} sends its function's source elsewhere, so write it with def")
        self.serializer = serializer or ("dill" if use_dill else "pickle")
        if self.serializer not in SERIALIZERS:
            raise ValueError(
                f"Task {self.task_id!r} has serializer={serializer!r}: use one of {', '.join(SERIALIZERS)}"
            )
        self.string_args = list(string_args or ())
        self.expect_airflow = expect_airflow
        codes = skip_on_exit_code
        self.skip_on_exit_code: Container[int] = [] if codes is None else [codes] if isinstance(codes, int) else codes
        self.env_vars = env_vars
        self.inherit_env = inherit_env
        self._hook = SubprocessHook()

    def get_python_source(self) -> str:
        return source_of(self.python_callable)

    def determine_kwargs(self, context: Mapping[str, Any]) -> Mapping[str, Any]:
        offered = {name: context[name] for name in (*_PORTABLE, *dialect.DATE_KEYS) if name in context}
        for name in set(_RECORDS).intersection(parameters_of(self.python_callable).named) - self.op_kwargs.keys():
            record = context[name]
            fields = {field: getattr(record, field) for field in record.info.__struct_fields__}
            offered[name] = SimpleNamespace(**{k: str(v) if isinstance(v, str) else v for k, v in fields.items()})
        return super().determine_kwargs(offered | dict(self.op_kwargs))

    def _interpreter(self) -> contextlib.AbstractContextManager[str]:
        raise NotImplementedError

    def execute_callable(self) -> Any:
        with working_directory() as folder, self._interpreter() as python, relayed() as door:
            script, given, result, strings, error = (
                Path(folder, name) for name in ("script.py", "arguments", "result", "strings", "error")
            )
            self._write(script, given, strings)
            command = [python, script, given, result, strings, error, door, *author_settings().code_folders.values()]
            variables = {"PYTHONUNBUFFERED": "1", **(os.environ if self.inherit_env else {}), **(self.env_vars or {})}
            done = self._hook.run_command(list(map(str, command)), variables, cwd=os.getcwd(), pass_fds=[door])
            if done.exit_code in self.skip_on_exit_code:
                raise AirflowSkipException(f"The function's process exited with code {done.exit_code}, which skips")
            if done.exit_code:
                cause = error.read_text(encoding="utf-8") if error.exists() else done.output
                raise AirflowException(f"The function's process exited with code {done.exit_code}. {cause}")
            data = result.read_bytes() if result.exists() else b""
            try:
                return SERIALIZERS[self.serializer].loads(data) if data else None
            except (ImportError, AttributeError) as problem:
                raise AirflowException(
                    f"The function returned what exists only in its own environment ({problem}): return plain data"
                ) from None

    def _write(self, script: Path, given: Path, strings: Path) -> None:
        description = {
            "python_callable": inspect.unwrap(self.python_callable).__code__.co_name,
            "python_callable_source": self.get_python_source(),
            "pickling_library": self.serializer,
            "op_args": self.op_args,
            "op_kwargs": self.op_kwargs,
            "expect_airflow": self.expect_airflow,
        }
        write_python_script(description, str(script))
        write_arguments(given, self.serializer, self.op_args, self.op_kwargs)
        strings.write_text("".join(f"{line}\n" for line in self.string_args), encoding="utf-8")

    def on_kill(self) -> None:
        self._hook.send_sigterm()


class ExternalPythonOperator(_IsolatedOperator):
    """Calls the function in the interpreter at the path `python`."""

    template_fields: Sequence[str] = ("python", *PythonOperator.template_fields)

    def __init__(self, *, python: str, expect_pendulum: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not python:
            raise ValueError(f"Task {self.task_id!r} needs python, the path of an interpreter")
        self.python = python
        self.expect_pendulum = expect_pendulum

    def _interpreter(self) -> contextlib.AbstractContextManager[str]:
        if not os.path.isabs(self.python) or not shutil.which(self.python):
            raise ValueError(f"Task {self.task_id!r} has python={self.python!r}: give an interpreter's absolute path")
        return contextlib.nullcontext(os.fspath(self.python))


class PythonVirtualenvOperator(_IsolatedOperator):
    """Calls the function in an environment with these requirements, made anew unless `venv_cache_path` keeps it."""

    template_fields: Sequence[str] = (
        "requirements", "index_urls", "index_urls_from_connection_ids", "venv_cache_path",
        *PythonOperator.template_fields,
    )  # fmt: skip
    template_ext: Sequence[str] = (".txt",)

    def __init__(
        self,
        *,
        requirements: Iterable[str] | str | None = None,
        python_version: str | None = None,
        system_site_packages: bool = True,
        pip_install_options: Sequence[str] | None = None,
        index_urls: Iterable[str] | str | None = None,
        index_urls_from_connection_ids: Iterable[str] | str | None = None,
        venv_cache_path: str | os.PathLike[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if isinstance(python_version, float):
            raise TypeError(f"Task {self.task_id!r} needs its python_version as text, since 3.10 would read as 3.1")
        self.requirements = requirements or []
        self.python_version = python_version
        self.system_site_packages = system_site_packages
        self.pip_install_options = pip_install_options
        self.index_urls = index_urls
        self.index_urls_from_connection_ids = index_urls_from_connection_ids
        self.venv_cache_path = venv_cache_path

    def render_template_fields(self, context: Context, jinja_env: Any = None) -> None:
        seen, files = set(self._resolved_ids), self.template_ext
        self._do_render_template_fields(self, ["requirements"], context, jinja_env, seen)
        # An argument that ends in ".txt" is text for the function, not a file of requirements.
        self.template_ext = [ending for ending in files if ending != ".txt"]
        others = [name for name in self.template_fields if name != "requirements"]
        self._do_render_template_fields(self, others, context, jinja_env, seen)
        self.template_ext = files

    def _requirements(self) -> str:
        needed = [] if self.serializer == "pickle" or self.system_site_packages else [self.serializer]
        return "\n".join(sorted(map(str, [*_listed(self.requirements), *needed])))

    def _indexes(self) -> list[str] | None:
        stored = [PackageIndexHook(name).get_connection_url() for name in _listed(self.index_urls_from_connection_ids)]
        return None if self.index_urls is None and not stored else [*_listed(self.index_urls), *stored]

    @contextlib.contextmanager
    def _interpreter(self) -> Iterator[str]:
        if not self.venv_cache_path:
            with working_directory() as temporary:
                yield self._build(temporary)
            return
        recipe = (
            self._requirements(), self.python_version or sys.version, self.system_site_packages and sys.prefix,
            self.pip_install_options, self.index_urls, self.index_urls_from_connection_ids,
            Variable.get("python_virtualenv_operator_cache_key", ""),
        )  # fmt: skip
        folder = Path(self.venv_cache_path, f"venv-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]}").absolute()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not ((folder / "complete").exists() and (folder / "bin/python").exists()):
                shutil.rmtree(folder, ignore_errors=True)
                self._build(str(folder))
                (folder / "complete").touch()
        yield f"{folder}/bin/python"

    def _build(self, folder: str) -> str:
        with working_directory() as private:  # A requirement's URL may hold a token.
            listing = Path(private, "requirements.txt")
            listing.write_text(requirements := self._requirements(), encoding="utf-8")
            return prepare_virtualenv(
                folder,
                f"python{self.python_version}" if self.python_version else sys.executable,
                self.system_site_packages,
                requirements_file_path=str(listing) if requirements else None,
                pip_install_options=self.pip_install_options,
                index_urls=self._indexes(),
                hook=self._hook,
            )


def _listed(values: Iterable[str] | str | None) -> list[str]:
    return [values] if isinstance(values, str) else list(values or ())


class BranchPythonVirtualenvOperator(PythonVirtualenvOperator, BranchMixIn):
    def execute(self, context: Context) -> Any:
        return self.do_branch(context, super().execute(context))


class BranchExternalPythonOperator(ExternalPythonOperator, BranchMixIn):
    def execute(self, context: Context) -> Any:
        return self.do_branch(context, super().execute(context))


class _PythonVirtualenvDecoratedOperator(PythonVirtualenvOperator):
    custom_operator_name = "@task.virtualenv"


class _PythonExternalDecoratedOperator(ExternalPythonOperator):
    custom_operator_name = "@task.external_python"


class _BranchPythonVirtualenvDecoratedOperator(BranchPythonVirtualenvOperator):
    custom_operator_name = "@task.branch_virtualenv"


class _BranchExternalPythonDecoratedOperator(BranchExternalPythonOperator):
    custom_operator_name = "@task.branch_external_python"
