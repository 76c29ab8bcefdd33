"""Quality checks, run on SQLite with no provider."""

import contextlib
import json
import sqlite3
from datetime import UTC, datetime, timedelta, timezone

import pytest

from tests.sdk.fake_link import FakeLink
from tradewind import DAG, QualityCheckOperator, literal, task
from tradewind.model.runs import Failed

ORDERS = """
CREATE TABLE orders (id, line, amount, day);
INSERT INTO orders VALUES
    (1, 1, 10, '2024-03-04'), (1, 2, NULL, '2024-03-04'), (1, 2, -5, '2024-03-04'), (2, 1, 7.5, '2024-03-05'),
    (NULL, 1, 1, '2024-03-05'), (NULL, 1, 1, NULL);
"""


@pytest.fixture
def db(tmp_path, monkeypatch):
    path = tmp_path / "a shop?.db"
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", json.dumps({"conn_type": "sqlite", "host": str(path)}))
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript(ORDERS)
        yield connection


def run(*checks, table="orders", folder=None, **options):
    """The figures, and the failure if there was one."""
    with DAG("d", template_searchpath=folder) as dag:
        QualityCheckOperator(task_id="t", conn_id="shop", table=table, checks=list(checks), **options)
    with FakeLink() as link:
        outcome = link.run(dag)["t"]
    return [row["figure"] for row in json.loads(link.xcoms.get(("t", -1, "checks"), "[]"))], outcome


@pytest.mark.parametrize(
    ("check", "figures", "passes"),
    [
        ({"not_null": "line"}, [0], True),
        ({"not_null": ["id", "amount"]}, [2, 1], False),
        ({"not_null": "amount", "where": {"day": "{{ ds }}"}}, [0], True),
        ({"unique": "id"}, [1], False),
        ({"unique": ["id", "line", "amount"]}, [0], True),
        ({"unique": "id", "where": {"day": "{{ ds }}"}}, [0], True),
        ({"row_count_min": 6}, [6], True),
        ({"row_count_min": "{{ 3 + 4 }}"}, [6], False),
        ({"row_count_min": 1, "where": {"day": None}}, [1], True),
        ({"row_count_min": 1, "where": {"day": "' OR ''='"}}, [0], False),
        ({"sql": "SELECT * FROM orders WHERE amount > ?", "parameters": [10]}, [0], True),
        ({"sql": "SELECT * FROM orders WHERE amount < :least", "parameters": {"least": 2}}, [3], False),
        ({"sql": "SELECT SUM(amount) FROM orders", "min": 14.5, "max": 14.5}, [14.5], True),
        ({"sql": "SELECT SUM(amount) FROM orders", "min": 15}, [14.5], False),
        ({"sql": "SELECT COUNT(*) FROM orders", "max": 5}, [6], False),
        ({"sql": "SELECT SUM(amount) FROM orders WHERE 0", "max": 5}, [None], False),
        ({"freshness": {"column": "day", "max_age": "1d"}, "where": {"id": 9}}, [None], False),
    ],
)
def test_figures(db, check, figures, passes):
    found, outcome = run(check)
    assert (found, outcome is None) == (figures, passes)


def test_all_checks_run_and_each_failure_has_its_figure(db):
    negative = {"sql": "SELECT * FROM orders WHERE amount < 0", "name": "no refunds"}
    _, outcome = run({"not_null": ["line", "amount"]}, {"unique": "id"}, {"row_count_min": 1000}, negative)
    assert outcome.error.endswith(
        "4 of 5 checks on orders failed: "
        "not_null amount: null in 1 of 6 rows; "
        "unique id: 1 repeated value, in 3 rows; "
        "row_count_min: 6 rows, and the minimum is 1,000; "
        "no refunds: 1 row returned"
    )
    assert not outcome.retry


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ({"not_null": "amuont"}, "no such column: t.amuont"),
        ({"sql": "DELETE FROM orders"}, "readonly"),
        ({"sql": "SELECT * FROM orders", "min": 1}, "one row of one column"),
        ({"sql": "SELECT 'NaN'", "min": 1}, "must return a number"),
    ],
)
def test_a_check_that_cannot_run_fails_the_try_but_not_the_other_checks(db, check, words):
    figures, outcome = run(check, {"row_count_min": 1})
    assert words in outcome.error
    assert (figures, outcome.retry) == ([6], True)


