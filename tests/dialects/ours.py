"""What Tradewind makes of a case, and how that is held against the recording."""

import sys

import pytest

from tests.dialects import corpus
from tradewind import compat
from tradewind.specs.checking import serialize
from tradewind.specs.loading import load
from tradewind.specs.problems import SpecError
from tradewind.specs.shell import FILTERS


@pytest.fixture
def folder(monkeypatch, tmp_path):
    """A DAGs folder, in the environment that the cases were recorded in."""
    compat.install()
    monkeypatch.syspath_prepend(corpus.CASES)
    monkeypatch.delitem(sys.modules, "jobs", raising=False)
    for name, value in (corpus.ENVIRONMENT | {"CASE": str(tmp_path / "dags")}).items():
        monkeypatch.setenv(name, value)
    yield tmp_path / "dags"
    sys.modules.pop("jobs", None)


def dags_of(files, folder):
    dags = load(str(corpus.write(files, folder)))
    for dag in dags:
        serialize(dag)
        dag.user_defined_filters = {name: one for name, one in dag.user_defined_filters.items() if name not in FILTERS}
    return dags


def compare(files, recorded, folder):
    if recorded != "refused":
        assert corpus.described(dags_of(files, folder), folder) == recorded
        return
    with pytest.raises(SpecError) as refusal:
        dags_of(files, folder)
    assert all(problem.at.file == str(folder / list(files)[-1]) for problem in refusal.value.problems)
