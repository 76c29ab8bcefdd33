"""DAG runs."""

import functools
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.model.errors import unknown_run
from tradewind.model.states import RunState, RunType
from tradewind.queries import dags, visibility
from tradewind.queries import filters as f
from tradewind.queries.listing import Form, Listing, Page, Search
from tradewind.queries.sql import SecondsUntil
from tradewind.queries.versions import VERSION_COLUMNS, DagVersion, version_of
from tradewind.store import tables as t
from tradewind.store.statements import Prepared

_r, _v, _d = t.dag_run.c, t.dag_version.c, t.dag.c


class Run(Struct, kw_only=True):
    dag_run_id: str
    dag_id: str
    logical_date: datetime | None
    queued_at: datetime | None
    start_date: datetime | None
    end_date: datetime | None
    duration: float | None
    data_interval_start: datetime | None
    data_interval_end: datetime | None
    run_after: datetime
    last_scheduling_decision: datetime | None
    run_type: RunType
    state: RunState
    triggered_by: str
    triggering_user_name: str | None
    conf: dict[str, Any]
    note: str | None
    dag_versions: list[DagVersion]
    bundle_version: str | None = None
    dag_display_name: str
    partition_key: str | None = None
    partition_date: datetime | None = None
    team_name: str | None = None
    reason: str | None


class StateCount(Struct):
    state: RunState
    count: int


class DagStats(Struct):
    dag_id: str
    dag_display_name: str
    stats: list[StateCount]


def _run(row: Any) -> Run:
    return Run(
        dag_run_id=row.run_id,
        dag_id=row.dag_id,
        logical_date=row.logical_date,
        queued_at=row.queued_at,
        start_date=row.start_date,
        end_date=row.end_date,
        duration=(row.end_date - row.start_date).total_seconds() if row.start_date and row.end_date else None,
        data_interval_start=row.data_interval_start,
        data_interval_end=row.data_interval_end,
        run_after=row.run_after,
        last_scheduling_decision=row.updated_at if row.start_date else None,
        run_type=row.run_type,
        state=row.state,
        triggered_by=row.triggered_by,
        triggering_user_name=row.triggering_user_name,
        conf=row.conf,
        note=row.note,
        dag_versions=[version_of(row)],
        dag_display_name=row.display_name,
        reason=row.reason,
    )


def version_numbers(version_id: f.Expression) -> f.Filter:
    numbered = sa.select(_v.id).correlate(None)
    return f.Filter(list[f.Int32], lambda b: version_id.in_(numbered.where(_v.version_number.in_(b))), lambda v, _: v)


# The filters that lists of runs share with lists of what belongs to runs.
RUN_FILTERS: f.Filters = {
    "dag_id": f.equals_or_every(_r.dag_id),
    "dag_run_id": f.equals_or_every(_r.run_id),
    "dag_ids": f.one_of(_r.dag_id),
    "dag_run_ids": f.one_of(_r.run_id),
    **f.patterns("dag_id", _r.dag_id),
    **f.patterns("run_id", _r.run_id),
    **f.ranges("run_after", _r.run_after),
    **f.ranges("logical_date", _r.logical_date),
    "teams": f.matches_nothing(list[str]),
}
_duration = SecondsUntil(_r.end_date, _r.start_date)
_conf = sa.type_coerce(_r.conf, sa.Text)


def _consumed(binds: Sequence[Any]) -> f.Expression:
    """The text is part of the name or the URI of an asset whose event the run took."""
    texts = [sa.func.lower(column) for column in (t.asset.c.name, t.asset.c.uri)]
    named = sa.or_(*(sa.func.replace(text, sa.func.lower(binds[0]), "") != text for text in texts))
    taken = sa.select(t.asset_delivery.c.dag_run_id).select_from(t.asset_delivery.join(t.asset_event).join(t.asset))
    return _r.id.in_(taken.where(named))


