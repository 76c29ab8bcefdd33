"""Which executors an installation has, and which of them a task gets."""

from tradewind.config.settings import Settings
from tradewind.model.errors import Invalid

LOCAL, CELERY, KUBERNETES = "LocalExecutor", "CeleryExecutor", "KubernetesExecutor"
# What each of Airflow's names stands for. Of two, the second takes the tasks of one queue.
_MEANING = {
    LOCAL: (LOCAL,),
    "SequentialExecutor": (LOCAL,),
    CELERY: (CELERY,),
    KUBERNETES: (KUBERNETES,),
    "CeleryKubernetesExecutor": (CELERY, KUBERNETES),
    "LocalKubernetesExecutor": (LOCAL, KUBERNETES),
}


class Executors:
    def __init__(self, settings: Settings) -> None:
        self.names: dict[str, str] = {}
        self._by_queue: dict[str, str] = {}
        for entry in filter(None, map(str.strip, settings.core.executor.split(","))):
            alias, _, path = entry.rpartition(":")
            if (meant := _MEANING.get(path.rpartition(".")[2].strip())) is None:
                raise Invalid(f"[core] executor names {entry!r}: write one or more of {', '.join(_MEANING)}")
            self.names |= {name: name for name in meant} | {alias.strip() or meant[0]: meant[0], path: meant[0]}
            if len(meant) > 1:
                section = settings.celery_kubernetes_executor if CELERY in meant else settings.local_kubernetes_executor
                self._by_queue[section.kubernetes_queue] = KUBERNETES
        self.all = list(dict.fromkeys(self.names.values())) or [LOCAL]

    def of_task(self, named: str | None, queue: str) -> str:
        if not named:
            return self._by_queue.get(queue, self.all[0])
        if found := self.names.get(named) or self.names.get(named.rpartition(".")[2]):
            return found
        raise Invalid(
            f"it asks for the executor {named!r}: add that to [core] executor, which has {', '.join(self.all)}"
        )
