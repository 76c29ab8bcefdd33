"""Checks on a table's contents, on any SQL Connection."""

from __future__ import annotations

import contextlib
import difflib
import importlib
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from tradewind.model.durations import parse_duration
from tradewind.sdk.connections import Connection
from tradewind.sdk.exceptions import AirflowException, AirflowFailException
from tradewind.sdk.operator import BaseOperator
from tradewind.sdk.templates import LiteralValue, Resolvable

if TYPE_CHECKING:
    from tradewind.sdk.context import Context

# Each kind of check: an example of it, and the words that may stand beside it.
KINDS = {
    "not_null": ("{not_null: [order_id, amount]}", ("name", "where")),
    "unique": ("{unique: order_id}", ("name", "where")),
    "row_count_min": ("{row_count_min: 1}", ("name", "where")),
    "freshness": ("{freshness: {column: loaded_at, max_age: 2h}}", ("name", "where")),
    "sql": ('{sql: "SELECT * FROM orders WHERE amount < 0"}', ("name", "parameters", "min", "max")),
}
# Types of Connection whose hooks claim double quotes, which their databases read as a string.
_BACKTICKED = ("databricks", "hiveserver2", "impala")
_MAX_COUNTED = 1000
# The check's name, its figure, whether that passes, and the same in words.
_Finding = tuple[str, Any, bool, str]


