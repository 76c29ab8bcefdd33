"""Which rows the caller of a request may see, as SQL."""

from collections.abc import Callable
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.queries.filters import Expression
from tradewind.queries.sql import AmongNames
from tradewind.store import rights
from tradewind.store import tables as t

_Shows = Callable[[Expression], Expression]


def _shows(all_but: bool, ids: Expression) -> _Shows:
    return lambda dag_id: sa.not_(AmongNames(dag_id, ids)) if all_but else AmongNames(dag_id, ids)


def _as_json(dags: rights.DagSet) -> str:
    return msgspec.json.encode(dags.ids).decode()


def shown(db: Connection, dag_id: Expression) -> Expression:
    """For a query that is no `Listing`: the condition that this column names a DAG which the caller may read."""
    dags = rights.readable(db)
    return sa.true() if dags.is_everything else _shows(dags.all_but, sa.literal(_as_json(dags)))(dag_id)


def shown_rows(db: Connection, table: sa.FromClause) -> Expression:
    """The same for any table that `Listing` knows how to limit, such as those of assets and import errors."""
    all_but, values = limit_on(db, table)
    return sa.true() if all_but is None else condition(table, all_but, sa.literal(values["shown_dags"]))


def limit_on(db: Connection, table: sa.FromClause) -> tuple[bool | None, dict[str, Any]]:
    """Whether the limit on a list names what is hidden or what is shown, or None for no limit; and its values."""
    caller = rights.caller.get()
    if caller is None or caller.role == "Admin":
        return None, {}
    dags = caller.dags(db, caller.action)
    if dags.is_everything and table is not t.audit_event:
        return None, {}
    return dags.all_but, {"shown_dags": _as_json(dags)}


def condition(table: sa.FromClause, all_but: bool, ids: Expression) -> Expression:
    shows, c = _shows(all_but, ids), table.c
    unowned = sa.true() if all_but else sa.false()  # What belongs to no DAG goes with the DAGs that are open.

    def of(other: sa.Table, link: Callable[[Any], Expression]) -> tuple[Expression, Expression, Expression]:
        """Whether some linked row is of a DAG that is shown, of one that is hidden, and of any."""
        row = other.alias().c
        rows = sa.select(row.dag_id).where(link(row)).correlate_except(row.dag_id.table)
        return rows.where(shows(row.dag_id)).exists(), rows.where(~shows(row.dag_id)).exists(), rows.exists()

    def used(link: Callable[[Any], Expression]) -> Expression:
        by_shown, _, by_any = of(t.asset_use, link)
        return by_shown | (unowned & ~by_any)

    def asset_is_shown(asset: Any) -> Expression:
        ways = {"asset": sa.cast(asset.id, sa.Text), "name": asset.name, "uri": asset.uri}
        return used(lambda use: sa.or_(*((use.by == by) & (use.value == value) for by, value in ways.items())))

    match getattr(table, "name", ""):
        case "audit_event":  # Those about users, Variables and the like are for an Admin.
            return c.dag_id.is_not(None) & shows(c.dag_id)
        case "import_error":
            # A traceback quotes the file: every DAG in it counts, and with none known it may hold any.
            some, hidden, _ = of(t.dag, lambda dag: dag.file == c.file)
            return some & ~hidden
        case "asset":
            return asset_is_shown(c)
        case "asset_alias":
            return used(lambda use: (use.by == "alias") & (use.value == c.name))
        case "asset_event":
            asset = t.asset.alias().c
            posted = c.source_dag_id.is_(None) & c.asset_id.in_(sa.select(asset.id).where(asset_is_shown(asset)))
            return posted | (c.source_dag_id.is_not(None) & shows(c.source_dag_id))
        case "tag_name":
            return of(t.dag_tag, lambda tag: tag.name == c.name)[0]
        case "backfill_slot":
            return of(t.backfill, lambda backfill: backfill.id == c.backfill_id)[0]
    if "dag_id" in c:
        return shows(c.dag_id)
    return of(t.dag_run, lambda run: run.id == c.dag_run_id)[0] if "dag_run_id" in c else sa.true()
