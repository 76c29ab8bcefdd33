"""The pod for a ticket: a template, then the task's `pod_override`, then what makes it this attempt's."""

import hashlib
import re
from pathlib import Path
from typing import Any

import yaml

from tradewind.config import Settings
from tradewind.model.errors import Invalid
from tradewind.model.remote import Ticket
from tradewind.model.runs import AttemptId
from tradewind.remote.courier import CREDENTIAL_VARIABLE

Json = dict[str, Any]
# Which installation's courier looks after a pod. A finished pod that is kept loses this label.
OWNER = "tradewind/executor"
_ATTEMPT = "tradewind/attempt"
_MAX_TEMPLATE_BYTES = 2**20
# In an override, these lists extend the template's. An item replaces one that has the same value under this key.
_EXTENDED = {
    "env": "name", "envFrom": None, "ports": None, "volumeMounts": "mountPath", "volumeDevices": "devicePath",
    "volumes": "name", "initContainers": "name",
}  # fmt: skip


def owner(settings: Settings) -> str:
    return _digest(settings.core.execution_api_server_url)


def attempt_of(pod: Json) -> AttemptId | None:
    found = re.fullmatch(r"(\d+)\.(\d+)\.(\d+)", pod["metadata"].get("labels", {}).get(_ATTEMPT, ""))
    return AttemptId(*map(int, found.groups())) if found else None


def build(settings: Settings, ticket: Ticket) -> Json:
    config, given = settings.kubernetes_executor, ticket.executor_config
    if "KubernetesExecutor" in given:
        raise Invalid("executor_config has the key KubernetesExecutor of Airflow 1: give a pod_override instead")
    image = ":".join(filter(None, (config.worker_container_repository, config.worker_container_tag)))
    placed = {"containers": [{"name": "base", "image": image if config.worker_container_repository else None}]}
    defaults = {
        "terminationGracePeriodSeconds": int(settings.core.killed_task_cleanup_time) + 10,
        "containers": [{"terminationMessagePolicy": "FallbackToLogsOnError"}],
    }
    path = given.get("pod_template_file") or config.pod_template_file
    pod: Json = {"spec": defaults}
    try:
        for layer in (
            template(settings, str(path)) if path else {},
            {"metadata": {"namespace": config.namespace}, "spec": placed},
            given.get("pod_override") or {},
            _own(settings, ticket),
        ):
            pod = merged(pod, layer)
    except (AttributeError, TypeError):
        raise Invalid("the pod template and pod_override must each have the shape of a pod, as V1Pod has") from None
    if not pod["spec"]["containers"][0].get("image"):
        raise Invalid("the pod has no image: set [kubernetes_executor] worker_container_repository, or give a template")
    return pod


def template(settings: Settings, name: str) -> Json:
    # The DAG processor's DAGs folder may be at another path than the scheduler's copy of it.
    path = Path(name) if Path(name).is_file() else settings.code_folders["dags"] / name.rpartition("/dags/")[2]
    try:
        if not path.is_file() or path.stat().st_size > _MAX_TEMPLATE_BYTES:
            raise OSError(0, "there is no such file, or it is over 1 MiB")
        pod = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise Invalid(f"the scheduler cannot read the pod template {name}: {error.strerror}") from None
    except yaml.YAMLError as error:  # Its own message quotes the file, which an author may have no right to read.
        mark = getattr(error, "problem_mark", None)
        raise Invalid(f"the pod template {name} is not YAML: see line {mark.line + 1 if mark else 1}") from None
    if not isinstance(pod, dict) or "spec" not in pod or pod.get("kind", "Pod") != "Pod":
        raise Invalid(f"the pod template {name} must be one Pod, with a spec")
    return pod


def merged(base: Json, override: Json) -> Json:
    result = dict(base)
    for name, value in override.items():
        if value is None:
            continue
        if name in ("labels", "annotations"):
            result[name] = {**base.get(name, {}), **value}
        elif name in ("metadata", "spec"):
            result[name] = merged(base.get(name, {}), value)
        elif name == "containers":  # Matched by their place, as in Airflow.
            before = base.get(name, [])
            result[name] = [*map(merged, before, value), *before[len(value) :], *value[len(before) :]]
        elif name in _EXTENDED:
            key = _EXTENDED[name]
            replaced = [item.get(key) for item in value] if key else []
            result[name] = [*(item for item in base.get(name, []) if not key or item.get(key) not in replaced), *value]
        else:
            result[name] = value
    return result


def _own(settings: Settings, ticket: Ticket) -> Json:
    """The name is the same whoever sends the ticket, however often, so Kubernetes itself refuses a second pod."""
    attempt = ".".join(map(str, ticket.attempt))
    hint = re.sub(r"[^a-z0-9]+", "-", f"{ticket.dag_id}-{ticket.task_id}".lower())[:50]
    name = f"{hint}-{_digest(owner(settings), ticket.dag_id, ticket.run_id, attempt)}"
    about = {key: str(getattr(ticket, key)) for key in ("dag_id", "task_id", "run_id", "try_number", "map_index")}
    labels = {key: re.sub(r"[^\w.-]", "", text, flags=re.ASCII)[:63].strip("_.-") for key, text in about.items()}
    if ticket.map_index < 0:
        del about["map_index"], labels["map_index"]
    variables = {
        CREDENTIAL_VARIABLE: ticket.credential,
        "TRADEWIND__CORE__EXECUTION_API_SERVER_URL": settings.core.execution_api_server_url,
        "AIRFLOW_IS_K8S_EXECUTOR_POD": "True",
    }
    container = {
        "name": "base",
        "args": ["tradewind", "run-attempt"],
        "env": [{"name": key, "value": value.replace("$", "$$")} for key, value in variables.items()],
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": re.sub("-+", "-", name).lstrip("-"),
            "labels": labels | {OWNER: owner(settings), _ATTEMPT: attempt},
            "annotations": about,
        },
        "spec": {"restartPolicy": "Never", "containers": [container]},
    }


def _digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
