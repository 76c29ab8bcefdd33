"""Fetching from git and from buckets, under the arguments of Airflow's DAG bundles."""

import contextlib
import json
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from tradewind.config.keys import environment_without_secrets
from tradewind.model.errors import Invalid, NotFound
from tradewind.model.secrets import MASK, ConnectionData
from tradewind.operations import buckets
from tradewind.parsing.folders import is_skipped
from tradewind.store.database import Store

_GIT_SECONDS = 600
_DOWNLOADS = 16
_LISTING = ".objects.json"
# Git asks this for the credentials, so that they are in no argument, no file and no address that it might print.
_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$BUNDLE_USER" "$BUNDLE_PASSWORD"; }; f'
# What changes whenever the content does, and how to fetch it: into which new folder, given the copy in use.
Opened = tuple[object, Callable[[Path, Path], None]]


class Origin(Struct, kw_only=True):
    refresh_interval: float | None = None
    subdir: str | None = None

    def opened(self, store: Store) -> contextlib.AbstractContextManager[Opened]:
        raise NotImplementedError


class Git(Origin):
    tracking_ref: str
    repo_url: str | None = None
    git_conn_id: str | None = None
    submodules: bool = False

    @contextlib.contextmanager
    def opened(self, store: Store) -> Iterator[Opened]:
        try:
            given = buckets.connection(store, self.git_conn_id or "git_default")
        except NotFound:
            if self.git_conn_id or not self.repo_url:
                raise
            given = ConnectionData(conn_id="")
        with tempfile.TemporaryDirectory() as private:
            url, environment = _access(self.repo_url or given.host or "", given, Path(private))

            def git(folder: Path, *arguments: str) -> str:
                return _git(folder, arguments, environment, url)

            def fetch(folder: Path, _: Path) -> None:
                folder.mkdir()
                git(folder, "init", "--quiet")
                git(folder, "remote", "add", "--", "origin", url)
                git(folder, "fetch", "--quiet", "--depth=1", "--", "origin", self.tracking_ref)
                git(folder, "checkout", "--quiet", "FETCH_HEAD")
                if self.submodules:
                    git(folder, "submodule", "update", "--quiet", "--init", "--recursive")
                shutil.rmtree(folder / ".git")

            yield (url, git(Path(private), "ls-remote", "--", url, self.tracking_ref)), fetch


def _access(url: str, given: ConnectionData, private: Path) -> tuple[str, dict[str, str]]:
    """The address without credentials, and the environment that gives them to git."""
    environment = environment_without_secrets()
    environment["GIT_TERMINAL_PROMPT"] = "0"
    parts, extra = urlsplit(url), json.loads(given.extra or "{}")
    if parts.scheme in ("http", "https"):
        host = parts.netloc.rpartition("@")[2]
        url = parts._replace(netloc=host).geturl()
        # A token may stand alone, in the user's place.
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        if password := given.password or password or user:
            environment |= {"BUNDLE_USER": given.login or user or "user", "BUNDLE_PASSWORD": password}
            # For this host alone: a submodule may be elsewhere. The empty value drops helpers that would store it.
            settings = [("credential.helper", ""), (f"credential.{parts.scheme}://{host}.helper", _HELPER)]
            for n, (key, value) in enumerate(settings):
                environment |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
            environment["GIT_CONFIG_COUNT"] = str(len(settings))
    if key := extra.get("private_key"):
        (private / "key").touch(0o600)
        (private / "key").write_text(key.strip().replace("\r\n", "\n") + "\n")
    options = {
        "BatchMode": "yes",
        "ConnectTimeout": "30",
        "ServerAliveInterval": "30",
        "IdentityFile": private / "key" if key else extra.get("key_file"),
        "UserKnownHostsFile": extra.get("known_hosts_file"),
        "StrictHostKeyChecking": extra.get("strict_host_key_checking"),
    }
    ssh = shlex.join(f"-o{name}={value}" for name, value in options.items() if value)
    return url, environment | {"GIT_SSH_COMMAND": f"{environment.get('GIT_SSH_COMMAND', 'ssh')} {ssh}"}


def _git(folder: Path, arguments: tuple[str, ...], environment: dict[str, str], url: str) -> str:
    command = ["git", "-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60", *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, input="", capture_output=True, errors="replace", timeout=_GIT_SECONDS
        )
    except FileNotFoundError:
        raise Invalid("DAGs from a repository need the program git: install it beside the DAG processor") from None
    except subprocess.TimeoutExpired:
        raise buckets.Unreachable(f"git {arguments[0]} of {url} took more than {_GIT_SECONDS} seconds") from None
    if done.returncode:
        said = done.stderr.replace(environment.get("BUNDLE_PASSWORD", MASK), MASK).strip()[-2000:]
        raise buckets.Unreachable(f"git {arguments[0]} of {url} failed: {said}")
    return done.stdout


class Bucket(Origin):
    scheme: str
    bucket_name: str
    prefix: str = ""
    aws_conn_id: str | None = "aws_default"
    gcp_conn_id: str | None = "google_cloud_default"

    @contextlib.contextmanager
    def opened(self, store: Store) -> Iterator[Opened]:
        top = f"{self.bucket_name}/{self.prefix.strip('/')}".rstrip("/")
        url, conn_id = f"{self.scheme}://{top}", self.aws_conn_id if self.scheme == "s3" else self.gcp_conn_id
        with buckets.reaching(store, url, conn_id or "") as files:
            found = sorted(files.find(url, detail=True).items())
            below = {path[len(top) + 1 :]: about for path, about in found if path.startswith(f"{top}/")}
            # Passed over: what parsing would pass over, the markers of folders, and names that lead elsewhere.
            listing = {
                name: _version(about)
                for name, about in below.items()
                if about["type"] == "file" and all(part and not is_skipped(part) for part in name.split("/"))
            }
            if not listing:
                raise Invalid(f"{url} holds no files, or does not exist: check `bucket_name` and `prefix`")

            def fetch(folder: Path, current: Path) -> None:
                before = json.loads((current / _LISTING).read_text()) if (current / _LISTING).exists() else {}

                def get(name: str) -> None:
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    if before.get(name) == listing[name] and (current / name).is_file():
                        shutil.copyfile(current / name, folder / name)
                    else:
                        files.get_file(f"{top}/{name}", str(folder / name))

                with ThreadPoolExecutor(_DOWNLOADS) as pool:
                    list(pool.map(get, listing))
                (folder / _LISTING).write_text(json.dumps(listing))

            yield listing, fetch


def _version(about: dict[str, Any]) -> str:
    return str([about.get(name) for name in ("size", "ETag", "generation", "md5Hash")])
