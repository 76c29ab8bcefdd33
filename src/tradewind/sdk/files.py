"""Reads of template files, which see the run's snapshot of the authors' folders and not later edits."""

from collections.abc import Callable
from pathlib import Path

# Set by the runtime. Given an absolute path, it returns the content in the snapshot, or None for a file outside it.
pinned: Callable[[str], bytes | None] = lambda path: None  # noqa: E731


def read_text(path: str) -> str:
    content = pinned(path)
    return (Path(path).read_bytes() if content is None else content).decode("utf-8-sig")
