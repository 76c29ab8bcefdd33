"""ObjectStoragePath: `pathlib` for object stores, with credentials from a Connection."""

from __future__ import annotations

import functools
import importlib
import shutil
import stat
from collections.abc import Callable
from typing import IO, Any, Self
from urllib.parse import urlsplit

from tradewind.sdk import providers
from tradewind.sdk.signatures import parameters_of

try:
    import fsspec
    from upath import UPath
    from upath.extensions import ProxyUPath
except ImportError as error:
    raise ImportError(f"ObjectStoragePath needs {error.name}: install Tradewind with the extra `providers`") from error

Properties = dict[str, Any]
_LOCAL = ("", "file", "local")


@functools.cache
def _provided(scheme: str) -> Callable[..., Any] | None:
    """Each provider's module is slow to import, so the likeliest is tried first and the search stops at a match."""
    names = [name for _, name in providers.declared("filesystems")]
    for name in sorted(names, key=lambda name: f".fs.{scheme[0]}" not in name):
        try:
            module = importlib.import_module(name)
        except ImportError:
            if name.endswith(f".{scheme}"):
                raise
        else:
            if scheme in module.schemes:
                make: Callable[..., Any] = module.get_fs
                return make
    return None


def has_fs(scheme: str) -> bool:
    return scheme in _LOCAL or _provided(scheme) is not None


def get_fs(scheme: str, conn_id: str | None = None, storage_options: Properties | None = None) -> Any:
    options = storage_options or {}
    if scheme in _LOCAL:
        return fsspec.filesystem("file", **options)
    if make := _provided(scheme):
        return make(conn_id, options) if options or len(parameters_of(make).named) > 1 else make(conn_id)
    if conn_id:
        raise ValueError(
            f"No installed provider opens {scheme}:// with a Connection such as {conn_id!r}: "
            "install one with `tradewind providers install`, or give a filesystem to `attach`"
        )
    return fsspec.filesystem(scheme, **options)


class ObjectStore:
    """Stands for a filesystem, and makes it on first use: naming a path must not cost a DAG file a look-up."""

    def __init__(
        self, protocol: str, conn_id: str | None, fs: Any = None, storage_options: Properties | None = None
    ) -> None:
        self.protocol, self.conn_id, self.storage_options = protocol, conn_id, storage_options
        if fs is not None:
            self.fs = fs

    @functools.cached_property
    def fs(self) -> Any:
        return get_fs(self.protocol, self.conn_id, self.storage_options)

    def __getattr__(self, name: str) -> Any:
        if name == "fs" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.fs, name)


_stores: dict[object, ObjectStore] = {}


def attach(
    protocol: str | None = None,
    conn_id: str | None = None,
    alias: str | None = None,
    encryption_type: str | None = "",
    fs: Any = None,
    storage_options: Properties | None = None,
) -> ObjectStore:
    """The store of a protocol and a Connection. With `fs`, paths made from now on use that filesystem."""
    key = alias or (protocol, conn_id)
    if fs is not None or key not in _stores:
        if not protocol:
            raise ValueError(f"No store is attached as {alias!r}: give a protocol")
        _stores[key] = ObjectStore(protocol, conn_id, fs, storage_options)
    return _stores[key]


class StatResult(dict[str, Any]):
    """What the store says of an object, also under the names of `os.stat_result`."""

    def __getattr__(self, name: str) -> Any:
        if name == "st_mode":
            return self.get("mode") or (stat.S_IFDIR if self.get("type") == "directory" else stat.S_IFREG)
        if name == "st_mtime":
            moment = self.get("mtime") or self.get("LastModified") or self.get("last_modified") or 0
            return moment.timestamp() if hasattr(moment, "timestamp") else moment
        if name.startswith("st_"):
            return self.get(name.removeprefix("st_"), 0)
        raise AttributeError(name)


