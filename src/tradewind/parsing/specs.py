"""Which of the folders' files are specs."""

from collections.abc import Callable, Collection

from tradewind.config import spec_files
from tradewind.model.code import Source

# How much is searched of a file that is too large for a snapshot, so that a spec of that size is refused, not missed.
_HEAD_BYTES = 2**16
# What a process that parses specs has imported already.
PARSER = "tradewind.specs.warming"


class Specs:
    def __init__(self) -> None:
        self.shared: dict[str, tuple[str, ...]] = {}
        # A file that has given a DAG stays a spec, whatever an edit does to it.
        self.has_dags: Callable[[str], bool] = lambda name: False
        self._dialects: dict[str, spec_files.Dialect | None] = {}
        self._patterns: dict[str, str | None] = {}
        # The specs that each Python file loads, and the reverse. They are left to it.
        self._loads: dict[str, set[str]] = {}
        self._loaders: dict[str, set[str]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._dialects and not self._loaders.get(name) and self._is_spec(name)

    def _is_spec(self, name: str) -> bool:
        dialect = self._dialects[name]
        if dialect and (dialect != "pattern" or _has_patterns(self.shared)):
            return True
        return self.has_dags(name) or bool(spec_files.claimants(name, self.shared))

    def note(self, name: str, path: str, content: bytes | None) -> None:
        if spec_files.shared_name(name):
            self.shared[name] = spec_files.claims_in(_text(path, content))
        elif spec_files.has_suffix(name) and not spec_files.is_looked_for(name):
            self._dialects[name] = spec_files.dialect_of(name, text := _text(path, content))
            if self._dialects[name] == "pattern":
                self._patterns[name] = spec_files.pattern_in(text)

    def forget(self, name: str) -> None:
        self.shared.pop(name, None)
        self._dialects.pop(name, None)
        self._patterns.pop(name, None)

    def affected_since(self, before: spec_files.Shared) -> set[str]:
        """The files that patterns have begun or ceased to apply to."""
        affected: set[str] = set()
        if _has_patterns(before) != _has_patterns(self.shared):
            affected |= {name for name, dialect in self._dialects.items() if dialect == "pattern"}
        old, new = ({name: globs for name, globs in each.items() if globs} for each in (before, self.shared))
        if old != new:
            affected |= {n for n in self._dialects if spec_files.claimants(n, old) != spec_files.claimants(n, new)}
        return affected

    def note_loader(self, source: Source, reads: Collection[str], failed: bool) -> tuple[set[str], set[str]]:
        """Given what a file's parse read: the specs that it has taken over, and those that it has let go."""
        if source.file in self._dialects:
            return set(), set()
        # One that is ours beyond doubt goes only to `dag_from_spec`. Others may merely be reading it.
        loads = {name for name in source.modules if name in self._dialects}
        loads |= {name for name in reads if self._dialects.get(name) == "dag_factory"}
        if jobs := self._patterns.keys() & reads:
            ours = set(map(spec_files.shared_name, self.shared))
            loads |= {name for name in jobs if self._patterns[name] not in ours}
        before = self._loads.pop(source.file, set())
        if loads := loads | before if failed else loads:
            self._loads[source.file] = loads
        for name in loads - before:
            self._loaders.setdefault(name, set()).add(source.file)
        for name in before - loads:
            self._loaders[name].discard(source.file)
        return loads - before, before - loads


def _has_patterns(shared: spec_files.Shared) -> bool:
    return any(".pattern." in name for name in shared)


def _text(path: str, content: bytes | None) -> str:
    if content is None:
        try:
            with open(path, "rb") as file:
                content = file.read(_HEAD_BYTES)
        except OSError:
            return ""
    return spec_files.text_of(content)
