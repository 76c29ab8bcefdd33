"""What to fix first: every kind of trouble, priced in the hours that it cost."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection

from tradewind.insights.estate.graph import Web
from tradewind.insights.report.failures import Cause
from tradewind.insights.report.results import Finding, Freshness, Report
from tradewind.insights.report.scan import Error
from tradewind.insights.report.tally import HOUR, Tally
from tradewind.insights.sheets import span
from tradewind.rules.reasons import some_of

# So that one kind, as poking sensors tend to, does not crowd out the rest.
_MOST_OF_A_KIND = 8
# What a failure that nothing mended, or a missed deadline, counts for beside the time that is known.
_INCIDENT = HOUR
_SLOW_PARSE_SECONDS, _LONG_WAIT_SECONDS, _LEAST_SECONDS = 1, 10, 60
_REMEDIES: dict[Cause, str] = {
    "upstream": "Schedule it on an asset that says when its input is there, or mend what it waits for",
    "data": "Check the input where it is loaded, and set bad rows aside",
    "infrastructure": "Give it more resources or a pool that protects the service, and retry with backoff",
    "rerun": "Make it replace what it writes, and prove that with `tradewind dags test --twice`",
    "code": "Mend the code: a retry will not help",
    "unknown": "Read the log of its last failure",
}


def rank(db: Connection, report: Report, tally: Tally) -> list[Finding]:
    kinds: dict[tuple[str, Cause | None], list[Finding]] = defaultdict(list)
    stale = _stale(db, report)
    findings = [*_failures(tally, stale), *(finding for finding, _ in stale.values()), *_waste(report, tally)]
    for finding in sorted(findings, key=lambda finding: -finding.lost_hours):
        if finding.lost_hours * HOUR >= _LEAST_SECONDS or finding.kind == "parsing":
            kinds[finding.kind, finding.cause].append(finding)
    found = sorted((each for some in kinds.values() for each in some[:_MOST_OF_A_KIND]), key=lambda f: -f.lost_hours)
    for number, finding in enumerate(found, 1):
        finding.rank = number
    return found


def _stale(db: Connection, report: Report) -> dict[str, tuple[Finding, datetime]]:
    """By DAG, with the last update. An asset that is overdue because an earlier one is counts toward that."""
    overdue: dict[str, list[Freshness]] = defaultdict(list)
    for asset in sorted((asset for asset in report.assets if asset.is_overdue), key=lambda asset: asset.last_at):
        overdue[asset.dag_id or f"asset {asset.name}"].append(asset)
    web, found = Web(db, with_sql=False, only=list(overdue)), {}
    while overdue:
        first, *rest = overdue.pop(key := next(iter(overdue)))
        for edge, _ in web.spread([(key, None)], overdue) if key in web.dags else ():
            rest += overdue.pop(edge.target_dag_id, [])
        hours = sum(asset.age_seconds - (asset.usual_seconds or 0) for asset in (first, *rest)) / HOUR
        evidence = (
            f"{first.name} is {span(first.age_seconds)} old, and usually new every {span(first.usual_seconds or 0)}"
        )
        evidence += f". Overdue with it: {some_of([asset.name for asset in rest])}" * bool(rest)
        remedy = f"See `tradewind why {first.dag_id}`" if first.dag_id else "Ask whoever posts its events"
        found[key] = Finding(0, "stale", first.name, hours, evidence, remedy, first.dag_id), first.last_at
    return found


def _failures(tally: Tally, stale: dict[str, tuple[Finding, datetime]]) -> Iterator[Finding]:
    """A failure that has kept an asset from being updated takes over its finding."""
    groups: dict[tuple[str, str, Cause], list[Error]] = defaultdict(list)
    for dag_id, error in tally.errors:
        groups[dag_id, error.task_id, error.cause].append(error)
    for (dag_id, task_id, cause), errors in groups.items():
        tries, final, lost = map(sum, zip(*((error.tries, error.final, error.lost) for error in errors), strict=True))
        last, hours = max(errors, key=lambda error: error.last_at), (lost + final * _INCIDENT) / HOUR
        evidence = f"Failed tries: {tries:,}, of which {final:,} for good. Last: {last.text or last.signature}"
        if last.final and dag_id in stale and last.last_at > stale[dag_id][1].timestamp():
            effect = stale.pop(dag_id)[0]
            hours, evidence = hours + effect.lost_hours, f"{evidence}. So {effect.evidence}"
        yield Finding(0, "failures", f"{dag_id}.{task_id}", hours, evidence, _REMEDIES[cause], dag_id, task_id, cause)


def _waste(report: Report, tally: Tally) -> Iterator[Finding]:
    for slower in report.slower:
        evidence = (
            f"Takes {span(slower.after_seconds)} since {slower.since}, and took {span(slower.before_seconds)} before"
        )
        place, remedy = (slower.dag_id, slower.task_id), "See what changed then: its code, its input or a query's plan"
        yield Finding(0, "slower", ".".join(place), slower.lost_hours, evidence, remedy, *place)
    for pool in report.pools:
        if pool.mean_wait_seconds >= _LONG_WAIT_SECONDS:
            evidence = f"{pool.instances:,} instances waited {span(pool.mean_wait_seconds)} on average, most of all in "
            remedy = "Add slots or workers, spread the schedules, or give the urgent tasks a higher priority_weight"
            yield Finding(0, "pool", pool.pool, pool.wait_hours, evidence + some_of(pool.dag_ids), remedy)
    for place, seconds in tally.poking.items():
        if (each := seconds / (tally.dags[place[0]].runs or 1)) >= _LONG_WAIT_SECONDS:
            remedy = "Set deferrable=True or mode='reschedule', or schedule the DAG on an asset"
            yield Finding(
                0,
                "poking",
                ".".join(place),
                seconds / HOUR,
                f"Holds a slot for {span(each)} a run, only to wait",
                remedy,
                *place,
            )
    for dag_id, day in tally.dags.items():
        if day.missed:
            evidence = (
                f"Missed its deadline in {day.missed} of {day.runs} runs, by {span(day.late / day.missed)} on average"
            )
            hours, remedy = (day.late + day.missed * _INCIDENT) / HOUR, f"See `tradewind critical-path {dag_id}`"
            yield Finding(0, "deadline", dag_id, hours, evidence, remedy, dag_id)
    for file in report.parsing:
        if file.parse_seconds >= _SLOW_PARSE_SECONDS:
            runs = sum(tally.dags[dag_id].runs for dag_id in file.dag_ids if dag_id in tally.dags)
            evidence = (
                f"Takes {span(file.parse_seconds)} to execute, which each of its {runs:,} runs waited for at least once"
            )
            remedy = "Move slow imports and calls into the tasks: `tradewind lint` finds them"
            yield Finding(
                0,
                "parsing",
                file.file,
                runs * file.parse_seconds / HOUR,
                evidence,
                remedy,
                file.dag_ids[0],
            )
