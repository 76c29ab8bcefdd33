"""A kubelet for tests: it runs each pod's command as a process of this machine, and reports as a real one does.

Every image is this Python environment, except that those of the registry `missing.test` do not exist. A mounted
ConfigMap is a folder whose path replaces the mount's in the environment, and a pod's account comes as a KUBECONFIG.
"""

import base64
import contextlib
import http.server
import json
import os
import signal
import ssl
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil

from integration.kubernetes.control_plane import path_of

NODE = "node-1"


def now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


class Kubelet(contextlib.ExitStack):
    def __init__(self, plane, folder):
        super().__init__()
        self.plane, self.folder, self.pods, self.stopping = plane, folder, {}, threading.Event()

    def start(self):
        server = self.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Logs))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.plane.certificate, self.plane.certificate.with_suffix(".key"))
        server.socket, server.kubelet = context.wrap_socket(server.socket, server_side=True), self
        status = {
            "capacity": {"cpu": "64", "memory": "64Gi", "pods": "500"},
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_port}},
        }
        self.plane.call("POST", "/nodes", {"metadata": {"name": NODE}, "status": status})
        for work in server.serve_forever, self._watch:
            threading.Thread(target=work, daemon=True).start()
        self.callback(server.shutdown)
        self.callback(self._stop)

    def _stop(self):
        self.stopping.set()
        for pod in list(self.pods.values()):
            pod.kill()
            pod.join()

    def _watch(self):
        query = {"watch": "true", "fieldSelector": f"spec.nodeName={NODE}"}
        while not self.stopping.wait(0.1):
            with (
                contextlib.suppress(httpx.TransportError),
                self.plane.http.stream("GET", "/api/v1/pods", params=query, timeout=None) as reply,
            ):
                for event in map(json.loads, reply.iter_lines() if reply.is_success else ()):
                    meta = event["object"]["metadata"]
                    if "uid" in meta and not self.stopping.is_set():
                        if meta["uid"] not in self.pods:
                            self.pods[meta["uid"]] = Pod(self, event["object"])
                        if "deletionTimestamp" in meta:
                            self.pods[meta["uid"]].deleted.set()

    def of(self, pod):
        return self.pods[pod["metadata"]["uid"]]

    def outputs(self):
        return "\n".join(f"== {pod.path}\n{''.join(pod.lines[-15:])}" for pod in list(self.pods.values()) if pod.lines)


