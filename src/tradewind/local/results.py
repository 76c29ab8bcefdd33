"""The finished run that `dag.test()` returns, for a test to make its assertions on."""

from typing import Any

from tradewind.local.engine import Engine
from tradewind.model.requests import FindInstances, FindRuns
from tradewind.model.runs import InstanceInfo
from tradewind.sdk.instance import DagRun, TaskInstance


class LocalInstance(TaskInstance):
    def __init__(self, engine: Engine, info: InstanceInfo) -> None:
        super().__init__(info)
        self._engine = engine
        self.task = engine.throwaway.dags[info.dag_id].get_task(info.task_id)

    def xcom_pull(self, *args: Any, **kwargs: Any) -> Any:
        with self._engine.linked():
            return super().xcom_pull(*args, **kwargs)


class LocalRun(DagRun):
    def __init__(self, engine: Engine, dag_id: str, run_id: str) -> None:
        super().__init__(engine.throwaway.answer(FindRuns(dag_id, run_ids=(run_id,)))[0])
        self._engine = engine

    def get_task_instances(self, state: Any = None) -> list[LocalInstance]:
        """All of them, or those in this state or these states."""
        found = self._engine.throwaway.answer(FindInstances(self.dag_id, run_ids=(self.run_id,)))
        states = [state] if isinstance(state, str) else state
        return [LocalInstance(self._engine, info) for info in found if not states or info.state in states]

    def get_task_instance(self, task_id: str, *, map_index: int = -1) -> LocalInstance | None:
        return next((i for i in self.get_task_instances() if (i.task_id, i.map_index) == (task_id, map_index)), None)
