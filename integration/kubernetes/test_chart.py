"""The Helm chart, installed for real: its pods run on the test kubelet, with its commands, keys, probes and roles."""

import base64
import contextlib
import json
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml

from acceptance.engine import scratch_postgres, wait_for
from integration.kubernetes.control_plane import program
from tests.support.server import ENDED, Server
from tradewind.remote.kubernetes.pods import OWNER

HERE = Path(__file__).parent
DEPLOY = HERE.parents[1] / "deploy"
RESTRICTED = {"pod-security.kubernetes.io/warn": "restricted"}


def eventually(what, probe):
    return wait_for(what, probe, 100, 0.2)


class Release(Server):
    """Only the client of a `Server`."""

    def __init__(self, kubelet, database):
        super().__init__()
        self.kubelet, self.plane = kubelet, kubelet.plane
        for namespace in "live", "jobs", "full":
            self.plane.add_namespace(namespace)
        self.plane.add_quota("full", pods="0")
        self.plane.call("POST", "/namespaces/full/serviceaccounts", {"metadata": {"name": "tradewind-task"}})
        self.plane.call(
            "POST", "/namespaces/live/secrets", {"metadata": {"name": "db"}, "stringData": {"url": database}}
        )
        shutil.copytree(HERE / "dags", self.dags, dirs_exist_ok=True)
        port = self.http.base_url.port
        executor = {"in_cluster": False, "multi_namespace_mode_namespace_list": "full"}
        values = {
            "image": {"repository": "tradewind"},
            "databaseSecret": "db",
            "dags": {"volume": {"hostPath": {"path": str(self.dags)}}},
            "config": {"core": {"dags_are_paused_at_creation": False}, "kubernetes_executor": executor},
            "apiServer": {"replicas": 1, "port": port},
            "scheduler": {"replicas": 1},
            "executionApiUrl": f"http://127.0.0.1:{port}/execution/",  # There is neither DNS nor a proxy for Services.
            "task": {"env": [{"name": "SCRATCH", "value": str(self.scratch)}]},
            "podNamespaces": ["jobs"],
        }
        self.values = self.write("values.yaml", json.dumps(values))

    def install(self):
        self.plane.helm("upgrade", "--install", "tradewind", DEPLOY / "chart", "--namespace=live", "-f", self.values)

    def keys(self):
        return self.plane.call("GET", "/namespaces/live/secrets/tradewind-keys")["data"]

    def pods(self, selector):
        return [self.kubelet.of(pod) for pod in self.plane.pods("live", selector) if "startTime" in pod["status"]]

    def component(self, name):
        return self.pods(f"app.kubernetes.io/component={name}")

    def running(self, task_id):
        eventually(f"{task_id} to start", lambda: self.lines(f"{task_id}.starts"))
        return eventually("its pod", lambda: self.pods(f"task_id={task_id}"))[0]

    def _login(self):
        assert not any(pod.restarts for pod in list(self.kubelet.pods.values()))
        password = base64.b64decode(self.keys()["admin-password"]).decode()
        with contextlib.suppress(httpx.TransportError):
            reply = self.http.post("/auth/token", json={"username": "admin", "password": password})
            return reply.is_success and reply.json()["access_token"]


@pytest.fixture(scope="module")
def release(kubelet):
    with scratch_postgres() as database, Release(kubelet, database) as made:
        made.install()
        try:
            made.http.headers["Authorization"] = f"Bearer {eventually('a login', made._login)}"
            made.begun = {}
            for dag_id in "troubles", "outlives", "works", "launches":  # Side by side, to save time.
                eventually(dag_id, lambda dag_id=dag_id: made.status("GET", f"/dags/{dag_id}") == 200)
                made.begun[dag_id] = made.trigger(dag_id)
            yield made
        finally:
            print(kubelet.outputs())
            made.plane.add_quota("live", pods="0")  # So that none is replaced.
            made.plane.call("DELETE", "/namespaces/live/pods", {"gracePeriodSeconds": 0})
            for pod in list(kubelet.pods.values()):
                pod.deleted.set()
                pod.kill()


def succeeded(run):
    eventually("the run's end", lambda: run.state in ENDED)
    assert run.state == "success", [(why(run, name), run.log(name)) for name in run.tasks()]
    return run


def why(run, task_id):
    return run.tasks()[task_id]["reason"] or ""


def failure(run, task_id):
    eventually(f"{task_id} to fail", lambda: run.states()[task_id] == "failed")
    return why(run, task_id)


def test_tasks_run_in_pods_of_their_own_without_keys_and_leave_their_logs(release):
    run = succeeded(release.begun["works"])
    assert run.xcom("templated") == ["own", "yes"]
    assert not [name for name in run.xcom("look") if any(x in name for x in ("DATABASE", "FERNET", "JWT", "ATTEMPT"))]
    eventually("the clean-up", lambda: not release.plane.pods("live", "dag_id=works"))
    assert "hello from a pod" in run.log("look")


