"""Alembic's own comparison overlooks primary keys, defaults, checks and the conditions of partial indexes."""

import contextlib
import json

import sqlalchemy as sa

from tradewind.store import tables as t
from tradewind.store.database import Store
from tradewind.store.schema import VERSION_TABLE

ASPECTS = ("columns", "pk_constraint", "foreign_keys", "indexes", "unique_constraints", "check_constraints")


def described(store):
    with store.read() as db:
        inspector = sa.inspect(db)
        return {
            (table, aspect): sorted(
                json.dumps(each, default=str) for each in (found if isinstance(found, list) else [found])
            )
            for aspect in ASPECTS
            for (_, table), found in getattr(inspector, f"get_multi_{aspect}")().items()
            if table != VERSION_TABLE
        }


def test_the_migrations_build_the_same_schema_as_the_tables_do_from_scratch(store, request):
    url = "sqlite://" if store.is_sqlite else request.getfixturevalue("postgres").new_database()
    with contextlib.closing(Store(url, str)) as from_scratch:
        with from_scratch.write() as db:
            t.metadata.create_all(db)
        expected = described(from_scratch)
    assert described(store) == expected
    assert len(expected) == len(ASPECTS) * len(t.metadata.tables)
