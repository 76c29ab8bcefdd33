"""The report: how DAGs fared over a period, and what to fix first."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.insights.forecast import Span
from tradewind.insights.report import sections
from tradewind.insights.report.ranking import rank
from tradewind.insights.report.results import SECTIONS, By, Row
from tradewind.insights.report.results import Report as Report
from tradewind.insights.report.summaries import days_of
from tradewind.insights.report.tally import Tally
from tradewind.insights.sheets import zone_of
from tradewind.model.errors import Invalid, NotFound, unknown_dag
from tradewind.queries.visibility import shown
from tradewind.store import tables as t
from tradewind.store.database import Store

MAX_DAYS = 3660
_Period = tuple[datetime, datetime]


class Question(NamedTuple):
    """Dates are as typed: a time without an offset is local, and a bare date is the whole of that day."""

    start: str | None = None
    end: str | None = None
    days: float | None = None
    by: By = "dag"
    dag_ids: Sequence[str] = ()
    owners: Sequence[str] = ()
    tags: Sequence[str] = ()
    # With the period of the same length just before, unless another is given.
    compare: bool = False
    compare_start: str | None = None
    compare_end: str | None = None
    timezone: str | None = None
    sort: str = "failure_rate"
    # On the rows of each section.
    limit: int | None = None


def period_of(
    start: str | None, end: str | None, length: timedelta | None, zone: tzinfo | None, now: datetime
) -> _Period:
    """`length` counts from whichever end is given. Without it, a period ends now and lasts 30 days."""
    if start and end and length:
        raise Invalid("a period takes two of its start, its end and its days: leave one out")
    first = Span(start, start).within(zone, now)[0] if start else None
    try:
        last = Span(end, end).within(zone, now)[1] if end else first + length if first and length else now
        first = first or last - (length or timedelta(days=30))
    except OverflowError:
        raise Invalid("the period reaches beyond the years that there are: check its dates") from None
    if not timedelta() < last - first <= timedelta(days=MAX_DAYS):
        raise Invalid(
            f"the period from {first.isoformat()} to {last.isoformat()} must run forward, for {MAX_DAYS} days at most"
        )
    return first, last


def chosen_dags(db: Connection, question: Question) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """Their rows, and the members of each row of the report."""
    rows = {row.dag_id: row for row in db.execute(sa.select(t.dag).where(shown(db, t.dag.c.dag_id)))}
    groups: dict[str, dict[str, list[str]]] = {"owner": defaultdict(list), "tag": defaultdict(list)}
    for dag_id, tag in db.execute(sa.select(t.dag_tag).where(shown(db, t.dag_tag.c.dag_id))):
        groups["tag"][tag].append(dag_id)
    for dag_id, row in rows.items():
        for owner in row.owners:
            groups["owner"][owner].append(dag_id)
    for missing in sorted(set(question.dag_ids) - rows.keys()):
        raise unknown_dag(missing)
    chosen = set(question.dag_ids or rows)
    for kind, names in (("owner", question.owners), ("tag", question.tags)):
        for missing in sorted(set(names) - groups[kind].keys()):
            raise NotFound(f"no DAG has the {kind} {missing!r}: see `tradewind report --by {kind}`")
        chosen &= {dag_id for name in names for dag_id in groups[kind][name]} if names else chosen
    members = groups.get(question.by, {})
    members["(none)"] = sorted(chosen.difference(*members.values()))
    return {dag_id: rows[dag_id] for dag_id in sorted(chosen)}, members


def report(store: Store, settings: Settings, question: Question, now: datetime | None = None) -> Report:
    now, zone = now or datetime.now(UTC), zone_of(settings, question.timezone)
    if question.sort not in (sortable := Row.__struct_fields__[:-1]):
        raise Invalid(f"rows cannot be sorted by {question.sort!r}: choose from {', '.join(sortable)}")
    if question.days is not None and not 0 < question.days <= MAX_DAYS:
        raise Invalid(f"a period cannot have {question.days:g} days: give more than 0, and {MAX_DAYS} at most")
    start, end = period_of(question.start, question.end, timedelta(question.days) if question.days else None, zone, now)
    other: _Period | None = None
    if question.compare or question.compare_start or question.compare_end:
        ends = question.compare_start, question.compare_end or (None if question.compare_start else start.isoformat())
        other = period_of(*ends, None if all(ends) else end - start, zone, now)
    with store.read() as db:
        rows, members = chosen_dags(db, question)

    def tally_of(period: _Period) -> tuple[Tally, list[Row]]:
        tally = Tally(zone, period[0].date().isoformat(), by_task=question.by == "task")
        for dag_id, days in days_of(store, rows, *period, by_task=question.by == "task"):
            tally.add(dag_id, days)
        if question.by == "dag":
            return tally, [tally.row(dag_id, [dag_id], dag_id=dag_id) for dag_id in tally.dags]
        if question.by == "task":
            return tally, tally.task_rows
        return tally, [tally.row(name, ids) for name, ids in members.items() if not tally.dags.keys().isdisjoint(ids)]

    tally, figures = tally_of((start, end))
    is_narrowed = question.dag_ids or question.owners or question.tags
    with store.read() as db:
        found = Report(
            from_date=start,
            to_date=end,
            timezone=str(zone or now.astimezone().tzname()),
            by=question.by,
            totals=tally.row("all", rows),
            findings=[],
            rows=figures,
            failures=sections.failures(tally.errors),
            slower=sorted(tally.slower, key=lambda slower: -slower.lost_hours),
            pools=sections.pools(db, tally),
            assets=sections.freshness(db, min(end, now), rows if is_narrowed else None),
            parsing=sections.parsing(rows.values()),
            days=tally.dates(),
        )
        found.findings = rank(db, found, tally)
    if other:
        _compare(found, other, *tally_of(other))
    figures.sort(key=lambda row: row.name)
    if question.sort != "name":
        figures.sort(key=lambda row: ((value := getattr(row, question.sort)) is not None, value or 0), reverse=True)
    for name in SECTIONS:
        found.counts[name] = len(getattr(found, name))
        if name != "days":
            setattr(found, name, getattr(found, name)[: question.limit])
    return found


def _compare(found: Report, period: _Period, tally: Tally, rows: list[Row]) -> None:
    """What ran in only one of the periods has a row too."""
    found.before_from_date, found.before_to_date = period
    found.totals.before = tally.row("all", tally.dags)
    earlier = {(row.name, row.dag_id): row for row in rows}
    for row in found.rows:
        row.before = earlier.pop((row.name, row.dag_id), None)
    for row in earlier.values():
        found.rows.append(gone := tally.row(row.name, [], dag_id=row.dag_id, task_id=row.task_id))
        gone.before = row
