"""Zipped DAGs. The archive is imported from memory, so a run keeps its code whatever becomes of the file."""

import functools
import importlib.abc
import importlib.util
import io
import linecache
import os
import pkgutil
import sys
import zipfile
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType, SimpleNamespace
from typing import Any

from tradewind.config import author_settings
from tradewind.model.code import MAX_CODE_BYTES, may_define_dags, modules_on_top, name_in_snapshot, path_of
from tradewind.model.errors import Invalid
from tradewind.runtime.loading import load_dags
from tradewind.sdk import files
from tradewind.sdk.dag import DAG
from tradewind.sdk.exceptions import AirflowDagDuplicatedIdException


class Archive(importlib.abc.SourceLoader):
    def __init__(self, path: str, content: bytes) -> None:
        self.path, self._zip = path, zipfile.ZipFile(io.BytesIO(content))
        self._files = {f"{path}/{one.filename}": one for one in self._zip.infolist() if not one.is_dir()}
        self._folders = {name.rsplit("/", up)[0] for name in self._files for up in range(1, name.count("/"))}
        self._origins: dict[str, str] = {}
        members = [name for name in self._zip.namelist() if name.endswith(".py")]
        self.tops = {name.partition("/")[0].removesuffix(".py") for name in members}

    def serve_packages(self) -> None:
        for folder in self._folders:
            if folder == self.path or folder.startswith(f"{self.path}/"):
                sys.path_importer_cache[folder] = _Folder(self, folder)

    def mount(self) -> None:
        """Let modules and templates be read from it."""
        self.serve_packages()
        if any(PathFinder.find_spec(top) for top in self.tops):
            # Its own version goes first, as in Airflow. A changed path rules out importing libraries ahead of it.
            sys.path[:] = [self.path, *(entry for entry in sys.path if entry != self.path)]
        else:
            sys.meta_path.append(self)
        outer = files.pinned
        files.pinned = lambda path: self.get_data(path) if path in self._files else outer(path)
        name, other = name_in_snapshot(self.path, author_settings().code_folders) or self.path, files.located
        files.located = lambda dotted: f"{dotted} in {name}" if dotted.split(".")[0] in self.tops else other(dotted)

    def dag_files(self) -> list[str]:
        every = not author_settings().core.dag_discovery_safe_mode
        paths = [f"{self.path}/{name}" for name in modules_on_top(self._zip.namelist())]
        return [path for path in paths if every or may_define_dags(self.get_data(path))]

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return None if path else self.spec(fullname, f"{self.path}/{fullname}")

    def spec(self, name: str, stem: str) -> ModuleSpec | None:
        for path in (f"{stem}/__init__.py", f"{stem}.py"):
            if path in self._files:
                self._origins[name] = path
                return importlib.util.spec_from_file_location(name, path, loader=self)
        if stem not in self._folders:
            return None
        namespace = ModuleSpec(name, None)
        namespace.submodule_search_locations = [stem]
        return namespace

    def get_filename(self, fullname: str) -> str:
        return self._origins[fullname]

    def get_data(self, path: str) -> bytes:
        if path not in self._files:
            raise FileNotFoundError(2, "No such file in the archive", path)
        if self._files[path].file_size > MAX_CODE_BYTES:
            raise Invalid(f"{path} is over {MAX_CODE_BYTES >> 20} MiB unpacked: keep it outside the archive")
        return self._zip.read(self._files[path])

    def get_code(self, fullname: str) -> CodeType:
        return self.compile(self._origins[fullname])

    def compile(self, path: str) -> CodeType:
        code = compile(content := self.get_data(path), path, "exec", dont_inherit=True)
        text = importlib.util.decode_source(content)
        linecache.cache[path] = (len(text), None, [f"{line}\n" for line in text.split("\n")], path)
        return code

    def get_resource_reader(self, fullname: str) -> Any:
        inside = self._origins[fullname].removeprefix(f"{self.path}/").rpartition("/")[0]
        return SimpleNamespace(files=lambda: zipfile.Path(self._zip, inside and f"{inside}/"))


class _Folder:
    def __init__(self, archive: Archive, path: str) -> None:
        self._archive, self._path = archive, path

    def find_spec(self, fullname: str, target: object = None) -> ModuleSpec | None:
        return self._archive.spec(fullname, f"{self._path}/{fullname.rpartition('.')[2]}")


def resolve_in(archive: str, name: str) -> Any:
    """For a process that has not executed the archive's DAGs, and may serve other archives too."""
    path = archive if os.path.isabs(archive) else path_of(archive, author_settings().code_folders)
    try:
        status = os.stat(path)
    except OSError as error:
        raise ImportError(f"{path} cannot be read: {error.strerror}") from None
    return _resolved(_opened(path, (status.st_ino, status.st_ctime_ns)), name)


@functools.lru_cache(16)
def _opened(path: str, version: object) -> Archive:
    with open(path, "rb") as file:
        return Archive(path, file.read(MAX_CODE_BYTES))


@functools.lru_cache(64)
def _resolved(archive: Archive, name: str) -> Any:
    """Its modules stay, for what they import later, unless they would hide others of the same name."""

    def take_out(tops: set[str]) -> dict[str, Any]:
        return {one: sys.modules.pop(one) for one in list(sys.modules) if one.partition(".")[0] in tops}

    hiding = {top for top in archive.tops if PathFinder.find_spec(top)}
    hidden = take_out(hiding)
    take_out(archive.tops)  # Those of another archive, or of this one before it changed.
    archive.serve_packages()
    sys.meta_path[:] = [archive, *(one for one in sys.meta_path if getattr(one, "path", None) != archive.path)]
    try:
        return pkgutil.resolve_name(name)
    finally:
        sys.meta_path.remove(archive)
        sys.meta_path.insert(sys.meta_path.index(PathFinder) + 1, archive)
        take_out(hiding)
        sys.modules.update(hidden)


def load_archive(
    path: str,
    content: bytes,
    *,
    extensions: tuple[str, ...] = (),
    dag_id: str | None = None,
    task_id: str | None = None,
) -> dict[str, DAG]:
    """As `load_dags`, for the files at its top. For one DAG, those that mention it are tried first."""
    archive, dags = Archive(path, content), dict[str, DAG]()
    archive.mount()
    members = archive.dag_files()
    if dag_id:
        members.sort(key=lambda member: dag_id.encode() not in archive.get_data(member))
    for member in members:
        found = load_dags(member, archive.compile(member), extensions=extensions, dag_id=dag_id, task_id=task_id)
        if twice := [name for name in found if dags.get(name, found[name]) is not found[name]]:
            raise AirflowDagDuplicatedIdException(f"{path} defines two DAGs with the id {twice[0]!r}: rename one")
        dags, extensions = dags | found, ()
        if dag_id in dags:
            break
    return dags
