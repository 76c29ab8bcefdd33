"""Authors' code as content: which bytes a DAG was parsed from, and which a run executes."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from tradewind.model.errors import Invalid
from tradewind.version import FORMAT

# A file's name in a snapshot is its folder's role and its path below it, as in "dags/sales/load.py".
Manifest = dict[str, str]
MAX_CODE_BYTES = 16 * 2**20


def digest_of(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()


def with_format(value: object) -> bytes:
    """A DAG or a manifest as it is stored."""
    fields = msgspec.json.encode(value)[1:]
    return b'{"format":%d%s%s' % (FORMAT, b"" if fields == b"}" else b",", fields)


def check_format(what: str, found: int, error: type[Exception]) -> None:
    if found > FORMAT:
        raise error(f"a newer Tradewind stored this {what} (format {found}): upgrade Tradewind to read it")


def decode_manifest(stored: bytes, error: type[Exception] = Invalid) -> Manifest:
    files: Manifest = msgspec.json.decode(stored)
    check_format("snapshot", int(files.pop("format", 1)), error)
    return files


def may_define_dags(content: bytes) -> bool:
    text = content.lower()
    return (b"airflow" in text or b"tradewind" in text) and (b"dag" in text or b"asset" in text)


def modules_on_top(members: Iterable[str]) -> list[str]:
    """As in Airflow, an archive's DAG files are those outside its folders."""
    return sorted(name for name in members if name.endswith(".py") and "/" not in name and not name.startswith("."))


def name_in_snapshot(path: str, folders: Mapping[str, Path]) -> str | None:
    """Where one folder lies inside another, its files go by the outer one's name."""
    for role, folder in sorted(folders.items(), key=lambda item: len(str(item[1]))):
        if path == str(folder) or path.startswith(f"{folder}/"):
            return role + path.removeprefix(str(folder))
    return None


def path_of(name: str, folders: Mapping[str, Path]) -> str:
    role, _, rest = name.partition("/")
    return f"{folders[role]}/{rest}" if rest else str(folders[role])


def package_of(module: str) -> str:
    """Each provider counts as a package, apart from the standard one, which is Tradewind's own."""
    parts = module.split(".", 3)
    is_provider = parts[:2] == ["airflow", "providers"] and parts[2:3] not in ([], ["standard"])
    return ".".join(parts[:3]) if is_provider else parts[0]


class Source(Struct, frozen=True, kw_only=True):
    """What parsing learnt about a DAG file."""

    file: str
    # Digests of the file and of the authors' modules that it imported.
    modules: Manifest
    # Installed modules that a template may import ahead of the file.
    imports: tuple[str, ...] = ()
    # It changed the environment or the import path, so nothing else may be imported ahead of it.
    exact_imports: bool = False
    # The paths of the other files and folders that it looked at.
    reads: tuple[str, ...] = ()
    # Executing it again would give the same DAGs, so one execution may serve several attempts.
    pure: bool = False
    # The plugins and policies that were loaded ahead of it.
    extensions: tuple[str, ...] = ()
