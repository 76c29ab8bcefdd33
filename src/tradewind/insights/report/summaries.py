"""Each DAG's days. One whose runs have all ended is added up once, and then read from `day_summary`."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.insights.deadlines import Deadlines
from tradewind.insights.report.scan import BEGAN, Day, Key, Scan
from tradewind.model.errors import TradewindError
from tradewind.queries.sql import AmongNames, DateOf
from tradewind.store import tables as t
from tradewind.store.database import Store
from tradewind.store.statements import Prepared, upsert

# Raise it whenever `Day`, or what goes into it, changes.
_FORMAT = 2
# Enough to compare one month with the one before.
KEPT = timedelta(days=63)
_RUNS_AT_ONCE, _DAGS_AT_ONCE = 1500, 100
_r, _s = t.dag_run.c, t.day_summary.c
_day_of = msgspec.msgpack.Decoder(Day).decode


def days_of(
    store: Store, dag_ids: Collection[str], start: datetime, end: datetime, *, by_task: bool = False
) -> Iterator[tuple[str, dict[str, Day]]]:
    """Each DAG that has runs in the period, with its days in order. Times are in UTC."""
    now = datetime.now(UTC)
    before, after = start.date().isoformat(), end.date().isoformat() if end.date() < now.date() else "9"
    with store.read() as db:
        deadlines, groups = Deadlines(db), _groups(db, dag_ids, start, end)
        by_dag = [list(keys) for _, keys in groupby(sorted(groups), lambda key: key[0])]
        for some in (by_dag[n : n + _DAGS_AT_ONCE] for n in range(0, len(by_dag), _DAGS_AT_ONCE)):
            names = msgspec.json.encode([keys[0][0] for keys in some]).decode()
            stored = _stored(by_task).rows(db, names=names, first=start.date(), last=end.date())
            days: dict[Key, Day] = {}
            ready = {}
            for dag_id, when, fingerprint, data, tasks in stored:
                if (group := groups.get((dag_id, when))) and group[0] == fingerprint:
                    ready[dag_id, when] = data, tasks
            missing = [key for keys in some for key in keys if key not in ready]
            for is_whole in (True, False):
                for keys in _batches([key for key in missing if bool(groups[key][0]) == is_whole], groups):
                    ids = ",".join(groups[key][1] for key in keys)
                    days |= (found := Scan(db, ids, None if is_whole else (start, end), now).days(deadlines))
                    # At the period's ends, a part of a day must not take the place of the whole.
                    if is_whole and (kept := [key for key in keys if key in found and before < key[1] < after]):
                        _keep(store, [(key, groups[key][0], found[key]) for key in kept])
            for keys in some:
                # Decoded only now, and soon freed, they stay in the processor's cache.
                days |= {key: _decoded(*ready[key]) for key in keys if key in ready}
                yield keys[0][0], {key[1]: days.pop(key) for key in keys if key in days}


@functools.cache
def _stored(by_task: bool) -> Prepared:
    columns = _s.dag_id, DateOf(_s.day), _s.fingerprint, _s.data, _s.tasks if by_task else sa.null()
    days = _s.day.between(sa.bindparam("first"), sa.bindparam("last"))
    query = sa.select(*columns).where(AmongNames(_s.dag_id, sa.bindparam("names", type_=sa.Text)), days)
    return Prepared(lambda _: query, binary=True)


def _decoded(data: bytes, tasks: bytes | None) -> Day:
    day = _day_of(data)
    day.tasks = tasks or day.tasks
    return day


def _groups(db: Connection, dag_ids: Collection[str], start: datetime, end: datetime) -> dict[Key, tuple[str, str]]:
    """The ids of each day's runs and, if they all began and ended within the period, what changes with any of them."""
    f = sa.func
    is_inside = (start < BEGAN) & (_r.end_date <= end)
    query = sa.select(
        _r.dag_id, DateOf(BEGAN).label("day"), f.aggregate_strings(sa.cast(_r.id, sa.Text), ","), f.count(),
        f.count().filter(is_inside), f.sum(_r.id), f.sum(_r.revision), sa.cast(f.max(_r.updated_at), sa.Text),
    )  # fmt: skip
    is_touched = (_r.end_date > start) | _r.end_date.is_(None)
    # For many DAGs, reading the table through is quicker than following an index.
    is_asked = _r.dag_id.in_(list(dag_ids)) if len(dag_ids) <= _DAGS_AT_ONCE else sa.true()
    query = query.where(is_asked, _r.run_after <= end, is_touched).group_by("day", _r.dag_id)
    return {
        (dag_id, day): (f"{_FORMAT} {count} {numbers} {revisions} {changed}" if inside == count else "", ids)
        for dag_id, day, ids, count, inside, numbers, revisions, changed in db.execute(query).all()
        if dag_id in dag_ids
    }


def _batches(keys: list[Key], groups: dict[Key, tuple[str, str]]) -> Iterator[list[Key]]:
    batches, runs = defaultdict(list), 0
    for key in keys:
        batches[runs // _RUNS_AT_ONCE].append(key)
        runs += groups[key][1].count(",") + 1
    yield from batches.values()


def _keep(store: Store, days: list[tuple[Key, str, Day]]) -> None:
    rows: list[dict[str, Any]] = [
        {
            "dag_id": dag_id,
            "day": date.fromisoformat(day),
            "fingerprint": fingerprint,
            "data": msgspec.msgpack.encode(msgspec.structs.replace(sums, tasks=b"")),
            "tasks": sums.tasks,
        }
        for (dag_id, day), fingerprint, sums in days
    ]
    # A report is right without this, as for a database user who may only read.
    with contextlib.suppress(TradewindError, sa.exc.DBAPIError), store.write() as db:
        db.execute(upsert(db, t.day_summary, ["fingerprint", "data", "tasks"]), rows)


def refresh(store: Store, progress: Callable[[str, int, int], None] = lambda *_: None) -> None:
    """Add up what has run since the last time, so that no report has to, and forget what is too old."""
    now = datetime.now(UTC)
    with store.write() as db:
        db.execute(t.day_summary.delete().where(_s.day < (now - KEPT).date()))
        dag_ids = set(db.scalars(sa.select(t.dag.c.dag_id)))
    for done, _ in enumerate(days_of(store, dag_ids, now - KEPT, now), 1):
        progress("DAGs summarised", done, len(dag_ids))
