"""The courier alone, on a real API server, with pods that only wait for a file."""

import json
import logging
import threading
import uuid

import pytest
from kubernetes.config import incluster_config

from integration.kubernetes.control_plane import path_of
from tests.support.server import until
from tradewind.config import load_settings
from tradewind.model.errors import Invalid
from tradewind.model.remote import Ticket
from tradewind.model.runs import AttemptId
from tradewind.remote.courier import Listener
from tradewind.remote.kubernetes import cluster, courier, pods


class Scheduler:
    """What a courier sees of one."""

    def __init__(self, plane, folder):
        self.plane, self.folder, self.namespace = plane, folder, plane.add_namespace(f"n{uuid.uuid4().hex}")
        self.waiting, self.gone, self.live, self.couriers = {}, {}, set(), []
        # The first argument, `tradewind`, becomes $0.
        script = f"while [ ! -e {folder}/$N ]; do sleep 0.05; done; echo last words; exit $(cat {folder}/$N)"
        container = {"image": "tradewind", "command": ["sh", "-c", script], "resources": {"requests": {"cpu": 0.1}}}
        (folder / "pod.yaml").write_text(json.dumps({"spec": {"containers": [container]}}))

    def settings(self, **options):
        options = {"in_cluster": False, "config_file": self.plane.kubeconfig, "namespace": self.namespace} | options
        options.setdefault("pod_template_file", self.folder / "pod.yaml")
        env = {f"TRADEWIND__KUBERNETES_EXECUTOR__{key.upper()}": str(value) for key, value in options.items()}
        return load_settings(env | {"TRADEWIND__CORE__EXECUTION_API_SERVER_URL": "http://127.0.0.1:9/execution"})

    def start(self, **options):
        def gone(attempt, reason, blameless):
            self.gone[attempt.serial] = reason, blameless

        def waiting(attempt, reason):
            self.waiting[attempt.serial] = reason

        listener = Listener(waiting, gone, lambda attempts: {each for each in attempts if each.serial in self.live})
        self.couriers.append(courier.KubernetesCourier(self.settings(**options), listener))
        return self.couriers[-1]

    def send(self, n, metadata=None, spec=None, **container):
        self.live.add(n)
        container = {"env": [{"name": "N", "value": str(n)}], **container}
        override = {"metadata": metadata, "spec": {"containers": [container], **(spec or {})}}
        ticket = Ticket(
            attempt=AttemptId(1, n, 1),
            dag_id="_Ünï.code",
            run_id="manual__2026-03-01T00:00:00+00:00",
            task_id=f"t{n}",
            map_index=-1,
            try_number=1,
            queue="default",
            credential="secret",
            executor_config={"pod_override": override},
        )
        self.couriers[-1].send(ticket)

    def withdraw(self, n, failed):
        self.live.remove(n)
        self.couriers[-1].withdraw(AttemptId(1, n, 1), failed)

    def end(self, n, code=0):
        (self.folder / "draft").write_text(str(code))
        (self.folder / "draft").rename(self.folder / str(n))

    def pods(self, selector=""):
        return {int(pod["metadata"]["labels"]["task_id"][1:]): pod for pod in self.plane.pods(self.namespace, selector)}

    def wait(self, n, phase="Running"):
        until(f"pod {n} to be {phase}", lambda: self.pods().get(n, {}).get("status", {}).get("phase") == phase)
        return self.pods()[n]

    def why_gone(self, n):
        return until(f"attempt {n} to be gone", lambda: self.gone.get(n))


@pytest.fixture
def scheduler(plane, tmp_path, monkeypatch):
    monkeypatch.setattr(courier, "SWEEP_SECONDS", 0.2)
    yield (made := Scheduler(plane, tmp_path))
    for each in made.couriers:
        each.close()
    plane.call("DELETE", f"/namespaces/{made.namespace}/pods")


def test_one_pod_per_attempt_which_is_kept_only_if_it_failed(scheduler):
    scheduler.start()
    for n in 1, 1, 2, 3:
        scheduler.send(n)
    scheduler.start()  # Another scheduler sends one again.
    scheduler.send(1)
    assert len(scheduler.plane.pods(scheduler.namespace)) == 3
    scheduler.wait(1), scheduler.wait(2)
    scheduler.couriers.pop().close()
    scheduler.withdraw(1, failed=False)
    scheduler.withdraw(2, failed=True)
    scheduler.end(3, code=7)
    assert "ended with code 7 before the task reported an outcome: last words" in scheduler.why_gone(3)[0]
    assert "deletionTimestamp" not in scheduler.wait(1)["metadata"]  # It may be running callbacks.
    scheduler.withdraw(3, failed=True)
    scheduler.end(1), scheduler.end(2)
    until("the clean-up", lambda: scheduler.pods().keys() == {2, 3} and not scheduler.pods(pods.OWNER))
    assert scheduler.gone.keys() == {3}


