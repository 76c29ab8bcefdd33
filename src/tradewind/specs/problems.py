"""What is wrong with a spec, and where."""

import contextlib
import difflib
import os
import traceback
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tradewind.model.errors import Invalid

MAX_PROBLEMS = 50
_NOT_AUTHORS = (os.path.dirname(os.path.dirname(__file__)), os.path.dirname(os.__file__), "<")


class Place(NamedTuple):
    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Problem(NamedTuple):
    message: str
    at: Place
    suggestion: str = ""

    def __str__(self) -> str:
        return f"{self.at}: {self.message}{f'. {self.suggestion}' if self.suggestion else ''}"


class SpecError(Invalid):
    """One problem or, as raised by `Problems`, several."""

    def __init__(self, message: str, at: Place, suggestion: str = "") -> None:
        super().__init__(message, at, suggestion)
        self.problems = [Problem(message, at, suggestion)]
        # The DAGs that the file would have defined, as far as can be told.
        self.dag_ids: list[str] = []

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Problems:
    """Gathers errors, so that an author sees them all at once. `with problems:` notes a SpecError and carries on."""

    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}

    def __len__(self) -> int:
        return len(self._found)

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, where: object) -> bool:
        if not isinstance(error, SpecError):
            return False
        self._found |= dict.fromkeys(error.problems)
        if len(self._found) >= MAX_PROBLEMS:
            self.check()
        return True

    def add(self, message: str, at: Place, suggestion: str = "") -> None:
        self.__exit__(None, SpecError(message, at, suggestion), None)

    def check(self) -> None:
        if problems := sorted(self._found, key=lambda problem: problem.at)[:MAX_PROBLEMS]:
            error = SpecError(*problems[0])
            error.problems = problems
            raise error from None


@contextlib.contextmanager
def blaming(at: Place) -> Iterator[None]:
    """Whatever the SDK or authors' code raises here becomes a problem of this place."""
    try:
        yield
    except SpecError:
        raise
    except (Exception, SystemExit) as error:
        raise SpecError(explained(error) + _whence(error), at) from error


def _whence(error: BaseException) -> str:
    """The last line of authors' code that it passed through."""
    files = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    theirs = [f" (at {file}:{line})" for file, line in files if not file.startswith(_NOT_AUTHORS)]
    return theirs[-1] if theirs else ""


def explained(error: BaseException) -> str:
    is_plain = isinstance(error, Invalid | TypeError | ValueError) or type(error).__module__.startswith("tradewind.")
    return str(error) if is_plain and str(error) else f"{type(error).__name__}: {error}"


def suggest(word: object, known: Iterable[object], otherwise: str = "") -> str:
    """ "Did you mean ...?" or, if nothing is close, `otherwise` or the choices."""
    names = sorted(set(map(str, known)))
    lowered = {name.lower(): name for name in names[:2000] if len(name) < 100}
    if close := difflib.get_close_matches(str(word)[:100].strip().lower(), lowered, 1, 0.7):
        return f"Did you mean {lowered[close[0]]!r}?"
    return otherwise or (f"Use one of: {', '.join(names[:30])}" if names else "Remove it")


def shown(value: object) -> str:
    """A value in a message."""
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    text = "nothing" if value is None else str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
