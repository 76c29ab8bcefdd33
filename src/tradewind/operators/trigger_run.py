"""TriggerDagRunOperator."""

import contextlib
import datetime as dt
import json
import os
import time
from collections.abc import Sequence
from typing import Any

import msgspec

from tradewind.model.errors import Conflict, NotFound
from tradewind.model.requests import FindRuns, GetDag, TriggerRun
from tradewind.model.runs import Watch
from tradewind.model.states import RunState
from tradewind.operators.clock import moment_of
from tradewind.operators.exceptions import DagIsPaused, RunExists
from tradewind.operators.external_task import address_of, pushed_by
from tradewind.operators.triggers import DEFERRABLE
from tradewind.operators.watches import States, state_names
from tradewind.sdk import link
from tradewind.sdk.context import Context
from tradewind.sdk.exceptions import (
    AirflowException,
    AirflowSkipException,
    DagNotFound,
    DagRunNotFound,
)
from tradewind.sdk.instance import TaskInstanceKey
from tradewind.sdk.links import BaseOperatorLink
from tradewind.sdk.operator import BaseOperator
from tradewind.sdk.sensors import seconds_of
from tradewind.sdk.timezone import plain_utc
from tradewind.sdk.triggers import SchedulerWait
from tradewind.sdk.unset import NOTSET, ArgNotSet

RUN_ID_KEY = "trigger_run_id"
Date = str | dt.datetime | ArgNotSet | None


class TriggerDagRunLink(BaseOperatorLink):
    name = "Triggered DAG"

    def get_link(self, operator: Any, *, ti_key: TaskInstanceKey) -> str:
        run_id = pushed_by(ti_key, RUN_ID_KEY)
        return address_of(operator.trigger_dag_id, run_id if isinstance(run_id, str) else None)