def test_the_real_pod_operator(release):
    assert "launched by launches" in succeeded(release.begun["launches"]).log("pod")
    eventually("its pod to go", lambda: not release.plane.pods("jobs"))


def test_each_trouble_is_the_stated_reason(release):
    run = release.begun["troubles"]
    eventually(
        "a reason", lambda: "cannot be scheduled: 0/1 nodes are available: 1 Insufficient cpu" in why(run, "huge")
    )
    eventually("a reason", lambda: "exceeded quota: small" in why(run, "over_quota"))
    assert "cannot pull the image missing.test/nothing" in failure(run, "bad_image")
    assert "out of memory (OOMKilled): raise the limit of 400Mi" in failure(run, "greedy")

    pod = release.running("evicted")
    eventually("the log of a running task", lambda: "waiting" in run.log("evicted"))
    pod.evict_for_pressure()
    assert "was evicted: The node was low on resource" in failure(run, "evicted")

    release.plane.evict(release.running("drained").pod)
    assert "was evicted: Eviction API: evicting" in failure(run, "drained") and release.lines("drained.killed")

    release.api("PATCH", run.path, {"state": "failed"})
    eventually("the clean-up", lambda: not release.plane.pods("live", f"dag_id=troubles,{OWNER}"))
    left = [pod["metadata"] for pod in release.plane.pods("live", "dag_id=troubles")]
    kept = {each["labels"]["task_id"] for each in left if "deletionTimestamp" not in each}
    assert kept == {"greedy", "evicted"}


def test_every_probe_passes_and_an_upgrade_keeps_the_keys(release):
    for name in "api-server", "scheduler", "dag-processor", "triggerer":
        eventually(f"the probes of {name}", lambda name=name: release.component(name)[0].is_ready)
        assert not release.component(name)[0].restarts
    before = release.keys()
    release.install()
    assert release.keys() == before


def test_pods_outlive_their_scheduler_and_the_next_adopts_them(release):
    run, victim = release.begun["outlives"], release.running("victim")
    release.running("survivor")
    release.component("scheduler")[0].kill()
    victim.evict_for_pressure()
    assert "was evicted" in failure(run, "victim")
    (release.scratch / "survivor").touch()
    run.wait_task("survivor", "success")
    assert release.lines("survivor.starts") == ["started"]
    eventually("the clean-up", lambda: not release.plane.pods("live", OWNER))


def test_the_chart_with_every_option_is_accepted(plane):
    namespace = plane.add_namespace("strict", **RESTRICTED)
    bundle = {"classpath": "GitDagBundle", "kwargs": {"tracking_ref": "main", "repo_url": "https://git.test/dags"}}
    options = [
        "--set=image.repository=t,databaseSecret=db,brokerSecret=broker,executor=CeleryKubernetesExecutor",
        "--set=ingress.host=tradewind.test,ingress.tlsSecret=tls,podNamespaces={strict},worker.replicas=0",
        f"--set-json=dags.bundle={json.dumps(bundle)}",
    ]
    plane.helm("lint", "--strict", DEPLOY / "chart", *options)
    rendered = list(yaml.safe_load_all(plane.helm("template", "r", DEPLOY / "chart", "-n", namespace, *options)))
    (template,) = (yaml.safe_load(each["data"]["pod.yaml"]) for each in rendered if each["kind"] == "ConfigMap")
    template["metadata"]["name"] = "task"
    for each in *rendered, template:
        kinds = each["kind"].lower() + ("es" if each["kind"] == "Ingress" else "s")
        path = f"/api{'s' * ('/' in each['apiVersion'])}/{each['apiVersion']}/namespaces/{namespace}/{kinds}"
        dry = {} if each["kind"] == "ServiceAccount" else {"dryRun": "All"}  # A pod's account must exist.
        reply = plane.http.post(path, json=each, params={"fieldValidation": "Strict", **dry})
        assert reply.is_success and "warning" not in reply.headers, (reply.headers.get("warning"), reply.text)
    (worker,) = (each for each in rendered if each["kind"] == "Deployment" and "worker" in each["metadata"]["name"])
    assert "broker" in json.dumps(worker) and worker["spec"]["replicas"] == 0
    assert not [x for x in ('"db"', "-keys") if x in json.dumps([worker, template])]


def test_the_compose_file_is_valid_and_keeps_workers_from_the_database(tmp_path):
    subprocess.run([DEPLOY / "new-keys", keys := tmp_path / "env"], check=True)
    assert subprocess.run([DEPLOY / "new-keys", keys]).returncode and keys.stat().st_mode & 0o777 == 0o600
    command = [program("docker-compose"), "--file", DEPLOY / "compose.yaml", "--env-file", keys, "config"]
    services = yaml.safe_load(subprocess.check_output(command))["services"]
    secrets = dict(line.split("=", 1) for line in keys.read_text().splitlines())
    assert [name for name, value in secrets.items() if value in str(services["worker"])] == ["REDIS_PASSWORD"]
    assert not services["worker"]["networks"].keys() & services["postgres"]["networks"].keys()
