"""Reading the database of an Airflow 2.7 to 3.4. Its tables are found by reflection, and no pickle is ever loaded.

Only a hand-back writes, and only to Airflow 2, whose API can set neither a run's type nor an XCom.
"""

import contextlib
import functools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

import msgspec
import sqlalchemy as sa
from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from tradewind.cutover.records import EVENT_SOURCE, RUN_FIELDS, TRY_FIELDS, Contents, Event, LeftBehind, Row, as_run
from tradewind.model.errors import Invalid
from tradewind.model.secrets import ConnectionData

# By backend: the driver, and what makes a session read-only, and then its times UTC.
_SESSIONS = {
    "postgresql": ("psycopg", ["SET default_transaction_read_only = on", "SET TIME ZONE 'UTC'"]),
    "mysql": ("pymysql", ["SET SESSION TRANSACTION READ ONLY", "SET time_zone = '+00:00'"]),
    "sqlite": ("pysqlite", ["PRAGMA query_only = ON"]),
}
_OTHER_NAMES = {"logical_date": "execution_date", "map_index": "region_index", "name": "uri"}
_KEY = ("dag_id", "run_id", "task_id", "map_index")
_EMPTY_PICKLE = re.compile(rb"\x80.(N|}(\x94|q\x00)?)\.", re.DOTALL)
_PAGE = 1000


class _Utc(sa.TypeDecorator[datetime]):
    """MySQL and SQLite keep no zone."""

    impl = sa.DateTime
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def _column(table: sa.Table, name: str) -> Any:
    """NULL if this version lacks it."""
    return table.c.get(name, table.c.get(_OTHER_NAMES.get(name, name), sa.null()))


def _columns(table: sa.Table, names: Sequence[str], **others: Any) -> list[Any]:
    return [(others[name] if name in others else _column(table, name)).label(name) for name in names]


def _as_stored(column: Any) -> Any:
    """JSON as text, and bytes as they are."""
    return sa.cast(column, sa.Text) if isinstance(column.type, sa.JSON) else sa.type_coerce(column, sa.types.NullType())


