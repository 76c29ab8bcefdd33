import contextlib
import os
import select
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta, timezone

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from acceptance.engine import free_port
from tests.support.simulation import USER, dag, task
from tradewind.config import load_settings
from tradewind.model.assets import AssetDef, TriggerDef, Watcher
from tradewind.model.errors import Invalid
from tradewind.model.runs import Deferred
from tradewind.operations import variables
from tradewind.store import installation, notices
from tradewind.store import tables as t
from tradewind.store.database import Store, Unavailable
from tradewind.store.schema import VERSION_TABLE, open_store


@pytest.fixture
def empty(database_url, tmp_path):
    return load_settings({"TRADEWIND_HOME": str(tmp_path), "TRADEWIND__DATABASE__URL": database_url})


def test_the_migrations_build_the_declared_schema_also_when_two_processes_start_at_once(empty):
    starter = (
        "from tradewind.config import load_settings as s; from tradewind.store.schema import open_store as o; o(s())"
    )
    environment = os.environ | {"TRADEWIND_HOME": empty.home, "TRADEWIND__DATABASE__URL": empty.database_url}
    starts = [subprocess.Popen([sys.executable, "-c", starter], env=environment) for _ in range(2)]
    assert [start.wait() for start in starts] == [0, 0]
    with contextlib.closing(Store.of(empty)) as store, store.read() as db:
        assert compare_metadata(MigrationContext.configure(db, opts={"version_table": VERSION_TABLE}), t.metadata) == []
        assert db.execute(sa.select(t.pool.c.name, t.pool.c.slots)).all() == [("default_pool", 128)]


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        (["CREATE TABLE dag_run (id int)"], "database of its own"),
        ([f"CREATE TABLE {VERSION_TABLE} (version_num text)", f"INSERT INTO {VERSION_TABLE} VALUES ('9999')"], "newer"),
    ],
)
def test_airflows_database_and_a_newer_one_are_refused(empty, statements, message):
    with contextlib.closing(Store.of(empty)) as store, store.write() as db:
        for statement in statements:
            db.exec_driver_sql(statement)
    with pytest.raises(Invalid, match=message):
        open_store(empty)


def test_an_unreachable_database_is_named_without_its_password(tmp_path):
    url = f"postgresql://etl:hunter22@127.0.0.1:{free_port()}/none"
    with pytest.raises(Unavailable, match=r"127\.0\.0\.1") as raised:
        open_store(load_settings({"TRADEWIND_HOME": str(tmp_path), "TRADEWIND__DATABASE__URL": url}))
    assert "hunter22" not in str(raised.value)


def test_commits_are_durable(store):
    setting, durable = ("PRAGMA synchronous", 2) if store.is_sqlite else ("SHOW synchronous_commit", "on")
    with store.read() as db:
        assert db.exec_driver_sql(setting).scalar() == durable


def test_a_failed_transaction_leaves_nothing_and_wakes_nobody(store):
    with contextlib.closing(notices.Listener(store)) as listener:
        with contextlib.suppress(KeyError), store.write() as db:
            notices.post(db, "pools")
            raise KeyError
        assert not select.select([listener], [], [], 0.05)[0]
        with store.write() as db:
            notices.post(db, "run", [7])
        assert select.select([listener], [], [], 10)[0]
        with store.write() as db:
            assert notices.take(db) == {("run", "7")}


def test_concurrent_writers_lose_no_update(store):
    def add_slots():
        for _ in range(25):
            with store.write() as db:
                db.execute(t.pool.update().values(slots=t.pool.c.slots + 1))

    writers = [threading.Thread(target=add_slots) for _ in range(4)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    with store.read() as db:
        assert db.scalar(sa.select(t.pool.c.slots)) == 228


def test_moments_come_back_in_utc_and_compare_in_time_order(store):
    moment = datetime(2024, 3, 1, 1, 0, 0, 5, tzinfo=timezone(timedelta(hours=9)))
    with store.write() as db:
        installation.put(db, "snapshot", None, moment)
        column = t.installation.c.updated_at
        found = db.scalar(sa.select(column).where(column < datetime(2024, 2, 29, 17, tzinfo=UTC)))
    assert (found, found.utcoffset()) == (moment, timedelta())


def test_variables_and_trigger_arguments_are_encrypted_at_rest(sim):
    watched = AssetDef("feed", "feed", watchers=(Watcher("w", TriggerDef("a.Trigger", '"hunter22"')),))
    sim.add(dag("d", task("a")), dag("consumer", asset_condition=watched))
    assert [message.kwargs for _, message in sim.sent] == ['"hunter22"']
    sim.trigger("d")
    sim.finish("a", Deferred(until=TriggerDef("a.Trigger", '{"key": "hunter22"}'), method="m", kwargs='"hunter22"'))
    sim.do(variables.put, "plain_name", "hunter22")
    assert sim.states() == {"a": "deferred"}
    assert "hunter22" not in repr([sim.rows(table) for table in t.metadata.sorted_tables])
    assert os.stat(f"{sim.settings.home}/keys/fernet.key").st_mode & 0o777 == 0o600


def test_another_key_is_refused_before_it_encrypts_anything(sim, tmp_path):
    sim.do(variables.put, "first", "1")
    elsewhere = load_settings(
        {"TRADEWIND_HOME": f"{tmp_path}/new", "TRADEWIND__DATABASE__URL": sim.settings.database_url}
    )
    with (
        contextlib.closing(open_store(elsewhere)) as store,
        pytest.raises(Invalid, match="another key"),
        store.write() as db,
    ):
        variables.put(db, USER, "second", "2")
