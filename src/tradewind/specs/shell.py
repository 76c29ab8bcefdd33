"""Keeps values from reaching a shell as code.

No quoting is right in every place of a command, so a value that is more than a plain word is refused, unless the
command's author has asked for it to be quoted.
"""

import re
import shlex
from datetime import date
from typing import Any

from tradewind.sdk.exceptions import AirflowFailException

_WORD = re.compile(r"[\w@%+=:,./-]*")


class _Quoted(str):
    pass


def is_word(text: str) -> bool:
    return bool(_WORD.fullmatch(text))


def expects_program(before: str) -> bool:
    """Whether what follows this much of a command is the name of a program to run."""
    before = before.rstrip(" \t")
    return not before or (before[-1] in ";&|\n(`" and not before.endswith("\\\n"))


def _checked(value: Any) -> str:
    if isinstance(value, _Quoted | date) or is_word(str(value)):
        return str(value)
    raise AirflowFailException(
        "A template would put a value with spaces or punctuation into a command, where the shell could run it: "
        'pass it in `env` and write "$NAME", or write {{ value | quote }} outside any quotes'
    )


FILTERS = {"quote": lambda value: _Quoted(shlex.quote(str(value))), "shell_word": _checked}
