import io

import pytest


@pytest.mark.parametrize("command", ["dags list", "standalone", "db migrate", "rotate-fernet-key", "rotate-jwt-key"])
@pytest.mark.parametrize("home", ["file", "file/below"])
def test_a_home_that_cannot_be_made_is_named(cli, tmp_path, monkeypatch, command, home):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TRADEWIND_HOME", str(tmp_path / home))
    assert "set TRADEWIND_HOME" in cli(*command.split(), code=1).err


def test_a_password_may_come_from_a_pipe(cli, monkeypatch):
    from tradewind.cli.common.shared import installation
    from tradewind.operations import users

    monkeypatch.setattr("sys.stdin", io.StringIO(" long enough \r\n"))
    cli("users", "create", "-u", "ann", "-r", "Viewer")
    with installation() as store, store.read() as db:
        assert users.matches(users.get(db, "ann").password_hash, " long enough ")
    assert "pipe one in" in cli("users", "create", "-u", "bob", "-r", "Viewer", code=1).err


def test_nothing_is_started_for_an_empty_folder(cli, tmp_path, monkeypatch):
    monkeypatch.delattr("tradewind.parsing.check.spawn_supervisor")
    (tmp_path / "dags").mkdir()
    assert "there is no DAG file" in cli("lint", "dags", code=2).err
