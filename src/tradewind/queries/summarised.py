"""Lists of task instances that stay quick over millions, by reading only the runs that can matter.

The summaries say, for a few thousand instances each, how many there are of each kind and between which values their
dates lie. That settles most of a count, and shows where a page can be. What they cannot settle is read, so the answer
is always that of a plain `Listing`.
"""

import contextlib
import functools
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate, repeat, takewhile
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection
from sqlalchemy.sql.visitors import replacement_traverse

from tradewind.model.states import TaskState
from tradewind.queries import filters as f
from tradewind.queries.listing import COUNT_LIMIT, NO_LIMIT, Form, Listing, Search, T
from tradewind.queries.sql import AmongIds
from tradewind.store import tables as t
from tradewind.store.statements import Prepared

_s = t.instance_summary.c
_RANGED = [column.name for column in t.SUMMARY_RANGES]
# The filters, by name, that a summary's row meets wholly or not at all; and those that are one end of a range.
_OF_DAG = re.compile(r"dag_ids?|dag_id_(prefix_)?pattern|.* DAGs")
_OF_GROUP = re.compile(r"state|pool|queue|operator|try_number|(pool|queue)_name_(prefix_)?pattern")
_OF_RANGE = re.compile(rf"({'|'.join(_RANGED)})_(gte?|lte?)")
# With one of these, the indexes lead to few runs.
_NARROW = {"dag_run_id", "dag_run_ids", "run_pk", "in_unfinished_run"}
# To pick out the runs of so many instances is no better than to leave the plan to the database.
_MANY = 150_000
_OUTDATED = sa.select(t.outdated_summary.c.summary_id)
_READ_OUTDATED = Prepared(lambda _: _OUTDATED.distinct())
# Left to itself, PostgreSQL scans all runs in several processes to find a hundred, and plans without seeing the ids.
_BY_INDEX = "random_page_cost = 1, max_parallel_workers_per_gather = 0, jit = off, plan_cache_mode = force_custom_plan"
_BEGIN = "; SET LOCAL ".join(["BEGIN ISOLATION LEVEL REPEATABLE READ", "work_mem = '32MB'", *_BY_INDEX.split(", ")])
_STATES, _EPOCH = sorted(TaskState), datetime(1970, 1, 1, tzinfo=UTC)


class _Part(NamedTuple):
    """A summary that may have matches. None of them sorts before `first` or after `last`."""

    first: tuple[float, ...]
    last: tuple[float, ...]
    id: int
    at_most: int
    is_exact: bool
    # In a list by state, each state of a summary is a part of its own.
    state: str | None


