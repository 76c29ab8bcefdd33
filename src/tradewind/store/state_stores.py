"""The keys and values that a task instance keeps between its tries, and that an asset keeps between runs."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.dag import MAX_ID_LENGTH
from tradewind.model.errors import Invalid
from tradewind.store import tables as t
from tradewind.store.statements import upsert


class StateStore(NamedTuple):
    table: sa.Table
    owner: dict[str, int]

    @classmethod
    def of_instance(cls, run: int, serial: int) -> "StateStore":
        return cls(t.task_store, {"dag_run_id": run, "serial": serial})

    @classmethod
    def of_asset(cls, asset_id: int) -> "StateStore":
        return cls(t.asset_store, {"asset_id": asset_id})

    def select(self) -> sa.Select[Any]:
        rows, c = sa.select(self.table).filter_by(**self.owner), self.table.c
        return rows.where(c.expires_at.is_(None) | (c.expires_at > datetime.now(UTC))) if "expires_at" in c else rows

    def get(self, db: Connection, key: str) -> Any:
        return db.execute(self.select().filter_by(key=key)).first()

    def put(self, db: Connection, key: str, value: str, **more: Any) -> None:
        if not 0 < len(key) <= MAX_ID_LENGTH:
            raise Invalid(f"a key of a state store must have 1 to {MAX_ID_LENGTH} characters")
        row = {"value": value, "updated_at": datetime.now(UTC), **more}
        db.execute(upsert(db, self.table, list(row)), self.owner | {"key": key} | row)

    def delete(self, db: Connection, key: str | None) -> None:
        """Without a key, everything."""
        db.execute(self.table.delete().filter_by(**self.owner, **({} if key is None else {"key": key})))
