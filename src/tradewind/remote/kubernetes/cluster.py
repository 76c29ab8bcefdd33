"""Calls to the Kubernetes API, with the official client's configuration, credentials and connections.

Pods stay plain JSON. The client's models refuse fields newer than they, and a template's `cpu: 1`.
"""

import logging
import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, urlencode

import kubernetes
import msgspec
import urllib3

from tradewind.config import Settings
from tradewind.model.errors import Invalid, TradewindError
from tradewind.remote.kubernetes import pods
from tradewind.remote.kubernetes.pods import Json

log = logging.getLogger(__name__)
_CALL_SECONDS = 30
# The server ends each watch after this long, so silence for longer means that the connection is dead.
_WATCH_SECONDS = 120
_LONGEST_PAUSE = 10


class Refused(TradewindError):
    """`code` is the HTTP status, or 0 if there was no answer."""

    def __init__(self, code: int, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.code, self.reason = code, reason


class Cluster:
    def __init__(self, settings: Settings) -> None:
        client: Any = kubernetes.client
        config: Any = kubernetes.config
        given, found = settings.kubernetes_executor, client.Configuration()
        try:
            if given.in_cluster:
                config.load_incluster_config(found)
            else:
                config.load_kube_config(given.config_file or None, given.cluster_context or None, found, False)
        except config.ConfigException as error:
            remedy = "set [kubernetes_executor] in_cluster = false and config_file, or run the scheduler in a pod"
            raise Invalid(f"the Kubernetes executor finds no cluster ({error}): {remedy}") from None
        self._found, self._pool = found, client.ApiClient(found).rest_client.pool_manager
        self._selector = f"{pods.OWNER}={pods.owner(settings)}"

    def _call(self, method: str, namespace: str, name: str = "", body: Json | None = None, **query: object) -> Any:
        # Asked each time, since the client renews a token that expires.
        headers = {each["key"]: each["value"] for each in self._found.auth_settings().values() if each["value"]}
        headers["Content-Type"] = "application/merge-patch+json" if method == "PATCH" else "application/json"
        path = f"/api/v1/namespaces/{quote(namespace, safe='')}/pods/{name}".rstrip("/")
        is_watch = "watch" in query
        try:
            reply = self._pool.request(
                method,
                f"{self._found.host}{path}?{urlencode(query)}",
                body=body and msgspec.json.encode(body),
                headers=headers,
                preload_content=not is_watch,
                retries=False,
                timeout=urllib3.Timeout(connect=_CALL_SECONDS, read=_CALL_SECONDS + _WATCH_SECONDS * is_watch),
            )
            if reply.status < 300:
                return reply
            said = msgspec.json.decode(reply.data, type=Json)
        except (urllib3.exceptions.HTTPError, OSError, msgspec.DecodeError) as error:
            raise Refused(0, f"the Kubernetes API does not answer: {error}") from None
        raise Refused(reply.status, said.get("message") or reply.reason, said.get("reason", ""))

    def create(self, pod: Json) -> None:
        self._call("POST", pod["metadata"]["namespace"], body=pod, fieldValidation="Strict")

    def delete(self, namespace: str, name: str) -> None:
        self._call("DELETE", namespace, name)

    def let_go(self, namespace: str, name: str) -> None:
        self._call("PATCH", namespace, name, {"metadata": {"labels": {pods.OWNER: None}}})

    def watch(
        self, namespace: str, on_list: Callable[[list[Json]], None], on_event: Callable[[str, Json], None],
        stop: threading.Event,
    ) -> None:  # fmt: skip
        """Until told to stop. After a break it resumes where it was, or lists anew if the server has forgotten that."""
        version, pause = None, 0.0
        while not stop.wait(pause):
            try:
                if version is None:
                    listed, version = self._list(namespace)
                    on_list(listed)
                options = {"resourceVersion": version, "timeoutSeconds": _WATCH_SECONDS, "watch": True}
                options |= {"labelSelector": self._selector, "allowWatchBookmarks": True}
                with self._call("GET", namespace, "", None, **options) as lines:
                    for event in map(msgspec.json.decode, lines):
                        kind, about = event["type"], event["object"]
                        if stop.is_set():
                            return
                        if kind == "ERROR":
                            raise Refused(about["code"], about["message"])
                        if kind != "BOOKMARK":
                            on_event(kind, about)
                        version = about["metadata"]["resourceVersion"]
                pause = 0.1
            except Exception as error:
                code = error.code if isinstance(error, Refused) else 0
                # 504 is for a version that the server has not reached, as after etcd was restored.
                version = None if code in (410, 504) else version
                pause = min(pause * 2 + 0.1, _LONGEST_PAUSE)
                if code != 410:
                    log.warning("The watch on the pods in %s is broken, and will resume: %s", namespace, error)

    def _list(self, namespace: str) -> tuple[list[Json], str]:
        listed, following = [], ""
        while True:
            options = {"labelSelector": self._selector, "limit": 500, "continue": following}
            page = msgspec.json.decode(self._call("GET", namespace, "", None, **options).data)
            listed += page["items"]
            if not (following := page["metadata"].get("continue")):
                return listed, page["metadata"]["resourceVersion"]
