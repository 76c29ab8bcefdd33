"""DAGs from a git repository or a bucket. The DAGs folder is then a link to the latest complete copy."""

import contextlib
import fcntl
import logging
import os
import shutil
import subprocess
import tempfile
import threading
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from tradewind.config import Settings
from tradewind.model.code import digest_of
from tradewind.model.errors import Invalid
from tradewind.parsing import record
from tradewind.parsing.origins import Bucket, Git, Origin
from tradewind.store.database import Store, Unavailable

log = logging.getLogger(__name__)
_SETTING = "[dag_processor] dag_bundle_config_list"
_KINDS: dict[str, type[Origin]] = {"GitDagBundle": Git, "S3DagBundle": Bucket, "GCSDagBundle": Bucket}
# A task may have its working directory in a copy that has since been replaced.
_KEPT_COPIES = 10
_RETRY_SECONDS = 5


class _Entry(msgspec.Struct):
    classpath: str
    kwargs: dict[str, Any] = {}


def configured(settings: Settings) -> Origin | None:
    """None if the DAGs folder is the only source."""
    try:
        entries = msgspec.json.decode(settings.dag_processor.dag_bundle_config_list or "[]", type=list[_Entry])
        given = [(entry.classpath.rpartition(".")[2], entry.kwargs) for entry in entries]
        given = [(kind, options) for kind, options in given if kind != "LocalDagBundle" or options.get("path")]
        if not given:
            return None
        (kind, options), *others = given
        if others or kind not in _KINDS:
            raise ValueError(f"it takes one {' or '.join(_KINDS)}; name a local folder in [core] dags_folder")
        scheme = {"S3DagBundle": {"scheme": "s3"}, "GCSDagBundle": {"scheme": "gs"}}.get(kind, {})
        origin = msgspec.convert(options | scheme, _KINDS[kind], strict=False)
    except (msgspec.DecodeError, ValueError) as error:
        raise Invalid(f"{_SETTING} cannot be used: {error}. See docs/dag-sources.md") from None
    folder = settings.code_folders["dags"]
    if not folder.is_symlink() and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise Invalid(f"{_SETTING} would replace {folder}, which is not empty: set [core] dags_folder to a new path")
    return origin


def follow(store: Store, settings: Settings) -> None:
    """Keep the DAGs folder current from now on. This waits for a first copy: without one, every DAG would be gone."""
    if origin := configured(settings):
        copy = Copy(store, settings, origin)
        while not copy.refresh() and not copy.link.is_symlink():
            time.sleep(min(copy.interval, _RETRY_SECONDS))
        threading.Thread(target=copy.keep_current, name="bundle", daemon=True).start()


class Copy:
    def __init__(self, store: Store, settings: Settings, origin: Origin) -> None:
        self._store, self._origin = store, origin
        self._folder, self.link = Path(settings.home, "bundle"), settings.code_folders["dags"]
        given = origin.refresh_interval
        self.interval = settings.dag_processor.refresh_interval if given is None else max(1, given)
        self._problem: str | None = None

    def keep_current(self) -> None:
        while True:
            time.sleep(min(self.interval, _RETRY_SECONDS * 6) if self._problem else self.interval)
            self.refresh()

    def refresh(self) -> bool:
        problem = None
        try:
            self._fetch()
        except Exception as error:  # Whatever it was, the next turn must come.
            outcome = "The last good copy stays in use" if self.link.is_symlink() else "Parsing waits for a first copy"
            problem = f"The DAGs could not be fetched. {outcome}.\n{error}"
            if problem != self._problem:
                log.warning("%s", problem)
        self._problem = problem
        with contextlib.suppress(Unavailable), self._store.write() as db:
            record.set_error(db, record.FAILED_FETCH, problem, datetime.now(UTC))
        return problem is None

    def _fetch(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Several processors may share a home.
            with self._origin.opened(self._store) as (version, fetch):
                copy = self._folder / digest_of(repr((self._origin, version)).encode())[:16]
                if not copy.exists():
                    with tempfile.TemporaryDirectory(dir=self._folder, prefix="draft") as draft:
                        fetch(Path(draft, "files"), self.link)
                        if not Path(draft, "files", self._origin.subdir or "").is_dir():
                            raise Invalid(f"it has no folder {self._origin.subdir!r}: correct `subdir` in {_SETTING}")
                        # A power cut must not leave a copy that has its name but not its content.
                        subprocess.run(["sync", "-f", draft])
                        os.rename(Path(draft, "files"), copy)
            if self.link.resolve() != (target := copy / (self._origin.subdir or "")).resolve():
                os.utime(copy)
                self._point_at(target)
                for old in sorted(self._folder.glob("[!.]*"), key=os.path.getmtime)[:-_KEPT_COPIES]:
                    shutil.rmtree(old, ignore_errors=True)

    def _point_at(self, target: Path) -> None:
        draft = self.link.with_name(f".{self.link.name}.next")
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        draft.symlink_to(target)
        if self.link.is_dir() and not self.link.is_symlink():
            self.link.rmdir()
        draft.replace(self.link)