def test_what_kubernetes_will_never_take_fails_at_once(scheduler):
    scheduler.start()
    scheduler.send(1, resources={"limits": {"memory": "lots"}})
    scheduler.send(2, imagePulPolicy="Never")
    scheduler.send(3, spec={"serviceAccountName": "nobody"})
    scheduler.send(4, metadata={"namespace": "kube-system"})
    scheduler.send(5, env="A=b")
    said = ["quantities must match", "unknown field", '"nobody" not found', "namespace_list", "shape of a pod"]
    for n, words in enumerate(said, 1):
        assert words in scheduler.gone[n][0] and "secret" not in scheduler.gone[n][0]
    assert not scheduler.pods()


def test_in_a_cluster_it_has_the_rights_of_its_pods_account(scheduler, monkeypatch):
    with pytest.raises(Invalid, match="in_cluster = false"):
        scheduler.start(in_cluster=True)
    token = scheduler.plane.call(
        "POST", f"/namespaces/{scheduler.namespace}/serviceaccounts/default/token", {"spec": {}}
    )
    (scheduler.folder / "token").write_text(token["status"]["token"])
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(scheduler.folder / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(scheduler.plane.certificate))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", scheduler.plane.url.rpartition(":")[2])
    scheduler.start(in_cluster=True)
    scheduler.send(1)
    assert f'serviceaccount:{scheduler.namespace}:default" cannot create resource "pods"' in scheduler.gone[1][0]


def test_a_quota_holds_a_pod_back_until_there_is_room(scheduler):
    scheduler.plane.add_quota(scheduler.namespace, pods="1")
    scheduler.start()
    scheduler.send(1), scheduler.send(2)
    assert "exceeded quota: small" in scheduler.waiting[2]
    scheduler.end(1)
    scheduler.wait(2)
    assert 2 not in scheduler.gone


def test_a_pod_that_never_ran_costs_no_retry_and_one_that_may_still_run_is_not_gone(scheduler):
    scheduler.start()
    scheduler.send(1, resources={"requests": {"cpu": 1000}})
    scheduler.send(2)
    until("the reason", lambda: "Insufficient cpu" in scheduler.waiting.get(1, ""))
    scheduler.plane.call("DELETE", path_of(scheduler.wait(2)), {"gracePeriodSeconds": 0})
    scheduler.plane.call("DELETE", path_of(scheduler.pods()[1]))
    reason, blameless = scheduler.why_gone(1)
    assert reason.endswith("was deleted") and blameless and 2 not in scheduler.gone


def test_another_scheduler_adopts_pods_and_clears_away_abandoned_ones(scheduler):
    scheduler.start()
    for n in 1, 2, 3, 4:
        scheduler.send(n)
    scheduler.send(5, resources={"requests": {"cpu": 1000}})
    scheduler.couriers.pop().close()
    scheduler.end(1, code=1), scheduler.end(3)
    scheduler.wait(1, "Failed"), scheduler.wait(3, "Succeeded")
    scheduler.live -= {3, 5}
    scheduler.start().adopt([AttemptId(1, 1, 1), AttemptId(1, 2, 1)])
    assert "code 1" in scheduler.why_gone(1)[0]
    scheduler.end(4), scheduler.wait(4, "Succeeded")  # That one is a third scheduler's.
    scheduler.end(2, code=2)
    assert "code 2" in scheduler.why_gone(2)[0]
    until("the clean-up", lambda: scheduler.pods().keys() == {1, 2, 4})
    assert 4 not in scheduler.gone


def test_the_watch_resumes_after_a_break_and_after_the_server_has_forgotten(scheduler, monkeypatch, caplog):
    monkeypatch.setattr(cluster, "_WATCH_SECONDS", 1)
    monkeypatch.setattr(cluster, "_LONGEST_PAUSE", 0.2)
    call, lists, may_watch, is_held = cluster.Cluster._call, [], threading.Event(), threading.Event()

    def held_back(self, method, namespace, *arguments, **query):
        if namespace == scheduler.namespace and "watch" in query and not may_watch.is_set():
            is_held.set()
            may_watch.wait()
        lists.extend([query] * (namespace == scheduler.namespace and "limit" in query))
        return call(self, method, namespace, *arguments, **query)

    monkeypatch.setattr(cluster.Cluster, "_call", held_back)
    scheduler.start()
    is_held.wait()
    scheduler.send(1), scheduler.send(2)
    scheduler.end(1, code=1), scheduler.wait(1, "Failed"), scheduler.wait(2)
    may_watch.set()
    assert "code 1" in scheduler.why_gone(1)[0] and len(lists) == 1

    is_held.clear(), may_watch.clear()
    is_held.wait()
    scheduler.end(2, code=2), scheduler.wait(2, "Failed")
    scheduler.plane.kill_api_server()  # The next one knows nothing from before its start, and answers 410 Gone.
    may_watch.set()
    scheduler.send(3)
    assert "does not answer" in scheduler.waiting[3]
    until("a warning", lambda: any(record.levelno == logging.WARNING for record in caplog.records))
    scheduler.plane.start_api_server()
    assert "code 2" in scheduler.why_gone(2)[0] and len(lists) > 1
    until("the pod that had to wait", lambda: 3 in scheduler.pods())
