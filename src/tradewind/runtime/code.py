"""Authors' code as a job sees it: at its real path, but with the content of the run's snapshot."""

import contextlib
import functools
import importlib.machinery
import importlib.util
import linecache
import marshal
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from types import CodeType, ModuleType

from tradewind.config.spec_files import has_suffix
from tradewind.model.code import Manifest, decode_manifest, digest_of, name_in_snapshot, path_of
from tradewind.model.jobs import Code
from tradewind.model.requests import ReadCode
from tradewind.sdk import link

# What executing a spec comes to.
SPEC = compile("from tradewind.specs.loading import load; load(__file__)", "<spec>", "exec")


class AuthorCode:
    """Until it is pinned, it reads the live folders and notes in `modules` what it has compiled."""

    def __init__(self, folders: Mapping[str, Path], cache: Path) -> None:
        self.folders, self._cache = folders, str(cache)
        self.modules: Manifest = {}
        self._snapshot: str | None = None

    def install(self) -> None:
        """Make the folders importable. They come last on the path, as in Airflow."""
        roots = [str(self.folders[role]) for role in ("dags", "config", "plugins")]
        sys.path += [root for root in roots if root not in sys.path]
        sys.path_hooks.insert(0, self._finder_for)
        for entry in [entry for entry in sys.path_importer_cache if self.name_of(entry)]:
            del sys.path_importer_cache[entry]

    def pin(self, code: Code) -> None:
        self.modules, self._snapshot = code.source.modules, code.snapshot

    @property
    def is_pinned(self) -> bool:
        return self._snapshot is not None

    def read_as_module(self, path: str, name: str, limit: int) -> bytes | None:
        """A data file that the DAG is made of. It is opened here, since parsing takes other opens for mere reads."""
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError), open(path, "rb") as file:
            self.modules[name] = digest_of(content := file.read(limit))
            return content
        return None

    def cache_of(self, path: str, kind: str | None) -> str:
        """One entry per path, so that the cache does not grow with edits."""
        return f"{self._cache}/{digest_of(os.fsencode(path))}.{kind}"

    def name_of(self, path: str) -> str | None:
        # A virtual environment may lie inside the DAGs folder, but its packages are not the authors' code.
        return None if "/site-packages" in path else name_in_snapshot(os.path.abspath(path), self.folders)

    def path_of(self, name: str) -> str:
        return path_of(name, self.folders)

    @functools.cached_property
    def _manifest(self) -> Manifest:
        assert self._snapshot
        return decode_manifest(link.ask(ReadCode(self._snapshot)))

    def _digest(self, name: str | None) -> str | None:
        if name is None or self._snapshot is None:
            return None
        return self.modules.get(name) or self._manifest.get(name)

    def pinned(self, path: str) -> bytes | None:
        """The snapshot's content for this path, or None if the snapshot has no such file."""
        digest = self._digest(self.name_of(path))
        return self._content(path, digest) if digest else None

    def _content(self, path: str, digest: str | None) -> bytes:
        if digest is None:
            return _read(path)
        with contextlib.suppress(OSError):
            if digest_of(content := _read(path)) == digest:
                return content
        return link.ask(ReadCode(digest))

    def read(self, path: str, name: str) -> bytes:
        content = self._content(path, self._digest(name))
        if self._snapshot is None:
            self.modules[name] = digest_of(content)
        return content

    def compile(self, path: str, name: str) -> CodeType:
        if has_suffix(name):
            return SPEC
        digest, cached = self._digest(name), self.cache_of(path, sys.implementation.cache_tag)
        code: CodeType | None = None
        if digest:
            with contextlib.suppress(OSError, EOFError, ValueError, TypeError):
                stored_digest, stored_code, text = marshal.loads(_read(cached))
                code = stored_code if stored_digest == digest else None
        if code is None:
            content = self.read(path, name)
            code, text = compile(content, path, "exec", dont_inherit=True), importlib.util.decode_source(content)
            if digest:
                self.store(cached, marshal.dumps((digest, code, text)))
        # Tracebacks and `inspect.getsource` must show this text, whatever the file holds by now.
        linecache.cache[path] = (len(text), None, [f"{line}\n" for line in text.split("\n")], path)
        return code

    def store(self, cached: str, data: bytes) -> None:
        draft = Path(f"{cached}.{os.getpid()}")
        try:
            os.makedirs(self._cache, exist_ok=True)
            draft.write_bytes(data)
            draft.replace(cached)
        except OSError:  # On a full disk, each attempt would leave one.
            with contextlib.suppress(OSError):
                draft.unlink()

    def _finder_for(self, folder: str) -> "_Finder":
        if (name := self.name_of(folder)) is None:
            raise ImportError
        return _Finder(self, os.path.abspath(folder), name)

    def has_module(self, name: str) -> bool:
        return self._digest(name) is not None

    def is_in_a_root(self, files: list[str]) -> bool:
        roots = self.folders if self._snapshot else ()
        return any(f"{role}/{file}" in self.modules for role in roots for file in files)

    def has_folder(self, name: str) -> bool:
        return self._snapshot is not None and any(other.startswith(f"{name}/") for other in self._manifest)


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


class _Loader(importlib.machinery.SourceFileLoader):
    code: AuthorCode

    def get_code(self, fullname: str) -> CodeType:
        return self.code.compile(self.path, self.code.name_of(self.path) or self.path)

    def get_data(self, path: str) -> bytes:
        content = self.code.pinned(path)
        return _read(path) if content is None else content


class _Finder(importlib.machinery.FileFinder):
    """Looks in the snapshot, and then in the live folder for what the snapshot does not hold."""

    def __init__(self, code: AuthorCode, folder: str, name: str) -> None:
        extensions = (importlib.machinery.ExtensionFileLoader, importlib.machinery.EXTENSION_SUFFIXES)
        super().__init__(folder, extensions, (_Loader, [".py"]))
        self._code, self._name = code, name

    def _has(self, file: str) -> bool:
        return os.access(f"{self.path}/{file}", os.F_OK)

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> importlib.machinery.ModuleSpec | None:
        tail = fullname.rpartition(".")[2]
        files = [f"{tail}/__init__.py", f"{tail}.py"]
        # What parsing imported is known without fetching the manifest.
        file = next((file for file in files if f"{self._name}/{file}" in self._code.modules), None)
        if file is None and self._name in self._code.folders and self._code.is_in_a_root(files):
            return None  # Parsing found it in another of the folders, such as the plugins'.
        if file is None and not self._code.is_pinned:
            file = next(filter(self._has, files), None)
        if file := file or next((file for file in files if self._code.has_module(f"{self._name}/{file}")), None):
            path = f"{self.path}/{file}"
            spec = importlib.util.spec_from_file_location(fullname, path, loader=_Loader(fullname, path))
        else:  # The usual finder lists the folder, however large, so it is asked only if there is something to find.
            is_there = any(self._has(tail + end) for end in ("", ".py", *importlib.machinery.EXTENSION_SUFFIXES))
            spec = super().find_spec(fullname, target) if is_there else None
        if spec is None and self._code.has_folder(f"{self._name}/{tail}"):
            spec = importlib.machinery.ModuleSpec(fullname, None)
            spec.submodule_search_locations = [f"{self.path}/{tail}"]
        if spec and isinstance(spec.loader, _Loader):
            spec.loader.code = self._code
        return spec
