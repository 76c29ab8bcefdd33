"""From a spec's file to the model, by the reader of its dialect."""

import importlib
import os
import re

from tradewind.config import spec_files
from tradewind.specs import native
from tradewind.specs.checking import serialize as serialize
from tradewind.specs.files import LiveFiles, SpecFile, root_for
from tradewind.specs.model import DagSpec
from tradewind.specs.problems import Place, SpecError

# Beside Tradewind's own, which is `native`.
DIALECTS = {"airflow": "tradewind.specs.dialects.airflow", "dag_factory": "tradewind.specs.dialects.dag_factory"}
_DAG_ID = re.compile(r"""(?:(?<![^\r\n])dag_id|"dag_id")\s*:\s*["']?([\w.-]+)["']?[ \t]*(?:[,}#\r\n]|$)""")
_FACTORY_ID = re.compile(r"(?<![^\r\n])(?!default:|task_groups:)([\w.-]+):[ \t]*[\r\n]")


def open_spec(path: str, source: LiveFiles | None = None) -> SpecFile:
    if file := SpecFile.at(path, source or LiveFiles(root_for(path))):
        return file
    raise SpecError("There is no such file", Place(path), "Check the path")


def reader_of(file: SpecFile) -> str | None:
    """The module of its dialect, unless it is Tradewind's own or a pattern claims the file."""
    is_claimed = spec_files.claimants(file.name, file.source.shared) and not spec_files.is_named_as_spec(file.name)
    return None if is_claimed else DIALECTS.get(spec_files.dialect_of(file.name, file.rough_text) or "")


def read(file: SpecFile) -> list[DagSpec]:
    reader = reader_of(file)
    try:
        return importlib.import_module(reader).read(file) if reader else native.read(file)
    except SpecError as error:
        error.dag_ids = file.dag_ids or _guess_ids(file, reader)
        raise


def _guess_ids(file: SpecFile, reader: str | None) -> list[str]:
    text = file.rough_text
    if reader == DIALECTS["dag_factory"]:
        return _FACTORY_ID.findall(text)[:100]
    if found := _DAG_ID.findall(text):
        return found[:100]
    is_own_name = spec_files.is_named_as_spec(file.path) and not re.search(r"dag_id|pattern", text)
    return [os.path.basename(file.path).rsplit(".", 2)[0]] if is_own_name else []
