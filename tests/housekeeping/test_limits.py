"""The limits in docs/housekeeping.md that no other test reaches."""

import pytest

from tests.support.simulation import dag, task
from tradewind.api import inputs
from tradewind.executors import output
from tradewind.model import requests
from tradewind.model.errors import Invalid
from tradewind.model.masking import Masker
from tradewind.model.runs import Succeeded
from tradewind.queries.instances import INSTANCES
from tradewind.store import tables as t


def test_an_xcom_over_the_limit_is_never_stored(sim, monkeypatch):
    monkeypatch.setattr(requests, "MAX_XCOM_BYTES", 100)
    sim.add(dag("d", task("a")))
    sim.trigger("d")
    large = f'"{"x" * 100}"'
    with pytest.raises(Invalid, match="XCom"):
        sim.ask(sim.running()["a"], requests.PushXCom("k", large))
    sim.finish("a", Succeeded(xcoms={"return_value": large}))
    assert (sim.states(), sim.rows(t.xcom)) == ({"a": "failed"}, [])


def test_a_log_ends_at_its_limit_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "MAX_LOG_BYTES", 100)
    log = output.Output(Masker(()), str(tmp_path / "a.log"))
    for _ in range(100):
        log.feed(b"123456789\n")  # 38 bytes, with its time.
    log.close()
    *kept, last = filter(None, (line[28:] for line in (tmp_path / "a.log").read_text().splitlines()))
    assert kept == ["123456789"] * 3 and "Further output is dropped" in last


def test_a_page_is_cut_to_the_limit(settings):
    assert inputs.search({"limit": ["5000"]}, INSTANCES, settings, cursors=True).limit == 100