class ObjectStoragePath(ProxyUPath):
    """`s3://bucket/key`, with the Connection given as `conn_id` or as in `s3://conn_id@bucket/key`."""

    __version__ = 1
    sep = root_marker = "/"
    conn_id: str | None

    def __init__(self, *args: Any, protocol: str | None = None, conn_id: str | None = None, **options: Any) -> None:
        first = args[0] if args else ""
        if isinstance(first, ObjectStoragePath):
            conn_id, first = conn_id or first.conn_id, first.__wrapped__
        elif isinstance(first, str) and "://" in first:
            scheme, _, rest = first.partition("://")
            if "@" in rest.partition("/")[0]:
                named, _, rest = rest.partition("@")
                first, conn_id = f"{scheme}://{rest}", conn_id or named
        self._wrap(UPath(first, *args[1:], protocol=protocol or None, **options), conn_id or None)

    def _wrap(self, path: Any, conn_id: str | None) -> None:
        self.__wrapped__, self.conn_id = path, conn_id
        protocol, options = path.protocol or "file", dict(path.storage_options)
        self._store = ObjectStore(protocol, conn_id, None, options) if options else attach(protocol, conn_id)
        path._fs_cached = self._store  # universal-pathlib has no public way to be handed a filesystem.

    def _from_upath(self, path: Any, /) -> Self:  # type: ignore[override]
        derived = object.__new__(type(self))
        derived._wrap(path.__wrapped__ if isinstance(path, ProxyUPath) else path, self.conn_id)
        return derived

    @classmethod
    def cwd(cls) -> Self:
        return cls(UPath.cwd())

    @classmethod
    def home(cls) -> Self:
        return cls(UPath.home())

    # Its name.

    def __str__(self) -> str:
        text = str(self.__wrapped__)
        return text.replace("://", f"://{self.conn_id}@", 1) if self.conn_id else text

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return self.samestore(other) and str(self) == str(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(str(self))

    def samestore(self, other: object) -> bool:
        return isinstance(other, ObjectStoragePath) and (self.protocol, self.conn_id) == (other.protocol, other.conn_id)

    def samefile(self, other_path: Any) -> bool:
        return self.samestore(other_path) and self.__wrapped__.samefile(other_path.__wrapped__)

    @property
    def bucket(self) -> str:
        return urlsplit(str(self.__wrapped__)).netloc

    container = bucket

    @property
    def key(self) -> str:
        return str(self.__wrapped__).removeprefix(f"{self.protocol}://{self.bucket}").lstrip("/")

    @property
    def namespace(self) -> str:
        return f"{self.protocol}://{self.bucket}" if self.bucket else self.protocol

    def serialize(self) -> dict[str, Any]:
        return {"path": str(self), "conn_id": self.conn_id, "kwargs": dict(self.storage_options)}

    @classmethod
    def deserialize(cls, data: dict[str, Any], version: int) -> Self:
        return cls(data["path"], conn_id=data.get("conn_id"), **data["kwargs"])

    def __reduce__(self) -> tuple[Any, ...]:
        return self.deserialize, (self.serialize(), self.__version__)

    def _rendered_by(self, render: Callable[[str], Any]) -> Self:
        return self.deserialize(self.serialize() | {"path": str(render(str(self)))}, self.__version__)

    # Its content.

    @property
    def fs(self) -> Any:
        return self._store.fs

    def open(self, mode: str = "r", buffering: int = -1, **options: Any) -> IO[Any]:  # type: ignore[override]
        sized = {"block_size": buffering} if buffering >= 0 else {}
        file: IO[Any] = self.fs.open(self.path, mode, **sized | options)
        return file

    def stat(self, *, follow_symlinks: bool = True) -> Any:
        return StatResult(self.fs.info(self.path), protocol=self.protocol, conn_id=self.conn_id)

    def size(self) -> Any:
        return self.fs.size(self.path)

    def checksum(self) -> Any:
        return self.fs.checksum(self.path)

    def ukey(self) -> Any:
        return self.fs.ukey(self.path)

    def read_block(self, offset: int, length: int, delimiter: bytes | None = None) -> Any:
        return self.fs.read_block(self.path, offset, length, delimiter)

    def sign(self, expiration: int = 100, **options: Any) -> Any:
        return self.fs.sign(self.path, expiration=expiration, **options)

    # Copying and moving, within a store or between two.

    def copy(self, dst: Any, recursive: bool = False, **options: Any) -> None:  # type: ignore[override]
        target = ObjectStoragePath(dst)
        if self.samestore(target):
            self.fs.copy(self.path, target.path, recursive=recursive, **options)
        elif self.protocol in _LOCAL:
            target.fs.put(self.path, target.path, recursive=recursive, **options)
        elif target.protocol in _LOCAL:
            self.fs.get(self.path, target.path, recursive=recursive, **options)
        elif not self.is_dir():
            is_folder = target.key[-1:] in ("", "/") or target.is_dir()
            self._stream_to(target / self.key if is_folder else target)
        elif target.is_file():
            raise ValueError(f"{self} is a folder, and cannot be copied onto the file {target}")
        else:
            for path in self.fs.find(self.path):
                source = self.with_segments(path)
                source._stream_to(target / source.key)

    def _stream_to(self, target: ObjectStoragePath) -> None:
        with self.open("rb") as source:
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as file:
                shutil.copyfileobj(source, file)

    def move(self, path: Any, recursive: bool = False, **options: Any) -> None:  # type: ignore[override]
        target, prefix = ObjectStoragePath(path), f"{self.key.rstrip('/')}/".lstrip("/")
        if self.samestore(target):
            self.fs.mv(self.path, target.path, recursive=recursive, **options)
        elif self.is_dir() and not recursive:
            raise IsADirectoryError(f"{self} is a folder: move it with recursive=True")
        elif self.namespace == target.namespace and (not target.key or f"{target.key}/".startswith(prefix)):
            raise ValueError(f"{self} and {target} may be one place, and a move would lose it: copy, and then delete")
        else:
            self.copy(target, recursive, **options)
            self.fs.rm(self.path, recursive=recursive)

    def copy_into(self, target_dir: Any, recursive: bool = False, **options: Any) -> None:  # type: ignore[override]
        self.copy(self._inside(target_dir), recursive, **options)

    def move_into(self, target_dir: Any, recursive: bool = False, **options: Any) -> None:  # type: ignore[override]
        self.move(self._inside(target_dir), recursive, **options)

    def replace(self, target: Any) -> Self:
        return self.rename(target)

    def _inside(self, folder: Any) -> ObjectStoragePath:
        if not (found := ObjectStoragePath(folder)).is_dir():
            raise NotADirectoryError(f"{found} is not a folder")
        return found / self.name
