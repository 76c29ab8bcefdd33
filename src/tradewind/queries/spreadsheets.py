"""Rows as CSV that is safe to open in a spreadsheet."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

_FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # The last four are their full-width forms.
# Nor may it steer a terminal.
_ESCAPES = {code: repr(chr(code))[1:-1] for code in [*range(32), *range(127, 160)] if chr(code) not in "\t\r\n"}


def as_csv(rows: Sequence[dict[str, Any]]) -> str:
    """Text that would be taken for a formula gets an apostrophe before it. Numbers stay numbers."""
    text = io.StringIO()
    if rows:
        csv.writer(text).writerows(map(_field, line) for line in [rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def _field(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value).translate(_ESCAPES)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_SIGNS) or text.startswith(("\t", "\r", "\n")) else text
