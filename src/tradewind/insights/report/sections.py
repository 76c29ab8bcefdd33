"""The sections of a report that are not figures by DAG or task."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.insights.report.results import Failure, Freshness, ParseTime, PoolWait
from tradewind.insights.report.scan import Error
from tradewind.insights.report.statistics import percentile
from tradewind.insights.report.tally import HOUR, Tally
from tradewind.queries.visibility import shown, shown_rows
from tradewind.store import tables as t

_e = t.asset_event.c
_MOST_NAMED, _EVENTS_FOR_A_RHYTHM, _FEWEST_GAPS = 20, 100, 4


def failures(errors: Iterable[tuple[str, Error]]) -> list[Failure]:
    groups: dict[tuple[Any, str], list[tuple[str, Error]]] = defaultdict(list)
    for dag_id, error in errors:
        groups[error.cause, error.signature].append((dag_id, error))
    found = []
    for (cause, signature), group in groups.items():
        tasks: Counter[str] = Counter()
        for dag_id, error in group:
            tasks[f"{dag_id}.{error.task_id}"] += error.tries
        dag_id, last = max(group, key=lambda each: each[1].last_at)
        final, lost = sum(error.final for _, error in group), sum(error.lost for _, error in group)
        names, at = [name for name, _ in tasks.most_common(_MOST_NAMED)], datetime.fromtimestamp(last.last_at, UTC)
        found.append(
            Failure(
                cause,
                signature,
                tasks.total(),
                final,
                lost / HOUR,
                names,
                at,
                dag_id,
                last.run_id,
                last.task_id,
                last.text,
            )
        )
    return sorted(found, key=lambda failure: (-failure.tries, failure.error))


def pools(db: Connection, tally: Tally) -> list[PoolWait]:
    slots = {row.name: row.slots for row in db.execute(sa.select(t.pool))}
    found = []
    for pool, waits in tally.pool_waits.items():
        count, seconds = tally.pool_instances[pool], sum(waits.values())
        longest = sorted(waits, key=waits.__getitem__, reverse=True)[:_MOST_NAMED]
        found.append(PoolWait(pool, slots.get(pool), count, seconds / HOUR, seconds / (count or 1), longest))
    return sorted(found, key=lambda pool: -pool.wait_hours)


def parsing(dag_rows: Iterable[Any]) -> list[ParseTime]:
    files: dict[str, ParseTime] = {}
    for row in dag_rows:
        if row.last_parse_duration and not row.is_stale:
            file = files.setdefault(row.file, ParseTime(row.file.removeprefix("dags/"), row.last_parse_duration, []))
            file.dag_ids.append(row.dag_id)
    return sorted(files.values(), key=lambda file: -file.parse_seconds)


def freshness(db: Connection, at: datetime, producers: Collection[str] | None) -> list[Freshness]:
    """Of the assets that some DAG still mentions. Given `producers`, only of those that one of them updated last."""
    use = t.asset_use.c
    mentioned = set(db.execute(sa.select(use.by, use.value).distinct()).all())
    latest = sa.select(_e.timestamp, _e.source_dag_id, _e.source_run_id).order_by(_e.timestamp.desc())
    latest = latest.where(_e.source_dag_id.is_(None) | shown(db, _e.source_dag_id), _e.timestamp <= at)
    latest = latest.where(_e.asset_id == sa.bindparam("asset")).limit(_EVENTS_FOR_A_RHYTHM)
    found = []
    for asset in db.execute(sa.select(t.asset).where(shown_rows(db, t.asset))).all():
        if mentioned.isdisjoint([("asset", str(asset.id)), ("name", asset.name), ("uri", asset.uri)]):
            continue
        events = db.execute(latest, {"asset": asset.id}).all()
        if not events or (producers is not None and events[0].source_dag_id not in producers):
            continue
        # The events of one run, as from a mapped task, are one update.
        updates = sorted({(dag_id, run_id or moment): moment for moment, dag_id, run_id in reversed(events)}.values())
        gaps = sorted((later - earlier).total_seconds() for earlier, later in pairwise(updates))
        age, usual, limit = (at - events[0].timestamp).total_seconds(), None, None
        if len(gaps) >= _FEWEST_GAPS:
            usual = percentile(gaps, 0.5)
            limit = percentile(gaps, 0.95) + usual / 2  # So that a weekend's pause, or a night's, is usual too.
        last = events[0]
        found.append(
            Freshness(asset.name, last.timestamp, age, usual, limit, bool(limit and age > limit), last.source_dag_id)
        )
    return sorted(found, key=lambda each: -each.age_seconds / each.limit_seconds if each.limit_seconds else 0)
