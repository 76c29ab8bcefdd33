"""What the authors' folders hold right now."""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from tradewind.config import Settings, spec_files
from tradewind.config.ignore import IGNORE_FILE, IgnoreRules
from tradewind.model.code import MAX_CODE_BYTES, Manifest, digest_of, may_define_dags, modules_on_top, path_of
from tradewind.model.errors import Invalid
from tradewind.parsing.specs import Specs

# Larger data files, and those past the total, stay out of snapshots: tasks read them from the live folder.
MAX_DATA_BYTES = 2**20
MAX_SNAPSHOT_BYTES = 256 * 2**20
_DAG_ROLES = ("dags/", "examples/")
_SETTLED_NS = 2 * 10**9
# Told the name and the path of each folder, before it is listed.
OnFolder = Callable[[str, str], None]


class File(NamedTuple):
    # None while the file is so new that another write could leave its size and time as they are.
    signature: tuple[int, int, int] | None
    size: int
    # None if it is not in the snapshot.
    digest: str | None
    may_define_dags: bool = False
    may_restrict: bool = False


class Scan(NamedTuple):
    changed: set[str]
    # The content of what changed, by digest.
    contents: dict[str, bytes]


def is_skipped(part: str) -> bool:
    return (part.startswith(".") and part != IGNORE_FILE) or part in ("__pycache__", "site-packages", "node_modules")