class QualityCheckOperator(BaseOperator):
    """Runs every check, and fails with the figure of each that does not hold."""

    template_fields: Sequence[str] = ("conn_id", "table", "checks", "where")
    template_ext: Sequence[str] = (".sql",)
    template_fields_renderers = {"checks": "json", "where": "json"}
    ui_color = "#e4f0e8"

    def __init__(
        self,
        *,
        conn_id: str,
        checks: Sequence[Mapping[str, Any]],
        table: str | Sequence[str] | None = None,
        where: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.conn_id = conn_id
        self.table = table
        self.checks = checks
        self.where = where
        self._validate()

    def _validate(self) -> None:
        checks = _known(self.checks)
        if not _fits(checks, list | tuple) or not checks:
            raise ValueError(f"Task {self.task_id!r} needs a list of checks, such as [{KINDS['not_null'][0]}]")
        if not _fits(self.where, Mapping | None):
            raise ValueError(f"The where of task {self.task_id!r} must map columns to values, as in {{region: eu}}")
        for check in () if isinstance(checks, Resolvable) else checks:
            if problem := problem_with(check):
                raise ValueError(f"Task {self.task_id!r} has the check {check!r}: {problem}")
            if not _are_names(self.table) and isinstance(check, Mapping) and "sql" not in check:
                raise ValueError(f"Task {self.task_id!r} needs the table to check, such as table='sales.orders'")

    def execute(self, context: Context) -> None:
        self._validate()  # Now with what was not known before rendering.
        findings: list[_Finding] = []
        errors = []
        with contextlib.closing(_Database(Connection.get(self.conn_id))) as database:
            for check in self.checks:
                kind = next(kind for kind in KINDS if kind in check)
                source = _Source(database, self.table or (), {**(self.where or {}), **(check.get("where") or {})})
                try:
                    found = getattr(source, kind)(check)
                except Exception as error:  # Each driver has exceptions of its own.
                    errors.append(f"{check.get('name') or kind} could not run: {' '.join(str(error).split())}")
                else:
                    prefix = f"{check['name']}: " if check.get("name") and kind != "sql" else ""
                    findings += [(prefix + name, figure, passed, words) for name, figure, passed, words in found]
        for name, _, passed, words in findings:
            print(f"{'Passed' if passed else 'FAILED'} {name}: {words}")
        figures = [{"check": name, "figure": figure, "passed": passed} for name, figure, passed, _ in findings]
        context["ti"].xcom_push("checks", figures)
        if problems := [f"{name}: {words}" for name, _, passed, words in findings if not passed] + errors:
            table = self.table if isinstance(self.table, str) else ".".join(self.table or [self.conn_id])
            summary = f"{len(problems)} of {len(findings) + len(errors)} checks on {table} failed"
            # Trying again may mend a lost connection, but not the data.
            raise (AirflowException if errors else AirflowFailException)(f"{summary}: {'; '.join(problems)}")


def problem_with(check: Any) -> str | None:
    """What is wrong with how a check is written, as far as can be told without the values that a run supplies."""
    if isinstance(check := _known(check), Resolvable):
        return None
    kinds = [kind for kind in KINDS if kind in check] if isinstance(check, Mapping) else []
    if len(kinds) != 1:
        words = check if isinstance(check, Mapping) and not kinds else ()
        close = [match for word in words for match in difflib.get_close_matches(str(word), KINDS, 1)]
        return f"did you mean {close[0]!r}?" if close else f"give each check exactly one of {', '.join(KINDS)}"
    kind, value = kinds[0], _known(check[kinds[0]])
    example, options = KINDS[kind]
    if unknown := [word for word in check if word not in (kind, *options)]:
        return f"{unknown[0]!r} means nothing beside {kind}, which takes {', '.join(options)}"
    if not _fits(check.get("where"), Mapping | None):
        return "where must map columns to values, as in {region: eu}"
    if not _fits(check.get("parameters"), Mapping | list | tuple | None):
        return "parameters must be a list or a mapping"
    if not all(_reads_as(_number, check[bound]) for bound in ("min", "max") if bound in check):
        return "min and max must be numbers"
    if kind == "freshness" and isinstance(value, Mapping):
        holds = (
            set(value) == {"column", "max_age"} and _fits(value["column"], str) and _reads_as(_age, value["max_age"])
        )
    elif kind == "row_count_min":
        holds = _reads_as(_number, value)
    else:
        holds = _fits(value, str) if kind == "sql" else _are_names(value) and kind != "freshness"
    return None if isinstance(value, Resolvable) or holds else f"write it as in {example}"


def _known(value: Any) -> Any:
    return value.value if isinstance(value, LiteralValue) else value


def _fits(value: Any, kind: Any) -> bool:
    return isinstance(_known(value), kind | Resolvable)


def _are_names(value: Any) -> bool:
    names = value if isinstance(value := _known(value), list | tuple) else [value]
    return bool(names) and all(_fits(name, str) and _known(name) for name in names)


def _reads_as(read: Any, value: Any) -> bool:
    if isinstance(value := _known(value), Resolvable) or (isinstance(value, str) and "{{" in value):
        return True
    with contextlib.suppress(ValueError, ArithmeticError):
        return read(value) is not None
    return False


def _number(value: Any) -> Decimal:
    if (number := Decimal(str(value))).is_nan():
        raise ValueError(f"{value!r} is not a number")
    return number


def _age(value: Any) -> timedelta:
    """From a timedelta, seconds, or text such as "1d 12h"."""
    if isinstance(value, timedelta):
        return value
    if isinstance(value, str) and (length := parse_duration(value)) is not None:
        return length
    return timedelta(seconds=float(_number(value)))


class _Database:
    """A DB-API connection, and how its SQL writes names and placeholders."""

    def __init__(self, connection: Connection) -> None:
        self.is_sqlite = connection.conn_type == "sqlite"
        self.connection: Any
        if self.is_sqlite:
            self.connection, self.quotes, self.placeholder = _open_sqlite(connection), '"{}"', "?"
            return
        if connection.conn_type in ("gcpbigquery", "google_cloud_platform"):
            self.connection, self.quotes, self.placeholder = _open_bigquery(connection), "`{}`", "%s"
            return
        hook = connection.get_hook()
        if not hasattr(hook, "placeholder"):
            raise AirflowFailException(
                f"Connection {connection.conn_id!r} is of type {connection.conn_type!r}, which is not for SQL: "
                "give the checks a database's Connection"
            )
        self.quotes = "`{}`" if connection.conn_type in _BACKTICKED else getattr(hook, "escape_word_format", '"{}"')
        self.connection, self.placeholder = hook.get_conn(), hook.placeholder

    def quoted(self, name: str) -> str:
        closing = self.quotes[-1]
        if closing == "`" and {"`", "\\"} & set(name):  # These databases differ in how they escape the two.
            raise ValueError(f"the name {name!r} cannot be quoted safely: check it through a view with a plain name")
        return self.quotes.format(name.replace(closing, closing * 2))

    def rows(self, sql: str, parameters: Any = None, limit: int = 1) -> list[Any]:
        try:
            with contextlib.closing(self.connection.cursor()) as cursor:
                cursor.execute(sql, *([parameters] if parameters else []))
                if cursor.description is None:
                    raise ValueError("its SQL is not a query: write a SELECT")
                # A Connection may ask its driver for rows as dicts.
                return [tuple(row.values() if isinstance(row, Mapping) else row) for row in cursor.fetchmany(limit)]
        finally:
            # Nothing is kept, and one failed query does not abort the next. Some drivers have no transactions.
            with contextlib.suppress(Exception):
                self.connection.rollback()

    def close(self) -> None:
        self.connection.close()


def _open_bigquery(connection: Connection) -> Any:
    """By Google's own driver. The hook's speaks legacy SQL by default, and pastes values into the text."""
    hooks = importlib.import_module("airflow.providers.google.cloud.hooks.bigquery")
    hook = hooks.BigQueryHook(gcp_conn_id=connection.conn_id, use_legacy_sql=False)
    client = hook.get_client(project_id=hook.project_id, location=hook.location)
    return importlib.import_module("google.cloud.bigquery.dbapi").Connection(client, prefer_bqstorage_client=False)


def _open_sqlite(connection: Connection) -> Any:
    import sqlite3
    from pathlib import Path

    # In the URI sqlite:///data/shop.db, the path arrives as the schema.
    path = Path((connection.host or "") + (f"/{connection.schema}" if connection.schema else "")).absolute()
    if not path.is_file():
        raise AirflowException(f"Connection {connection.conn_id!r} names {path}, which is no file: correct its host")
    return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=60)


