"""Reads of template files, which see the run's snapshot of the authors' folders and not later edits."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

# Set by the runtime. Given an absolute path, it returns the content in the snapshot, or None for a file outside it.
pinned: Callable[[str], bytes | None] = lambda path: None  # noqa: E731
# Set by the runtime. To the path of a class that comes from a zipped DAG, it adds which archive that is.
located: Callable[[str], str] = lambda classpath: classpath  # noqa: E731
# Set by the runtime: where specs get their files from. Without it they read the live folder.
spec_source: Any = None


def read_if_there(path: str, limit: int) -> bytes | None:
    """Up to `limit` bytes of the live file."""
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def read_text(path: str) -> str:
    content = pinned(path)
    return (Path(path).read_bytes() if content is None else content).decode("utf-8-sig")