class Folders:
    def __init__(self, settings: Settings, on_folder: OnFolder | None = None) -> None:
        self._settings, self._on_folder = settings, on_folder
        # Such a file stays as it was last seen, since half of it may be a valid DAG with half the tasks.
        self.is_being_written: Callable[[str], bool] = lambda name: False
        self.roots = settings.code_folders
        self.files: dict[str, File] = {}
        # Files that cannot be used, and why.
        self.problems: dict[str, str] = {}
        self.specs = Specs()
        self._ignore_files: dict[str, bytes] = {}
        self._ignore = IgnoreRules(settings.core.dag_ignore_file_syntax)
        self._folders: set[str] = set()
        self._total = 0
        self._targets = self._find_targets()

    def manifest(self) -> Manifest:
        return {name: file.digest for name, file in sorted(self.files.items()) if file.digest}

    def is_dag_file(self, name: str) -> bool:
        file = self.files.get(name)
        return file is not None and (file.may_define_dags or name in self.specs) and not self._ignore.ignores(name)

    def scan(self, names: Iterable[str] | None = None) -> Scan:
        """Look again at these files and folders, or at everything."""
        result, shared = Scan(set(), {}), dict(self.specs.shared)
        self._scan(self.roots if names is None else names, result)
        # A root that is a link may have been pointed elsewhere, even meanwhile. No snapshot holds some of each.
        while (targets := self._find_targets()) != self._targets:
            self._targets = targets
            self._scan(self.roots, result)
        result.changed.update(self.specs.affected_since(shared))
        if any(name.endswith(f"/{IGNORE_FILE}") for name in result.changed):
            before_rules = {name for name in self.files if self.is_dag_file(name)}
            self._read_ignore_files()
            result.changed.update(before_rules ^ {name for name in self.files if self.is_dag_file(name)})
        return result

    def _find_targets(self) -> list[str]:
        return [os.path.realpath(root) for root in self.roots.values()]

    def _scan(self, names: Iterable[str], result: Scan) -> None:
        for top in names:
            found = dict(self._walk(top, path_of(top, self.roots), ()))
            before = [top] if top in self.files else []
            if not before and top in self._folders:
                before = [name for name in self.files if name.startswith(f"{top}/")]
            for name in (name for name in before if name in self.files and name not in found):
                self._forget(name)
                result.changed.add(name)
            for name, status in found.items():
                self._look_at(name, status, result)

    def _walk(self, name: str, path: str, above: tuple[tuple[int, int], ...]) -> Iterator[tuple[str, os.stat_result]]:
        try:
            status = os.stat(path)
            if self._on_folder and stat.S_ISDIR(status.st_mode):
                self._on_folder(name, path)
            entries = sorted(os.listdir(path)) if stat.S_ISDIR(status.st_mode) else []
        except OSError:
            return
        if stat.S_ISREG(status.st_mode):
            yield name, status
        elif (folder := (status.st_dev, status.st_ino)) not in above:  # Links are followed, but not in circles.
            self._folders.add(name)
            for entry in entries:
                if not is_skipped(entry) and entry.isprintable():
                    yield from self._walk(f"{name}/{entry}", f"{path}/{entry}", (*above, folder))

    def _forget(self, name: str) -> None:
        if (file := self.files.pop(name, None)) and file.digest:
            self._total -= file.size
        self.problems.pop(name, None)
        self.specs.forget(name)
        self._ignore_files.pop(name, None)

    def _look_at(self, name: str, status: os.stat_result, result: Scan) -> None:
        signature, known = (status.st_ino, status.st_size, status.st_ctime_ns), self.files.get(name)
        if (known and known.signature == signature) or self.is_being_written(name):
            return
        problem = self.problems.get(name) if name in self._ignore_files else None
        self._forget(name)
        content = self._read(name, status.st_size)
        if name.startswith(_DAG_ROLES):
            self.specs.note(name, path_of(name, self.roots), content)
        if content is None:
            self.files[name] = File(signature, status.st_size, None)
            result.changed.add(name)
            return
        settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
        digest = digest_of(content)
        hints = self._may_define_dags(name, content), b"access_control" in content
        self.files[name] = File(signature if settled else None, len(content), digest, *hints)
        self._total += len(content)
        if name.endswith(f"/{IGNORE_FILE}"):
            self._ignore_files[name] = content
        if not known or known.digest != digest:
            result.changed.add(name)
            result.contents[digest] = content
        elif problem:
            self.problems[name] = problem

    def _read(self, name: str, size: int) -> bytes | None:
        is_code = self._is_archive(name) or name.endswith((".py", IGNORE_FILE))
        if not is_code and (size > MAX_DATA_BYTES or self._total + size > MAX_SNAPSHOT_BYTES):
            return None
        try:
            if size > MAX_CODE_BYTES:
                raise OSError(0, f"it is over {MAX_CODE_BYTES >> 20} MiB; move its data into a file of its own")
            with open(path_of(name, self.roots), "rb") as file:
                return file.read()
        except OSError as error:
            if is_code and name.startswith(_DAG_ROLES) and not isinstance(error, FileNotFoundError):
                self.problems[name] = f"{path_of(name, self.roots)} cannot be read: {error.strerror}"
            return None

    def _may_define_dags(self, name: str, content: bytes) -> bool:
        if self._is_archive(name):
            return True
        if not (name.endswith(".py") and name.startswith(_DAG_ROLES)) or spec_files.shared_name(name):
            return False
        return may_define_dags(content) or not self._settings.core.dag_discovery_safe_mode

    def _is_archive(self, name: str) -> bool:
        """Of DAG files, that is. Any other zip file is data."""
        if not (name.endswith(".zip") and name.startswith("dags/")):
            return False
        import zipfile

        try:
            with zipfile.ZipFile(path_of(name, self.roots)) as archive:
                return bool(modules_on_top(archive.namelist()))
        except (OSError, zipfile.BadZipFile, ValueError, NotImplementedError):
            return False

    def _read_ignore_files(self) -> None:
        self._ignore = IgnoreRules(self._settings.core.dag_ignore_file_syntax)
        for name, content in self._ignore_files.items():
            try:
                self._ignore.add(name.rpartition("/")[0], content)
            except Invalid as error:
                self.problems[name] = f"{path_of(name, self.roots)}, {error}"

    def problem_with(self, name: str) -> str | None:
        return None if name.endswith((".py", ".zip")) and self._ignore.ignores(name) else self.problems.get(name)
