"""The tables that a task's SQL reads and writes."""

import contextlib
import functools
import importlib.util
import logging
import re
from typing import Any, NamedTuple

from tradewind.model.dag import SqlDef

# Statements that tell of tables are much alike, so the first grammar that takes the whole text will do.
_DIALECTS = ("postgres", "bigquery", "snowflake", "databricks", "mysql", "tsql", "oracle", "trino")
_UNKNOWN_NAME = re.compile(r"__\w*__")


class Touched(NamedTuple):
    reads: frozenset[str]
    writes: frozenset[str]


def can_read_sql() -> bool:
    return importlib.util.find_spec("sqlglot") is not None


@functools.lru_cache(maxsize=8192)
def tables_of(sql: SqlDef) -> Touched | None:
    """None if no dialect can read it."""
    from sqlglot import exp

    if (statements := _parsed(sql.text)) is None:
        return None
    reads, writes, temporary = set[str](), set[str](), set[str]()
    for statement in statements:
        written = _written(statement)
        is_temporary = statement.find(exp.TemporaryProperty) or any(
            i.args.get("temporary") for i in statement.find_all(exp.Into)
        )
        (temporary if is_temporary else writes).update(map(_name, written))
        if isinstance(statement, exp.Create) and not statement.expression:
            continue
        own = {cte.alias.lower() for cte in statement.find_all(exp.CTE)}
        others = (table for table in statement.find_all(exp.Table) if not any(table is each for each in written))
        reads.update(name for table in others if (name := _name(table)) not in own)
    if sql.target:
        writes.add(sql.target.lower().replace(":", ".").partition("$")[0])

    def named(names: set[str]) -> frozenset[str]:
        """A name is its Connection's own, unless it has a project or a catalog."""
        known = (name for name in names - temporary if name and not _UNKNOWN_NAME.fullmatch(name.rpartition(".")[2]))
        return frozenset(name if name.count(".") > 1 or not sql.conn_id else f"{sql.conn_id}:{name}" for name in known)

    return Touched(named(reads), named(writes))


def _parsed(text: str) -> list[Any] | None:
    import sqlglot

    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    readings = []
    for dialect in _DIALECTS if text else ():
        with contextlib.suppress(sqlglot.errors.SqlglotError, RecursionError):
            readings.append([statement for statement in sqlglot.parse(text, read=dialect) if statement])
            if not _opaque(readings[-1]):
                break
    return min(readings, key=_opaque, default=None)


def _opaque(statements: list[Any]) -> int:
    """What a dialect does not know, it may pass as a mere command."""
    return sum(statement.key == "command" for statement in statements)


def _written(statement: Any) -> list[Any]:
    from sqlglot import exp

    targets: list[Any] = []
    for node in statement.walk():
        if isinstance(node, exp.TruncateTable):
            targets += node.expressions
        elif isinstance(node, exp.Drop):
            targets += (node.args.get("tables") or [node.this]) if node.kind in ("TABLE", "VIEW") else []
        elif isinstance(node, exp.Create):
            # Making sure that a table exists writes nothing to it.
            targets += [node.this] * bool(
                node.kind in ("TABLE", "VIEW") and (node.expression or not node.args.get("exists"))
            )
        elif isinstance(node, exp.Copy):
            targets += [node.this] * bool(node.args.get("kind"))
        elif isinstance(node, exp.Insert | exp.Update | exp.Delete | exp.Merge | exp.Alter | exp.Into):
            targets.append(node.this)
    targets = [target.this if isinstance(target, exp.Schema) else target for target in targets]
    return [target for target in targets if isinstance(target, exp.Table)]


def _name(table: Any) -> str:
    """Empty for a function. BigQuery's `$` names a partition."""
    return ".".join(part.name for part in table.parts).lower().partition("$")[0] if table.name else ""
