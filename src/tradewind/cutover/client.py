"""HTTP to Airflow's REST API, v1 or v2: logging in, retries and paging."""

import base64
import http.client
import json
import re
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import quote, unquote, urlencode, urlsplit

from tradewind.cutover.records import Row
from tradewind.model.errors import Conflict, Invalid, NotFound

_RETRY_AFTER = (0.5, 2, 5, 15)
_PASSING = (429, 502, 503, 504)


class Refused(Invalid):
    """Airflow will not take what was sent, however often it is."""


def path_of(*parts: object) -> str:
    return "".join(f"/{quote(str(part), safe='')}" for part in parts)


class Client:
    def __init__(self, url: str, token_command: str | None = None) -> None:
        try:
            parts = urlsplit(url.strip())
            if "@" in parts.path + parts.query + parts.fragment or parts.port == 0:
                raise ValueError
        except ValueError:
            raise Invalid("Airflow's URL cannot be read: percent-encode / ? # [ and ] in its password") from None
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise Invalid("this needs Airflow's REST API: give the address of its web server, as https://HOST")
        root = re.sub(r"(/api/v[12]|/home)?/*$", "", parts.path, count=1)
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{root}"
        self._user = parts.username and (unquote(parts.username), unquote(parts.password or ""))
        self._token_command, self._header = token_command, dict[str, str]()
        self.version = 2
        self._log_in()
        try:
            release = self.get("/version")["version"]
        except NotFound:
            self.version = 3
            if not token_command:
                self._log_in()
            release = self.get("/version")["version"]
        self.release = tuple(map(int, re.findall(r"\d+", release)[:2]))
        if self.release < (2, 7):
            raise Invalid(f"{self.url} is Airflow {release}: upgrade it to 2.7 or later first")

    def _log_in(self) -> None:
        if self._token_command:
            done = subprocess.run(self._token_command, shell=True, stdout=subprocess.PIPE, text=True)
            found = re.fullmatch(r"(?:([\w-]+): +)?([ -~]+)", done.stdout.strip())
            if done.returncode or not found:
                raise Invalid(
                    "the token command must succeed and print one line: a token, or a header as `Name: value`"
                )
            self._header = {found[1]: found[2]} if found[1] else {"Authorization": f"Bearer {found[2]}"}
        elif self._user and self.version == 2:
            self._header = {"Authorization": f"Basic {base64.b64encode(':'.join(self._user).encode()).decode()}"}
        elif self._user:
            self._header, body = {}, {"username": self._user[0], "password": self._user[1]}
            reply = json.loads(self._send("POST", "/auth/token", body, may_log_in=False))
            self._header = {"Authorization": f"Bearer {reply['access_token']}"}

    def _send(
        self, method: str, path: str, body: Any = None, accept: str = "application/json", may_log_in: bool = True
    ) -> bytes:
        """Only a POST is not safe to repeat."""
        what, pauses = f"{method} {self.url}{path.partition('?')[0]}", iter(() if method == "POST" else _RETRY_AFTER)
        while True:
            data = None if body is None else json.dumps(body, default=datetime.isoformat).encode()
            headers = {"Accept": accept} | ({"Content-Type": "application/json"} if data else {})
            request = urllib.request.Request(self.url + path, data, headers, method=method)
            for name, value in self._header.items():
                request.add_unredirected_header(name, value)
            try:
                with urllib.request.urlopen(request, timeout=120) as reply:
                    return bytes(reply.read())
            except urllib.error.HTTPError as error:
                with error:
                    detail = " ".join(error.read(300).decode(errors="replace").split())
                problem = f"{what} answered {error.code}: {detail}"
                if error.code in (401, 403) and may_log_in:  # Tokens expire.
                    may_log_in = False
                    self._log_in()
                    continue
                if error.code in (401, 403):
                    remedy = "Give an admin as https://USER:PASSWORD@HOST, or --token-command"
                    if self.version == 2:
                        remedy += ". A password needs basic_auth among Airflow's [api] auth_backends"
                    raise Invalid(f"{problem}. {remedy}") from None
                if error.code not in _PASSING:
                    raise {400: Refused, 404: NotFound, 409: Conflict, 422: Refused}.get(error.code, Invalid)(
                        problem
                    ) from None
            except (OSError, http.client.HTTPException) as error:
                problem = f"{what} failed: {getattr(error, 'reason', error)}"
                if not hasattr(self, "release"):  # It has never answered, so the address is wrong.
                    raise Invalid(problem) from None
            if (pause := next(pauses, None)) is None:
                raise Invalid(problem)
            time.sleep(pause)

    def _path(self, path: str, params: dict[str, Any]) -> str:
        given = {name: v.isoformat() if isinstance(v, datetime) else v for name, v in params.items() if v is not None}
        return f"/api/v{self.version - 1}{path}?{urlencode(given, doseq=True)}"

    def call(self, method: str, path: str, body: Any = None, **params: Any) -> Any:
        reply = self._send(method, self._path(path, params), body)
        try:
            return json.loads(reply or "null")
        except ValueError:
            raise Invalid(f"{self.url} answers with a page, not as Airflow's API: check it, and the login") from None

    def get(self, path: str, **params: Any) -> Any:
        return self.call("GET", path, **params)

    def text(self, path: str, **params: Any) -> str:
        return self._send("GET", self._path(path, params), accept="text/plain").decode(errors="replace")

    def each(self, path: str, key: str, **params: Any) -> Iterator[Row]:
        """The server may give fewer than the limit."""
        offset = 0
        while True:
            page = self.get(path, limit=100, offset=offset, **params)
            yield from page[key]
            offset += len(page[key])
            if not page[key] or offset >= page["total_entries"]:
                return
