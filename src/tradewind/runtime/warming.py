"""Rehearses parses and attempts in a template process.

Python rewrites a function's bytecode during its first calls, and fills caches as it goes. Done once here, that is
shared by every fork; done in each fork, it costs a page fault for every page that it writes to.
"""

import contextlib
import io
import os
import tempfile
from datetime import UTC, datetime
from typing import Any

from tradewind import compat
from tradewind.model.code import Source
from tradewind.model.jobs import Code, RunTask
from tradewind.model.requests import Finish, Parsed, Request, Verdict
from tradewind.model.runs import InstanceInfo, RunInfo
from tradewind.model.states import RunState, RunType, TaskState
from tradewind.model.wire import encode
from tradewind.operators.bash import BashOperator, find_bash
from tradewind.operators.decorators import task
from tradewind.runtime.attempt import run_attempt
from tradewind.runtime.plugins import entry_points
from tradewind.sdk import dialect, link, providers, xcom
from tradewind.sdk.dag import DAG
from tradewind.sdk.serialize import serialize_dag

_ROUNDS = 10


class _Rehearsal:
    def ask(self, request: Request[Any]) -> Any:
        return Verdict(TaskState.SUCCESS) if isinstance(request, Finish) else "[1]"

    def tell(self, request: Request[Any]) -> None:
        pass


def preload() -> None:
    """Do once, in the template, all that need not be done in each fork."""
    compat.preload()
    entry_points()
    providers.preload()
    _warm_up()


def _warm_up() -> None:
    find_bash(os.environ.get("PATH"))
    tempfile.gettempdir()
    now = datetime.now(UTC)
    code = Code(Source(file="", modules={}), "")
    run = RunInfo(
        dag_id="a", run_id="a", run_type=RunType.MANUAL, state=RunState.RUNNING, run_after=now, logical_date=now
    )
    previous, xcom.uses_backend, dialect.stored = link.connect(_Rehearsal()), False, code.profile
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            for _ in range(_ROUNDS):
                dag = _sample()
                encode(Parsed(code.source, (serialize_dag(dag),)))
                for task_id, index in (("step", -1), ("step__1", -1), ("step__2", 0)):
                    instance = InstanceInfo(dag_id="a", run_id="a", task_id=task_id, map_index=index, try_number=1)
                    run_attempt(dag, RunTask(code=code, run=run, instance=instance))
    finally:
        link.connect(previous)
        xcom.uses_backend, dialect.stored = True, None


def _sample() -> DAG:
    with DAG("a", start_date=datetime(2000, 1, 1, tzinfo=UTC), default_args={"retries": 0}, auto_register=False) as dag:

        @task
        def step(value: object) -> object:
            return value

        step.expand(value=step(step("{{ ds }}"))) >> BashOperator(task_id="shell", bash_command="")
    return dag
