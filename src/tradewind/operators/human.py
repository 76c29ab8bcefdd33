"""Operators that wait for a person, holding no process meanwhile."""

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from tradewind.config import author_settings
from tradewind.model.runs import Question, page_of
from tradewind.operators.exceptions import HITLRejectException
from tradewind.operators.questions import Notifiers, Users, answer_to, ask, question_of
from tradewind.sdk.branching import BranchMixIn, SkipMixin
from tradewind.sdk.context import Context
from tradewind.sdk.instance import TaskInstance
from tradewind.sdk.operator import FAILED_TRIGGER, BaseOperator, as_list
from tradewind.sdk.params import ParamsDict


class HITLOperator(BaseOperator):
    """Asks a person to choose among options and to fill in its `params`. The answer is its XCom."""

    template_fields: Sequence[str] = ("subject", "body")

    def __init__(
        self,
        *,
        subject: str,
        options: Sequence[str],
        body: str | None = None,
        defaults: str | Sequence[str] | None = None,
        multiple: bool = False,
        params: Mapping[str, Any] | None = None,
        notifiers: Notifiers = None,
        assigned_users: Users = None,
        response_timeout: dt.timedelta | None = None,
        **kwargs: Any,
    ) -> None:
        # The form is not the DAG's params, and its fields may be empty until they are filled in.
        self._form = ParamsDict(params)
        filled = {name: one for name, one in self._form.params.items() if not one.problem_with(one.value)}
        super().__init__(params=filled, **kwargs)
        self.subject = subject
        self.options = options
        self.body = body
        self.defaults = as_list(defaults) or None
        self.multiple = multiple
        self.notifiers = as_list(notifiers)
        self.assigned_users = as_list(assigned_users) or None
        self.response_timeout = response_timeout or self.execution_timeout
        if response_timeout is None:  # As in Airflow, `execution_timeout` then limits the wait and defaults apply.
            self.execution_timeout = None
        self._question()

    def _question(self) -> Question:
        fields = self.subject, self.options, self.body, self.defaults, self.multiple, self._form, self.assigned_users
        return question_of(*fields)

    @property
    def serialized_params(self) -> dict[str, dict[str, Any]]:
        return self._question().params

    def execute(self, context: Context) -> Any:
        ask(context, self._question(), self.notifiers, self.response_timeout, "execute_complete")

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Context) -> Any:
        if next_method not in (FAILED_TRIGGER, "execute_complete"):
            return super().resume_execution(next_method, next_kwargs, context)
        return self.execute_complete(context, event=answer_to(self._question(), (next_kwargs or {}).get("event")))

    def execute_complete(self, context: Context, event: Mapping[str, Any]) -> Any:
        by = (event["responded_by_user"] or {}).get("name", "the defaults")
        print(f"Answered by {by}: {', '.join(event['chosen_options'])}")
        return {name: value for name, value in event.items() if name != "timedout"}

    def generate_link_to_ui(
        self,
        *,
        task_instance: TaskInstance,
        base_url: str | None = None,
        options: str | Sequence[str] | None = None,
        params_input: Mapping[str, Any] | None = None,
    ) -> str:
        """The address of the question's page, with these options chosen and these params filled in."""
        ti, chosen, filled = task_instance, as_list(options), dict(params_input or {})
        if unknown := sorted((set(chosen) - set(self.options)) | (filled.keys() - self._form.keys())):
            raise ValueError(f"Task {self.task_id!r} has no option or param {', '.join(map(repr, unknown))}")
        query = ({"_options": chosen} if chosen else {}) | filled | {"map_index": ti.map_index}
        path = f"{page_of(ti.dag_id, ti.run_id, ti.task_id)}/required_actions"
        return f"{(base_url or author_settings().base_url).rstrip('/')}{path}?{urlencode(query)}"

    @staticmethod
    def generate_link_to_ui_from_context(*, context: Context, **link: Any) -> str:
        if not isinstance(task := context["task"], HITLOperator):
            raise ValueError(f"Task {task.task_id!r} asks no question to link to")
        return task.generate_link_to_ui(task_instance=context["ti"], **link)


class HITLEntryOperator(HITLOperator):
    """Asks a person to fill in its `params`."""

    OK = "OK"

    def __init__(self, **kwargs: Any) -> None:
        if "options" not in kwargs:
            kwargs = {"options": [self.OK], "defaults": [self.OK], **kwargs}
        super().__init__(**kwargs)


class ApprovalOperator(HITLOperator, SkipMixin):
    """Asks for approval. A rejection skips its children, or all that follows, or fails the task."""

    APPROVE = "Approve"
    REJECT = "Reject"

    def __init__(
        self, *, ignore_downstream_trigger_rules: bool = False, fail_on_reject: bool = False, **kwargs: Any
    ) -> None:
        if kwargs.keys() & {"options", "multiple"}:
            raise ValueError("ApprovalOperator takes neither options nor multiple: for those, use HITLOperator")
        super().__init__(options=[self.APPROVE, self.REJECT], multiple=False, **kwargs)
        self.ignore_downstream_trigger_rules = ignore_downstream_trigger_rules
        self.fail_on_reject = fail_on_reject

    def execute_complete(self, context: Context, event: Mapping[str, Any]) -> Any:
        answer = super().execute_complete(context, event)
        if self.APPROVE not in answer["chosen_options"]:
            if self.fail_on_reject:
                raise HITLRejectException(f"Rejected: {self.subject}")
            later = self.get_flat_relatives() if self.ignore_downstream_trigger_rules else self.downstream_list
            self.skip(context["ti"], [task for task in later if not task.is_teardown])
        return answer


class HITLBranchOperator(HITLOperator, BranchMixIn):
    """Follows the tasks that a person chooses. `options_mapping` gives the task's id for an option that is not one."""

    def __init__(self, *, options_mapping: Mapping[str, str] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.options_mapping = options_mapping or {}
        for option, task_id in self.options_mapping.items():
            if option not in self.options or not isinstance(task_id, str):
                raise ValueError(f"options_mapping has {option!r}: {task_id!r}, but must map options to task ids")

    def execute_complete(self, context: Context, event: Mapping[str, Any]) -> Any:
        chosen = super().execute_complete(context, event)["chosen_options"]
        return self.do_branch(context, [self.options_mapping.get(option, option) for option in chosen])
