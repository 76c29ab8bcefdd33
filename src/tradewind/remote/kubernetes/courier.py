"""Makes a pod for each ticket, says what becomes of it, and clears it away.

A pod reports its task's outcome by itself. Each scheduler's courier watches all the installation's pods, so adopting
one takes no call, and any courier clears away those that no scheduler has.
"""

import functools
import logging
import threading
import time
from collections.abc import Collection

from tradewind.config import Settings
from tradewind.model.errors import Invalid
from tradewind.model.remote import Ticket
from tradewind.model.runs import AttemptId
from tradewind.remote.courier import Listener
from tradewind.remote.kubernetes import pods, status
from tradewind.remote.kubernetes.cluster import Cluster, Refused
from tradewind.remote.kubernetes.pods import Json

log = logging.getLogger(__name__)
# How often, while there are pods, it looks for abandoned ones and repeats what failed.
SWEEP_SECONDS = 10.0
# Only their words tell these from the refusals that will last.
_PASSING = ("exceeded quota", "status unknown for quota", "not yet ready to handle request")


class KubernetesCourier:
    def __init__(self, settings: Settings, listener: Listener) -> None:
        self._settings, self._config, self._listener = settings, settings.kubernetes_executor, listener
        if not settings.core.execution_api_server_url:
            raise Invalid("pods must know where to report: set [core] execution_api_server_url")
        self._cluster = Cluster(settings)
        others = self._config.multi_namespace_mode_namespace_list.replace(",", " ").split()
        self._namespaces = {self._config.namespace, *others}
        # The lock guards what follows, and is never held during a call.
        self._lock, self._closed = threading.Condition(), threading.Event()
        self._pods: dict[AttemptId, status.Status] = {}
        self._deleted: set[AttemptId] = set()
        self._changed: dict[AttemptId, None] = {}
        # This scheduler's attempts, each with the last thing that it was told of it.
        self._mine: dict[AttemptId, str | None] = {}
        # Attempts that are over: whether they failed, if that is known, and until when their pods may go on running.
        self._over: dict[AttemptId, tuple[bool | None, float]] = {}
        self._abandoned: set[AttemptId] = set()
        self._held_back: dict[AttemptId, Json] = {}
        for namespace in self._namespaces:
            arguments = (namespace, functools.partial(self._on_list, namespace), self._on_event, self._closed)
            threading.Thread(target=self._cluster.watch, args=arguments, daemon=True).start()
        threading.Thread(target=self._tend, daemon=True).start()

    def send(self, ticket: Ticket) -> None:
        with self._lock:
            self._mine.setdefault(ticket.attempt, None)
            if ticket.attempt in self._pods:
                return self._note(ticket.attempt)
        try:
            pod = pods.build(self._settings, ticket)
            if (namespace := pod["metadata"]["namespace"]) not in self._namespaces:
                raise Invalid(f"add {namespace!r} to [kubernetes_executor] multi_namespace_mode_namespace_list")
        except Invalid as error:
            return self._listener.gone(ticket.attempt, f"no pod can be made: {error}", False)
        self._create(ticket.attempt, pod)
        return None

    def _create(self, attempt: AttemptId, pod: Json) -> bool:
        """False if it has to wait for room or for the API."""
        waits = False
        try:
            self._cluster.create(pod)
        except Refused as error:
            if error.code in (400, 403, 404, 413, 422) and not any(words in str(error) for words in _PASSING):
                self._listener.gone(attempt, f"Kubernetes refused the pod: {error}", False)
            elif waits := error.reason != "AlreadyExists":
                self._tell(attempt, f"Kubernetes does not take the pod yet: {error}")
        with self._lock:
            if waits and attempt in self._mine:
                self._held_back[attempt] = pod
                self._lock.notify()
            else:
                self._held_back.pop(attempt, None)
        return not waits

    def withdraw(self, attempt: AttemptId, failed: bool) -> None:
        with self._lock:
            self._end(attempt, failed)

    def adopt(self, attempts: Collection[AttemptId]) -> None:
        with self._lock:
            self._mine = {attempt: self._mine.get(attempt) for attempt in attempts}
            self._held_back = {attempt: pod for attempt, pod in self._held_back.items() if attempt in self._mine}
            self._note(*self._mine.keys() & self._pods.keys())

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._lock.notify()

    def _note(self, *attempts: AttemptId) -> None:
        self._changed |= dict.fromkeys(attempts)
        self._lock.notify()

    def _end(self, attempt: AttemptId, failed: bool | None) -> None:
        core = self._settings.core  # Its pod may yet be cleaning up, or running callbacks.
        self._over[attempt] = failed, time.monotonic() + core.killed_task_cleanup_time + core.extension_timeout
        self._mine.pop(attempt, None)
        self._held_back.pop(attempt, None)
        self._note(attempt)

    def _on_list(self, namespace: str, listed: list[Json]) -> None:
        """For a pod that went unseen, its ticket is sent again or, if it was claimed, its worker's lease runs out."""
        with self._lock:
            self._pods = {attempt: pod for attempt, pod in self._pods.items() if pod.namespace != namespace}
            for pod in listed:
                self._on_event("ADDED", pod)

    def _on_event(self, kind: str, pod: Json) -> None:
        if attempt := pods.attempt_of(pod):
            with self._lock:
                self._pods[attempt] = status.of(pod, deleted=kind == "DELETED")
                (self._deleted.add if kind == "DELETED" else self._deleted.discard)(attempt)
                self._note(attempt)

    def _tend(self) -> None:
        sweep_at = 0.0
        while not self._closed.is_set():
            with self._lock:
                if not self._changed:
                    is_idle = not (self._pods or self._over or self._held_back)
                    self._lock.wait(None if is_idle else sweep_at - time.monotonic())
                changed, self._changed = self._changed, {}
            try:
                made_room = [self._look_at(attempt) for attempt in changed if not self._closed.is_set()]
                if is_due := time.monotonic() >= sweep_at:
                    sweep_at = time.monotonic() + SWEEP_SECONDS
                    self._sweep()
                for attempt, pod in list(self._held_back.items()) if is_due or any(made_room) else ():
                    if attempt in self._mine and not self._create(attempt, pod):
                        break
            except Exception as error:
                log.warning("Looking after pods failed, and will be tried again: %s", error)
                self._closed.wait(1)
                with self._lock:
                    self._note(*changed)

    def _look_at(self, attempt: AttemptId) -> bool:
        """Act on the pod's latest status. True if it takes no more of a quota."""
        with self._lock:
            pod, is_deleted, over = self._pods.get(attempt), attempt in self._deleted, self._over.get(attempt)
        if pod and pod.reason and not over:
            self._tell(attempt, pod.reason, pod.gone, pod.blameless)
        if pod and over and not is_deleted:
            self._clear_away(pod, pod.failed if over[0] is None else over[0], over[1])
        with self._lock:
            if is_deleted and attempt in self._deleted:
                self._deleted.remove(attempt)
                self._pods.pop(attempt, None)
                self._over.pop(attempt, None)
        return is_deleted or bool(pod and pod.ended)

    def _tell(self, attempt: AttemptId, reason: str, gone: bool = False, blameless: bool = False) -> None:
        if self._mine.get(attempt, reason) != reason:
            self._listener.gone(attempt, reason, blameless) if gone else self._listener.waiting(attempt, reason)
            with self._lock:
                if attempt in self._mine:
                    self._mine[attempt] = reason

    def _clear_away(self, pod: status.Status, failed: bool, deadline: float) -> None:
        keeps = not self._config.delete_worker_pods or (failed and not self._config.delete_worker_pods_on_failure)
        try:
            if pod.ended and keeps:
                self._cluster.let_go(pod.namespace, pod.name)
            # A pod that never started still holds its quota, and sidecars would run on for ever.
            elif not pod.started or (pod.gone and not keeps) or time.monotonic() > deadline:
                self._cluster.delete(pod.namespace, pod.name)
        except Refused as error:
            if error.code != 404:
                log.warning("The pod %s is not yet cleared away: %s", pod.name, error)

    def _sweep(self) -> None:
        with self._lock:
            others = self._pods.keys() - self._mine.keys() - self._over.keys()
            now = time.monotonic()
            self._over = {key: end for key, end in self._over.items() if key in self._pods or end[1] > now}
            self._note(*self._over.keys() & self._pods.keys())
        abandoned = others - self._listener.live(others) if others else set()
        with self._lock:
            # Only at the second sighting: its own scheduler, which knows how it ended, has the first turn.
            for attempt in (abandoned & self._abandoned) - self._mine.keys():
                self._end(attempt, None)
            self._abandoned = abandoned
