"""Guesses from a file's text which slow libraries it imports, so that even its first parse starts in a template."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable

from tradewind.config.spec_files import has_suffix
from tradewind.model.code import package_of

_IMPORT = re.compile(rb"^(?:import ([\w.]+)|from (\w[\w.]*) import \(?\s*([a-z]\w*)?)", re.MULTILINE)


class Libraries:
    """Providers count as slow from the start, and other packages once some parse has had to import them."""

    def __init__(self) -> None:
        self._named: dict[str, set[str]] = {}
        self._slow: set[str] = set()
        # What specs have imported. The next is likely to use the same patterns.
        self._of_specs: set[str] = set()

    def read(self, file: str, content: bytes) -> None:
        named = self._named[file] = set()
        for plain, package, item in _IMPORT.findall(content):
            named.add((plain or package).decode())
            if item:  # It may be a module. If not, importing it fails at no cost.
                named.add(f"{package.decode()}.{item.decode()}")
        if not named:
            del self._named[file]
        vars(self).pop("_by_package", None)

    def learn(self, imports: Iterable[str], of_spec: bool = False) -> None:
        self._of_specs.update(imports if of_spec else ())
        self._slow |= set(map(package_of, imports)) - {"airflow", "tradewind"}

    def guess(self, file: str) -> tuple[str, ...]:
        """All that any file takes from the packages which this one uses, so that one template serves them all."""
        if has_suffix(file):
            return tuple(sorted(self._of_specs))
        files, packages = [file], set[str]()
        for each in files:
            for module in self._named.get(each, ()):
                packages.add(package_of(module))
                files += [own for own in _places(module) if own in self._named and own not in files]
        slow = (package for package in packages if package in self._slow or package.startswith("airflow.providers."))
        return tuple(sorted(module for package in slow for module in self._by_package[package]))

    @functools.cached_property
    def _by_package(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for module in set[str]().union(*self._named.values()):
            found[package_of(module)].append(module)
        return found


def _places(module: str) -> list[str]:
    """Where the module would be if it were the authors' own."""
    path = module.replace(".", "/")
    return [f"{role}/{path}{end}" for role in ("dags", "plugins") for end in (".py", "/__init__.py")]
