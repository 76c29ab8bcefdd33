"""Authors' code as content: which bytes a DAG was parsed from, and which a run executes."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

# A file's name in a snapshot is its folder's role and its path below it, as in "dags/sales/load.py".
Manifest = dict[str, str]


def digest_of(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()


def name_in_snapshot(path: str, folders: Mapping[str, Path]) -> str | None:
    """Where one folder lies inside another, its files go by the outer one's name."""
    for role, folder in sorted(folders.items(), key=lambda item: len(str(item[1]))):
        if path == str(folder) or path.startswith(f"{folder}/"):
            return role + path.removeprefix(str(folder))
    return None


def path_of(name: str, folders: Mapping[str, Path]) -> str:
    role, _, rest = name.partition("/")
    return f"{folders[role]}/{rest}" if rest else str(folders[role])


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