class Database:
    def __init__(self, url: str, fernet_key: str | None = None, *, writable: bool = False) -> None:
        self.left = LeftBehind()
        try:
            self._cipher = MultiFernet([Fernet(key.strip()) for key in fernet_key.split(",")]) if fernet_key else None
        except ValueError:
            raise Invalid("the Fernet key is not one: give Airflow's `config get-value core fernet_key`") from None
        self._engine = _engine(url, writable)
        self._metadata = sa.MetaData()
        sa.event.listen(self._metadata, "column_reflect", self._adapt)
        with self._connection() as db:
            self._names = set(sa.inspect(db).get_table_names())
        if not {"dag_run_note", "slot_pool"} <= self._names or "include_deferred" not in self._table("slot_pool").c:
            raise Invalid(f"{self._engine.url} is not the database of an Airflow 2.7 or later")
        self.version = 3 if "asset" in self._names else 2
        self._asset = "asset" if self.version == 3 else "dataset"

    def close(self) -> None:
        self._engine.dispose()

    def _adapt(self, inspector: object, table: object, column: Any) -> None:
        if isinstance(column["type"], sa.DateTime) and self._engine.name != "postgresql":
            column["type"] = _Utc()

    @contextlib.contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as db:
                yield db
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0]
            raise Invalid(f"Airflow's database {self._engine.url} cannot be used: {cause}") from None

    def _table(self, name: str) -> sa.Table:
        if name not in self._metadata.tables:
            with self._connection() as db:
                sa.Table(name, self._metadata, autoload_with=db, resolve_fks=False)
        return self._metadata.tables[name]

    def _rows(self, query: Any, **values: Any) -> list[Row]:
        """Each query is short and in no transaction, so Airflow never waits for an import."""
        with self._connection() as db:
            result = db.execute(query, values)
            names = list(result.keys())
            return [dict(zip(names, row, strict=True)) for row in result.all()]

    def _pages(self, query: Any, key: Any) -> Iterator[list[Row]]:
        query = query.add_columns(key.label("id")).order_by(key).limit(_PAGE)
        rows = self._rows(query)
        while rows:
            yield rows
            rows = self._rows(query.where(key > rows[-1]["id"])) if len(rows) == _PAGE else []

    def paused_flags(self) -> dict[str, bool]:
        rows = self._rows(sa.select(*self._table("dag").c["dag_id", "is_paused"]))
        return {row["dag_id"]: bool(row["is_paused"]) for row in rows}

    def _decrypted(self, kind: str, name: str, row: Row, **flags: str) -> bool:
        for field in (field for field, flag in flags.items() if row[field] and row[flag]):
            if not self._cipher:
                self.left.add(kind, name, "encrypted: set TRADEWIND_AIRFLOW_FERNET_KEY to Airflow's [core] fernet_key")
                return False
            try:
                row[field] = self._cipher.decrypt(row[field]).decode()
            except InvalidToken:
                self.left.add(kind, name, "encrypted with another Fernet key than the one given")
                return False
        return True

    def connections(self) -> Iterator[ConnectionData]:
        for row in self._rows(self._table("connection").select()):
            if self._decrypted("Connection", row["conn_id"], row, password="is_encrypted", extra="is_extra_encrypted"):
                yield ConnectionData(**{name: row[name] for name in ConnectionData.__struct_fields__})

    def variables(self) -> Iterator[tuple[str, str, str | None]]:
        for row in self._rows(self._table("variable").select()):
            if self._decrypted("Variable", row["key"], row, val="is_encrypted"):
                yield row["key"], row["val"] or "", row["description"]

    def pools(self) -> Iterator[tuple[str, int, str | None, bool]]:
        for row in self._rows(self._table("slot_pool").select()):
            yield row["pool"], row["slots"], row["description"], bool(row["include_deferred"])

    def count_runs(self, dag_id: str) -> int:
        query = sa.select(sa.func.count().label("n")).where(self._table("dag_run").c.dag_id == dag_id)
        return int(self._rows(query)[0]["n"])

    def runs(self, dag_id: str, changed_since: datetime | None = None) -> Iterator[Row]:
        run, note = self._table("dag_run"), self._table("dag_run_note")
        query = sa.select(*_columns(run, RUN_FIELDS, note=note.c.content, conf=_as_stored(run.c.conf)))
        query = query.outerjoin_from(run, note, note.c.dag_run_id == run.c.id).where(run.c.dag_id == dag_id)
        for page in self._pages(query, run.c.id):
            for row in page:
                conf = row["conf"] or "{}"
                if isinstance(conf, str):
                    row["conf"] = msgspec.json.decode(conf) or {}
                else:
                    row["conf"] = {} if _EMPTY_PICKLE.fullmatch(conf) else None
                yield as_run(row)

    def touched(self, dag_id: str, since: datetime) -> set[str]:
        i = self._table("task_instance").c
        query = sa.select(i.run_id).distinct().where(i.dag_id == dag_id, i.updated_at >= since)
        return {row["run_id"] for row in self._rows(query)}

    def contents(self, dag_id: str, run_ids: Sequence[str]) -> Contents:
        instances, tries, xcoms = (
            [row for query in queries for row in self._rows(query, dag=dag_id, runs=list(run_ids))]
            for queries in self._queries
        )
        return Contents(instances, tries, xcoms)

    @functools.cached_property
    def _queries(self) -> tuple[list[Any], list[Any], list[Any]]:
        """From 3.4 on, earlier tries stay in `task_instance`, and XComs and rendered fields each have two tables."""
        ti, note = self._table("task_instance"), self._table("task_instance_note")

        def of_runs(table: sa.Table) -> list[Any]:
            return [table.c.dag_id == sa.bindparam("dag"), table.c.run_id.in_(sa.bindparam("runs", expanding=True))]

        def belongs(table: sa.Table) -> Any:
            if (owner := table.c.get("ti_id", table.c.get("task_instance_id"))) is not None:
                return owner == ti.c.id
            return sa.and_(*(table.c[name] == _column(ti, name) for name in _KEY), *of_runs(table))

        def tries_in(table: sa.Table) -> Any:
            return sa.select(*_columns(table, TRY_FIELDS)).where(*of_runs(table))

        def existing(*names: str) -> list[sa.Table]:
            return [self._table(name) for name in names if name in self._names]

        is_latest = ti.c.working_set.is_not(None) if "working_set" in ti.c else sa.true()
        joined, rendered = ti.outerjoin(note, belongs(note)), []
        for table in existing("rtif_v2", "rtif_v1", "rendered_task_instance_fields"):
            joined = joined.outerjoin(table, belongs(table))
            rendered.append(_as_stored(table.c.rendered_fields))
        columns = _columns(ti, TRY_FIELDS, note=note.c.content, rendered_fields=sa.func.coalesce(*rendered, sa.null()))
        instances = sa.select(*columns).select_from(joined).where(*of_runs(ti), is_latest)
        tries = [tries_in(table) for table in existing("task_instance_history")]
        if "working_set" in ti.c:
            tries.append(tries_in(ti).where(~is_latest))
        xcoms = []
        for table in existing("xcom", "xcom_v1", "xcom_v2"):
            query = sa.select(table.c.key, table.c.timestamp, _as_stored(table.c.value).label("value"))
            if "run_id" in table.c and table.name != "xcom_v1":
                xcoms.append(query.add_columns(*table.c[_KEY[1:]]).where(*of_runs(table)))
                continue
            if table.name == "xcom_v1":
                owner = self._table("legacy_task_data_owner")
                same = sa.and_(*(table.c[name] == owner.c[name] for name in _KEY))
                query = query.select_from(ti.join(owner, belongs(owner)).join(table, same))
            else:
                query = query.select_from(ti.join(table, belongs(table)))
            xcoms.append(query.add_columns(*_columns(ti, _KEY[1:])).where(*of_runs(ti), is_latest))
        return [instances], tries, xcoms

    def events(self) -> Iterator[Event]:
        word, run = self._asset, self._table("dag_run")
        asset, event, taken = (self._table(name) for name in (word, f"{word}_event", f"dagrun_{word}_event"))
        query = sa.select(*_columns(asset, ["name", "uri"]), *event.c[("timestamp", "extra", *EVENT_SOURCE)])
        for page in self._pages(query.join_from(event, asset, event.c[f"{word}_id"] == asset.c.id), event.c.id):
            ids = page[0]["id"], page[-1]["id"]
            consumers, aliases = defaultdict(list), defaultdict(list)
            uses = sa.select(taken.c.event_id, run.c.dag_id, run.c.run_id).where(taken.c.dag_run_id == run.c.id)
            for row in self._rows(uses.where(taken.c.event_id.between(*ids))):
                consumers[row["event_id"]].append((row["dag_id"], row["run_id"]))
            if f"{word}_alias_{word}_event" in self._names:
                alias, link = self._table(f"{word}_alias").c, self._table(f"{word}_alias_{word}_event").c
                names = sa.select(link.event_id, alias.name).where(link.alias_id == alias.id)
                for row in self._rows(names.where(link.event_id.between(*ids))):
                    aliases[row["event_id"]].append(row["name"])
            for row in page:
                key, source = (row["name"], row["uri"]), {name: row[name] for name in EVENT_SOURCE}
                yield Event(key, row["timestamp"], row["extra"] or {}, source, consumers[row["id"]], aliases[row["id"]])

    def queue(self, dag_id: str) -> list[tuple[tuple[str, str], datetime]]:
        asset, queue = self._table(self._asset), self._table(f"{self._asset}_dag_run_queue").c
        query = sa.select(*_columns(asset, ["name", "uri"]), queue.created_at)
        query = query.where(queue[f"{self._asset}_id"] == asset.c.id, queue.target_dag_id == dag_id)
        return [((row["name"], row["uri"]), row["created_at"]) for row in self._rows(query)]

    def _run_number(self, dag_id: str, run_id: str) -> int:
        if not (rows := self._rows(sa.select(self._table("dag_run").c.id).filter_by(dag_id=dag_id, run_id=run_id))):
            raise Invalid(f"{self._engine.url} lacks the run {run_id} of {dag_id}: give the database of that Airflow")
        return int(rows[0]["id"])

    def change_run(self, dag_id: str, run_id: str, **values: Any) -> None:
        change = self._table("dag_run").update().filter_by(id=self._run_number(dag_id, run_id))
        with self._connection() as db:
            db.execute(change.values(values))

    def put_xcom(self, dag_id: str, run_id: str, task_id: str, key: str, value: str, at: datetime) -> None:
        place = {"dag_run_id": self._run_number(dag_id, run_id), "task_id": task_id, "map_index": -1, "key": key}
        xcom, rest = self._table("xcom"), {"dag_id": dag_id, "run_id": run_id, "value": value.encode(), "timestamp": at}
        with self._connection() as db:
            db.execute(xcom.delete().filter_by(**place))
            db.execute(xcom.insert().values(place | rest))