class TriggerDagRunOperator(BaseOperator):
    """Starts a run of another DAG, and may wait for it. A retry rejoins that run unless it has failed."""

    template_fields: Sequence[str] = (
        "trigger_dag_id", "trigger_run_id", "logical_date", "conf", "wait_for_completion", "skip_when_already_exists"
    )  # fmt: skip
    template_fields_renderers = {"conf": "py"}
    ui_color = "#ffefeb"
    operator_extra_links = (TriggerDagRunLink(),)

    def __init__(
        self,
        *,
        trigger_dag_id: str,
        trigger_run_id: str | None = None,
        conf: dict[str, Any] | str | None = None,
        logical_date: Date = NOTSET,
        execution_date: Date = NOTSET,
        run_after: Date = NOTSET,
        reset_dag_run: bool = False,
        wait_for_completion: bool = False,
        poke_interval: dt.timedelta | float = 60,
        allowed_states: States = None,
        failed_states: States = None,
        skip_when_already_exists: bool = False,
        fail_when_dag_is_paused: bool = False,
        note: str | None = None,
        deferrable: bool = DEFERRABLE,
        openlineage_inject_parent_info: bool = True,
        durable: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.trigger_dag_id = trigger_dag_id
        self.trigger_run_id = trigger_run_id
        self.conf = conf
        self.logical_date = execution_date if logical_date is NOTSET else logical_date
        self.run_after = run_after
        self.reset_dag_run = reset_dag_run
        self.wait_for_completion = wait_for_completion
        self.poke_interval = seconds_of("poke_interval", poke_interval)
        self.allowed_states = [RunState(state) for state in state_names(allowed_states) or ["success"]]
        self.failed_states = [RunState(s) for s in state_names(["failed"] if failed_states is None else failed_states)]
        self.skip_when_already_exists = skip_when_already_exists
        self.fail_when_dag_is_paused = fail_when_dag_is_paused
        self.note = note
        self.deferrable = deferrable
        self.durable = durable is not False

    def execute(self, context: Context) -> Any:
        if self.fail_when_dag_is_paused and (dag := link.ask(GetDag(self.trigger_dag_id))) and dag.is_paused:
            raise DagIsPaused(f"DAG {self.trigger_dag_id!r} is paused: unpause it, or its run would never start")
        self.trigger_run_id = run_id = self._rejoined(context) or self._started(context)
        context["ti"].xcom_push(RUN_ID_KEY, run_id)
        return self._wait(context, run_id) if _is_true(self.wait_for_completion) else None

    def _rejoined(self, context: Context) -> str | None:
        """The run that an earlier try started, if that is still good."""
        if not self.durable or not (run_id := context["task_state_store"].get(RUN_ID_KEY)):
            return None
        state = self._state_of(run_id)
        if state is None or (_is_true(self.wait_for_completion) and state in self.failed_states):
            return None
        print(f"Rejoining run {run_id} of DAG {self.trigger_dag_id}, which an earlier try started")
        return str(run_id)

    def _started(self, context: Context) -> str:
        request, store = self._request(), context["task_state_store"]
        assert request.run_id
        # Noted first, so that a crash in between cannot lead to a second run. Another's run is never noted.
        if self.durable and self._state_of(request.run_id) is None:
            store.set(RUN_ID_KEY, request.run_id)
        try:
            run = link.ask(request)
        except NotFound as error:
            raise DagNotFound(str(error)) from None
        except Conflict as error:
            store.delete(RUN_ID_KEY)
            if _is_true(self.skip_when_already_exists):
                raise AirflowSkipException(str(error)) from None
            raise RunExists(f"{error}. To go on, set reset_dag_run or skip_when_already_exists") from None
        if self.durable and self.reset_dag_run:
            store.set(RUN_ID_KEY, run.run_id)
        print(f"Started run {run.run_id} of DAG {self.trigger_dag_id}")
        return run.run_id

    def _request(self) -> TriggerRun:
        now, run_after = dt.datetime.now(dt.UTC), _date(self.run_after)
        date = now if self.logical_date is NOTSET and self.run_after is NOTSET else _date(self.logical_date)
        suffix = "" if date else f"_{os.urandom(4).hex()}"
        return TriggerRun(
            self.trigger_dag_id,
            run_id=str(self.trigger_run_id or f"manual__{(run_after or date or now).isoformat()}{suffix}"),
            logical_date=date,
            run_after=run_after,
            conf=self._conf(),
            note=self.note,
            reset=self.reset_dag_run,
        )

    def _conf(self) -> dict[str, Any]:
        with contextlib.suppress(TypeError, ValueError):
            text = self.conf if isinstance(self.conf, str) and self.conf else json.dumps(self.conf or {})
            return msgspec.json.decode(text, type=dict[str, Any])
        raise ValueError(
            f"The conf of task {self.task_id!r} must be a dict of JSON values, or JSON text that holds one"
        )

    def _state_of(self, run_id: str) -> RunState | None:
        found = link.ask(FindRuns(self.trigger_dag_id, (run_id,)))
        return found[0].state if found else None

    def _wait(self, context: Context, run_id: str, event: None = None) -> Any:
        ends, pause = [*self.allowed_states, *self.failed_states], 0.02
        while (state := self._state_of(run_id)) not in ends:
            if state is None:
                raise DagRunNotFound(f"Run {run_id} of DAG {self.trigger_dag_id} was deleted")
            if self.deferrable:
                watch = Watch(dag_id=self.trigger_dag_id, run_ids=(run_id,), allowed=state_names(ends))
                self.defer(trigger=SchedulerWait(watch), method_name="_wait", kwargs={"run_id": run_id})
            time.sleep(min(pause, self.poke_interval))  # A short run is noticed soon, a long one asked about seldom.
            pause = min(pause * 1.5, 3600)
        return self.execute_complete(context, (self.task_type, {"run_ids": [run_id], run_id: state}))

    def execute_complete(self, context: Context, event: tuple[str, dict[str, Any]]) -> Any:
        for run_id in event[1]["run_ids"]:
            self.trigger_run_id, state = run_id, event[1][run_id]
            if state in self.failed_states:
                raise AirflowException(f"Run {run_id} of DAG {self.trigger_dag_id} is in the state {state}")


def _date(value: Date) -> dt.datetime | None:
    # A template of the logical date gives "None" in a run that has none.
    return None if isinstance(value, ArgNotSet) or value in (None, "", "None") else plain_utc(moment_of(value))


def _is_true(flag: object) -> bool:
    """A template gives text, in which "False" must not count as true."""
    return flag.strip().lower() not in ("", "false", "none", "no", "0") if isinstance(flag, str) else bool(flag)
