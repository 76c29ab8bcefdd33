"""One way to filter, order, page and count every list."""

import base64
import functools
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.errors import Invalid
from tradewind.queries import visibility
from tradewind.queries.filters import Expression, Filters
from tradewind.store import tables as t
from tradewind.store.columns import Moment
from tradewind.store.statements import Prepared

T = TypeVar("T")

MAX_FILTER_VALUES = 1000
MAX_ORDERS = 10
# Paging by cursor counts no further than this.
COUNT_LIMIT = 50_000
NO_LIMIT = 2**62

_BIND_TYPES: dict[type, Any] = {
    str: sa.Text, int: sa.BigInteger, float: sa.Double, bool: sa.Boolean, datetime: Moment,
}  # fmt: skip
# For each filter in use, the types of its values. With the order, this decides a statement's SQL.
Form = tuple[tuple[str, tuple[type, ...]], ...]
# In a form, these stand for the limit to the caller's DAGs, by whether it names the hidden ones.
_LIMITS = {True: "all but some DAGs", False: "just some DAGs"}


class Search(NamedTuple):
    filters: Mapping[str, Any] = {}
    order_by: Sequence[str] = ()
    limit: int = NO_LIMIT
    offset: int = 0
    # Pages by position in the order, not by offset. "" asks for the first page.
    cursor: str | None = None

    def within(self, **filters: Any) -> "Search":
        return self._replace(filters={**self.filters, **filters})


class Page(NamedTuple, Generic[T]):
    items: list[T]
    total: int
    next_cursor: str | None = None
    previous_cursor: str | None = None


class Listing(Generic[T]):
    """A list of the rows of `table`.

    `select` may join other tables for display and order, but filters must name `table` alone, or be `on_run`, so that
    counting needs no join. `shape` turns rows, whose fields are named as `select`'s columns, into what callers see.
    In a request, it holds only the rows of DAGs that the caller may see.
    """

    def __init__(
        self,
        table: sa.FromClause,
        select: Callable[[], sa.Select[Any]],
        shape: Callable[[Connection, list[Any]], list[T]],
        filters: Filters,
        orders: Mapping[str, Expression],
        default_order: Sequence[str] = (),
    ) -> None:
        self.table, self.filters, self.orders, self.default_order = table, filters, orders, default_order
        self._select, self._shape = functools.cache(select), shape
        # Building a statement costs several times what running it does.
        self._rows_statement = functools.lru_cache(128)(self._build_rows)
        self._count_statement = functools.lru_cache(128)(self._build_count)

    def first(self, db: Connection, **filters: Any) -> T | None:
        return next(iter(self.items(db, Search(filters, limit=1))), None)

    def all(self, db: Connection, **filters: Any) -> list[T]:
        return self.items(db, Search(filters))

    def items(self, db: Connection, search: Search) -> list[T]:
        return self._shaped(db, self._rows(db, search, False, None))

    def page(self, db: Connection, search: Search) -> Page[T]:
        if search.cursor is not None:
            return self._page_by_cursor(db, search)
        items = self.items(db, search)
        if len(items) < search.limit and (items or not search.offset):
            return Page(items, search.offset + len(items))
        return Page(items, self.count(db, search.filters))

    def count(self, db: Connection, filters: Mapping[str, Any], *, capped: bool = False) -> int:
        form, values = self._bind(db, filters)
        return int(self._count_statement(form, capped).rows(db, **values)[0][0])

    def _page_by_cursor(self, db: Connection, search: Search) -> Page[T]:
        keys = [column for column, _ in self._keys(self._order(search))]
        backwards, position = _read_cursor(search.cursor, keys) if search.cursor else (False, ())
        rows = self._rows(db, search._replace(limit=search.limit + 1, offset=0), backwards, position)
        more, rows = len(rows) > search.limit, rows[: search.limit][:: -1 if backwards else 1]
        after, before = (True, more) if backwards else (more, bool(position))
        return Page(
            self._shaped(db, [row[: -len(keys)] for row in rows]),
            self.count(db, search.filters, capped=True),
            _write_cursor(False, rows[-1][-len(keys) :]) if rows and after else None,
            _write_cursor(True, rows[0][-len(keys) :]) if rows and before else None,
        )

    def _rows(self, db: Connection, search: Search, backwards: bool, position: Sequence[Any] | None) -> list[Any]:
        """With a position, even an empty one, each row ends with the keys that it is sorted by."""
        form, values = self._bind(db, search.filters)
        kinds = None if position is None else tuple(map(type, position))
        values |= {f"at_{n}": value for n, value in enumerate(position or ())}
        statement = self._rows_statement(form, self._order(search), backwards, kinds)
        return statement.rows(db, **values, limit=search.limit, offset=search.offset)

    @functools.cached_property
    def _row(self) -> Any:
        return namedtuple("Row", self._select().selected_columns.keys())

    def _shaped(self, db: Connection, rows: list[Any]) -> list[T]:
        return self._shape(db, list(map(self._row._make, rows)))

    def _bind(self, db: Connection, given: Mapping[str, Any]) -> tuple[Form, dict[str, Any]]:
        all_but, values = visibility.limit_on(db, self.table)
        form: list[tuple[str, tuple[type, ...]]] = [] if all_but is None else [(_LIMITS[all_but], ())]
        for name, value in sorted(given.items()):
            if value is not None and (bound := self.filters[name].bound(value, given)):
                if len(bound) > MAX_FILTER_VALUES:
                    raise Invalid(f"{name} may have {MAX_FILTER_VALUES} values at most: ask for the rest separately")
                bound = [str(each) if isinstance(each, str) else each for each in bound]
                form.append((name, tuple(map(type, bound))))
                values |= {f"{name}__{n}": each for n, each in enumerate(bound)}
        return tuple(form), values

    def _order(self, search: Search) -> tuple[str, ...]:
        order = tuple(search.order_by or self.default_order)
        if len(order) > MAX_ORDERS or any(name.removeprefix("-") not in self.orders for name in order):
            raise Invalid(
                f"cannot order by {', '.join(order)}: name up to {MAX_ORDERS} of {', '.join(self.orders)}, "
                "with a leading - for descending order"
            )
        return order

    def _keys(self, order: Sequence[str]) -> list[tuple[Expression, bool]]:
        """Each column to sort by and whether it descends. The primary key breaks ties, so pages never overlap."""
        keys = [(self.orders[name.removeprefix("-")], name.startswith("-")) for name in order]
        descending = bool(keys) and keys[0][1]
        return keys + [(c, descending) for c in self.table.primary_key if not any(c is key for key, _ in keys)]

    def _condition(self, name: str, kinds: tuple[type, ...]) -> Expression:
        if name in _LIMITS.values():
            return visibility.condition(self.table, name == _LIMITS[True], sa.bindparam("shown_dags", type_=sa.Text))
        binds = [sa.bindparam(f"{name}__{n}", type_=_BIND_TYPES[kind]) for n, kind in enumerate(kinds)]
        return self.filters[name].where(binds)

    def _conditions(self, form: Form, has_run: bool = False) -> list[Expression]:
        own: list[Expression] = []
        of_run: list[Expression] = []
        for name, kinds in form:
            (of_run if name in self.filters and self.filters[name].on_run else own).append(self._condition(name, kinds))
        if has_run:
            return own + of_run
        if of_run:
            own.append(self.table.c.dag_run_id.in_(sa.select(t.dag_run.c.id).where(*of_run).correlate(None)))
        return own

    def _build_count(self, form: Form, capped: bool) -> Prepared:
        counted = sa.select(sa.func.count()).select_from(self.table).where(*self._conditions(form))
        if capped:
            some: sa.Select[Any] = counted.with_only_columns(sa.literal_column("1")).limit(COUNT_LIMIT)
            counted = sa.select(sa.func.count()).select_from(some.subquery())
        return Prepared(lambda _: counted)

    def _build_rows(
        self, form: Form, order: Sequence[str], backwards: bool, position: tuple[type, ...] | None
    ) -> Prepared:
        keys = [(column, descending != backwards) for column, descending in self._keys(order)]
        has_run = any(getattr(column, "table", None) is t.dag_run for column in self._select().selected_columns)
        select = self._select().where(*self._conditions(form, has_run)).order_by(*(_sorted(*key) for key in keys))
        if position is not None:
            select = select.add_columns(*(column.label(f"key_{n}") for n, (column, _) in enumerate(keys)))
        if position:
            select = select.where(_beyond(keys, position))
        limit, offset = (sa.bindparam(name, type_=sa.BigInteger) for name in ("limit", "offset"))
        return Prepared(lambda _: select.limit(limit).offset(offset))


