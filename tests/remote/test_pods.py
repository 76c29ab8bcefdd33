"""What needs no cluster of the Kubernetes executor. The rest is in integration/kubernetes."""

import re

import pytest

from tradewind.config import load_settings
from tradewind.model.errors import Invalid
from tradewind.model.remote import Ticket
from tradewind.model.runs import AttemptId
from tradewind.remote.kubernetes import pods, status

TEMPLATE = """\ufeffkind: Pod\r
metadata: {name: placeholder, namespace: theirs, labels: {team: data}}\r
spec:\r
  restartPolicy: Always\r
  containers:\r
    - {name: base, image: old, args: [airflow], env: [{name: A, value: a}, {name: B, value: b}]}\r
    - {name: proxy, image: proxy}\r
"""


@pytest.fixture
def build(tmp_path):
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/pod.yaml").write_text(TEMPLATE)

    def build(config, launch=1, name="d", **options):
        env = {f"AIRFLOW__KUBERNETES_EXECUTOR__{key.upper()}": value for key, value in options.items()}
        names = dict.fromkeys(["dag_id", "run_id", "task_id", "queue", "credential"], name)
        ticket = Ticket(attempt=AttemptId(7, 3, launch), map_index=0, try_number=1, executor_config=config, **names)
        return pods.build(load_settings(env | {"TRADEWIND_HOME": str(tmp_path)}), ticket)

    return build


@pytest.mark.parametrize("path", ["pod.yaml", "/where/the/processor/has/dags/pod.yaml"])
def test_the_layers_of_a_pod(build, path):
    override = {"metadata": {"name": "mine"}, "spec": {"containers": [{"env": [{"name": "B", "value": "own"}]}]}}
    config = {"pod_template_file": path, "pod_override": override}
    pod = build(config, worker_container_repository="new", worker_container_tag="1.0")
    base, proxy = pod["spec"]["containers"]
    assert (base["image"], base["args"], proxy["image"]) == ("new:1.0", ["tradewind", "run-attempt"], "proxy")
    assert [each["value"] for each in base["env"][:2]] == ["a", "own"] and pod["spec"]["restartPolicy"] == "Never"
    assert pod["metadata"]["namespace"] == "default" and pod["metadata"]["labels"]["team"] == "data"
    assert pods.attempt_of(pod) == (7, 3, 1)
    assert build(config)["metadata"]["name"] == pod["metadata"]["name"] != build(config, 2)["metadata"]["name"]


@pytest.mark.parametrize("name", ["_", "日本語", "A.b_" * 60, "-x-", "scheduled__2026-03-01T00:00:00+00:00"])
def test_any_id_gives_a_name_and_labels_that_kubernetes_takes(build, name):
    meta = build({}, name=name, worker_container_repository="image")["metadata"]
    assert re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", meta["name"]) and meta["annotations"]["run_id"] == name
    assert all(re.fullmatch(r"([^\W_]([\w.-]{0,61}[^\W_])?)?", text, re.ASCII) for text in meta["labels"].values())


@pytest.mark.parametrize(
    ("text", "said"),
    [("hunter2", "one Pod"), ("a: [hunter2", "not YAML"), ("spec: hunter2", "shape"), ("spec: {}", "no image")],
)
def test_a_bad_template_is_named_but_not_quoted(build, tmp_path, text, said):
    (tmp_path / "dags/pod.yaml").write_text(text)
    with pytest.raises(Invalid, match=said) as refusal:
        build({"pod_template_file": "pod.yaml"})
    assert "hunter2" not in str(refusal.value)


def base(name="base", **state):
    return [{"name": name, "image": "i", "state": state}]


KILLED = {"exitCode": 137, "startedAt": "2026-03-01T00:00:00Z"}
DISRUPTED = [{"type": "DisruptionTarget", "status": "True", "message": "preempted"}]


@pytest.mark.parametrize(
    ("given", "gone", "blameless", "said"),
    [
        (
            {"containerStatuses": base(waiting={"reason": "ErrImagePull", "message": "pull QPS exceeded"})},
            False,
            False,
            "QPS",
        ),
        (
            {"containerStatuses": base(waiting={"reason": "CreateContainerConfigError", "message": "no db"})},
            True,
            False,
            "no db",
        ),
        (
            {"phase": "Failed", "initContainerStatuses": base("git", terminated={"exitCode": 3})},
            True,
            False,
            "git exited",
        ),
        ({"phase": "Failed", "reason": "OutOfcpu", "message": "no room"}, True, True, "(OutOfcpu): no room"),
        ({"phase": "Failed", "conditions": DISRUPTED}, True, True, "evicted: preempted"),
        ({"conditions": DISRUPTED, "containerStatuses": base(terminated=KILLED)}, True, False, "evicted: preempted"),
        # A sidecar keeps the pod running.
        ({"phase": "Running", "containerStatuses": base(terminated=KILLED)}, True, False, "code 137"),
        # The control plane has given its node up, which may yet be running it.
        ({"phase": "Failed", "conditions": DISRUPTED, "containerStatuses": base(running={})}, False, False, ""),
    ],
)
def test_what_a_status_means(given, gone, blameless, said):
    found = status.of({"metadata": {"name": "p", "namespace": "n"}, "spec": {}, "status": given})
    assert (found.gone, found.blameless) == (gone, blameless) and said in (found.reason or "")
