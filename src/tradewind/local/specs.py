"""`spec validate`, `spec schema` and `spec render`, which need no installation."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tradewind import compat
from tradewind.config import load_settings, spec_files
from tradewind.model.code import path_of
from tradewind.model.errors import Invalid
from tradewind.parsing.folders import Folders
from tradewind.sdk.serialize import warnings_about
from tradewind.specs import checking, native, patterns, reading, rendering, timing
from tradewind.specs.build import build
from tradewind.specs.files import LiveFiles, root_for
from tradewind.specs.problems import Place, Problem, SpecError
from tradewind.specs.schema import schema_for
from tradewind.specs.values import Values


class Report(NamedTuple):
    files: int
    dag_ids: list[str]
    problems: list[Problem]
    warnings: list[str]


def validate(paths: Sequence[str]) -> Report:
    problems: dict[Problem, None] = {}
    owners: dict[tuple[Path, str], str] = {}
    warnings: list[str] = []
    found = {file: source for path in paths or [_absolute(None)] for file, source in _files_at(path)}
    for path, source in found.items():
        try:
            file = reading.open_spec(path, source)
            with _importing_from(source):
                if ".pattern" in (shared := spec_files.shared_name(path) or ""):
                    patterns.load(file).check_schema()
                elif shared:
                    timing.calendar(Values(file), shared.removesuffix(".calendar"), Place(path))
                for spec in () if shared else reading.read(file):
                    if (owner := owners.setdefault((source.folders["dags"], spec.dag_id), path)) != path:
                        at = spec.places.get("dag_id", spec.at)
                        message = f"The DAG id {spec.dag_id!r} of {path} is already defined in {owner}"
                        problems[Problem(message, at, "Rename one of them")] = None
                    checking.serialize(dag := build(spec))
                    warnings += warnings_about(dag)
        except SpecError as error:
            problems |= dict.fromkeys(error.problems)
    return Report(len(found), [dag_id for _, dag_id in owners], list(problems), warnings)


def schema(path: str | None) -> dict[str, Any]:
    source = LiveFiles(root_for(_absolute(path)))
    names = [name for name in source.shared if ".pattern" in (spec_files.shared_name(name) or "")]
    with _importing_from(source):
        return schema_for([patterns.load(reading.open_spec(path_of(name, source.folders), source)) for name in names])


def render(path: str) -> str:
    file = reading.open_spec(_absolute(path))
    if reading.reader_of(file):
        raise Invalid(f"{path} is in another dialect, which has nothing to write out: see `tradewind dags show`")
    with _importing_from(file.source):
        reading.read(file)
        return rendering.render(native.expanded(Values(file)), str(file.source.folders["dags"]))


def specs_in(folder: Path) -> list[str]:
    """The specs at or below a folder, and the patterns and calendars, as a server would find them."""
    root = root_for(str(folder))
    folders = Folders(load_settings({**os.environ, "TRADEWIND__CORE__DAGS_FOLDER": str(root)}))
    folders.scan(["dags"])
    names = [name for name in folders.files if name in folders.specs and folders.is_dag_file(name)]
    paths = (path_of(name, folders.roots) for name in (*folders.specs.shared, *names))
    return [path for path in paths if path.startswith(os.path.join(folder, ""))]


def _absolute(path: str | None) -> str:
    if path is None:
        here = Path("dags")
        path = str(here if here.is_dir() else load_settings().code_folders["dags"])
    if not os.path.exists(whole := os.path.abspath(os.path.expanduser(path))):
        raise Invalid(f"there is no file or folder {whole}: name a spec, or a folder of them")
    return whole


def _files_at(path: str) -> list[tuple[str, LiveFiles]]:
    source = LiveFiles(root_for(whole := _absolute(path)))
    if os.path.isdir(whole):
        return [(file, source) for file in specs_in(Path(whole))]
    if os.path.basename(whole) in spec_files.DEFAULTS:  # It is checked through the specs that it applies to.
        return _files_at(os.path.dirname(whole))
    return [(whole, source)]


@contextlib.contextmanager
def _importing_from(source: LiveFiles) -> Iterator[None]:
    compat.install()
    root, before = source.folders["dags"], list(sys.path)
    sys.path += [str(folder) for folder in (root, root.with_name("config"), root.with_name("plugins"))]
    try:
        with contextlib.redirect_stdout(sys.stderr):  # What authors' modules print is no part of the answer.
            yield
    finally:
        sys.path[:] = before
