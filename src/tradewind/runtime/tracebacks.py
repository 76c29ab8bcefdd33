"""Errors in authors' files, as their authors want to read them."""

import functools
import os
import re
import traceback

import tradewind

_OWN_FRAMES = (os.path.dirname(tradewind.__file__), "<frozen importlib", functools.__file__)


def describe(error: BaseException, path: str) -> str:
    """The traceback without Tradewind's own frames. A spec's error says its own place."""
    if type(error).__module__ == "tradewind.specs.problems":
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    if place := vars(error).get("dag_made_at"):
        report.stack.insert(0, traceback.FrameSummary(*place))
    report.stack[:] = [f for f in report.stack if f.filename == path or not f.filename.startswith(_OWN_FRAMES)]
    text = re.sub(r"(?m)^tradewind\.[\w.]+\.(?=\w+: )", "", "".join(report.format()).rstrip())
    if isinstance(error, SystemExit):
        text += "\nThe file exits while it is imported: raise an exception instead, or move that call into a task."
    return text if report.stack or isinstance(error, SyntaxError) else f'File "{path}"\n{text}'
