"""One attempt at a task, from its context to its callbacks."""

import contextlib
import os
import pwd
import sys
import time
from collections.abc import Mapping
from typing import Any

from tradewind.config import author_settings
from tradewind.model.jobs import RunTask
from tradewind.model.requests import CallbacksDone, Finish, Started
from tradewind.model.runs import Failed, Outcome, Resumption
from tradewind.model.states import TaskState
from tradewind.runtime import outcomes
from tradewind.runtime.callbacks import announce, call_each, context_for, listening, purge, tell_listeners
from tradewind.runtime.interruptions import Interruptions
from tradewind.sdk import clock, jinja, link, plugins, serde, templates
from tradewind.sdk import context as contexts
from tradewind.sdk.asset_events import drained
from tradewind.sdk.dag import DAG
from tradewind.sdk.display import displayed, printable
from tradewind.sdk.exceptions import AirflowFailException, AirflowTaskTimeout, TaskDeferred
from tradewind.sdk.first_deferral import defer_at_once
from tradewind.sdk.instance import TaskInstance
from tradewind.sdk.links import links_of
from tradewind.sdk.mapping import MappedOperator
from tradewind.sdk.operator import FAILED_TRIGGER, TRIGGER_TIMEOUT, BaseOperator
from tradewind.sdk.signatures import parameters_of
from tradewind.sdk.timezone import convert_to_utc

_PREPARATION_SECONDS = 0.02


def prepare(dag: DAG) -> None:
    """Compile the DAG's templates, as far as a moment allows, for the attempts that will be forked from here."""
    end = time.monotonic() + _PREPARATION_SECONDS
    # Mapped tasks first: their templates serve many attempts.
    for task in sorted(dag.tasks, key=lambda task: not task.get_needs_expansion()):
        # Whatever is wrong here is for the task's own attempt to report.
        with contextlib.suppress(Exception):
            for text in (*task._templates(), task.map_index_template):
                if time.monotonic() > end:
                    return
                if isinstance(text, str) and not templates.is_plain_text(text):
                    jinja.compiled(task.get_template_env(), text)


def run_attempt(dag: DAG, job: RunTask) -> BaseException | None:
    """Returns what the task raised, for a debugger."""
    context = context_for(dag, job.run, job.instance)
    if "ti" not in context:
        error = f"DAG {dag.dag_id!r} no longer has the task {job.instance.task_id!r} when its file is executed"
        print(error, file=sys.stderr)
        link.ask(Finish(Failed(error=error)))
        return None
    ti: TaskInstance = context["ti"]
    ti.lengths, ti.reschedule_count = job.lengths, job.reschedule_count
    if job.instance_count is not None:
        context["expanded_ti_count"] = ti.expanded_ti_count = job.instance_count
    purge(job.replaced_xcoms)
    attempt = _Attempt(ti, job.resume)
    outer_overwritten, templates.overwritten = templates.overwritten, []
    contexts.current.append(context)
    try:
        with listening() if plugins.active.listeners else contextlib.nullcontext():
            return attempt.run()
    finally:
        contexts.current.pop()
        export(attempt.outer_environment)
        for owner, name, template in reversed(templates.overwritten):
            setattr(owner, name, template)
        templates.overwritten = outer_overwritten