class SummarisedListing(Listing[T]):
    @functools.cached_property
    def _plain(self) -> Listing[T]:
        # A page begins at the runs, which it shows. A count needs no more than the instances.
        filters = self.filters | {"of_runs": _among(t.dag_run.c.id), "in_runs": _among(t.task_instance.c.dag_run_id)}
        filters["unmapped"] = f.switch(t.task_instance.c.map_index < 0)
        filters["own_dag_id"] = f.equals_or_every(t.task_instance.c.dag_id)
        return Listing(self.table, self._select, self._shape, filters, self.orders, self.default_order)

    def count(self, db: Connection, filters: Mapping[str, Any], *, capped: bool = False) -> int:
        if self._is_narrow(db, filters):
            return self._plain.count(db, filters, capped=capped)
        if {name for name, _ in self._bind(db, filters)[0]} == {"dag_id", "task_id"}:  # An index has just these.
            return self._plain.count(db, {**filters, "dag_id": f.EVERY, "own_dag_id": filters["dag_id"]}, capped=capped)
        with _one_moment(db):
            parts = self._survey(db, filters, ())
            unsettled, total = [part for part in parts if not part.is_exact], 0
            if sum(part.at_most for part in unsettled) < _MANY:
                total = sum(part.at_most for part in parts if part.is_exact)
                filters = {**filters, "in_runs": self._runs(db, filters, unsettled), "dag_id": f.EVERY}
            if not (capped and total >= COUNT_LIMIT):
                total += self._plain.count(db, filters, capped=capped)
        return min(total, COUNT_LIMIT) if capped else total

    def _rows(self, db: Connection, search: Search, backwards: bool, position: Sequence[Any] | None) -> list[Any]:
        keys = [(column, down != backwards) for column, down in self._keys(self._order(search))]
        known = tuple(takewhile(lambda key: key[0] in ("state", *_RANGED), ((_name(c), down) for c, down in keys)))
        if not (known and 0 < search.limit < NO_LIMIT) or self._is_narrow(db, search.filters):
            return self._plain._rows(db, search, backwards, position)
        with _one_moment(db):
            parts = self._survey(db, search.filters, known)
            parts = sorted(part for part in parts if not position or part.last >= _ranks(position, known))
            take = 1 + bisect_left(list(accumulate(part.at_most for part in parts)), search.offset + search.limit)
            while True:
                states = {"state": list({part.state for part in parts[:take]})} if _by_state(known) else {}
                is_few = sum(part.at_most for part in parts[:take]) < _MANY
                runs = self._runs(db, {**search.filters, **states}, parts[:take]) if is_few else None
                narrowed = search if runs is None else search.within(of_runs=runs, dag_id=f.EVERY)
                is_early = known[0] == ("map_index", False) and take < len(parts) and parts[take - 1].first[0] < 0
                if is_early and is_few:  # A page that this leaves short is tried again with more parts.
                    narrowed = narrowed.within(unmapped=True)
                rows = self._plain._rows(db, narrowed, backwards, position or ())
                needed = len(parts)
                if len(rows) == search.limit:  # Only what sorts before the page's last row could still change it.
                    needed = bisect_right(parts, _ranks(rows[-1][-len(keys) :], known), key=lambda part: part.first)
                if needed <= take or not is_few:
                    return [row[: -len(keys)] for row in rows] if position is None else rows
                take = min(needed, 4 * take)

    def _is_narrow(self, db: Connection, filters: Mapping[str, Any]) -> bool:
        return any(name in _NARROW for name, _ in self._bind(db, filters)[0])

    def _survey(self, db: Connection, filters: Mapping[str, Any], keys: tuple[tuple[str, bool], ...]) -> list[_Part]:
        """The summaries that may have matches."""
        form, values = self._bind(db, filters)
        rows = self._survey_statement(form, keys).rows(db, **values)
        # Column by column, since there are thousands of rows.
        firsts, lasts = [], []
        for at, (_, down) in zip(range(3, 3 + 3 * len(keys), 3), keys, strict=True):
            least = [_rank(row[at]) for row in rows]
            greatest = [math.inf if row[at + 2] else _rank(row[at + 1]) for row in rows]
            firsts.append([-rank for rank in greatest] if down else least)
            lasts.append([-rank for rank in least] if down else greatest)
        ends = (zip(*columns, strict=True) if keys else repeat(()) for columns in (firsts, lasts))
        by_state = _by_state(keys)
        return [
            _Part(first, last, row[0], row[1], bool(row[2]), row[3] if by_state else None)
            for row, first, last in zip(rows, *ends, strict=False)
        ]

    def _runs(self, db: Connection, filters: Mapping[str, Any], parts: list[_Part]) -> list[int]:
        """The runs of these parts that may have matches, and those that no true summary covers. All meet `dag_id`."""
        form, values = self._bind(db, filters)
        unknown = [0, *(summary for (summary,) in _READ_OUTDATED.rows(db))]
        rows = self._runs_statement(form).rows(
            db, **values, chosen=_text([p.id for p in parts]), unknown=_text(unknown)
        )
        return [run for (run,) in rows]

    @functools.lru_cache(128)  # noqa: B019
    def _runs_statement(self, form: Form) -> Prepared:
        run, chosen, unknown = t.dag_run.c, *(sa.bindparam(name, type_=sa.Text) for name in ("chosen", "unknown"))
        found = sa.select(_s.summary_id, _s.dag_id).where(AmongIds(_s.summary_id, chosen), *self._tests(form)[0])
        places = found.distinct().subquery()
        link = (run.summary_id == places.c.summary_id) & (run.dag_id == places.c.dag_id)
        covered = sa.select(run.id).join_from(places, t.dag_run, link)
        of_dag = [self._condition(name, kinds) for name, kinds in form if name == "dag_id"]
        return Prepared(
            lambda _: sa.union(covered, sa.select(run.id).where(AmongIds(run.summary_id, unknown), *of_dag))
        )

    def _tests(self, form: Form) -> tuple[list[f.Expression], list[f.Expression]]:
        """Of a summary's row: whether some of its instances may match, and whether all do."""
        possible: list[f.Expression] = []
        certain: list[f.Expression] = [sa.true()]
        for name, kinds in form:
            if _OF_DAG.fullmatch(name) or _OF_GROUP.fullmatch(name):
                possible.append(_of_summary(self._condition(name, kinds), ""))
            elif _OF_RANGE.fullmatch(name):
                at_either_end = [_of_summary(self._condition(name, kinds), end) for end in ("min_", "max_")]
                possible.append(sa.or_(*at_either_end))
                certain += at_either_end
            else:
                certain.append(sa.false())
        return possible, certain

    @functools.lru_cache(128)  # noqa: B019
    def _survey_statement(self, form: Form, keys: tuple[tuple[str, bool], ...]) -> Prepared:
        by_dag = any(_OF_DAG.fullmatch(name) for name, _ in form)
        possible, certain = self._tests(form)
        possible += [_s.dag_id != "" if by_dag else _s.dag_id == "", _s.summary_id.not_in(_OUTDATED)]
        at_most = sa.cast(sa.func.sum(_s["count"]), sa.BigInteger)
        columns = [_s.summary_id, at_most, sa.func.min(sa.case((sa.and_(*certain), 1), else_=0))]
        for name, _ in keys:
            low, high = (_s[name], _s[name]) if name in _s else (_s[f"min_{name}"], _s[f"max_{name}"])
            columns += [sa.func.min(low), sa.func.max(high), sa.func.count() > sa.func.count(low)]
        # Split by the first key, a summary tells how much of it comes early in the list.
        splits: dict[str, f.Expression] = {"state": _s.state, "map_index": _s.min_map_index < 0}
        apart = [splits[name] for name, _ in keys[:1] if name in splits]
        return Prepared(lambda _: sa.select(*columns).where(*possible).group_by(_s.summary_id, *apart))


