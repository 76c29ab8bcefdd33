import contextlib
import sqlite3
import threading

import pytest

from tests.support.simulation import USER, Simulation, dag, task
from tradewind.config import load_settings
from tradewind.config.lock import lock_home
from tradewind.housekeeping import backup
from tradewind.model.errors import Conflict, Invalid
from tradewind.operations import runs, variables
from tradewind.store import components
from tradewind.store import tables as t
from tradewind.store.schema import open_store


def quiet(*_):
    pass


def contents(store):
    with store.read() as db:
        rows = {table.name: db.execute(table.select().order_by(*table.primary_key)).all() for table in backup._TABLES}
    return rows | {"audit_event": [row for row in rows["audit_event"] if row.event != "db_restore"]}


def test_a_backup_comes_back_whole_on_either_database(old_store, settings, database_url, tmp_path):
    sim = Simulation(old_store, settings)
    sim.add(dag("d", task("a"), task("b", "a")))
    sim.do(variables.put, "k", "s3cret \N{SNOWMAN}\t\\N")
    sim.trigger("d", "going")
    sim.finish("a")
    with old_store.write() as db:
        deleted = runs.trigger(db, USER, "d", run_id="deleted")
        runs.delete_run(db, USER, "d", "deleted")
    backup.back_up(settings, old_store, file := tmp_path / "copy.db", True, quiet)
    assert file.stat().st_mode & 0o777 == 0o600
    assert [path.name for path in tmp_path.glob("*copy.db*")] == ["copy.db"]

    new = load_settings({"TRADEWIND_HOME": str(tmp_path / "new"), "TRADEWIND__DATABASE__URL": database_url})
    backup.restore(new, file, USER, False, quiet)
    with contextlib.closing(open_store(new)) as store:
        assert contents(store) == contents(old_store)
        with store.read() as db:
            assert variables.get(db, "k") == "s3cret \N{SNOWMAN}\t\\N"
        sim = Simulation(store, new)
        assert list(sim.running("going")) == ["b"]
        assert sim.trigger("d", "next") > deleted


def test_a_restore_leaves_the_summaries_for_reports_ready(cli, history_backup):
    cli("db", "restore", str(history_backup))
    with contextlib.closing(open_store(load_settings())) as store, store.read() as db:
        assert len({row.dag_id for row in db.execute(t.day_summary.select())}) == 7


def test_a_backup_is_of_one_moment(store, settings, tmp_path):
    sim, stop = Simulation(store, settings), threading.Event()
    sim.add(dag("d", task("a"), task("b")), paused=True)

    def trigger():
        while not stop.is_set():
            with store.write() as db:
                runs.trigger(db, USER, "d")

    (writer := threading.Thread(target=trigger)).start()
    try:
        backup.back_up(settings, store, tmp_path / "copy.db", False, quiet)
    finally:
        stop.set()
        writer.join()
    with contextlib.closing(sqlite3.connect(tmp_path / "copy.db")) as db:
        count = {name: db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in t.metadata.tables}
    assert count["task_instance"] == 2 * count["dag_run"] == 2 * count["audit_event"]


def test_a_refused_restore_changes_nothing(store, settings, history_backup, tmp_path):
    with store.write() as db:
        variables.put(db, USER, "mine", "1")
    before, key = contents(store), (tmp_path / "keys/fernet.key").read_text()

    def refused(error, match, file=history_backup, overwrite=True):
        with pytest.raises(error, match=match):
            backup.restore(settings, file, USER, overwrite, quiet)
        assert contents(store) == before
        assert (tmp_path / "keys/fernet.key").read_text() == key

    def altered(statement):
        (file := tmp_path / "altered.db").write_bytes(history_backup.read_bytes())
        with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as db:
            db.executescript(statement)
        return file

    refused(Conflict, "--overwrite", overwrite=False)
    refused(Invalid, "cannot read", tmp_path / "absent")
    for content in (b"", b"-- a dump", history_backup.read_bytes()[:200_000]):
        (tmp_path / "cut").write_bytes(content)
        refused(Invalid, "not a whole backup", tmp_path / "cut")
    refused(Invalid, "newer Tradewind", altered("UPDATE tradewind_version SET version_num = '9999'"))
    refused(Invalid, "fernet.key", altered("INSERT INTO variable (key, value) VALUES ('k', 'gAAAAother')"))
    refused(Invalid, "a row of xcom", altered("UPDATE xcom SET dag_run_id = -1 WHERE rowid = 1"))
    with lock_home(settings, wait=0):
        refused(Conflict, "server is running")
    with store.write() as db:
        components.join(db, "scheduler", 10, is_shared=True)
    refused(Conflict, "a scheduler on")


def test_a_backup_from_before_a_rotation_restores_and_no_key_is_lost(cli):
    for value in ("old", "new"):
        cli("rotate-fernet-key")
        cli("variables", "set", "k", value)
        cli("db", "backup", f"{value}.db")
    for value in ("old", "new"):
        cli("db", "restore", f"{value}.db", "--overwrite", "-y")
        assert cli("variables", "get", "k").out == f"{value}\n"


def test_the_commands_keep_the_key_apart_unless_told(cli, tmp_path, monkeypatch):
    cli("variables", "set", "k", "v")
    assert "fernet.key" in cli("db", "backup", "b.db").err
    key = (tmp_path / "home/keys/fernet.key").read_text()
    assert key.encode() not in (tmp_path / "b.db").read_bytes()
    assert "exists" in cli("db", "backup", "b.db", code=1).err
    assert "own files" in cli("db", "backup", "home/tradewind.db", "--overwrite", code=1).err
    cli("db", "reset", "-y")
    cli("variables", "get", "k", code=1)
    assert "default_pool" in cli("pools", "list").out
    monkeypatch.setenv("TRADEWIND_HOME", str(tmp_path / "new"))
    assert "fernet.key" in cli("db", "restore", "b.db", code=1).err
    monkeypatch.setenv("TRADEWIND__CORE__FERNET_KEY", key)
    cli("db", "restore", "b.db")
    assert cli("variables", "get", "k").out == "v\n"