def _engine(text: str, writable: bool) -> sa.Engine:
    try:
        url = sa.make_url(text)
        backend = {"postgres": "postgresql", "mariadb": "mysql"}.get(url.get_backend_name(), url.get_backend_name())
        driver, statements = _SESSIONS[backend]
    except (sa.exc.ArgumentError, ValueError, KeyError):
        raise Invalid(
            "Airflow's URL must begin with https://, http://, postgresql://, mysql:// or sqlite:///"
        ) from None
    url = url.set(drivername=f"{backend}+{driver}")
    if backend == "sqlite":
        url = url.set(
            database=f"file:{quote(os.path.expanduser(url.database or ''))}",
            query={"mode": "rw" if writable else "ro", "uri": "1"},
        )
    # A plan for one batch of runs must not be kept for a batch of another size.
    options = {"postgresql": {"connect_timeout": 10, "prepare_threshold": None}}.get(backend, {})
    try:
        engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", connect_args=options)
    except ImportError:
        raise Invalid(f"reading this database needs its driver: pip install {driver}") from None

    @sa.event.listens_for(engine, "connect")
    def restrict(connection: Any, _: object) -> None:
        with contextlib.closing(connection.cursor()) as cursor:
            for statement in statements[writable:]:
                cursor.execute(statement)
        connection.commit()

    return engine
