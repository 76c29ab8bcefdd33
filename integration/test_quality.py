"""Quality checks on a real PostgreSQL, through its provider's hook."""

import json
from urllib.parse import urlsplit

import psycopg
import pytest

from acceptance.engine import scratch_postgres
from tests.operators.test_quality import run
from tradewind import compat

TABLE = ["Shop", 'or"ders %s']
SETUP = """
CREATE SCHEMA "Shop";
CREATE TABLE "Shop"."or""ders %s" (
    "Id" int, "select" text, "share %" numeric, day date, at timestamptz, naive timestamp
);
INSERT INTO "Shop"."or""ders %s" VALUES
    (1, 'a', 1.5, '2024-03-04', now() - interval '2 hours', now() AT TIME ZONE 'UTC' - interval '3 hours'),
    (1, NULL, NULL, '2024-03-05', NULL, NULL),
    (2, 'it''s', 2, '2024-03-05', NULL, NULL);
CREATE VIEW "Shop".orders AS SELECT * FROM "Shop"."or""ders %s";
"""


@pytest.fixture(scope="module")
def url():
    with scratch_postgres() as address:
        with psycopg.connect(address, autocommit=True) as connection:
            connection.execute(SETUP)
        yield address


@pytest.fixture(autouse=True, params=[{}, {"cursor": "dictcursor"}], ids=["tuples", "dicts"])
def shop(url, monkeypatch, request):
    compat.install()
    place = {"host": "127.0.0.1", "port": urlsplit(url).port, "schema": "postgres", "login": "postgres"}
    extra = request.param | {"options": "-c timezone=Asia/Tokyo"}
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", json.dumps({"conn_type": "postgres", "extra": extra, **place}))


def test_names_are_quoted_and_values_bound():
    checks = {"not_null": ["Id", "select", "share %"]}, {"unique": "Id"}, {"row_count_min": 3}
    figures, outcome = run(*checks, table=TABLE)
    assert figures == [0, 1, 1, 1, 3]
    assert "not_null share %: null in 1 of 3 rows; unique Id: 1 repeated value, in 2 rows" in outcome.error
    assert run(*checks, table=TABLE, where={"day": "{{ ds }}"})[0] == [0, 1, 1, 0, 2]
    assert run(*checks, table="Shop.orders", where={"select": "it's", "at": None})[0] == [0, 0, 0, 0, 1]


def test_freshness_of_each_type_of_column():
    checks = [{"freshness": {"column": column, "max_age": "150m"}} for column in ("at", "naive", "day")]
    (zoned, naive, day), outcome = run(*checks, table=TABLE)
    assert [zoned, naive] == pytest.approx([7200, 10800], abs=300)
    assert day > naive
    assert "2 of 3 checks" in outcome.error


def test_own_sql():
    total = {"sql": 'SELECT sum("share %%") FROM "Shop".orders WHERE "Id" >= %s', "parameters": [1], "min": 3.5}
    assert run(total, {"sql": """SELECT * FROM "Shop".orders WHERE "select" LIKE 'z%'"""}) == ([3.5, 0], None)


def test_a_failed_query_does_not_abort_the_next_and_nothing_is_kept():
    checks = {"not_null": "id"}, {"sql": 'DELETE FROM "Shop".orders RETURNING "Id"'}, {"row_count_min": 3}
    figures, outcome = run(*checks, table=TABLE)
    assert figures == [3, 3]
    assert "not_null could not run: column t.id does not exist" in outcome.error


def test_a_connection_that_is_not_for_sql(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", "http://127.0.0.1")
    assert "of type 'http', which is not for SQL" in run({"row_count_min": 1})[1].error
