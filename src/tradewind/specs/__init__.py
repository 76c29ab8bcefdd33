"""Jobs as YAML or JSON files.

    file ─► documents ─► a dialect's reader ─► model.DagSpec ─► build ─► the SDK's DAG

Reading happens when a file is parsed. The model is then cached, so an attempt only builds.

A dialect is a module with `read(file: SpecFile) -> list[DagSpec]`, listed in `reading.DIALECTS` under the name that
`config.spec_files.dialect_of` tells from the file's text. Tradewind's own is `native`. A reader:

- gets its text from `files.SpecFile`: `path`, `text`, `defaults()` (the folders' defaults.yml or .yaml,
  outermost first) and `beside(path, at)` (another SpecFile, by a relative or absolute path). What is read this way
  is watched, and comes from the run's snapshot;
- turns text into dicts and lists with `documents.read_documents(text, path, "1.1")`, which knows each value's place;
- raises `problems.SpecError(message, place, suggestion)`, or gathers several with `problems.Problems`;
- returns data that can be pickled, and leaves importing to the builder: see `model`. Whatever else must happen as
  the DAG is built, such as reading the clock, is a `Call` of one of the dialect's own functions.
"""

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tradewind.sdk.dag import DAG


def dag_from_spec(path: str | os.PathLike[str]) -> "DAG":
    """The DAG of a spec, for a Python file or a test. A relative path starts from the caller's file."""
    from tradewind.specs.loading import load_one

    return load_one(os.path.abspath(os.path.join(os.path.dirname(sys._getframe(1).f_code.co_filename), path)))
