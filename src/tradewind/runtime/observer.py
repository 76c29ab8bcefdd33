"""Watches what executing a DAG file depends on. It cannot be removed again, so only parse processes use it."""

import _thread
import builtins
import importlib.util
import os
import random
import sys
from collections.abc import Callable
from typing import Any

import tradewind
from tradewind.runtime.code import AuthorCode
from tradewind.runtime.threads import fork_would_lose_a_thread

_OUTSIDE_EVENTS = frozenset(
    {"socket.connect", "socket.getaddrinfo", "socket.sendto", "subprocess.Popen", "os.system", "os.exec", "os.fork",
     "os.posix_spawn", "sqlite3.connect"}
)  # fmt: skip
_CHANGING_EVENTS = frozenset(
    {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink", "os.link", "os.chmod", "os.utime", "os.truncate",
     "tempfile.mkdtemp", "tempfile.mkstemp"}
)  # fmt: skip
_READING_EVENTS = frozenset({"open", "os.listdir", "os.scandir"})
_FILE_EVENTS = _READING_EVENTS | _CHANGING_EVENTS
# The standard library is not worth a template, except for this: a trigger's module would cost each attempt 15 ms.
_CHEAP_MODULES = sys.stdlib_module_names - {"asyncio"}
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR
_UNCHANGING = (
    f"{os.path.dirname(tradewind.__file__)}/", f"{os.path.dirname(os.__file__)}/", "/usr/share/", "/dev/null",
    "/etc/localtime", "/etc/timezone",
)  # fmt: skip
_MAX_READS = 2000


class Observer:
    def __init__(self, code: AuthorCode, preloaded: frozenset[str]) -> None:
        self._code, self._preloaded = code, preloaded
        self.imports: dict[str, None] = {}
        self.reads: dict[str, None] = {}
        self.volatile = self.impure = self.changed_setting = False
        self._watching = self._has_thread = False

    def __enter__(self) -> "Observer":
        self._before = self._process_state()
        self._path = list(sys.path)
        self._import, builtins.__import__ = builtins.__import__, self._on_import
        self._originals = {name: getattr(os, name) for name in ("stat", "urandom", "getpid")}
        vars(os).update(
            stat=self._on_stat, urandom=self._unrepeatable(os.urandom), getpid=self._unrepeatable(os.getpid)
        )
        vars(random)["_urandom"] = os.urandom
        sys.addaudithook(self._on_event)
        self._watching = True
        return self

    def __exit__(self, *_: object) -> None:
        self._watching = False
        builtins.__import__ = self._import
        vars(os).update(self._originals)
        self.changed_setting |= sys.path != self._path
        self.impure |= self.volatile or self._has_thread or self._process_state() != self._before
        # A library's random generator would hand every attempt of a run the same numbers.
        self.impure |= any(name.startswith(("numpy", "faker")) for name in self.imports)

    def _process_state(self) -> object:
        return random.getstate(), _thread._count(), len(os.listdir("/dev/fd"))

    def _unrepeatable(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any) -> Any:
            self.impure |= self._watching and not sys._getframe(1).f_code.co_filename.endswith("logging/__init__.py")
            return function(*args)

        return call

    def _on_stat(self, path: Any, **options: Any) -> Any:
        if self._watching:  # No audit event tells of `exists` and its kin.
            self._note_read(path, sys._getframe(1))
        return self._originals["stat"](path, **options)

    def _on_event(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._watching:
            return
        if event in _FILE_EVENTS and "<frozen importlib" in sys._getframe(1).f_code.co_filename:
            return  # Caching a module's bytecode changes nothing that the file depends on.
        if event in _READING_EVENTS:
            if event == "open" and args[2] & _WRITE_FLAGS:
                self.impure = True
            elif self._note_read(args[0], sys._getframe(1)) and not self._code.name_of(os.fsdecode(args[0])):
                self.volatile = True
        elif event in _OUTSIDE_EVENTS:
            self.volatile = True
        elif event in _CHANGING_EVENTS:
            self.impure = True
        elif event in ("os.putenv", "os.unsetenv", "os.chdir"):
            self.changed_setting = True

    def _note_read(self, path: Any, caller: Any) -> bool:
        # Imports are accounted for apart, by their content.
        reader = caller.f_code.co_filename
        if not isinstance(path, str | bytes | os.PathLike) or "<frozen importlib" in reader or reader == _LOADER:
            return False
        path = os.path.abspath(os.fsdecode(path))
        if "/site-packages" in path or (path.startswith(_UNCHANGING) and not self._code.name_of(path)):
            return False
        if len(self.reads) < _MAX_READS:
            self.reads[path] = None
        else:
            self.volatile = True
        return True

    def _on_import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if not self._watching or level or not self._is_library(name):
            return self._import(name, globals, locals, fromlist, level)
        # What a library does while it is imported is the template's business, not the file's.
        self._watching, loaded = False, len(sys.modules)
        self.changed_setting |= sys.path != self._path
        try:
            module = self._import(name, globals, locals, fromlist, level)
            self._has_thread = self._has_thread or (len(sys.modules) > loaded and fork_would_lose_a_thread())
        finally:
            self._watching, self._path = True, list(sys.path)
        if not (self.changed_setting or self._has_thread) and name.partition(".")[0] not in _CHEAP_MODULES:
            names = [f"{name}.{item}" for item in fromlist or () if f"{name}.{item}" in sys.modules]
            names += ["tradewind.sdk.object_storage"] * ("ObjectStoragePath" in (fromlist or ()))  # Loaded on use.
            self.imports |= dict.fromkeys(each for each in (name, *names) if each not in self._preloaded)
        return module

    def _is_library(self, name: str) -> bool:
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names or top in ("airflow", "tradewind"):
            return True
        self._watching = False
        try:
            spec = getattr(sys.modules.get(top), "__spec__", None) or importlib.util.find_spec(top)
        except (ImportError, ValueError):
            return False
        finally:
            self._watching = True
        places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
        return any("/site-packages/" in place or "/dist-packages/" in place for place in places)


_LOADER = AuthorCode.compile.__code__.co_filename
