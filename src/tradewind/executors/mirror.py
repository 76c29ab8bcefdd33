"""A copy of the latest snapshot, in place of the authors' folders on a machine that does not have them."""

import contextlib
import functools
import threading
from collections.abc import Callable, Collection
from pathlib import Path

from tradewind.model.code import Manifest, decode_manifest, digest_of

# Given digests, it returns the content of some of them, at least one.
Fetch = Callable[[Collection[str]], dict[str, bytes]]


class Mirror:
    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self.snapshot: str | None = None
        self._files: Manifest | None = None
        for role in ("dags", "plugins", "config"):
            (folder / role).mkdir(parents=True, exist_ok=True)

    def follow(self, snapshot: str | None, fetch: Fetch) -> None:
        """Fetch only what differs. Each file is replaced at once, so a running task never reads half of one."""
        with self._lock:
            if snapshot in (None, self.snapshot):
                return
            assert snapshot
            manifest = decode_manifest(fetch([snapshot])[snapshot])
            files = self._files = self._read() if self._files is None else self._files
            for name in files.keys() - manifest.keys():
                self._remove(self._folder / name)
                del files[name]
            missing: dict[str, list[str]] = {}
            for name, digest in manifest.items():
                if files.get(name) != digest:
                    missing.setdefault(digest, []).append(name)
            while missing:
                for digest, content in fetch(list(missing)[:500]).items():
                    for name in missing.pop(digest):
                        self._write(self._folder / name, content)
                        files[name] = digest
            self.snapshot = snapshot

    def _read(self) -> Manifest:
        paths = (path for path in self._folder.rglob("*") if path.is_file())
        return {str(path.relative_to(self._folder)): digest_of(path.read_bytes()) for path in paths}

    def _write(self, path: Path, content: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._folder / "draft"
        draft.write_bytes(content)
        draft.chmod(0o755)  # A snapshot has no modes, and tasks run the scripts beside their DAG.
        draft.replace(path)

    def _remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # Up to the first folder that is not empty.
            for parent in path.relative_to(self._folder).parents[:-2]:
                (self._folder / parent).rmdir()


@functools.cache
def mirror_in(folder: str) -> Mirror:
    return Mirror(Path(folder))