class _Source:
    """The rows of a table that `where` selects. A method for each kind of check gives its findings."""

    def __init__(self, database: _Database, table: str | Sequence[str], where: Mapping[str, Any]) -> None:
        self.database, self.where = database, where
        self.parts = table.split(".") if isinstance(table, str) else table
        self.values = [value for value in where.values() if value is not None]

    def _name(self, name: str) -> str:
        quoted = self.database.quoted(name)
        # Such drivers read percent signs only in a statement that has values.
        return quoted.replace("%", "%%") if self.values and self.database.placeholder == "%s" else quoted

    def _column(self, name: str) -> str:
        # Unqualified, a quoted name that is no column is a string to SQLite, and a misspelt check would pass.
        return f"t.{self._name(name)}"

    def _from(self, *conditions: str) -> str:
        equals = f"= {self.database.placeholder}"
        tests = [f"{self._column(name)} {'IS NULL' if value is None else equals}" for name, value in self.where.items()]
        where = " AND ".join([*tests, *conditions])
        return f"FROM {'.'.join(map(self._name, self.parts))} t{f' WHERE {where}' if where else ''}"

    def _row(self, sql: str) -> Any:
        return self.database.rows(sql, self.values)[0]

    def not_null(self, check: Mapping[str, Any]) -> list[_Finding]:
        names = _listed(check["not_null"])
        counts = ", ".join(f"COUNT({self._column(name)}) AS n{index}" for index, name in enumerate(names))
        total, *filled = self._row(f"SELECT COUNT(*) AS n, {counts} {self._from()}")
        return [
            (f"not_null {name}", total - count, total == count, f"null in {total - count:,} of {_rows(total)}")
            for name, count in zip(names, filled, strict=True)
        ]

    def unique(self, check: Mapping[str, Any]) -> list[_Finding]:
        names = _listed(check["unique"])
        columns = [self._column(name) for name in names]
        source = self._from(*(f"{column} IS NOT NULL" for column in columns))
        repeated = f"SELECT COUNT(*) AS n {source} GROUP BY {', '.join(columns)} HAVING COUNT(*) > 1"
        count, rows = self._row(f"SELECT COUNT(*) AS repeats, SUM(n) AS total FROM ({repeated}) d")
        words = f"{count:,} repeated value{'s' * (count != 1)}" + (f", in {_rows(int(rows))}" if count else "")
        return [(f"unique {', '.join(names)}", count, not count, words)]

    def row_count_min(self, check: Mapping[str, Any]) -> list[_Finding]:
        (count,), least = self._row(f"SELECT COUNT(*) {self._from()}"), _number(check["row_count_min"])
        return [("row_count_min", count, count >= least, f"{_rows(count)}, and the minimum is {least:,}")]

    def freshness(self, check: Mapping[str, Any]) -> list[_Finding]:
        name, limit = check["freshness"]["column"], _age(check["freshness"]["max_age"])
        column = self._column(name)
        latest = f"MAX({column})"
        if self.database.is_sqlite:  # It keeps times as text or numbers, and text with offsets does not sort by time.
            latest = f"datetime(MAX(COALESCE(julianday({column}), julianday({column}, 'unixepoch'))))"
        (value,) = self._row(f"SELECT {latest} {self._from()}")
        if value is None:
            return [(f"freshness {name}", None, False, "no row has a date or time there")]
        moment = _moment(value)
        age = timedelta(seconds=int((datetime.now(UTC) - moment).total_seconds()))
        when = f"{age} ago" if age >= timedelta() else "in the future"
        words = f"the latest is {moment.isoformat(' ', 'seconds')}, {when}, and the limit is {limit}"
        return [(f"freshness {name}", age.total_seconds(), age <= limit, words)]

    def sql(self, check: Mapping[str, Any]) -> list[_Finding]:
        query = " ".join(check["sql"].split())
        name = check.get("name") or f"sql {query if len(query) <= 200 else f'of {len(query):,} characters'}"
        rows = self.database.rows(check["sql"], check.get("parameters"), _MAX_COUNTED + 1)
        if not (bounds := {bound: _number(check[bound]) for bound in ("min", "max") if bound in check}):
            words = f"{'over ' * (len(rows) > _MAX_COUNTED)}{_rows(count := min(len(rows), _MAX_COUNTED))} returned"
            if count == 1 and len(rows[0]) == 1:
                words += ". To test the value that a query returns, give the check a min or a max"
            return [(name, count, not count, words)]
        if len(rows) != 1 or len(rows[0]) != 1:
            raise ValueError("with min or max, its query must return one row of one column")
        limits = " and ".join(f"the {bound}imum is {value:,}" for bound, value in bounds.items())
        if (value := rows[0][0]) is None:
            return [(name, None, False, f"null, and {limits}")]
        if not _reads_as(_number, value := int(value) if isinstance(value, bool) else value):
            raise ValueError("with min or max, its query must return a number")
        figure = _number(value)
        passed = bounds.get("min", figure) <= figure <= bounds.get("max", figure)
        return [(name, value if isinstance(value, int) else float(figure), passed, f"{figure:,}, and {limits}")]


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _moment(value: Any) -> datetime:
    if isinstance(value, str):
        value = datetime.fromisoformat(value)
    elif isinstance(value, int | float | Decimal):
        value = datetime.fromtimestamp(float(value), UTC)
    elif not isinstance(value, date):
        raise ValueError(f"the column holds a {type(value).__name__}: give one of dates or times")
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
