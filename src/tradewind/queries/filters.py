"""The kinds of filter that lists offer. A filter's SQL depends on how many values it has, never on the values."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from operator import ge, gt, le, lt
from typing import Annotated, Any, Literal, NamedTuple

import sqlalchemy as sa
from msgspec import Meta
from sqlalchemy import ColumnElement

from tradewind.model.errors import Invalid
from tradewind.queries.ids import REGION

Int32 = Annotated[int, Meta(ge=-(2**31), lt=2**31)]
Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Pattern = Annotated[str, Meta(max_length=2000)]
Expression = ColumnElement[Any]

EVERY = "~"
MAX_ALTERNATIVES = 100


class Filter(NamedTuple):
    # The type of what a caller gives.
    kind: Any
    # The condition, given a placeholder for each bound value.
    where: Callable[[Sequence[Any]], Expression]
    # The values to bind, given the caller's value and all the filters in use. None at all switches the filter off.
    bound: Callable[[Any, Mapping[str, Any]], Sequence[Any]] = lambda value, _: (value,)
    # The condition is on `dag_run`, for a list of things that belong to runs.
    on_run: bool = False
    # Callers of the API may use it.
    offered: bool = True


Filters = dict[str, Filter]


def among(column: Expression, values: Iterable[Any]) -> Expression:
    """`IN` for a prepared statement, which cannot expand a list at run time."""
    return column.in_([sa.literal(str(value)) for value in values])


def equals(column: Expression, kind: Any = str) -> Filter:
    return Filter(kind, lambda binds: column == binds[0])


def equals_or_every(column: Expression) -> Filter:
    return Filter(str, lambda binds: column == binds[0], lambda value, _: () if value == EVERY else (value,))


def holds(condition: Expression) -> Filter:
    return Filter(bool, lambda binds: condition.self_group() == binds[0])


def one_of(column: Expression, kind: Any = str) -> Filter:
    return Filter(list[kind], column.in_, lambda values, _: values)


def none_of(column: Expression) -> Filter:
    return Filter(list[str], column.not_in, lambda values, _: values)


def state_among(column: Expression, states: Iterable[str], *, nullable: bool = False) -> Filter:
    state: Any = Literal[(*map(str, states), "none", "no_status", None)]
    return Filter(
        list[state],
        (sa.func.coalesce(column, "none") if nullable else column).in_,
        lambda values, _: ["none" if value in (None, "no_status") else value for value in values],
    )


def switch(condition: Expression) -> Filter:
    """A filter that asks for nothing when it is false."""
    return Filter(bool, lambda _: condition, lambda value, _: (True,) if value else ())


def matches_nothing(kind: Any = str) -> Filter:
    """For what no row has in Tradewind: a team, a partition, a loop."""
    return Filter(kind, lambda _: sa.false(), lambda value, _: () if value in (EVERY, []) else (0,))


def ranges(name: str, column: Expression, kind: Any = datetime, *, open_ended: bool = False) -> Filters:
    """With `open_ended`, what has not happened yet lies within any range that reaches beyond the present."""

    def compare(operator: Callable[[Any, Any], Any]) -> Filter:
        if not open_ended:
            return Filter(kind, lambda binds: operator(column, binds[0]))
        return Filter(
            kind,
            lambda binds: sa.or_(operator(column, binds[0]), sa.and_(column.is_(None), binds[1] == sa.true())),
            lambda limit, _: (limit, operator in (ge, gt) or limit > datetime.now(UTC)),
        )

    operators = {"gte": ge, "gt": gt, "lte": le, "lt": lt}
    return {f"{name}_{end}": compare(op) for end, op in operators.items()}


def contains(column: Expression) -> Filter:
    """Whatever the case. `%` and `_` are wildcards, and `|` separates alternatives."""
    return Filter(
        Pattern,
        lambda binds: sa.or_(*(column.ilike(bind, escape="\\") for bind in binds)),
        lambda value, _: [f"%{term}%" for term in _alternatives(value)],
    )


def patterns(name: str, column: Expression) -> Filters:
    starts = Filter(
        Pattern,
        lambda binds: sa.or_(*(sa.func.substr(column, 1, sa.func.length(bind)) == bind for bind in binds)),
        lambda value, _: _alternatives(value),
    )
    return {f"{name}_pattern": contains(column), f"{name}_prefix_pattern": starts}


def on_run(filters: Filters) -> Filters:
    return {name: each._replace(on_run=True) for name, each in filters.items()}


def internal(**filters: Filter) -> Filters:
    return {name: each._replace(offered=False) for name, each in filters.items()}


def in_region(map_index: Expression) -> Filters:
    """Without loops, one region holds every instance, at its map index."""
    region = Filter(str, lambda _: sa.false(), lambda value, _: () if value == REGION else (0,))
    return {"region_id": region, "region_index": equals(map_index, Int32)}


def few(terms: list[str]) -> list[str]:
    if len(terms) > MAX_ALTERNATIVES:
        raise Invalid(f"a pattern may have {MAX_ALTERNATIVES} alternatives at most: ask for the rest separately")
    return terms


def _alternatives(pattern: str) -> list[str]:
    terms = few([term.strip() for term in pattern.split("|") if term.strip()])
    return [] if EVERY in terms else terms
