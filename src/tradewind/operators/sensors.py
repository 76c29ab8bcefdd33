"""Sensors that ask a function or a command."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tradewind.operators.bash import run_bash
from tradewind.operators.python import awaited, determine_kwargs
from tradewind.operators.shell import SubprocessHook
from tradewind.sdk.context import Context
from tradewind.sdk.exceptions import AirflowFailException
from tradewind.sdk.sensors import BaseSensorOperator, PokeReturnValue


class PythonSensor(BaseSensorOperator):
    """Waits until the function returns something true. Parameters named after entries of the context get those."""

    template_fields: Sequence[str] = ("templates_dict", "op_args", "op_kwargs")
    shallow_copy_attrs = ("python_callable",)

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        op_args: Sequence[Any] | None = None,
        op_kwargs: Mapping[str, Any] | None = None,
        templates_dict: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not callable(python_callable):
            raise TypeError(f"The python_callable of sensor {self.task_id!r} must be the function itself, not a call")
        self.python_callable = python_callable
        self.op_args = op_args or []
        self.op_kwargs = op_kwargs or {}
        self.templates_dict = templates_dict

    def poke(self, context: Context) -> bool | PokeReturnValue:
        context.update(self.op_kwargs, templates_dict=self.templates_dict)
        kwargs = determine_kwargs(self.python_callable, self.op_args, context)
        found = awaited(self.python_callable(*self.op_args, **kwargs))
        return found if isinstance(found, PokeReturnValue) else bool(found)


class DecoratedSensorOperator(PythonSensor):
    custom_operator_name = "@task.sensor"
    template_fields: Sequence[str] = ("op_args", "op_kwargs")


class BashSensor(BaseSensorOperator):
    """Waits until the command exits with 0. Given `retry_exit_code`, any code but those two fails the task."""

    template_fields: Sequence[str] = ("bash_command", "env")

    def __init__(
        self,
        *,
        bash_command: str,
        env: dict[str, str] | None = None,
        output_encoding: str = "utf-8",
        retry_exit_code: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.bash_command = bash_command
        self.env = env
        self.output_encoding = output_encoding
        self.retry_exit_code = retry_exit_code
        self._hook: SubprocessHook | None = None

    def poke(self, context: Context) -> bool:
        self._hook = SubprocessHook()
        code = run_bash(self._hook, self.bash_command, env=self.env, output_encoding=self.output_encoding).exit_code
        if code and self.retry_exit_code not in (None, code):
            raise AirflowFailException(f"The command returned exit code {code}, not 0 or {self.retry_exit_code}")
        return code == 0

    def on_kill(self) -> None:
        if self._hook:
            self._hook.send_sigterm()