class _Attempt:
    def __init__(self, ti: TaskInstance, resume: Resumption | None) -> None:
        self.ti = ti
        self.context = ti.context
        self.resume = resume
        self.outer_environment: dict[str, str | None] = {}
        self.rendered = False

    def run(self) -> BaseException | None:
        ti, error, pid = self.ti, None, os.getpid()
        try:
            with Interruptions(ti) as interruptions:
                try:
                    outcome = self._work(interruptions)
                except TaskDeferred as deferral:
                    outcome = outcomes.deferred(ti, deferral)
                if interruptions.termination is not None:
                    raise interruptions.termination
        except BaseException as raised:
            if os.getpid() != pid:  # A child that the task forked is leaving, and has no outcome to report.
                raise
            error = raised
            outcome = outcomes.interrupted(ti, raised)

        if self.rendered and (links := links_of(ti.task)):
            outcome = outcomes.with_links(ti, links, outcome)
        fields = _fields(ti.task) if self.rendered and ti.task.overwrite_rtif_after_execution else None
        finish = Finish(outcome, self._label(), fields)
        _flush()  # Whoever sees the outcome must find the log complete.
        verdict = link.ask(finish)
        if verdict.event is not None:
            vars(ti).update(state=verdict.state, end_date=convert_to_utc(verdict.end_date))
            if isinstance(outcome, Failed):
                self.context["exception"] = error
            announce(self.context, verdict.event, outcome.error if isinstance(outcome, Failed) else None)
            _flush()
            link.tell(CallbacksDone())
        if isinstance(error, KeyboardInterrupt):
            raise error
        return error

    def _work(self, interruptions: Interruptions) -> Outcome:
        task, context = self._render(), self.context
        if task.run_as_user and task.run_as_user != pwd.getpwuid(os.geteuid()).pw_name:
            raise AirflowFailException(
                f"Task {task.task_id!r} has run_as_user={task.run_as_user!r}, but Tradewind runs every task as its own "
                "user: remove the argument, and use sudo in the task's command"
            )
        self.outer_environment = export(contexts.context_variables(context))
        if plugins.active.listeners:
            tell_listeners("on_task_instance_running", previous_state=TaskState.QUEUED, task_instance=self.ti)
        if task.start_from_trigger and self.resume is None and not self.ti.reschedule_count:
            defer_at_once(task, context)
        try:
            if deadline := outcomes.deadline_of(self.ti):
                interruptions.start_timer(deadline.timestamp() - clock.time())
            if task._pre_execute_hook is not None:
                drained(task._pre_execute_hook(context), context)
            task.pre_execute(context=context)
            call_each(task, "execute", context)
            result = task.execute(context=context) if self.resume is None else self._resume(self.resume)
            result = drained(result, context)
        except AirflowTaskTimeout:
            interruptions.kill()
            raise
        finally:
            interruptions.stop_timer()
        if task._post_execute_hook is not None:
            drained(task._post_execute_hook(context, result), context)
        if type(task).post_execute is not BaseOperator.post_execute:
            takes_result = "result" in parameters_of(task.post_execute).named
            task.post_execute(context=context, **{"result": result} if takes_result else {})
        return outcomes.succeeded(self.ti, result)

    def _render(self) -> BaseOperator:
        task = _render(self.ti)
        self.rendered = True
        link.tell(Started(_fields(task)))
        return task

    def _resume(self, resume: Resumption) -> Any:
        if resume.timed_out or resume.error is not None:
            error = TRIGGER_TIMEOUT if resume.timed_out else resume.error
            return self.ti.task.resume_execution(FAILED_TRIGGER, {"error": error}, self.context)
        kwargs = {"event": None} | serde.decode(resume.kwargs)
        if resume.event is not None:
            kwargs["event"] = serde.decode(resume.event)
        return self.ti.task.resume_execution(resume.method, kwargs, self.context)

    def _label(self) -> str | None:
        """The instance's `map_index_template`, which may use what the task has put in the context."""
        if self.ti.map_index < 0 or not (template := self.context.get("map_index_template")):
            return None
        try:
            environment = self.ti.task.dag.get_template_env(force_sandboxed=True)
            return printable(jinja.render(jinja.compiled(environment, template), self.context))
        except Exception as error:
            print(f"The map_index_template could not be rendered: {error}", file=sys.stderr)
            return None


def _render(ti: TaskInstance) -> BaseOperator:
    task, context = ti.task, ti.context
    if isinstance(task, MappedOperator):
        task = context["task"] = ti.task = task.instance_for(context)
    if task._params is not None or task.dag.params.params:
        context["params"]
    if context["dag_run"].info.conf:
        task.params = context["params"]
    if type(task).prepare_template is not BaseOperator.prepare_template:
        task.resolve_template_files()
    task.render_template_fields(context)
    return task


def rendered_fields(ti: TaskInstance) -> dict[str, Any]:
    """What an attempt would report, without one."""
    contexts.current.append(ti.context)
    try:
        return _fields(_render(ti), sys.maxsize)
    finally:
        contexts.current.pop()


def _fields(task: BaseOperator, most: int | None = None) -> dict[str, Any]:
    """Only the start of a long one is stored, and the supervisor, which all tasks share, need not mask the rest."""
    most = most or author_settings().core.max_templated_field_length + 1
    return {name: displayed(getattr(task, name, None), most) for name in task.template_fields}


def export(variables: Mapping[str, str | None]) -> dict[str, str | None]:
    """Set these environment variables, and return what would put them back."""
    before = {name: os.environ.get(name) for name in variables}
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    return before


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):  # The task may have closed it.
            stream.flush()
