"""The files that specs are made of, as a job sees them, and the cache of what was made of them."""

import contextlib
import os
from types import CodeType

from tradewind.config import spec_files
from tradewind.model.code import digest_of
from tradewind.runtime.code import AuthorCode
from tradewind.sdk import files
from tradewind.version import __version__


class SpecSource:
    """What a parse reads here counts among the file's modules, so that a run goes on seeing the same content."""

    def __init__(self, code: AuthorCode) -> None:
        self._code, self.folders = code, code.folders
        # Given to a parse.
        self.offered: spec_files.Shared = {}
        # The names of files that a parse missed, and of patterns and calendars that it looked up.
        self.sought: set[str] = set()
        self._unsaved: dict[str, bytes] = {}

    @property
    def shared(self) -> spec_files.Shared:
        if not self._code.is_pinned:
            return self.offered
        used = {name: self._code.path_of(name) for name in self._code.modules if spec_files.shared_name(name)}
        texts = {name: spec_files.text_of(self._code.pinned(path) or b"") for name, path in used.items()}
        return {name: spec_files.claims_in(text) for name, text in texts.items()}

    def name_of(self, path: str) -> str | None:
        return self._code.name_of(path)

    def compile(self, path: str, name: str) -> CodeType:
        return self._code.compile(path, name)

    def read(self, path: str, limit: int) -> bytes | None:
        code, name = self._code, self._code.name_of(path)
        if name is None:
            return files.read_if_there(path, limit)
        if not code.is_pinned:
            self.sought.add(name)
            return code.read_as_module(path, name, limit)
        if name not in code.modules and os.path.basename(path) in spec_files.DEFAULTS:
            return None  # It was added after the parse.
        content = code.pinned(path)
        return files.read_if_there(path, limit) if content is None else content

    def recall(self, path: str) -> bytes | None:
        if self._code.is_pinned:
            with contextlib.suppress(OSError), open(self._code.cache_of(path, "spec"), "rb", buffering=0) as file:
                key, _, model = file.readall().partition(b"\n")
                return model if key == self._key() else None
        return None

    def remember(self, path: str, model: bytes) -> None:
        self._unsaved[path] = model
        if self._code.is_pinned:
            self.save()

    def save(self) -> None:
        """A parse calls it at its end, when all its modules are known."""
        while self._unsaved:
            path, model = self._unsaved.popitem()
            self._code.store(self._code.cache_of(path, "spec"), b"\n".join([self._key(), model]))

    def _key(self) -> bytes:
        return digest_of(repr((__version__, sorted(self._code.modules.items()))).encode()).encode()
