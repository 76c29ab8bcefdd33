"""The steps that the jobs call. Each replaces what it wrote before, so any run can be repeated."""

import contextlib
import csv
import sqlite3
from pathlib import Path

from tradewind import Connection

TABLES = """
CREATE TABLE IF NOT EXISTS staging_orders (day, order_id, store, sku, cents INTEGER);
CREATE TABLE IF NOT EXISTS raw_orders (day, order_id, store, sku, cents INTEGER);
CREATE TABLE IF NOT EXISTS staging_products (day, sku, category);
CREATE TABLE IF NOT EXISTS raw_products (day, sku, category);
CREATE TABLE IF NOT EXISTS mart_sales (day, store, category, cents INTEGER);
CREATE TABLE IF NOT EXISTS ledger (month, store, cents INTEGER, PRIMARY KEY (month, store));
"""


@contextlib.contextmanager
def transaction(script=""):
    with contextlib.closing(sqlite3.connect(Connection.get("warehouse").host, timeout=60)) as db, db:
        db.executescript(f"BEGIN IMMEDIATE; {TABLES} {script}")
        yield db


def path_of(file):
    return Path(Connection.get("files").extra_dejson["path"], file)


# The pattern lets only letters, digits and underscores into a table's name.


def stage(file, table, ds):
    with open(path_of(file), newline="", encoding="utf-8-sig") as lines, transaction() as db:
        _, *columns = [column[0] for column in db.execute(f"SELECT * FROM staging_{table} LIMIT 0").description]
        rows = [[ds, *(row[column] or None for column in columns)] for row in csv.DictReader(lines)]
        db.execute(f"DELETE FROM staging_{table} WHERE day = ?", [ds])
        db.executemany(f"INSERT INTO staging_{table} VALUES (?{', ?' * len(columns)})", rows)
    return len(rows)


def publish(table, ds):
    with transaction() as db:
        db.execute(f"DELETE FROM raw_{table} WHERE day = ?", [ds])
        db.execute(f"INSERT INTO raw_{table} SELECT * FROM staging_{table} WHERE day = ?", [ds])


def run(script):
    with transaction(script):
        pass


def export(sql, file):
    path = path_of(file)
    path.parent.mkdir(exist_ok=True)
    with transaction() as db, open(draft := path.with_suffix(".draft"), "w", newline="", encoding="utf-8") as lines:
        rows = db.execute(sql)
        csv.writer(lines).writerows([[column[0] for column in rows.description], *rows])
    draft.replace(path)
