"""Naming the trigger and the line that went wrong."""

import sysconfig
import traceback
from collections.abc import Iterable

import tradewind

_OURS = (f"{tradewind.__path__[0]}/runtime/", f"{tradewind.__path__[0]}/sdk/", "<")
_STANDARD = sysconfig.get_path("stdlib")


def _is_authors(file: str) -> bool:
    return not file.startswith(_OURS) and (not file.startswith(_STANDARD) or "/site-packages/" in file)


def blame(classpath: str, what: str, stack: Iterable[traceback.FrameSummary], detail: str = "") -> str:
    """The line named is the innermost one in the file that was entered first. The stack comes outermost first."""
    frames = [frame for frame in stack if _is_authors(frame.filename)]
    places = [f" at {one.filename}:{one.lineno}" for one in frames if one.filename == frames[0].filename]
    return f"The trigger {classpath} {what}{places[-1] if places else ''}{detail and ': '}{detail}"
