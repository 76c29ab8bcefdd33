"""From a spec's path to its DAGs. An attempt builds them from the model that parsing left in the cache."""

import contextlib
import importlib
import os
import pickle
import sys
from typing import Any

from tradewind.sdk import files
from tradewind.sdk.dag import DAG
from tradewind.specs.build import build
from tradewind.specs.model import DagSpec
from tradewind.specs.problems import Place, SpecError


def load_one(path: str) -> DAG:
    if files.spec_source is None:  # As in a test: what the spec names must be importable, as it is in a job.
        from tradewind import compat
        from tradewind.specs.files import root_for

        compat.install()
        sys.path += [root for root in [str(root_for(path))] if root not in sys.path]
    if len(dags := load(path)) != 1:
        raise SpecError(f"The file defines {len(dags)} DAGs", Place(path), "Give dag_from_spec a file with one")
    return dags[0]


def load(path: str) -> list[DAG]:
    source, specs = files.spec_source, None
    if source and (cached := source.recall(path)):
        with contextlib.suppress(Exception):  # Reading the spec again is always right.
            specs = pickle.loads(cached)
    if not specs or any(os.environ.get(name) != was for name, was in (specs[0].environment or {}).items()):
        specs = _read(path, source)
    try:
        return [build(spec) for spec in specs]
    except SpecError as error:
        error.dag_ids = [spec.dag_id for spec in specs]
        raise


def _read(path: str, source: Any) -> list[DagSpec]:
    # Not an import statement, which parsing would take for something that attempts need.
    reading = importlib.import_module("tradewind.specs.reading")
    specs: list[DagSpec] = reading.read(reading.open_spec(path, source))
    if any(spec.environment is None for spec in specs):  # Every attempt will read it, so they do need these.
        __import__("tradewind.specs.reading")
        __import__(reading.DIALECTS["dag_factory"])
    elif source:
        source.remember(path, pickle.dumps(specs))
    return specs
