import pickle
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa
from cryptography.fernet import Fernet

from tests.support import airflow_database as a
from tests.support.simulation import USER, dag, task
from tradewind.cutover.client import Client
from tradewind.cutover.database import Database
from tradewind.model.assets import AssetDef
from tradewind.model.errors import Invalid, NotFound
from tradewind.model.profile import Profile
from tradewind.model.states import RunState
from tradewind.operations import connections, dags, runs, variables
from tradewind.schedules import DeltaInterval
from tradewind.store import assets
from tradewind.store import tables as t


@pytest.fixture
def hourly(sim, airflow):
    options = {"schedule": DeltaInterval(timedelta(hours=1)), "start_date": airflow.start, "catchup": True}
    sim.add(dag("d", task("a"), **options), paused=True)


def states(sim):
    return {run.run_id: run.state for run in sim.rows(t.dag_run)}


def test_a_repeat_brings_only_what_is_new_or_changed(sim, airflow, hourly):
    airflow.run(0), airflow.run(1, "failed"), airflow.run(2, "running")
    assert airflow.bring(dry_run=True)[0]["runs"] == 2
    assert not states(sim) and sim.rows(t.dag)[0].cutover is None
    assert "1 run (d r2): not finished" in airflow.bring()[1]
    assert airflow.bring()[0] == {"DAGs": 1}
    airflow.do(a.dag_run.update().filter_by(run_id="r2").values(state="success"))
    airflow.do(a.task_instance.update().filter_by(run_id="r1").values(state="success", updated_at=datetime.now(UTC)))
    assert airflow.bring()[0]["runs"] == 2
    assert states(sim) == {"r0": "success", "r1": "failed", "r2": "success"}
    assert sim.states("r1") == {"a": "success"} and len(sim.rows(t.task_instance)) == 3


def test_an_interrupted_import_goes_on_where_it_stopped(sim, airflow, hourly):
    for hour in range(-6, 0):
        airflow.run(hour)

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        airflow.bring(progress=interrupt)
    assert 0 < (done := len(states(sim))) < 6
    assert airflow.bring()[0]["runs"] == 6 - done


def test_an_imported_dag_starts_nothing_even_if_unpaused(sim, airflow, hourly):
    airflow.run(0)
    airflow.bring()
    sim.do(dags.set_paused, ["d"], False)
    sim.trigger("d")
    sim.pass_time(hours=2)
    assert states(sim) == {"r0": "success", "r": "queued"}
    assert "belongs to Airflow" in sim.run().reason


def test_a_start_date_keeps_the_runs_that_the_next_one_needs(sim, airflow, hourly):
    airflow.run(0), airflow.run(1), airflow.run(2, "failed"), airflow.run(3, "failed")
    airflow.bring(start_date=airflow.hour(4))
    assert states(sim) == {"r1": "success", "r3": "failed"}


def test_a_run_that_was_changed_here_stands(sim, airflow, hourly):
    airflow.run(0, "failed")
    airflow.bring()
    sim.do(runs.mark_run, "d", "r0", RunState.SUCCESS)
    assert "changed here, which stands" in airflow.bring()[1]
    assert states(sim) == {"r0": "success"}


def test_pickles_are_listed_and_never_loaded(sim, airflow, hourly, tmp_path):
    class Witness:
        def __reduce__(self):
            return open, (str(tmp_path / "loaded"), "w")

    airflow.run(0, conf=pickle.dumps(Witness())), airflow.run(1, conf=pickle.dumps({}))
    airflow.xcom(0, "pickled", pickle.dumps(Witness())), airflow.xcom(0, "return_value", '["ä", 2]'.encode())
    left = airflow.bring()[1]
    assert "1 run's conf (d r0): pickled" in left and "1 XCom (d.a.pickled of r0): pickled" in left
    assert [xcom.value for xcom in sim.rows(t.xcom)] == ['["ä", 2]']
    assert sim.instances("r0")["a"].result_length == 2
    assert not (tmp_path / "loaded").exists()


def test_secrets_need_the_key_and_follow_airflow_until_changed_here(store, airflow):
    key = Fernet.generate_key().decode()

    def sealed(text):
        return Fernet(key).encrypt(text.encode()).decode()

    airflow.add(a.connection, conn_id="db", password=sealed("pw"), is_encrypted=True)
    airflow.add(a.connection, conn_id="odd", extra="not JSON")
    for name in ("theirs", "ours"):
        airflow.add(a.variable, key=name, val=sealed("1"), is_encrypted=True)
    assert "2 Variables (theirs, ours): encrypted: set" in airflow.bring()[1]
    assert "1 Connection (db): encrypted with another" in airflow.bring(key=Fernet.generate_key().decode())[1]
    assert "'odd' must be a JSON object" in airflow.bring(key=key)[1]
    with store.write() as db:
        variables.put(db, USER, "ours", "3")
    airflow.do(a.variable.update().values(val=sealed("2")))
    assert "1 Variable (ours): Airflow's differs" in airflow.bring(key=key)[1]
    with store.read() as db:
        assert [variables.get(db, "theirs"), variables.get(db, "ours")] == ["2", "3"]
        assert connections.get(db, "db").password == "pw"


def test_events_are_taken_or_queued_as_in_airflow(sim, store, airflow):
    sim.add(dag("d", task("a"), asset_condition=AssetDef("u", "u")), paused=True)
    asset = airflow.add(a.dataset, uri="u")
    events = [
        airflow.add(a.dataset_event, dataset_id=asset, timestamp=airflow.hour(n), extra={"n": n}) for n in range(4)
    ]
    airflow.add(a.taken, dag_run_id=airflow.run(0, run_type="dataset_triggered"), event_id=events[0])
    airflow.add(a.queue, dataset_id=asset, target_dag_id="d", created_at=airflow.hour(2.1))
    assert [airflow.bring()[0]["asset events"] for _ in range(2)] == [4, 0]
    with store.read() as db:
        assert [event.extra["n"] for event in assets.taken_by(db, sim.run("r0").id)] == [0]
        assert [event.extra["n"] for event in assets.queued(db, "d")] == [2, 3]
    airflow.do(a.queue.delete())
    airflow.bring()
    assert len(sim.rows(t.asset_delivery)) == 1


def test_dags_that_cannot_be_imported_are_named(sim, airflow):
    assert "1 DAG (d): no file here defines it" in airflow.bring()[1]
    sim.add(dag("d", task("a"), profile=Profile(unsettled="Which?")))
    assert "set [core] airflow_version = 2" in airflow.bring()[1]
    with pytest.raises(NotFound, match="no DAG in Airflow matches 'e"):
        airflow.bring("e*")


def test_the_connection_cannot_write(airflow, database_url):
    engine = sa.create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)
    with pytest.raises(Invalid, match=r"not the database of an Airflow|cannot be used"):
        Database(database_url)
    a.metadata.create_all(engine)
    source = Database(database_url)
    with pytest.raises(Invalid, match=r"read-?only"):
        source._rows(a.dag.delete())
    source.close()


@pytest.mark.parametrize("url", ["https://ada:hunter/2@host", "https://ada:hunter2", "oracle://ada:hunter2@host"])
def test_a_bad_url_is_refused_without_showing_its_password(url):
    with pytest.raises(Invalid, match="Airflow's URL") as refusal:
        (Client if url.startswith("http") else Database)(url)
    assert "hunter" not in str(refusal.value)
