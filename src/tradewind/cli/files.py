"""The files that `import` reads and `export` writes. `-` is standard input or output."""

import os
import sys
from pathlib import Path

from tradewind.config.entries import format_of as format_of
from tradewind.config.entries import read_entries as read_entries
from tradewind.model.errors import Invalid


def write(path: str, text: str, what: str) -> None:
    """A new file is for its owner alone, since it may hold secrets."""
    if path == "-":
        sys.stdout.write(text)
    else:
        try:
            with open(path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(text)
        except OSError as error:
            raise Invalid(f"cannot write {path}: {error.strerror}") from None
    print(f"Exported {what}" + ("" if path == "-" else f" to {Path(path)}"), file=sys.stderr)
