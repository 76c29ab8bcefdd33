"""A local run's output goes to the caller's own streams, masked."""

import contextlib
import logging
import sys
from collections.abc import Iterator
from typing import Any, TextIO, cast

from tradewind.model.logs import RECORD_FORMAT
from tradewind.model.masking import Masker


class _Masked:
    def __init__(self, stream: TextIO, masker: Masker) -> None:
        self._stream, self._masker = stream, masker

    def write(self, text: str) -> int:
        self._stream.write(self._masker.text(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextlib.contextmanager
def masked_console(masker: Masker, level: str) -> Iterator[None]:
    out, err = (cast(TextIO, _Masked(stream, masker)) for stream in (sys.stdout, sys.stderr))
    root, handler = logging.getLogger(), logging.StreamHandler(out)
    handler.setFormatter(logging.Formatter(RECORD_FORMAT))
    outer_level = root.level
    root.addHandler(handler)
    root.setLevel(level.upper())
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            yield
    finally:
        root.removeHandler(handler)
        root.setLevel(outer_level)