def _by_state(keys: Sequence[tuple[str, bool]]) -> bool:
    return bool(keys) and keys[0][0] == "state"


def _among(column: f.Expression) -> f.Filter:
    return f.Filter(list[int], lambda binds: AmongIds(column, binds[0]), lambda ids, _: [_text(ids)])


def _text(ids: list[int]) -> str:
    return ",".join(map(str, ids))


def _name(column: Any) -> str:
    return column.name if getattr(column, "table", None) in (t.task_instance, t.dag_run) else ""


def _of_summary(condition: f.Expression, prefix: str) -> f.Expression:
    swap: Any = lambda each, **_: _s[prefix + each.name] if _name(each) else None  # noqa: E731
    swapped: f.Expression = replacement_traverse(condition, {}, swap)
    return swapped


def _ranks(values: Sequence[Any], keys: Sequence[tuple[str, bool]]) -> tuple[float, ...]:
    """Numbers that ascend in the list's order."""
    return tuple(-_rank(value) if down else _rank(value) for value, (_, down) in zip(values, keys, strict=False))


def _rank(value: Any) -> float:
    if type(value) is int:
        return value
    if isinstance(value, datetime):
        return (value - _EPOCH) // timedelta(microseconds=1)
    return math.inf if value is None else bisect_left(_STATES, value) if isinstance(value, str) else value


@contextlib.contextmanager
def _one_moment(db: Connection) -> Iterator[None]:
    """Else a run that gets its summary between two statements would be missed by both."""
    driver: Any = db.connection.driver_connection
    is_sqlite = db.dialect.name == "sqlite"
    if driver.in_transaction if is_sqlite else driver.info.transaction_status:
        yield
        return
    driver.execute("BEGIN" if is_sqlite else _BEGIN)
    try:
        yield
    finally:
        driver.commit()
