"""XCom encoding, Variables, Connections and settings."""

import dataclasses
import json
import logging
import uuid
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import attrs
import pendulum
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sdk.fake_link import FakeLink
from tradewind import BaseHook, Connection, Variable, conf, mask_secret
from tradewind.model.secrets import ConnectionData
from tradewind.sdk import serde


@pytest.fixture
def link():
    with FakeLink() as fake:
        yield fake


@dataclasses.dataclass(frozen=True)
class Order:
    day: date
    lines: list
    total: int = dataclasses.field(init=False, default=0)


@attrs.define
class Line:
    _price: Decimal


class Customer(pydantic.BaseModel):
    since: datetime = pydantic.Field(alias="from")


class Versioned:
    __version__ = 3

    def __init__(self, version=None):
        self.version = version

    def serialize(self):
        return {}

    @staticmethod
    def deserialize(data, version):
        return Versioned(version)


@pytest.mark.parametrize(
    "value",
    [
        datetime(2024, 1, 1, 12, 0, 0, 1),
        datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Oslo")),
        datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=-3, minutes=-30))),
        pendulum.datetime(2024, 7, 1, tz="Asia/Tokyo"),
        pendulum.datetime(2024, 7, 1),
        pendulum.naive(2024, 7, 1),
        pendulum.date(2024, 7, 1),
        time(1, 2),
        timedelta(days=-1, microseconds=1),
        Decimal("0.10"),
        uuid.UUID(int=5),
        2**80,
        float("inf"),
        {"__classname__": "os.getcwd", "other": (1,)},
        Order(date(2024, 1, 1), [Line(Decimal(2))]),
        Customer(**{"from": datetime(2024, 1, 1)}),
    ],
    ids=repr,
)
def test_values_keep_their_type(value):
    back = serde.decode(serde.encode(value))
    assert (type(back), str(back)) == (type(value), str(value))


_leaves = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary() | st.datetimes()
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.recursive(
        _leaves | st.frozensets(_leaves),
        lambda x: st.lists(x) | st.tuples(x, x) | st.dictionaries(st.text(), x),
        max_leaves=8,
    )
)
def test_nested_values_come_back_equal(value):
    assert serde.decode(serde.encode(value)) == value


def test_a_class_gets_the_version_that_was_stored():
    assert serde.decode(serde.encode(Versioned())).version == 3


def test_only_data_classes_are_stored_or_rebuilt():
    with pytest.raises(TypeError, match=r"builtins\.object"):
        serde.encode(object())
    with pytest.raises(TypeError, match="not a class that Tradewind stores"):
        serde.decode('{"__classname__": "collections.Counter", "__data__": {}}')


def test_variables_come_from_the_environment_first(link, monkeypatch):
    link.variables = {"a": "stored", "b": "stored"}
    monkeypatch.setenv("AIRFLOW_VAR_A", "exported")
    Variable.set("c", {"n": 1}, serialize_json=True)
    assert [Variable.get("a"), Variable.get("b"), Variable.get("c", deserialize_json=True)] == [
        "exported",
        "stored",
        {"n": 1},
    ]
    assert [Variable.get("d", None), Variable.get("d", default_var=1)] == [None, 1]
    with pytest.raises(KeyError, match="'d' does not exist"):
        Variable.get("d")
    assert not link.masked


def test_secrets_are_registered_before_they_are_handed_out(link, monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_API_KEY", "one")
    link.variables = {"settings": '{"host": "open", "auth": {"password": "two"}}'}
    extra = json.dumps({"region": "open", "keyfile_dict": {"id": "four"}})
    link.connections = {"db": ConnectionData(conn_id="db", login="open", password="th/ree", extra=extra)}
    Variable.get("api_key"), Variable.get("settings"), BaseHook.get_connection("db"), mask_secret(["fi\nve"])
    assert set(link.masked) == {"one", "two", "th/ree", "th%2Free", "four", "fi\nve", "fi%0Ave", "fi\\nve"}


@pytest.mark.parametrize(
    ("uri", "fields"),
    [
        ("postgresql://u:p%40@H.x:5/db?a=1&b=", ["postgres", "h.x", "u", "p@", 5, "db", {"a": "1", "b": ""}]),
        ("http://https://u:p@h:443/a/b", ["http", "https://h", "u", "p", 443, "a/b", {}]),
        ("sqlite:////tmp/a.db", ["sqlite", "", None, None, None, "/tmp/a.db", {}]),
        ("a-b://?__extra__=%7B%22a%22%3A1%7D", ["a_b", "", None, None, None, "", {"a": 1}]),
        ("pg://%2FRun%2Fsocket/db", ["pg", "/Run/socket", None, None, None, "db", {}]),
    ],
)
def test_connection_uris(uri, fields):
    first = Connection.from_uri(uri, "c")
    for one in (first, Connection.from_uri(first.get_uri()), Connection.from_json(first.as_json())):
        assert [one.conn_type, one.host, one.login, one.password, one.port, one.schema, one.extra_dejson] == fields


def test_a_bad_uri_is_explained_without_its_password():
    with pytest.raises(ValueError, match="percent-encode") as raised:
        Connection.from_uri("pg://user:hunter/2@host/db", "c")
    assert "hunter" not in str(raised.value)


def test_conf_reads_any_section_but_no_key(monkeypatch):
    monkeypatch.setenv("AIRFLOW__TEAM__SIZE", "4")
    monkeypatch.setenv("TRADEWIND__CORE__FERNET_KEY", "key")
    assert (conf.getint("team", "size"), conf.getboolean("operators", "default_deferrable")) == (4, False)
    assert conf.get("core", "fernet_key", fallback=None) is None


def test_logs_take_keywords(caplog):
    with caplog.at_level(logging.INFO):
        BaseHook().log.info("Loaded %s", "orders", share="5%")
    assert caplog.messages == ["Loaded orders share='5%'"]
