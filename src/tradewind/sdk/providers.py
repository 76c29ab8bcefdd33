"""What the installed provider packages declare: hooks, decorators, settings, asset schemes.

Asking them imports each one, which takes up to seconds. So the answers are kept in a file of the installation's, and
used for as long as no package has changed.
"""

import contextlib
import functools
import logging
import os
import pkgutil
import signal
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from tradewind.config import author_settings

GROUP = "apache_airflow_provider"
_SCAN_SECONDS = 60
_scanning: list[bool] = []


class ProviderInfo(msgspec.Struct):
    version: str
    data: dict[str, Any]


class _Scan(msgspec.Struct):
    packages: list[str]
    # When each file that answered was last changed. An editable package changes without being installed again.
    files: dict[str, int]
    providers: dict[str, ProviderInfo]
    errors: dict[str, str]


# Tradewind's own stands in for it, even if it is installed.
_STANDARD = "apache-airflow-providers-standard"
_STANDARD_HOOKS = {"fs": "filesystem.FSHook", "package_index": "package_index.PackageIndexHook"}
_STANDARD_DATA = {
    "package-name": _STANDARD,
    "connection-types": [
        {"connection-type": kind, "hook-class-name": f"airflow.providers.standard.hooks.{path}"}
        for kind, path in _STANDARD_HOOKS.items()
    ],
}


@functools.cache
def installed() -> dict[str, ProviderInfo]:
    """By the name of the package."""
    scan = _stored() or _scan()
    for package, error in scan.errors.items():
        logging.getLogger(__name__).warning("The provider %s is left out, since it fails to load: %s", package, error)
    return scan.providers


def declared(kind: str) -> Iterator[tuple[str, Any]]:
    """Each entry of a list such as "connection-types", with its package."""
    return ((package, entry) for package, info in installed().items() for entry in info.data.get(kind) or ())


def lookup(kind: str, key: str, value: str, field: str) -> Any:
    """Import what `field` names in the entry whose `key` is, or lists, the value. None if there is no such thing."""
    for _, entry in declared(kind):
        given = entry.get(key)
        if entry.get(field) and (value in given if isinstance(given, list) else value == given):
            _serve_airflow()
            return pkgutil.resolve_name(":".join(entry[field].rsplit(".", 1)))
    return None


def preload() -> None:
    """For a template, whose forks then know the providers. A child asks them, so that none is imported here."""
    if ((scan := _stored()) is None or scan.errors) and os.path.isdir(author_settings().home):
        if not (pid := os.fork()):
            try:
                signal.alarm(_SCAN_SECONDS)
                _scan()
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
    if _stored() is not None:
        installed()


def _serve_airflow() -> None:
    """In a plain interpreter that has imported only `tradewind`, nothing else has."""
    from tradewind import compat

    compat.install()


def _cache_file() -> Path:
    return Path(author_settings().home, "cache", f"providers-{zlib.crc32(os.fsencode(sys.prefix)):08x}.json")


def _packages() -> list[str]:
    found: set[str] = set()
    for folder in sys.path:
        with contextlib.suppress(OSError):
            found.update(name for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info")))
    return sorted(found)


def _stored() -> _Scan | None:
    with contextlib.suppress(OSError, msgspec.DecodeError):
        scan = msgspec.json.decode(_cache_file().read_bytes(), type=_Scan)
        if scan.packages == _packages() and all(os.stat(file).st_mtime_ns == at for file, at in scan.files.items()):
            return scan
    return None


def _scan() -> _Scan:
    import importlib.metadata

    scan = _Scan(_packages(), {}, {_STANDARD: ProviderInfo("1.23.0", _STANDARD_DATA)}, {})
    # A provider may read `conf` while it is imported, which asks for the providers in turn.
    if _scanning:
        return scan
    _scanning.append(True)
    try:
        for point in importlib.metadata.entry_points(group=GROUP):
            if point.dist is None or (package := point.dist.name.lower().replace("_", "-")) in scan.providers:
                continue
            _serve_airflow()
            try:
                data = msgspec.to_builtins(point.load()(), enc_hook=str)
                scan.providers[package] = ProviderInfo(point.dist.version, dict(data))
                file = str(sys.modules[point.module].__file__)
                scan.files[file] = os.stat(file).st_mtime_ns
            except Exception as error:
                scan.errors[package] = f"{type(error).__name__}: {error}"
    finally:
        _scanning.clear()
        installed.cache_clear()
    scan.providers = dict(sorted(scan.providers.items()))
    with contextlib.suppress(OSError):  # Without a home, or the right to write there, each process asks anew.
        target = _cache_file()
        target.parent.mkdir(exist_ok=True)
        draft = target.with_suffix(f".{os.getpid()}")
        draft.write_bytes(msgspec.json.encode(scan))
        draft.replace(target)
    return scan
