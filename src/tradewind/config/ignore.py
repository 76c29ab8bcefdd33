"""`.airflowignore` files, which apply to their folder and everything below it."""

import re
from typing import Literal

from tradewind.model.errors import Invalid

IGNORE_FILE = ".airflowignore"


class IgnoreRules:
    """Paths are names in a snapshot, such as "dags/sales/load.py"."""

    def __init__(self, syntax: Literal["glob", "regexp"]) -> None:
        self._syntax = syntax
        # By folder: each pattern, and whether a match ignores a path or takes it back.
        self._rules: dict[str, list[tuple[re.Pattern[str], bool]]] = {}

    def add(self, folder: str, content: bytes) -> None:
        """Raises `Invalid` for the first bad line, after taking all the good ones."""
        rules, problems = self._rules.setdefault(folder, []), []
        for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), 1):
            if pattern := line.partition("#")[0].strip():
                try:
                    rules.append(self._compile(pattern))
                except (re.error, ValueError) as error:
                    problems.append(f"line {number}: {pattern!r} is not a valid {self._syntax} pattern ({error})")
        if problems:
            raise Invalid(f"{problems[0]}. Mend it, or set [core] dag_ignore_file_syntax to the other syntax")

    def _compile(self, pattern: str) -> tuple[re.Pattern[str], bool]:
        if self._syntax == "regexp":
            return re.compile(pattern), True
        from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

        expression, ignores = GitIgnoreBasicPattern.pattern_to_regex(pattern)
        return re.compile(expression or "(?!)"), bool(ignores)

    def ignores(self, name: str) -> bool:
        """As in Git, nothing inside an ignored folder can be taken back."""
        parts = name.split("/")
        return bool(self._rules) and any(self._matches(parts[:n], n < len(parts)) for n in range(2, len(parts) + 1))

    def _matches(self, parts: list[str], is_folder: bool) -> bool:
        ignored = False
        for depth in range(1, len(parts)):
            # As in Airflow, a regular expression is searched for in the path from the top of the DAGs folder.
            path = "/".join(parts[1:]) if self._syntax == "regexp" else "/".join(parts[depth:]) + "/" * is_folder
            for pattern, ignores in self._rules.get("/".join(parts[:depth]), ()):
                if pattern.search(path):
                    ignored = ignores
        return ignored