@pytest.mark.parametrize(
    "write",
    [
        lambda at: at.isoformat(),
        lambda at: at.strftime("%Y-%m-%d %H:%M:%S"),
        lambda at: at.astimezone(timezone(timedelta(hours=-9))).isoformat(),
        lambda at: int(at.timestamp()),
    ],
)
def test_freshness_reads_times_however_sqlite_holds_them(db, write):
    now = datetime.now(UTC)
    older = (now - timedelta(hours=5)).astimezone(timezone(timedelta(hours=12))).isoformat()
    db.executemany("INSERT INTO orders (day) VALUES (?)", [[older], [write(now - timedelta(hours=2))]])
    ages, outcome = run(*({"freshness": {"column": "day", "max_age": age}} for age in ("2h 5m", timedelta(hours=1))))
    assert ages == pytest.approx([7200, 7200], abs=120)
    assert "1 of 2 checks" in outcome.error
    assert "ago, and the limit is 1:00:00" in outcome.error


def test_names_are_only_ever_names(db):
    db.execute('CREATE TABLE "a.b""; --" ("select", "{{ x }}""?")')
    db.execute('INSERT INTO "a.b""; --" VALUES (1, NULL)')
    checks = {"not_null": ["select", literal('{{ x }}"?')]}, {"unique": "select"}
    assert run(*checks, table=["main", 'a.b"; --'], where={"select": 1})[0] == [0, 1, 0]
    assert run({"row_count_min": 1}, table="main.orders") == ([6], None)


def test_sql_comes_from_a_file_and_needs_no_table(db, tmp_path):
    (tmp_path / "late.sql").write_text("SELECT * FROM orders WHERE day < '{{ ds }}';\n")
    assert run({"sql": "late.sql"}, table=None, folder=tmp_path)[0] == [3]


def test_a_limit_may_be_another_tasks_output(db):
    with DAG("d") as dag:
        sent = task(lambda: 7, task_id="sent")()
        QualityCheckOperator(task_id="t", conn_id="shop", table="orders", checks=[{"row_count_min": sent}])
    with FakeLink() as link:
        assert "6 rows, and the minimum is 7" in link.run(dag)["t"].error


def test_a_missing_database_is_not_created(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", f"sqlite://{tmp_path}/shop.db")
    _, outcome = run({"row_count_min": 0})
    assert isinstance(outcome, Failed)
    assert f"names {tmp_path}/shop.db, which is no file" in outcome.error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("checks", "words"),
    [
        ([], "needs a list of checks"),
        (["not_null"], "exactly one of"),
        ([{"notnull": "id"}], "did you mean 'not_null'"),
        ([{"not_null": "id", "unique": "id"}], "exactly one of"),
        ([{"not_null": []}], "write it as in {not_null"),
        ([{"unique": "id", "max": 1}], "'max' means nothing beside unique"),
        ([{"row_count_min": "many"}], "write it as in {row_count_min"),
        ([{"freshness": "day"}], "max_age: 2h"),
        ([{"freshness": {"column": "day", "max_age": "soon"}}], "max_age: 2h"),
        ([{"sql": "SELECT 1", "min": None}], "must be numbers"),
        ([{"not_null": "id", "where": "id > 1"}], "must map columns to values"),
    ],
)
def test_a_miswritten_check_is_refused_when_the_dag_is_read(checks, words):
    with pytest.raises(ValueError, match=words):
        QualityCheckOperator(task_id="t", conn_id="shop", table="orders", checks=checks)
