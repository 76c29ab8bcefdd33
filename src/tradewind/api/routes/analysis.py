"""The report, the estate graph and the critical path."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta
from starlette.responses import Response

from tradewind.api.routing import Call, Router

if TYPE_CHECKING:
    import tradewind.insights.estate
    import tradewind.insights.path
    import tradewind.insights.report.results

router = Router()
Report: TypeAlias = "tradewind.insights.report.results.Report"
Estate: TypeAlias = "tradewind.insights.estate.Estate"
CriticalPath: TypeAlias = "tradewind.insights.path.CriticalPath"
Csv: TypeAlias = Annotated[Response, "text/csv"]
_ROWS = 500


@router.route("GET", "/insights/report", needs="read")
def get_report(
    call: Call,
    from_date: str | None = None,
    to_date: str | None = None,
    days: float | None = None,
    by: Literal["dag", "task", "owner", "tag"] = "dag",
    dag_id: list[str] | None = None,
    owner: list[str] | None = None,
    tag: list[str] | None = None,
    compare: bool = False,
    compare_from: str | None = None,
    compare_to: str | None = None,
    timezone: str | None = None,
    sort: str = "failure_rate",
    limit: Annotated[int, Meta(ge=1)] | None = None,
    format: Literal["json", "csv", "html"] = "json",
    section: Literal["findings", "rows", "failures", "slower", "pools", "assets", "parsing", "days"] = "rows",
) -> Csv | Annotated[Response, "text/html"] | Report:
    """How DAGs fared over a period, and what to fix first. Except in CSV, a section has 500 rows by default."""
    from tradewind.insights import apart, report, sheets
    from tradewind.insights.report.page import page

    question = report.Question(
        from_date,
        to_date,
        days,
        by,
        dag_id or (),
        owner or (),
        tag or (),
        compare,
        compare_from,
        compare_to,
        timezone,
        sort,
    )
    question = question._replace(limit=limit or (None if format == "csv" else _ROWS))
    found = msgspec.json.decode(apart.ask(call.settings, call.store, question), type=report.Report)
    if format == "html":
        return _download("report.html", page(found, sheets.zone_of(call.settings, timezone)))
    return _csv("report", found, section) if format == "csv" else found


@router.route("GET", "/insights/estate", needs="read")
def get_estate(
    call: Call,
    dag_id: str | None = None,
    task_id: str | None = None,
    format: Literal["json", "csv"] = "json",
    section: Literal["problems", "downstream", "edges", "tables", "dags"] = "edges",
) -> Csv | Estate:
    """How DAGs depend on each other. `downstream` is that of the DAG or task named, or else of the latest failures."""
    from tradewind.insights.estate import survey

    with call.store.read() as db:
        found = survey(db, dag_id, task_id)
    return _csv("estate", found, section) if format == "csv" else found


@router.route("GET", "/insights/criticalPath", needs="read")
def get_critical_path(
    call: Call,
    dag_id: str | None = None,
    task_id: str | None = None,
    asset: str | None = None,
    dag_run_id: str | None = None,
    on: str | None = None,
    shorten: list[str] | None = None,
    timezone: str | None = None,
    format: Literal["json", "csv"] = "json",
    section: Literal["steps", "parts", "slack", "in_flight"] = "steps",
) -> Csv | CriticalPath:
    """The chain that decided when a run, a task or an asset was done. With none named, the runs in flight."""
    from tradewind.insights import path, sheets

    goal = path.Goal(dag_id, task_id, asset, dag_run_id, on, shorten or ())
    with call.store.read() as db:
        found = path.critical_path(db, goal, sheets.zone_of(call.settings, timezone))
    return _csv("critical-path", found, section) if format == "csv" else found


def _csv(name: str, result: Any, section: str) -> Response:
    from tradewind.insights.sheets import exact
    from tradewind.queries.spreadsheets import as_csv

    return _download(f"{name}-{section}.csv", as_csv(exact(getattr(result, section))))


def _download(name: str, text: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(text, media_type=f"text/{name.rpartition('.')[2]}", headers=headers)
