"""BashOperator."""

import functools
import os
import shutil
import tempfile
from collections.abc import Callable, Container, Sequence
from typing import Any

from tradewind.operators.shell import SubprocessHook, SubprocessResult
from tradewind.sdk.context import Context, context_variables
from tradewind.sdk.exceptions import AirflowException, AirflowSkipException
from tradewind.sdk.operator import BaseOperator

# Linux takes 128 KiB as one argument, and a character may need four bytes.
_MAX_INLINE = 32_000


@functools.lru_cache(maxsize=1)
def find_bash(path: str | None) -> str:
    return shutil.which("bash", path=path) or "bash"


def run_bash(hook: SubprocessHook, command: str, **options: Any) -> SubprocessResult:
    bash = find_bash(os.environ.get("PATH"))
    print(f"Running command: {command}")
    if len(command) <= _MAX_INLINE:
        return hook.run_command([bash, "-c", command], **options)
    with tempfile.NamedTemporaryFile(suffix=".sh", buffering=0) as script:
        script.write(os.fsencode(command))
        return hook.run_command([bash, script.name], **options)


class BashOperator(BaseOperator):
    """Runs a command, or a `.sh` template, in Bash. The last line of its output becomes the task's XCom."""

    template_fields: Sequence[str] = ("bash_command", "env", "cwd")
    template_fields_renderers = {"bash_command": "bash", "env": "json"}
    template_ext: Sequence[str] = (".sh", ".bash")
    ui_color = "#f0ede4"

    def __init__(
        self,
        *,
        bash_command: str,
        env: dict[str, str] | None = None,
        append_env: bool = False,
        output_encoding: str = "utf-8",
        skip_on_exit_code: int | Container[int] | None = 99,
        cwd: str | None = None,
        output_processor: Callable[[str], Any] = str,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.bash_command = bash_command
        self.env = env
        self.append_env = append_env
        self.output_encoding = output_encoding
        codes = skip_on_exit_code
        self.skip_on_exit_code: Container[int] = [] if codes is None else [codes] if isinstance(codes, int) else codes
        self.cwd = cwd
        self.output_processor = output_processor

    @functools.cached_property
    def subprocess_hook(self) -> SubprocessHook:
        return SubprocessHook()

    def get_env(self, context: Context) -> dict[str, str]:
        inherited = os.environ if self.env is None or self.append_env else {}
        for name, value in (self.env or {}).items():
            if not isinstance(value, str | bytes | os.PathLike):
                raise TypeError(f"env[{name!r}] of task {self.task_id!r} is of type {type(value).__name__}: give a str")
        return {**inherited, **(self.env or {}), **context_variables(context)}

    def execute(self, context: Context) -> Any:
        if self.cwd is not None and not os.path.isdir(self.cwd):
            raise AirflowException(f"The cwd of task {self.task_id!r} is {self.cwd!r}, which is not a folder")
        # The attempt has exported the context already, and inheriting is much cheaper than copying.
        inherits = self.env is None and type(self).get_env is BashOperator.get_env
        env = None if inherits else self.get_env(context)
        hook, encoding = self.subprocess_hook, self.output_encoding
        result = run_bash(hook, self.bash_command, env=env, output_encoding=encoding, cwd=self.cwd)
        if result.exit_code in self.skip_on_exit_code:
            raise AirflowSkipException(f"The command returned exit code {result.exit_code}, which skips the task")
        if result.exit_code:
            raise AirflowException(
                f"Bash command failed. The command returned a non-zero exit code {result.exit_code}."
            )
        return self.output_processor(result.output)

    def on_kill(self) -> None:
        self.subprocess_hook.send_sigterm()
