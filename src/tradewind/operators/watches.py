"""Triggers on the states of other runs and their tasks."""

from collections.abc import AsyncIterator, Iterable, Sequence
from datetime import datetime
from typing import Any

from tradewind.model.requests import CheckWatch, FindRuns
from tradewind.model.runs import RunInfo, Watch
from tradewind.operators.triggers import StandardTrigger, sleep
from tradewind.sdk import link
from tradewind.sdk.threads import in_thread
from tradewind.sdk.timezone import plain_utc
from tradewind.sdk.triggers import TriggerEvent, Until

States = Iterable[str | None] | None


def state_names(states: States) -> tuple[str, ...]:
    """As a Watch spells them."""
    return tuple(str(state).lower() for state in ([states] if isinstance(states, str) else states or ()))


def status_of(verdict: str, skipped_states: States) -> str:
    """What the answer to a CheckWatch means, for a Watch whose `failed` holds the states that skip as well."""
    return "success" if verdict == "allowed" else "skipped" if verdict in state_names(skipped_states) else "failed"


def runs_of(watch: Watch) -> list[RunInfo]:
    return link.ask(FindRuns(watch.dag_id, watch.run_ids or None, watch.logical_dates or None))


async def _verdict(watch: Watch, interval: float) -> str:
    while (verdict := await in_thread(link.ask, CheckWatch(watch))) is None:
        await sleep(interval)
    return str(verdict)


def _named_runs(run_ids: Sequence[str] | None, dates: Sequence[datetime] | None) -> dict[str, Any]:
    if not (run_ids or dates):
        raise ValueError("Name the runs to wait for, by their ids or their logical dates")
    return {"run_ids": tuple(run_ids or ()), "logical_dates": tuple(map(plain_utc, dates or ()))}


class WorkflowTrigger(StandardTrigger):
    """Fires with a `status` of success, failed or skipped, once other runs or their tasks are in those states."""

    _arguments = (
        "external_dag_id", "run_ids", "logical_dates", "external_task_ids", "external_task_group_id", "failed_states",
        "skipped_states", "allowed_states", "poke_interval", "soft_fail",
    )  # fmt: skip

    def __init__(
        self,
        external_dag_id: str,
        run_ids: Sequence[str] | None = None,
        execution_dates: Sequence[datetime] | None = None,
        logical_dates: Sequence[datetime] | None = None,
        external_task_ids: Sequence[str] | None = None,
        external_task_group_id: str | None = None,
        failed_states: States = None,
        skipped_states: States = None,
        allowed_states: States = None,
        poke_interval: float = 2.0,
        soft_fail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.external_dag_id = external_dag_id
        self.run_ids = run_ids
        self.logical_dates = logical_dates or execution_dates
        self.external_task_ids = external_task_ids
        self.external_task_group_id = external_task_group_id
        self.failed_states = failed_states
        self.skipped_states = skipped_states
        self.allowed_states = allowed_states
        self.poke_interval = poke_interval
        self.soft_fail = soft_fail

    def _watch(self) -> Watch:
        return Watch(
            dag_id=self.external_dag_id,
            task_ids=tuple(self.external_task_ids or ()),
            group_id=self.external_task_group_id,
            allowed=state_names(self.allowed_states) or ("success",),
            failed=state_names(self.failed_states) + state_names(self.skipped_states),
            **_named_runs(self.run_ids, self.logical_dates),
        )

    def native_wait(self) -> tuple[Until, Any] | None:
        has_one_ending = not (watch := self._watch()).failed and type(self).run is WorkflowTrigger.run
        return (watch, {"status": "success"}) if has_one_ending else None

    async def run(self) -> AsyncIterator[TriggerEvent]:
        verdict = await _verdict(self._watch(), self.poke_interval)
        yield TriggerEvent({"status": status_of(verdict, self.skipped_states)})


class DagStateTrigger(StandardTrigger):
    """Fires once the runs are all in one of the states, with its class path, and its arguments and each run's state."""

    _arguments = ("dag_id", "states", "run_ids", "execution_dates", "poll_interval")

    def __init__(
        self,
        dag_id: str,
        states: States,
        run_ids: Sequence[str] | None = None,
        execution_dates: Sequence[datetime] | None = None,
        poll_interval: float = 5.0,
    ) -> None:
        super().__init__()
        self.dag_id = dag_id
        self.states = states
        self.run_ids = run_ids
        self.execution_dates = execution_dates
        self.poll_interval = poll_interval

    async def run(self) -> AsyncIterator[TriggerEvent]:
        runs = _named_runs(self.run_ids, self.execution_dates)
        await _verdict(watch := Watch(dag_id=self.dag_id, allowed=state_names(self.states), **runs), self.poll_interval)
        classpath, arguments = self.serialize()
        yield TriggerEvent((classpath, arguments | {run.run_id: run.state for run in await in_thread(runs_of, watch)}))
