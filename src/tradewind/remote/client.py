"""A worker's way to the execution API."""

import http.client
import threading
from urllib.parse import urlsplit

from tradewind.config import Settings
from tradewind.model.errors import Invalid, TradewindError

_TIMEOUTS = {"exchange": 10, "ask": 30, "code": 30}


class Unreachable(TradewindError):
    """Nothing is known of the call's effect. Every call may be made again."""


class Client:
    """Each thread keeps a connection. Given several addresses, it moves to the next when one fails."""

    def __init__(self, settings: Settings) -> None:
        given = settings.core.execution_api_server_url or f"{settings.base_url}/execution/"
        self._urls = [urlsplit(url.strip()) for url in given.split(",")]
        if not all(url.scheme in ("http", "https") and url.hostname for url in self._urls):
            raise Invalid(f"[core] execution_api_server_url is {given!r}: write it as http://HOST:PORT/execution/")
        self._current, self._local = 0, threading.local()

    def call(self, route: str, key: str, body: bytes) -> bytes:
        index, connections = self._current, vars(self._local)
        url, name = self._urls[index], f"{index} {route}"
        is_reused = name in connections
        if not is_reused:
            kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
            connections[name] = kind(url.netloc, timeout=_TIMEOUTS[route] + len(body) / 2**20)
        try:
            path = f"{url.path.rstrip('/').removesuffix('/execution')}/execution/{route}"
            connections[name].request("POST", path, body, {"Authorization": f"Worker {key}"})
            response = connections[name].getresponse()
            reply: bytes = response.read()
            if response.status == 200:
                return reply
            problem = f"it answered {response.status}: {reply[:300].decode(errors='replace')}"
            was_dropped = False
        except (OSError, http.client.HTTPException) as error:
            problem = str(error) or type(error).__name__
            was_dropped = is_reused and isinstance(error, ConnectionError)
        connections.pop(name).close()
        if was_dropped:  # The server has closed an idle connection.
            return self.call(route, key, body)
        self._current = (index + 1) % len(self._urls)
        raise Unreachable(f"the execution API at {url.geturl()} failed: {problem}")