def _nullable(column: Expression) -> bool:
    return bool(getattr(column, "nullable", True))


def _sorted(column: Expression, descending: bool) -> Expression:
    """NULL sorts as the greatest value on both databases."""
    if not _nullable(column):
        return column.desc() if descending else column.asc()
    return column.desc().nulls_first() if descending else column.asc().nulls_last()


def _beyond(keys: list[tuple[Expression, bool]], position: tuple[type, ...]) -> Expression:
    """The rows that sort after the one whose keys are bound as `at_0`, `at_1` and so on."""
    condition: Expression = sa.false()
    same: Expression
    later: Expression
    for n, (column, descending) in reversed(list(enumerate(keys))):
        if position[n] is type(None):
            same, later = column.is_(None), column.is_not(None) if descending else sa.false()
        else:
            value = sa.bindparam(f"at_{n}", type_=_BIND_TYPES[position[n]])
            same, later = column == value, column < value if descending else column > value
            if _nullable(column) and not descending:
                later = sa.or_(later, column.is_(None))
        condition = sa.or_(later, sa.and_(same, condition))
    return condition


def _write_cursor(backwards: bool, position: Sequence[Any]) -> str:
    return base64.urlsafe_b64encode(msgspec.msgpack.encode((backwards, position))).decode()


def _read_cursor(cursor: str, keys: list[Expression]) -> tuple[bool, Sequence[Any]]:
    kinds = [datetime if isinstance(key.type, Moment) else key.type.python_type for key in keys]
    try:
        backwards, position = msgspec.msgpack.decode(base64.urlsafe_b64decode(cursor), type=tuple[bool, list[Any]])
        if all(_fits(value, kind) for value, kind in zip(position, kinds, strict=True)):
            return backwards, position
    except (ValueError, RecursionError, msgspec.DecodeError):
        pass
    raise Invalid("this cursor is not one that this list gave for this order_by: start again with an empty cursor")


def _fits(value: Any, kind: type) -> bool:
    if value is None or type(value) is not kind:
        return value is None
    if isinstance(value, str):
        return "\0" not in value
    return not isinstance(value, int) or value < 2**63