class Pod(threading.Thread):
    def __init__(self, kubelet, pod):
        super().__init__(daemon=True)
        self.kubelet, self.plane, self.pod, self.spec = kubelet, kubelet.plane, pod, pod["spec"]
        self.path, self.home = path_of(pod), kubelet.folder / pod["metadata"]["uid"]
        self.namespace = f"/namespaces/{pod['metadata']['namespace']}"
        self.deleted, self.ended, self.lines = threading.Event(), threading.Event(), []
        self.process, self.pressure, self.restarts, self.is_ready = None, None, 0, False
        self.start()

    def run(self):
        with contextlib.suppress(InterruptedError):
            self._live()

    def _live(self):
        self.home.mkdir()
        container = self.spec["containers"][0]
        if container["image"].startswith("missing.test/"):
            message = f'failed to pull and unpack image "{container["image"]}": not found'
            self._report("Pending", {"waiting": {"reason": "ErrImagePull", "message": message}})
        else:
            for each in *self.spec.get("initContainers", []), container:
                while (end := self._execute(each))["exitCode"] and self.spec["restartPolicy"] == "Always":
                    if not self._goes_on():
                        break
                    self.restarts += 1
                if end["exitCode"]:
                    break
            self._report("Failed" if end["exitCode"] else "Succeeded", {"terminated": end}, **self.pressure or {})
        self.ended.set()
        while self._goes_on():
            pass
        if self.deleted.is_set():
            self._call("DELETE", self.path, {"gracePeriodSeconds": 0})

    def _goes_on(self):
        return not (self.deleted.wait(0.2) or self.kubelet.stopping.is_set())

    def _execute(self, container):
        env, began = self._environment(container), now()
        command = container.get("command", []) + container.get("args", [])
        self.process = subprocess.Popen(
            command, env=env, cwd=self.home, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
        )
        reader = threading.Thread(target=self._read, args=[self.process.stdout], daemon=True)
        reader.start()
        if container in self.spec["containers"]:
            self._report("Running", {"running": {"startedAt": began}})
            threading.Thread(target=self._probe, args=[container, env, self.process, began], daemon=True).start()
        limit = container.get("resources", {}).get("limits", {}).get("memory")
        reason, kill_at, self.family = None, None, []
        while self.process.poll() is None:
            time.sleep(0.2)
            with contextlib.suppress(psutil.Error):
                root = psutil.Process(self.process.pid)
                self.family = [root, *root.children(recursive=True)]
                if limit and max(each.memory_info().rss for each in self.family) > int(limit.removesuffix("Mi")) << 20:
                    reason = "OOMKilled"
            if self.deleted.is_set() and not kill_at:
                kill_at = time.monotonic() + self.spec["terminationGracePeriodSeconds"]
                self.process.terminate()
            if reason or self.kubelet.stopping.is_set() or (kill_at and time.monotonic() > kill_at):
                self.kill()
        self.kill()
        reader.join(5)
        code = self.process.returncode if self.process.returncode >= 0 else 128 - self.process.returncode
        end = {"exitCode": code, "reason": reason or ("Error" if code else "Completed")}
        if code and container["terminationMessagePolicy"] == "FallbackToLogsOnError":
            end["message"] = "".join(line.partition(" ")[2] for line in self.lines[-80:])[-2048:]
        return end | {"startedAt": began, "finishedAt": now()}

    def kill(self):
        """All the container's processes at once."""
        family = list(getattr(self, "family", []))
        with contextlib.suppress(psutil.Error, IndexError):
            family += family[0].children(recursive=True)
        for sig in signal.SIGSTOP, signal.SIGKILL:
            for process in family:
                with contextlib.suppress(psutil.Error):
                    process.send_signal(sig)

    def evict_for_pressure(self):
        self.pressure = {"reason": "Evicted", "message": "The node was low on resource: ephemeral-storage."}
        self.kill()

    def _read(self, output):
        with output:
            for line in output:
                self.lines.append(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}000Z {line.decode()}")

    def _probe(self, container, env, process, began):
        def passes(probe):
            if "exec" in probe:
                return not subprocess.run(probe["exec"]["command"], env=env, capture_output=True).returncode
            with contextlib.suppress(httpx.TransportError):
                (port,) = (
                    each["containerPort"] for each in container["ports"] if each["name"] == probe["httpGet"]["port"]
                )
                return httpx.get(f"http://127.0.0.1:{port}{probe['httpGet']['path']}").is_success

        probes = [container[kind] for kind in ("startupProbe", "readinessProbe", "livenessProbe") if kind in container]
        for probe in probes:
            while not passes(probe):
                if self.kubelet.stopping.wait(2) or process.poll() is not None:
                    return
        self.is_ready = True

    def _environment(self, container):
        env = {name: value for name, value in os.environ.items() if not name.startswith(("TRADEWIND", "AIRFLOW"))}
        env |= {"PATH": f"{Path(sys.executable).parent}:{env['PATH']}", "TRADEWIND_HOME": str(self.home)}
        for variable in container.get("env", []):
            if secret := variable.get("valueFrom", {}).get("secretKeyRef"):
                data = self._call("GET", f"{self.namespace}/secrets/{secret['name']}")["data"]
                if secret["key"] in data or not secret.get("optional"):
                    env[variable["name"]] = base64.b64decode(data[secret["key"]]).decode()
            else:
                env[variable["name"]] = variable.get("value", "").replace("$$", "$")
        for mount in container.get("volumeMounts", []):
            (volume,) = (each for each in self.spec["volumes"] if each["name"] == mount["name"])
            (folder := self.home / mount["name"]).mkdir(exist_ok=True)
            if "configMap" in volume:
                files = self._call("GET", f"{self.namespace}/configmaps/{volume['configMap']['name']}")["data"]
                for name, text in files.items():
                    (folder / name).write_text(text)
            elif "hostPath" in volume:
                folder = volume["hostPath"]["path"]
            elif "projected" in volume:
                account = f"{self.namespace}/serviceaccounts/{self.spec['serviceAccountName']}"
                token = self._call("POST", f"{account}/token", {"spec": {}})["status"]["token"]
                env["KUBECONFIG"] = str(self.plane.write_kubeconfig(folder / "config", token))
            for name, value in env.items():
                if f"{value}/".startswith(f"{mount['mountPath']}/"):
                    env[name] = value.replace(mount["mountPath"], str(folder), 1)
        return env

    def _report(self, phase, state, **more):
        container = self.spec["containers"][0]
        status = {"name": container["name"], "image": container["image"], "imageID": "", "state": state}
        status |= {"ready": phase == "Running", "restartCount": self.restarts}
        body = {"status": {"phase": phase, "startTime": now(), "containerStatuses": [status], **more}}
        self._call("PATCH", f"{self.path}/status", body)

    def _call(self, method, path, body=None):
        """Patient with an API server that is away. A pod that is gone needs no more reports."""
        headers = {"Content-Type": "application/merge-patch+json"} if method == "PATCH" else {}
        while not self.kubelet.stopping.is_set():
            with contextlib.suppress(httpx.TransportError):
                reply = self.plane.http.request(method, f"/api/v1{path}", json=body, headers=headers)
                if reply.is_success or (reply.status_code == 404 and path.startswith(self.path)):
                    return reply.json()
                self.lines.append(f"kubelet: {reply.text}\n")
            time.sleep(0.2)
        raise InterruptedError


class _Logs(http.server.BaseHTTPRequestHandler):
    """What the API server asks a kubelet for: /containerLogs/NAMESPACE/POD/CONTAINER."""

    def do_GET(self):
        _, _, namespace, name, _ = self.path.split("?")[0].split("/")
        (pod,) = (
            each for each in list(self.server.kubelet.pods.values()) if each.path.endswith(f"{namespace}/pods/{name}")
        )
        if "follow=true" in self.path:
            pod.ended.wait()
        text = "".join(line if "timestamps=true" in self.path else line.partition(" ")[2] for line in pod.lines)
        self.send_response(200)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
