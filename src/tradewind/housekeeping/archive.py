"""The tables in which `db clean` keeps what it has deleted, until they are exported or dropped."""

import contextlib
from collections.abc import Collection, Generator, Iterator
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.housekeeping import log_files
from tradewind.queries.spreadsheets import as_csv
from tradewind.store import tables as t
from tradewind.store.database import Store

_PREFIX = "_tradewind_deleted__"
# Whatever goes with a run.
OF_RUNS = [table for table in t.metadata.sorted_tables if "dag_run_id" in table.c and table.c.dag_run_id.foreign_keys]


def add(db: Connection, table: sa.Table, condition: Any, began: datetime) -> None:
    if db.scalar(sa.select(sa.exists().select_from(table).where(condition))):
        name = f"{_PREFIX}{table.name}__{began:%Y%m%d%H%M%S}"
        db.exec_driver_sql(f'CREATE TABLE IF NOT EXISTS "{name}" AS SELECT * FROM "{table.name}" WHERE 1 = 0')
        copy = sa.table(name, *map(sa.column, table.c.keys()))
        db.execute(copy.insert().from_select(table.c.keys(), sa.select(table).where(condition)))


def names(db: Connection, of: Collection[str] = ()) -> list[str]:
    """Those of the tables named and of what goes with them, or all."""
    found = sorted(name for name in sa.inspect(db).get_table_names() if name.startswith(_PREFIX))
    of = {*of, *(table.name for table in OF_RUNS if "dag_run" in of)}
    return [name for name in found if not of or name.split("__")[1] in of]


def as_text(store: Store, name: str) -> Iterator[str]:
    """CSV, in pieces."""
    with store.read() as db, contextlib.closing(pages(db, f'SELECT * FROM "{name}"')) as found:
        header = db.exec_driver_sql(f'SELECT * FROM "{name}" LIMIT 0').keys()
        for number, rows in enumerate(found):
            texts = ([each.hex() if isinstance(each, bytes) else each for each in row] for row in rows)
            text = as_csv([dict(zip(header, row, strict=True)) for row in texts])
            yield text.partition("\n")[2] if number else text


def pages(db: Connection, query: str, size: int = 2000) -> Generator[list[Any], None, None]:
    """The rows as the driver gives them, with no more than a page in memory."""
    driver: Any = db.connection.driver_connection
    with contextlib.ExitStack() as stack:
        if db.dialect.name == "sqlite":
            cursor = stack.enter_context(contextlib.closing(driver.cursor()))
        else:
            stack.enter_context(driver.transaction())
            cursor = stack.enter_context(driver.cursor("pages"))
        cursor.execute(query)
        while rows := cursor.fetchmany(size):
            yield rows


def drop(settings: Settings, store: Store, name: str) -> None:
    """Archived runs take their log files along."""
    with store.write() as db:
        gone = (
            f'SELECT dag_id, uid FROM "{name}" EXCEPT SELECT dag_id, uid FROM dag_run'  # Some may have been put back.
        )
        runs = db.exec_driver_sql(gone).all() if name.startswith(f"{_PREFIX}dag_run__") else []
        db.exec_driver_sql(f'DROP TABLE "{name}"')
    log_files.remove(settings, runs)
