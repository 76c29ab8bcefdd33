"""The files that `import` reads and `export` writes. `-` is standard input or output."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from tradewind.config.entries import format_of as format_of
from tradewind.config.entries import read_entries as read_entries
from tradewind.model.errors import Invalid


def write(path: str, text: str | Iterable[str], what: str) -> None:
    """A new file is for its owner alone, since it may hold secrets."""
    pieces = [text] if isinstance(text, str) else text
    if path == "-":
        sys.stdout.writelines(pieces)
    else:
        try:
            with open(path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.writelines(pieces)
        except OSError as error:
            raise Invalid(f"cannot write {path}: {error.strerror}") from None
    print(f"Exported {what}" + ("" if path == "-" else f" to {Path(path)}"), file=sys.stderr)
