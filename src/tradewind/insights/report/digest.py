"""The mail that tells each owner what failed or was retried in the last day."""

import html
import logging
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from urllib.parse import unquote

from tradewind.config import Settings
from tradewind.executors.once import Questions
from tradewind.insights.catalog import known_dags
from tradewind.insights.report.scan import Error
from tradewind.insights.report.summaries import days_of
from tradewind.model.dag import DagDef
from tradewind.model.jobs import SendMail
from tradewind.model.runs import page_of
from tradewind.store.database import Store

log = logging.getLogger(__name__)
_MOST_LINES = 100


class Sent(NamedTuple):
    owner: str
    to: tuple[str, ...]
    tasks: int
    error: str | None


def addresses(dag: DagDef, owner: str) -> tuple[str, ...]:
    """Each DAG says where its own failures may go."""
    if (link := dag.owner_links.get(owner, "")).lower().startswith("mailto:"):
        return (unquote(link[7:].partition("?")[0]),)
    if "@" in owner[1:]:
        return (owner,)
    emails = dag.default_args.get("email") or ()
    return tuple(sorted(map(str, emails))) if isinstance(emails, list | tuple) else (str(emails),)


def send_digests(settings: Settings, store: Store, now: datetime | None = None) -> list[Sent]:
    """An owner with nothing to hear of gets no mail."""
    now = now or datetime.now(UTC)
    with store.read() as db:
        known = known_dags(db)
    digests: dict[tuple[str, tuple[str, ...]], dict[tuple[str, str], list[Error]]] = defaultdict(dict)
    for dag_id, days in days_of(store, known, now - timedelta(days=1), now):
        graph = known[dag_id].graph
        for error in (error for day in days.values() for error in day.errors if error.task_id in graph.tasks):
            owner = graph.tasks[error.task_id].owner
            digests[owner, addresses(graph.dag, owner)].setdefault((dag_id, error.task_id), []).append(error)
    sent = []
    with Questions(settings, store) as questions:
        for (owner, to), tasks in sorted(digests.items()):
            problem: str | None = "no address: give the owner a mailto: link, or the DAG an email in its default_args"
            if to:
                problem = questions.ask(_mail(settings, owner, to, tasks), settings.core.extension_timeout).error
            sent.append(Sent(owner, to, len(tasks), problem))
    return sent


def send_daily(settings: Settings, store: Store) -> None:
    for sent in send_digests(settings, store):
        if sent.error:
            log.warning("The digest for %s was not sent: %s", sent.owner, sent.error)


def _mail(settings: Settings, owner: str, to: tuple[str, ...], tasks: dict[tuple[str, str], list[Error]]) -> SendMail:
    lines = []
    for (dag_id, task_id), errors in tasks.items():
        last = max(errors, key=lambda error: error.last_at)
        final, tries = sum(error.final for error in errors), sum(error.tries for error in errors)
        address = html.escape(settings.base_url + page_of(dag_id, last.run_id))
        name = f'<a href="{address}">{html.escape(f"{dag_id}.{task_id}")}</a>'
        lines.append((final, tries, [name, final, tries - final, last.cause, html.escape(last.text or last.signature)]))
    lines.sort(key=lambda line: line[:2], reverse=True)
    failed = sum(1 for final, _, _ in lines if final)
    summary = f"in the last day, tasks of {owner} that failed: {failed}; that needed another try: {len(lines) - failed}"
    head = "".join(f'<th align="left">{name}</th>' for name in ("Task", "Failed", "Tried again", "Cause", "Last error"))
    rows = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>\n" for _, _, cells in lines[:_MOST_LINES])
    rest = f"<p>There are {len(lines) - _MOST_LINES} more in the report.</p>\n" if len(lines) > _MOST_LINES else ""
    body = f'<p>I{html.escape(summary[1:])}.</p>\n<table cellpadding="4">\n<tr>{head}</tr>\n{rows}</table>\n{rest}'
    return SendMail(
        to=to, subject=f"Tradewind digest for {owner}: {failed} failed, {len(lines) - failed} retried", html=body
    )
