"""The files that a spec is made of."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from types import CodeType

from tradewind.config import author_settings, spec_files
from tradewind.model.code import name_in_snapshot, path_of
from tradewind.sdk import files
from tradewind.specs.documents import MAX_BYTES, decode
from tradewind.specs.problems import Place, SpecError, suggest


def root_for(path: str) -> Path:
    """The DAGs folder: the installation's if the path is in it, else the nearest called "dags", else its own folder."""
    folders = author_settings().code_folders
    if name := name_in_snapshot(path, folders):
        return folders[name.partition("/")[0]]
    here = Path(path) if os.path.isdir(path) else Path(path).parent
    nearest = (folder for folder in (here, *here.parents) if folder.name == "dags")
    return here / "dags" if (here / "dags").is_dir() and os.path.isdir(path) else next(nearest, here)


class LiveFiles:
    """A DAGs folder as it is now, for commands and tests. In a job, the runtime's SpecSource stands in."""

    def __init__(self, root: Path) -> None:
        self.folders = {"dags": root}
        self.sought: set[str] = set()

    @functools.cached_property
    def shared(self) -> spec_files.Shared:
        found = {}
        for folder, folders, names in os.walk(self.folders["dags"], followlinks=True):
            folders[:] = [each for each in folders if not each.startswith(".") and each != "node_modules"]
            for path in sorted(f"{folder}/{name}" for name in names if spec_files.shared_name(name) and name[0] != "."):
                text = spec_files.text_of(self.read(path, MAX_BYTES) or b"")
                found[name_in_snapshot(path, self.folders) or path] = spec_files.claims_in(text)
        return found

    def read(self, path: str, limit: int) -> bytes | None:
        return files.read_if_there(path, limit)

    def compile(self, path: str, name: str) -> CodeType:
        return compile(Path(path).read_bytes(), path, "exec", dont_inherit=True)


class SpecFile:
    def __init__(self, path: str, content: bytes, source: LiveFiles) -> None:
        self.path, self.source = path, source
        self.name = name_in_snapshot(path, source.folders) or path
        self._content = content
        # A reader adds each DAG's id as soon as it knows it, so that the DAG is listed even if the rest is wrong.
        self.dag_ids: list[str] = []

    @classmethod
    def at(cls, path: str, source: LiveFiles, asked_at: Place | None = None) -> SpecFile | None:
        try:
            content = source.read(path, MAX_BYTES + 1)
        except (OSError, ValueError) as error:
            problem = getattr(error, "strerror", error)
            hint = "Check its name and permissions"
            raise SpecError(f"{path[:300]!r} cannot be read: {problem}", asked_at or Place(path), hint) from None
        return None if content is None else cls(path, content, source)

    @functools.cached_property
    def text(self) -> str:
        return decode(self._content, self.path)

    @property
    def rough_text(self) -> str:
        return spec_files.text_of(self._content)

    def defaults(self) -> list[SpecFile]:
        """Those of its folder and the folders above it, outermost first."""
        above = list(Path(self.path).parents[: self.name.count("/") if self.name != self.path else 1])
        found = (self.at(f"{each}/{name}", self.source) for each in above[::-1] for name in spec_files.DEFAULTS)
        return [file for file in found if file]

    def beside(self, path: str, at: Place) -> SpecFile:
        """A relative path starts from the file that it is written in or, if nothing is there, from the spec."""
        places = {os.path.normpath(os.path.join(os.path.dirname(file), path)): 0 for file in (at.file, self.path)}
        for place in places:
            if file := self.at(place, self.source, at):
                return file
        folder, name = os.path.split(first := next(iter(places)))
        others = os.listdir(folder) if os.path.isdir(folder) else []
        raise SpecError(f"There is no file {first[:300]}", at, suggest(name, others, "Add it, or correct the path"))

    def find(self, name: str, kind: str, at: Place) -> SpecFile | None:
        """A pattern or calendar by its name. Of several, the one that has the most folders in common with the spec."""
        self.source.sought.add(wanted := f"{name}.{kind}")
        files = [file for file in self.source.shared if wanted in file and spec_files.shared_name(file) == wanted]
        nearness = {file: len(os.path.commonpath([f"/{file}", f"/{self.name}"])) for file in files}
        nearest = [file for file in files if nearness[file] == max(nearness.values())]
        if len(nearest) > 1:
            raise SpecError(f"The {kind} {name!r} is in both {nearest[0]} and {nearest[1]}", at, "Rename one of them")
        return self.named(nearest[0]) if nearest else None

    def named(self, name: str) -> SpecFile | None:
        return self.at(path_of(name, self.source.folders), self.source)

    def names_of(self, kind: str) -> list[str]:
        names = (spec_files.shared_name(file) or "" for file in self.source.shared)
        return [name.removesuffix(f".{kind}") for name in names if name.endswith(f".{kind}")]
