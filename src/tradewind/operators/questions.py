"""Asking a person: the question, the wait for it, and the answer."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, TypedDict

import msgspec

from tradewind.model.runs import Question
from tradewind.operators.exceptions import HITLTimeoutError
from tradewind.sdk.context import Context, get_current_context
from tradewind.sdk.operator import as_list
from tradewind.sdk.params import ParamsDict
from tradewind.sdk.timezone import parse, utcnow
from tradewind.sdk.triggers import SchedulerWait

Notifiers = Callable[[Context], Any] | Sequence[Callable[[Context], Any]] | None
Users = dict[str, str] | Sequence[dict[str, str]] | None
_ANSWERS_KEY = "request_input"


class InputResponse(TypedDict):
    chosen_options: list[str]
    params_input: dict[str, Any]
    responded_at: dt.datetime
    responded_by_user: dict[str, str] | None
    timedout: bool


def question_of(
    subject: str,
    options: Sequence[str],
    body: str | None,
    defaults: str | Sequence[str] | None,
    multiple: bool,
    params: Mapping[str, Any] | None,
    assigned_users: Users,
) -> Question:
    form, chosen = ParamsDict(params), as_list(defaults)
    if isinstance(options, str) or not options or not all(isinstance(option, str) for option in options):
        raise ValueError(f"A question needs a list of one or more texts as its options, not {options!r}")
    if not set(chosen) <= set(options) or (len(chosen) > 1 and not multiple):
        raise ValueError(f"The defaults are {chosen}: give {'some' if multiple else 'one'} of {list(options)}")
    if "_options" in form:
        raise ValueError("A question cannot have a param named _options, which links to it use: rename it")
    return Question(
        subject=str(subject),
        body=None if body is None else str(body),
        options=tuple(options),
        defaults=tuple(chosen) or None,
        multiple=bool(multiple),
        params={name: param.dump() | {"source": "task"} for name, param in form.params.items()},
        assigned_users=tuple({key: str(value) for key, value in user.items()} for user in as_list(assigned_users)),
    )


def ask(
    context: Context, question: Question, notifiers: Notifiers, timeout: dt.timedelta | None, method: str
) -> NoReturn:
    for notify in as_list(notifiers):
        notify(context)
    context["ti"].task.defer(trigger=SchedulerWait(question), method_name=method, timeout=timeout or None)
    raise AssertionError


def answer_to(question: Question, event: Mapping[str, Any] | None) -> InputResponse:
    """Without an event, time has run out and the defaults answer."""
    form = {name: param["value"] for name, param in question.params.items()}
    if event is None and not question.defaults:
        raise HITLTimeoutError(f"Nobody answered in time: {question.subject}")
    given = event or {"chosen_options": question.defaults, "params_input": form, "responded_by_user": None}
    return InputResponse(
        chosen_options=list(given["chosen_options"]),
        params_input=form | given["params_input"] if given["params_input"] else {},
        responded_at=parse(given["responded_at"]) if event else utcnow(),
        responded_by_user=given["responded_by_user"],
        timedout=event is None,
    )


class HITLTrigger(SchedulerWait):
    """Asks a question. Its event is the answer; for a time limit, give `defer` a timeout."""

    def __init__(
        self,
        *,
        options: Sequence[str],
        subject: str = "Input is needed",
        body: str | None = None,
        params: Mapping[str, dict[str, Any]] | None = None,
        defaults: Sequence[str] | None = None,
        multiple: bool = False,
        assigned_users: Users = None,
        **kwargs: Any,
    ) -> None:
        question = question_of(subject, options, body, defaults, multiple, None, assigned_users)
        super().__init__(msgspec.structs.replace(question, params=dict(params or {})))


def open_question(context: Context) -> dict[str, Any]:
    """What this try has asked with `request_input`: the key that is `waiting`, and the earlier `answers`."""
    kept: dict[str, Any] = context["ti"].state_store.get(_ANSWERS_KEY, {})
    return kept if kept.get("try") == context["ti"].try_number else {"try": context["ti"].try_number, "answers": {}}


def request_input(
    *,
    subject: str,
    options: Sequence[str],
    body: str | None = None,
    defaults: str | Sequence[str] | None = None,
    multiple: bool = False,
    params: Mapping[str, Any] | None = None,
    notifiers: Notifiers = None,
    assigned_users: Users = None,
    timeout: dt.timedelta | None = None,
    key: str | None = None,
) -> InputResponse:
    """Ask from inside a Python task. It gives up its process; later its function runs anew and gets the answer here."""
    context, key = get_current_context(), subject if key is None else key
    task = context["ti"].task
    if not hasattr(task, "_resume_with_input"):
        raise TypeError(f"request_input() works in @task and PythonOperator, and {task.task_type} is neither")
    question = question_of(subject, options, body, defaults, multiple, params, assigned_users)
    if key in (asked := vars(task).setdefault("_asked", set())):
        raise ValueError(f"The question {key!r} was asked twice: give each request_input() its own key")
    asked.add(key)
    kept, store = open_question(context), context["ti"].state_store
    if key not in kept["answers"]:
        if "_input" not in vars(task):
            store.set(_ANSWERS_KEY, kept | {"waiting": key})
            ask(context, question, notifiers, timeout, "_resume_with_input")
        if key != kept["waiting"]:
            raise RuntimeError(
                f"The task was answered {kept['waiting']!r} but now asks {key!r}: give the question a key that is fixed"
            )
        kept["answers"][key] = answer_to(question, vars(task).pop("_input"))
        store.set(_ANSWERS_KEY, kept | {"waiting": None})
    answer: InputResponse = kept["answers"][key]
    return answer
