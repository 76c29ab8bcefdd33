"""A real Kubernetes control plane on loopback: etcd, the API server, the scheduler and some controllers."""

import contextlib
import json
import os
import secrets
import ssl
import subprocess
from pathlib import Path

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from acceptance.engine import free_port, wait_for

CONTROLLERS = "deployment,replicaset,job,resourcequota,serviceaccount"


def program(name):
    return str(Path(os.environ["TRADEWIND_TEST_ENVS"], "kubernetes/bin", name))


class ControlPlane(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self._processes, self._token = folder, {}, secrets.token_hex()
        self._etcd, self._port = f"http://127.0.0.1:{free_port()}", free_port()
        self.url, self.certificate = f"https://127.0.0.1:{self._port}", folder / "apiserver.crt"
        self.kubeconfig = self.write_kubeconfig(folder / "admin.json", self._token)

    def start(self):
        key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
        (self.folder / "accounts.key").write_bytes(key)
        (self.folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        peer = f"http://127.0.0.1:{free_port()}"
        self._spawn(
            f"etcd --listen-client-urls {self._etcd} --advertise-client-urls {self._etcd} --listen-peer-urls {peer}"
        )
        self.start_api_server()
        common = f"--kubeconfig {self.kubeconfig} --leader-elect=false --secure-port 0"
        self._spawn(f"kube-scheduler {common}")
        self._spawn(f"kube-controller-manager {common} --controllers {CONTROLLERS}")

    def start_api_server(self):
        self._spawn(
            f"kube-apiserver --etcd-servers {self._etcd} --secure-port {self._port} --bind-address 127.0.0.1 "
            "--advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 "
            "--cert-dir . --token-auth-file tokens.csv --authorization-mode RBAC --service-account-issuer https://test "
            "--service-account-key-file accounts.key --service-account-signing-key-file accounts.key "
            "--disable-admission-plugins TaintNodesByCondition --kubelet-preferred-address-types InternalIP"
        )
        wait_for("the API server", self._is_ready, 120, 0.2)

    def _is_ready(self):
        for name, process in self._processes.items():
            assert process.poll() is None, (self.folder / f"{name}.log").read_text()[-3000:]
        with contextlib.suppress(httpx.TransportError, OSError):
            if not hasattr(self, "http"):
                trusted = ssl.create_default_context(cafile=self.certificate)
                headers = {"Authorization": f"Bearer {self._token}"}
                self.http = httpx.Client(base_url=self.url, headers=headers, verify=trusted, timeout=60)
            return self.http.get("/readyz").is_success

    def _spawn(self, command):
        name, *arguments = command.split()
        with open(self.folder / f"{name}.log", "ab") as log:
            process = subprocess.Popen([program(name), *arguments], cwd=self.folder, stdout=log, stderr=log)
        self._processes[name] = self.enter_context(process)
        self.callback(process.kill)

    def kill_api_server(self):
        self._processes["kube-apiserver"].kill()
        self._processes["kube-apiserver"].wait()

    def write_kubeconfig(self, path, token, url=None):
        cluster = {"server": url or self.url, "certificate-authority": str(self.certificate)}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": "test", **config}))
        return path

    def call(self, method, path, body=None, **query):
        headers = {"Content-Type": "application/merge-patch+json"} if method == "PATCH" else {}
        reply = self.http.request(method, f"/api/v1{path}", json=body, params=query, headers=headers)
        assert reply.is_success, reply.text
        return reply.json()

    def add_namespace(self, name, **labels):
        self.call("POST", "/namespaces", {"metadata": {"name": name, "labels": labels}})
        account = f"/api/v1/namespaces/{name}/serviceaccounts/default"
        wait_for("the namespace's account", lambda: self.http.get(account).is_success, 60, 0.05)
        return name

    def add_quota(self, namespace, **hard):
        quotas = f"/namespaces/{namespace}/resourcequotas"
        self.call("POST", quotas, {"metadata": {"name": "small"}, "spec": {"hard": hard}})
        wait_for("the quota", lambda: self.call("GET", f"{quotas}/small")["status"].get("used"), 60, 0.05)

    def pods(self, namespace, selector=""):
        return self.call("GET", f"/namespaces/{namespace}/pods", labelSelector=selector)["items"]

    def evict(self, pod):
        """As `kubectl drain` does."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}}
        self.call("POST", f"{path_of(pod)}/eviction", eviction)

    def helm(self, *arguments):
        env = {"HOME": str(self.folder), "KUBECONFIG": str(self.kubeconfig)}
        done = subprocess.run([program("helm"), *map(str, arguments)], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr


def path_of(pod):
    return "/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])
