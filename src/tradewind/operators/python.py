"""Operators that call a Python function."""

from collections.abc import Callable, Collection, Mapping, Sequence
from types import CoroutineType
from typing import Any

from tradewind.sdk.asset_events import drained
from tradewind.sdk.branching import BranchMixIn, SkipMixin
from tradewind.sdk.context import KNOWN_KEYS, Context
from tradewind.sdk.operator import FAILED_TRIGGER, BaseOperator
from tradewind.sdk.signatures import parameters_of

_MAX_SHOWN = 10_000


def determine_kwargs(func: Callable[..., Any], args: Collection[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Of the keyword arguments on offer, those that the function takes beside the positional ones."""
    parameters = parameters_of(func)
    filled = parameters.positional[: len(args)]
    # A run may lack an entry that the function needs, as one without a logical date lacks `ds`.
    found: dict[str, Any] = {name: None for name in parameters.required if name in KNOWN_KEYS}
    found.update({name: kwargs[name] for name in parameters.named if name in kwargs and name not in filled})
    if parameters.takes_kwargs:
        found.update(kwargs.items())
    return {name: value for name, value in found.items() if name not in filled}


def awaited(result: Any) -> Any:
    if type(result) is not CoroutineType:
        return result
    import asyncio

    return asyncio.run(result)


class PythonOperator(BaseOperator):
    """Calls a function or a coroutine function. Parameters that are named after entries of the context get those."""

    template_fields: Sequence[str] = ("templates_dict", "op_args", "op_kwargs")
    template_fields_renderers = {"templates_dict": "json", "op_args": "py", "op_kwargs": "py"}
    shallow_copy_attrs = ("python_callable", "op_kwargs")
    ui_color = "#ffefeb"

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        op_args: Collection[Any] | None = None,
        op_kwargs: Mapping[str, Any] | None = None,
        templates_dict: dict[str, Any] | None = None,
        templates_exts: Sequence[str] | None = None,
        show_return_value_in_logs: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not callable(python_callable):
            raise TypeError(
                f"The python_callable of task {self.task_id!r} is a {type(python_callable).__name__}: "
                "pass the function itself, without calling it"
            )
        self.python_callable = python_callable
        self.op_args = op_args or ()
        self.op_kwargs = op_kwargs or {}
        self.templates_dict = templates_dict
        self.show_return_value_in_logs = show_return_value_in_logs
        if templates_exts:
            self.template_ext = templates_exts

    def execute(self, context: Context) -> Any:
        context.update(self.op_kwargs, templates_dict=self.templates_dict)
        self.op_kwargs = self.determine_kwargs(context)
        result = drained(self.execute_callable(), context)
        if self.show_return_value_in_logs:
            shown = str(result)
            # A secret that was cut in two would escape masking, so a long value is left out whole.
            print("Done. Returned value was:", shown if len(shown) <= _MAX_SHOWN else f"({len(shown):,} characters)")
        return result

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Context) -> Any:
        if next_method == FAILED_TRIGGER:
            from tradewind.operators.questions import open_question

            if open_question(context).get("waiting") is not None:
                return self._resume_with_input(context, None)
        return super().resume_execution(next_method, next_kwargs, context)

    def _resume_with_input(self, context: Context, event: dict[str, Any] | None) -> Any:
        """Call the function anew. Its `request_input` takes the answer, which is None if time ran out."""
        self._input = event
        result = self.execute(context)
        if "_input" in vars(self):
            raise RuntimeError("The function was answered but did not ask again, so it ignored the answer")
        return result

    def determine_kwargs(self, context: Mapping[str, Any]) -> Mapping[str, Any]:
        return determine_kwargs(self.python_callable, self.op_args, context)

    def execute_callable(self) -> Any:
        return awaited(self.python_callable(*self.op_args, **self.op_kwargs))


class BranchPythonOperator(PythonOperator, BranchMixIn):
    """Follows the tasks or groups whose ids the function returns, and skips its other children."""

    def execute(self, context: Context) -> Any:
        return self.do_branch(context, super().execute(context))


class ShortCircuitOperator(PythonOperator, SkipMixin):
    """If the function's result is false, skips all that follows, or only its children if told to respect rules."""

    def __init__(self, *, ignore_downstream_trigger_rules: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ignore_downstream_trigger_rules = ignore_downstream_trigger_rules

    def execute(self, context: Context) -> Any:
        condition = super().execute(context)
        if not condition:
            later = self.get_flat_relatives() if self.ignore_downstream_trigger_rules else self.downstream_list
            self.skip(context["ti"], [task for task in later if not task.is_teardown])
        return condition
