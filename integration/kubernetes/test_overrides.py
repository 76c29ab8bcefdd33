"""A `pod_override` changes a template as it does under Airflow, whose provider is the oracle."""

import json
import subprocess
import sys

from tradewind.remote.kubernetes.pods import merged

ORACLE = """
import json, sys
from kubernetes.client import ApiClient
from airflow.providers.cncf.kubernetes.pod_generator import PodGenerator
pods = map(PodGenerator.deserialize_model_dict, json.load(sys.stdin))
print(json.dumps(ApiClient().sanitize_for_serialization(PodGenerator.reconcile_pods(*pods))))
"""


def pod(word, **more):
    container = {
        "name": "base",
        "image": word,
        "env": [{"name": word, "value": word}],
        "envFrom": [{"secretRef": {"name": word}}],
        "ports": [{"containerPort": len(word)}],
        "volumeMounts": [{"name": word, "mountPath": f"/{word}"}],
        "resources": {"limits": {word: "1"}},
        "command": [word],
    }
    spec = {
        "containers": [container],
        "initContainers": [{"name": word}],
        "volumes": [{"name": word}],
        "nodeSelector": {word: word, "both": word},
        "tolerations": [{"key": word}],
        "imagePullSecrets": [{"name": word}],
    }
    metadata = {"labels": {word: word}, "annotations": {word: word, "both": word}, "finalizers": [word]}
    return {"metadata": metadata, "spec": spec | more}


def test_every_kind_of_field(tmp_path):
    template, override = pod("template", serviceAccountName="tasks"), pod("own", priorityClassName="high")
    override["spec"]["containers"].append({"name": "sidecar"})
    (script := tmp_path / "oracle.py").write_text(ORACLE)
    command = [sys.executable, "-m", "tradewind", "python", script]
    said = subprocess.check_output(command, input=json.dumps([template, override]), text=True)
    assert merged(template, override) == json.loads(said.splitlines()[-1])
