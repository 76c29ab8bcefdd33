import contextlib
import json
import re

import pytest
import sqlalchemy as sa
from cryptography.fernet import Fernet

from tests.access.conftest import Client
from tests.cli.conftest import cli  # noqa: F401
from tradewind.api import sessions
from tradewind.config import load_settings
from tradewind.config.keys import fernet_key
from tradewind.config.lock import lock_home
from tradewind.model.assets import AssetDef, TriggerDef, Watcher
from tradewind.model.dag import DagDef
from tradewind.operations.audit import Actor
from tradewind.operations.rotation import encrypt_anew
from tradewind.store import tables as t
from tradewind.store.database import Store

# ruff: noqa: F811


def listed(cli):
    return {row["username"]: row for row in json.loads(cli("users", "list", "-o", "json").out)}


def test_users(cli):
    create = (
        "users",
        "create",
        "-u",
        "ann",
        "-f",
        "Åsa",
        "-l",
        " B\u200cb ",
        "-e",
        "a@b.c",
        "-r",
        "Op",
        "-p",
        "long enough",
    )
    assert "created" in cli(*create).out
    assert "unchanged" in cli(*create).out
    cli("users", "add-role", "-e", "a@b.c", "-r", "finance")
    cli("users", "remove-role", "-u", "ann", "-r", "Op")
    assert "does not have" in cli("users", "remove-role", "-u", "ann", "-r", "Op", code=1).err
    assert "8 to" in cli("users", "reset-password", "-u", "ann", "-p", "short", code=1).err
    cli("users", "deactivate", "-u", "ann")
    ann = listed(cli)["ann"]
    assert (ann["roles"], ann["first_name"], ann["active"]) == (["finance"], "Åsa", "False")
    assert ann["last_name"] == "B\u200cb"
    cli("users", "export", "users.json")
    cli("users", "delete", "-u", "ann")
    assert not listed(cli)
    cli("users", "import", "users.json")
    assert listed(cli) == {"ann": ann}


@pytest.mark.parametrize(
    "second", [{"username": "bob", "roles": ["admin"]}, {"username": "ann", "roles": []}, {"name": "b"}]
)
def test_a_refused_import_changes_nothing(cli, tmp_path, second):
    (tmp_path / "users.json").write_text(json.dumps([{"username": "ann", "roles": ["Op"]}, second]))
    cli("users", "import", "users.json", code=1)
    assert not listed(cli)


@pytest.fixture
def beside(api, cli, settings, monkeypatch):
    """Commands on the installation of `api`."""
    monkeypatch.setenv("TRADEWIND_HOME", settings.home)
    monkeypatch.setenv("TRADEWIND__DATABASE__URL", settings.database_url)
    monkeypatch.setattr(sessions, "RECHECK_SECONDS", 0)
    return cli


def test_a_new_jwt_key_ends_logins_and_leaves_api_keys(api, beside):
    script = Client(api)
    script.headers["Authorization"] = f"Bearer {beside('api-keys', 'create', 'ci', '-u', 'admin').out.strip()}"
    beside("rotate-jwt-key")
    api.read("/dags", expect=403)
    script.read("/dags")
    beside("api-keys", "revoke", json.loads(beside("api-keys", "list", "-o", "json").out)[0]["key_id"])
    script.read("/dags", expect=401)


def tokens_in(store):
    """From every column of every table, whether or not the rotation knows of it."""
    with store.read() as db:
        rows = [tuple(row) for table in t.metadata.sorted_tables for row in db.execute(sa.select(table))]
    return re.findall(r"gAAAA[\w=-]{50,}", str(rows))


@pytest.fixture
def secrets(api):
    api.call("POST", "/variables", {"key": "v", "value": "one"})
    api.call("POST", "/connections", {"connection_id": "c", "conn_type": "x", "password": "two", "extra": '{"a": 3}'})
    api.add_dag(DagDef(dag_id="w", asset_condition=AssetDef("a", "a", watchers=(Watcher("w", TriggerDef("T", "{}")),))))
    api.trigger()
    api.set_instances({"task_id": "a"}, suspension=api.store.encrypt("four"))
    plain = sorted(map(api.store.decrypt, tokens_in(api.store)))
    assert len(plain) >= 5
    return plain


def opened_by(key, store):
    return sorted(Fernet(key).decrypt(token).decode() for token in tokens_in(store))


def test_a_generated_fernet_key_is_replaced(api, beside, secrets, tmp_path):
    settings = load_settings()
    old = fernet_key(settings)
    with lock_home(settings, wait=0):
        assert "stop it first" in beside("rotate-fernet-key", code=1).err
    beside("rotate-fernet-key")
    assert fernet_key(settings) != old
    assert opened_by(fernet_key(settings), api.store) == secrets
    (retired,) = (tmp_path / "keys").glob("fernet.key.*")
    assert (retired.read_text(), retired.stat().st_mode & 0o777) == (old, 0o600)


def test_a_given_fernet_key_takes_over(api, settings, secrets):
    new = Fernet.generate_key().decode()
    with contextlib.closing(Store(settings.database_url, lambda: f"{new},{fernet_key(settings)}")) as store:
        assert encrypt_anew(store, Actor("test", "test")) == len(secrets)
    assert opened_by(new, api.store) == secrets
