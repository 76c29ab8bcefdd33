"""What a newer Tradewind has stored or sent is refused by name, and fails no run."""

from datetime import UTC, datetime

import pytest

from tests.support.simulation import dag, task
from tradewind import version
from tradewind.executors.mirror import Mirror
from tradewind.housekeeping.needed import needed_code
from tradewind.model import code
from tradewind.model.errors import Invalid
from tradewind.model.remote import Exchange
from tradewind.model.wire import encode
from tradewind.parsing import record
from tradewind.remote.execution import ExecutionApi
from tradewind.store import installation
from tradewind.store import tables as t
from tradewind.store.database import Unavailable

NEWER = version.FORMAT + 1
UNREADABLE = f'{{"format":{NEWER},"tasks":"in another shape"}}'


def test_what_is_stored_says_its_format(sim):
    sim.add(dag("d", task("a")))
    assert sim.rows(t.dag_version)[0].data.startswith(f'{{"format":{version.FORMAT},')
    for files in ({}, {"dags/format": "digest"}):
        assert code.decode_manifest(code.with_format(files)) == files


def test_a_newer_dag_keeps_its_run_waiting_for_a_newer_scheduler(sim):
    sim.add(dag("d", task("a")))
    sim.trigger("d")
    readable = sim.rows(t.dag_version)[0]
    with sim.store.write() as db:
        db.execute(t.dag_version.update().values(data=UNREADABLE, digest="newer"))
    with pytest.raises(Unavailable, match=rf"a newer Tradewind stored this DAG \(format {NEWER}\): upgrade"):
        sim.restart()
    with sim.store.write() as db:
        db.execute(t.dag_version.update().values(data=readable.data, digest=readable.digest))
    sim.restart()
    sim.finish("a")
    assert sim.run().state == "success"


def test_a_newer_snapshot_is_neither_run_nor_mirrored_nor_cleaned_away(sim, tmp_path):
    refusal, stored = "a newer Tradewind stored this snapshot", {"newer": UNREADABLE.encode()}
    with sim.store.write() as db:
        record.store_code(db, stored, sim.now())
        installation.put(db, "snapshot", "newer", sim.now())
    with pytest.raises(Unavailable, match=refusal):
        sim.restart()
    with pytest.raises(Invalid, match=refusal):
        Mirror(tmp_path / "mirror").follow("newer", lambda _: stored)
    with pytest.raises(Invalid, match=refusal), sim.store.read() as db:
        needed_code(db, None)


def test_a_newer_worker_claims_no_ticket(settings, store):
    api, newer = ExecutionApi(settings, store), version.PROTOCOL + 1
    with pytest.raises(Invalid, match=f"the worker speaks protocol {newer}, the server {version.PROTOCOL}: upgrade"):
        api.call("exchange", "key", encode(Exchange(protocol=newer, now=datetime.now(UTC), claims=["ticket"])))
    with pytest.raises(Invalid, match="run the same Tradewind everywhere"):
        api.call("exchange", "key", encode({"protocol": newer, "claims": "in another shape"}))
