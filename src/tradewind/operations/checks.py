"""What every stored name and text must satisfy, whichever interface it came through."""

import math
from datetime import datetime
from typing import Any

from tradewind.model.dag import MAX_ID_LENGTH
from tradewind.model.errors import Invalid

MAX_NESTING = 64


def check_name(what: str, name: str, longest: int = MAX_ID_LENGTH) -> None:
    if not name.strip() or len(name) > longest:
        raise Invalid(f"{what} must have 1 to {longest} characters, not all of them blank")
    check_text(what, name)


def check_text(what: str, text: str | None) -> None:
    if text and "\0" in text:
        raise Invalid(f"{what} holds a NUL character, which cannot be stored: remove it")


def check_data(what: str, value: Any, depth: int = 0) -> None:
    """Refuse what a database or a message to a task could not hold."""
    if isinstance(value, str):
        check_text(what, value)
    elif isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise Invalid(f"{what} holds an integer beyond 64 bits: write it as text")
    elif isinstance(value, float) and not math.isfinite(value):
        raise Invalid(f"{what} holds a number that is not finite: write it as text")
    elif isinstance(value, datetime) and not 1 < value.year < 9999:
        raise Invalid(f"{what} holds a date outside the years 2 to 9998: choose one within them")
    elif isinstance(value, dict | list | tuple):
        if depth == MAX_NESTING:
            raise Invalid(f"{what} nests more than {MAX_NESTING} levels deep: flatten it")
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            check_data(what, item, depth + 1)
