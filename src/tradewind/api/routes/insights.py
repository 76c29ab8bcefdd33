"""Tradewind's own answers: why something waits, and what will run."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

from starlette.responses import Response

from tradewind.api.routing import Call, Router
from tradewind.queries.filters import Int32

if TYPE_CHECKING:
    import tradewind.insights.forecast
    import tradewind.insights.why

router = Router()
Why: TypeAlias = "tradewind.insights.why.Answer"
_RUN = "/dags/{dag_id}/dagRuns/{dag_run_id}"


@router.route("GET", "/dags/{dag_id}/why")
def get_why_dag(call: Call, dag_id: str) -> Why:
    return _why(call, dag_id)


@router.route("GET", _RUN + "/why")
def get_why_run(call: Call, dag_id: str, dag_run_id: str) -> Why:
    return _why(call, dag_id, dag_run_id)


@router.route("GET", _RUN + "/taskInstances/{task_id}/why")
def get_why_instance(call: Call, dag_id: str, dag_run_id: str, task_id: str, map_index: Int32 | None = None) -> Why:
    return _why(call, dag_id, dag_run_id, task_id, map_index)


def _why(
    call: Call, dag_id: str, run_id: str | None = None, task_id: str | None = None, map_index: int | None = None
) -> Why:
    from tradewind.insights import why

    with call.store.read() as db:
        return why.explain(db, call.settings, why.Subject(dag_id, run_id, task_id, map_index))


@router.route("GET", "/forecast")
def get_forecast(
    call: Call,
    dag_id: list[str] | None = None,
    from_date: str | None = None,
    to_date: str | None = None,
    timezone: str | None = None,
    explain: bool = False,
    format: Literal["json", "ical"] = "json",
) -> Annotated[Response, "text/calendar"] | "tradewind.insights.forecast.Forecast":
    from tradewind.executors.once import Timetables
    from tradewind.insights.calendars import icalendar
    from tradewind.insights.forecast import Span, forecast

    with Timetables(call.settings, call.store) as timetables:
        found = forecast(call.store, timetables, dag_id or [], Span(from_date, to_date, timezone), explain=explain)
    if format == "ical":
        return Response(icalendar(found, datetime.now(UTC)), media_type="text/calendar")
    return found
