"""dag-factory files that need providers, against what the real package made of them."""

import pytest

from tests.dialects import corpus, ours
from tests.dialects.ours import folder as folder

CASES, RECORDED = corpus.cases("dag_factory_providers"), corpus.recorded("dag_factory_providers")
# Files that it refuses though the meaning is plain, with an argument that we give the task.
DEPARTURES = {
    "http_json_list": ("data", "[1]"),
    "http_json_date": ("data", '{"day": "2024-01-01", "at": "2024-01-01T06:00:00"}'),
    "http_check_pair": ("response_check", "<accepts>"),
    "http_check_lambda": ("response_check", {"<lambda of yes>": "yes!"}),
}


@pytest.mark.parametrize("case", [case for case in CASES if case not in DEPARTURES])
def test_same_as_recorded(case, folder):
    ours.compare(CASES[case], RECORDED[case], folder)


@pytest.mark.parametrize("case", DEPARTURES)
def test_departure(case, folder):
    name, expected = DEPARTURES[case]
    assert RECORDED[case] == "refused"
    assert corpus.described(ours.dags_of(CASES[case], folder), folder)["d"]["tasks"]["t"][name] == expected
