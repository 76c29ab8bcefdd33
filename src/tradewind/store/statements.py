"""Ways of building and running statements that hide the dialect."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy import Connection, Dialect, Table

Values = Mapping[str, Any]
_Convert = Callable[[Any], Any] | None


def upsert(db: Connection | Dialect, table: Table, update: Iterable[str] = (), on: Iterable[str] = ()) -> sa.Insert:
    """An INSERT that, if the key `on` (or else the primary one) exists, sets the `update` columns or does nothing."""
    insert: Any
    if (db.dialect if isinstance(db, Connection) else db).name == "sqlite":
        from sqlalchemy.dialects import sqlite

        insert = sqlite.insert(table)
    else:
        from sqlalchemy.dialects import postgresql

        insert = postgresql.insert(table)
    key = list(on) or [column.name for column in table.primary_key]
    changes = {name: insert.excluded[name] for name in update}
    statement: sa.Insert = (
        insert.on_conflict_do_update(index_elements=key, set_=changes) if changes else insert.on_conflict_do_nothing()
    )
    return statement


def binds(table: Table, names: Iterable[str]) -> dict[str, Any]:
    """Values for an INSERT or UPDATE that takes each of these columns from the parameter of its name."""
    return {name: sa.bindparam(name, type_=table.c[name].type) for name in names}


class Prepared:
    """A statement of the hot path. It is compiled once and runs on the driver's cursor, at a third of the cost."""

    _all: ClassVar[list["Prepared"]] = []

    def __init__(self, build: Callable[[Dialect], Any], *, binary: bool = False) -> None:
        """With `binary`, PostgreSQL sends bytes as they are, and not in hexadecimal."""
        self._build, self._binary = build, binary
        self._compiled: dict[str, _Compiled] = {}
        self._all.append(self)

    @classmethod
    def compile_all(cls, dialect: Dialect) -> None:
        """For a server to call at its start, so that its first runs do not pay for this."""
        for statement in cls._all:
            statement._for(dialect)

    def _for(self, dialect: Dialect) -> "_Compiled":
        if dialect.name not in self._compiled:
            self._compiled[dialect.name] = _Compiled(self._build(dialect), dialect, self._binary)
        return self._compiled[dialect.name]

    def run(self, db: Connection, rows: Sequence[Values]) -> int:
        """Execute for each set of values, and count the rows affected."""
        if not rows:
            return 0
        compiled, cursor = self._open(db)
        if len(rows) == 1:
            cursor.execute(compiled.sql, compiled.parameters(rows[0]), **compiled.options)
        else:
            cursor.executemany(compiled.sql, [compiled.parameters(row) for row in rows])
        return int(cursor.rowcount)

    def rows(self, db: Connection, **values: Any) -> list[Any]:
        compiled, cursor = self._open(db)
        rows: list[Any] = cursor.execute(compiled.sql, compiled.parameters(values), **compiled.options).fetchall()
        if any(compiled.readers):
            return [[read(x) if read else x for read, x in zip(compiled.readers, row, strict=True)] for row in rows]
        return rows

    def _open(self, db: Connection) -> tuple["_Compiled", Any]:
        info = db.info
        if "cursor" not in info:
            info["cursor"] = db.connection.cursor()
        return self._for(db.dialect), info["cursor"]


class _Compiled:
    def __init__(self, statement: Any, dialect: Dialect, binary: bool) -> None:
        compiled = statement.compile(dialect=dialect)
        self.sql = str(compiled)
        # Left to itself, psycopg has the server parse a statement anew the first five times.
        self.options = {"prepare": True, "binary": binary} if dialect.name == "postgresql" else {}
        self.named = not compiled.positional
        self.constants = {name: bind.value for bind, name in compiled.bind_names.items() if not bind.required}
        types = {name: bind.type for bind, name in compiled.bind_names.items()}
        self.writers: list[tuple[str, _Convert]] = [
            (name, types[name].dialect_impl(dialect).bind_processor(dialect)) for name in compiled.positiontup or types
        ]
        self.readers: list[_Convert] = [
            column.type.dialect_impl(dialect).result_processor(dialect, None)
            if isinstance(column.type, sa.TypeDecorator)
            else None
            for column in statement.exported_columns
        ]

    def parameters(self, values: Values) -> Any:
        if self.constants:
            values = {**self.constants, **values}
        if self.named:
            return {name: write(values[name]) if write else values[name] for name, write in self.writers}
        return [write(values[name]) if write else values[name] for name, write in self.writers]
