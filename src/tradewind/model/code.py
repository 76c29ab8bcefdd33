"""Authors' code as content: which bytes a DAG was parsed from, and which a run executes."""

import hashlib

from msgspec import Struct

# A file's name in a snapshot is its folder's role and its path below it, as in "dags/sales/load.py".
Manifest = dict[str, str]


def digest_of(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()


class Source(Struct, frozen=True, kw_only=True):
    """What parsing learnt about a DAG file."""

    file: str
    # Digests of the file and of the authors' modules that it imported.
    modules: Manifest
    # Third-party modules that a template may import ahead of the file.
    imports: tuple[str, ...] = ()
    # Executing it again would give the same DAGs, so one execution may serve several attempts.
    pure: bool = False