class _RunListing(Listing[Run]):
    """Asked for recent runs by id, a database would walk there from the oldest. It is told where to begin."""

    def page(self, db: Connection, search: Search) -> Page[Run]:
        form, values = self._bind(db, search.filters)
        is_recent = any(name.endswith(("_gte", "_gt")) for name, _ in form)
        if not is_recent or search.cursor is not None or self._order(search) not in ((), ("id",)):
            return super().page(db, search)
        ((total, first),) = self._extent(form).rows(db, **values)
        return Page(self.items(db, search.within(from_id=first)) if total else [], total)

    @functools.lru_cache(128)  # noqa: B019
    def _extent(self, form: Form) -> Prepared:
        return Prepared(lambda _: sa.select(sa.func.count(), sa.func.min(_r.id)).where(*self._conditions(form)))


RUNS = _RunListing(
    t.dag_run,
    lambda: (
        sa.select(t.dag_run, *VERSION_COLUMNS).join_from(t.dag_run, t.dag).join(t.dag_version, _v.id == _r.version_id)
    ),
    lambda _, rows: [_run(row) for row in rows],
    {
        "id": f.equals(_r.id, f.Int64),
        **RUN_FILTERS,
        **f.ranges("start_date", _r.start_date, open_ended=True),
        **f.ranges("end_date", _r.end_date, open_ended=True),
        **f.ranges("updated_at", _r.updated_at),
        **f.internal(from_id=f.Filter(f.Int64, lambda binds: _r.id >= binds[0])),
        **f.ranges("duration", _duration, float),
        "conf_contains": f.Filter(
            str,
            lambda binds: sa.func.replace(_conf, binds[0], "") != _conf,
            lambda text, _: (text.replace('": ', '":').replace(', "', ',"'),) if text else (),  # It is stored compact.
        ),
        "run_type": f.one_of(_r.run_type, RunType),
        "state": f.state_among(_r.state, RunState),
        "dag_version": version_numbers(_r.version_id),
        **dags.tag_filters(_r.dag_id),
        **f.patterns("triggering_user_name", _r.triggering_user_name),
        **dict.fromkeys(["bundle_version", "partition_date_gte", "partition_date_lte"], f.matches_nothing()),
        **dict.fromkeys(["partition_key_pattern", "partition_key_prefix_pattern"], f.matches_nothing()),
        "consuming_asset_pattern": f.Filter(f.Pattern, _consumed, lambda text, _: (text,) if text else ()),
    },
    {
        **{name: _r[name] for name in ["id", "state", "dag_id", "run_id", "logical_date", "run_after"]},
        **{name: _r[name] for name in ["start_date", "end_date", "updated_at"]},
        "dag_run_id": _r.run_id,
        "partition_date": _r.id,
        "conf": _conf,
        "duration": _duration,
    },
)


def get(db: Connection, dag_id: str, run_id: str) -> Run:
    run = None if f.EVERY in (dag_id, run_id) else RUNS.first(db, dag_id=dag_id, dag_run_id=run_id)
    if run is None:
        raise unknown_run(dag_id, run_id)
    return run


def require(db: Connection, dag_id: str, run_id: str) -> None:
    """Raise unless the run exists, where either id may stand for all."""
    dags.require(db, dag_id)
    if run_id != f.EVERY and not RUNS.count(db, {"dag_id": dag_id, "dag_run_id": run_id}):
        raise unknown_run(dag_id, run_id)


def stats(db: Connection, dag_ids: list[str]) -> list[DagStats]:
    counted = sa.select(_r.dag_id, _r.state, sa.func.count().label("runs")).group_by(_r.state, _r.dag_id)
    counts = (counted.where(_r.dag_id.in_(dag_ids)) if dag_ids else counted).subquery()
    found: dict[tuple[str, str], dict[str, int]] = {}
    named = sa.select(counts, _d.display_name).join_from(counts, t.dag, _d.dag_id == counts.c.dag_id)
    for dag_id, state, count, name in db.execute(named.where(visibility.shown(db, _d.dag_id))):
        found.setdefault((dag_id, name), {})[state] = count
    return [DagStats(*dag, [StateCount(s, found[dag].get(s, 0)) for s in RunState]) for dag in sorted(found)]
