"""What the web UI asks for beside the REST API."""

import functools
import gzip
import re
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal, cast

import msgspec
from msgspec import Meta, Struct
from starlette.responses import Response, StreamingResponse

from tradewind.api import live
from tradewind.api.inputs import Count
from tradewind.api.routing import Call, Handler, Router
from tradewind.insights.month import Month, month
from tradewind.model import jobs
from tradewind.model.connection_types import ConnectionType
from tradewind.model.states import RunState, RunType
from tradewind.queries import dags, health, instances, logs
from tradewind.queries.filters import Int32
from tradewind.queries.views import asset_graph, dag_list, grid, home, log_windows, structure, timings
from tradewind.queries.views.changes import News

router = Router("/ui")
_RUN = "/dags/{dag_id}/dagRuns/{dag_run_id}"
_LOG = _RUN + "/taskInstances/{task_id}/log"
RunCount = Annotated[int, Meta(ge=1, le=500)]


class DagList(Struct):
    dags: list[dag_list.DagRow]


class RecentRuns(Struct):
    # Oldest first.
    runs: dict[str, list[dag_list.RunBrief]]


class Timeline(Struct):
    bars: list[timings.Bar]


def _packed(handler: Handler) -> Handler:
    """For replies that reach megabytes, which over a VPN take far longer to send than to compress."""

    @functools.wraps(handler)
    def reply(call: Call, **arguments: Any) -> Response:
        body, headers = msgspec.json.encode(handler(call, **arguments)), {}
        if len(body) > 2**16 and "gzip" in call.request.headers.get("accept-encoding", ""):
            body, headers = gzip.compress(body, 1), {"content-encoding": "gzip"}
        return Response(body, headers=headers, media_type="application/json")

    return cast(Handler, reply)


@router.route("GET", "/home", needs="read")
def get_home(call: Call) -> home.Home:
    report = health.report(call.store)
    with call.store.read() as db:
        return home.home(db, report, datetime.now(UTC))


@router.route("GET", "/events", needs="read")
async def get_events(call: Call) -> Annotated[Response, News, "text/event-stream"]:
    """Server-sent events, each of which holds one of these."""
    return StreamingResponse(live.events(call), media_type="text/event-stream", headers={"x-accel-buffering": "no"})


@router.route("GET", "/dags")
@_packed
def get_dags(call: Call, dag_id: list[str] | None = None) -> DagList:
    with call.store.read() as db:
        return DagList(dag_list.rows(db, dag_id))


@router.route("GET", "/recentRuns", needs="read")
def get_recent_runs(call: Call, dag_id: list[str] | None = None) -> RecentRuns:
    readable = call.dags()
    with call.store.read() as db:
        return RecentRuns({each: dag_list.recent_runs(db, each) for each in dag_id or () if each in readable})


@router.route("GET", "/dags/{dag_id}/structure")
@_packed
def get_structure(
    call: Call, dag_id: str, dag_run_id: str | None = None, version_number: Int32 | None = None
) -> structure.Structure:
    with call.store.read() as db:
        return structure.structure(structure.version_of(db, dag_id, dag_run_id, version_number))


@router.route("GET", "/dags/{dag_id}/code")
def get_code(
    call: Call, dag_id: str, dag_run_id: str | None = None, version_number: Int32 | None = None, file: str | None = None
) -> structure.SourceFiles:
    with call.store.read() as db:
        return structure.source_files(db, structure.version_of(db, dag_id, dag_run_id, version_number), file)


@router.route("GET", "/dags/{dag_id}/grid")
@_packed
def get_grid(
    call: Call,
    dag_id: str,
    limit: RunCount = 25,
    offset: Count = 0,
    state: RunState | None = None,
    run_type: RunType | None = None,
    around: str | None = None,
) -> grid.Grid:
    """With `around`, the page that holds that run."""
    with call.store.read() as db:
        return grid.grid(db, dag_id, limit, offset, state, run_type, around)


@router.route("GET", "/dags/{dag_id}/durations")
def get_durations(call: Call, dag_id: str, limit: RunCount = 50, task_id: str | None = None) -> timings.Durations:
    with call.store.read() as db:
        dags.require(db, dag_id)
        return timings.durations(db, dag_id, limit, task_id)


@router.route("GET", "/dags/{dag_id}/calendar/{year}/{month_number}")
def get_calendar(
    call: Call,
    dag_id: str,
    year: Annotated[int, Meta(ge=1900, le=8999)],
    month_number: Annotated[int, Meta(ge=1, le=12)],
    timezone: str = "UTC",
) -> Month:
    from tradewind.executors.once import Timetables

    with Timetables(call.settings, call.store) as timetables:
        return month(call.store, timetables, dag_id, date(year, month_number, 1), timezone, datetime.now(UTC))


@router.route("GET", _RUN + "/timeline")
@_packed
def get_timeline(call: Call, dag_id: str, dag_run_id: str, task_id: str | None = None) -> Timeline:
    with call.store.read() as db:
        return Timeline(timings.bars(db, dag_id, dag_run_id, task_id))


@router.route("GET", _LOG)
@_packed
def get_log(
    call: Call,
    dag_id: str,
    dag_run_id: str,
    task_id: str,
    map_index: Int32 = -1,
    try_number: Count | None = None,
    start: Count | None = None,
    end: Count | None = None,
    at: Literal["error"] | None = None,
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 1000,
    contains: str = "",
    level: log_windows.Level = "debug",
) -> log_windows.LogWindow:
    """The lines from `start` on, those before `end`, those around the first error, or else the last."""
    log, try_number = _log(call, dag_id, dag_run_id, task_id, map_index, try_number)
    wanted = log_windows.Wanted(limit, contains, level)
    if (error_at := log_windows.first_error(log) if at else None) is not None:
        found = log_windows.around(log, error_at, wanted)
    elif start is not None:
        found = log_windows.after(log, start, wanted)
    else:
        found = log_windows.before(log, log.size if end is None else end, wanted)
    return log_windows.LogWindow(
        try_number=try_number, size=log.size, growing=log.growing, error_at=error_at, **found._asdict()
    )


@router.route("GET", _LOG + "/download")
def download_log(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, map_index: Int32 = -1, try_number: Count | None = None
) -> Annotated[Response, "text/plain"]:
    log, try_number = _log(call, dag_id, dag_run_id, task_id, map_index, try_number)
    parts = [dag_id, dag_run_id, task_id, *[str(map_index)] * (map_index >= 0), f"try{try_number}"]
    name = "-".join(re.sub(r"[^\w.-]", "_", part[:60], flags=re.ASCII) for part in parts)
    headers = {"content-disposition": f'attachment; filename="{name}.log"', "content-length": str(log.size)}
    return StreamingResponse(log.blocks(0, log.size), media_type="text/plain", headers=headers)


def _log(
    call: Call, dag_id: str, run_id: str, task_id: str, map_index: int, try_number: int | None
) -> tuple[logs.Log, int]:
    if try_number is None:
        with call.store.read() as db:
            try_number = int(instances.locate(db, dag_id, run_id, task_id, map_index).try_number)
    return logs.of_try(call.store, call.settings, dag_id, run_id, task_id, map_index, try_number), try_number


@router.route("GET", "/assets")
@_packed
def get_assets(call: Call) -> asset_graph.AssetGraph:
    with call.store.read() as db:
        return asset_graph.asset_graph(db)


@router.route("GET", "/connectionTypes", needs="Op")
def get_connection_types(call: Call) -> list[ConnectionType]:
    from tradewind.executors.once import Questions

    seconds = call.settings.core.extension_timeout
    failure = "the installed providers could not be asked for their Connection types"
    with Questions(call.settings, call.store) as questions:
        return questions.value(jobs.ListConnectionTypes(), list[ConnectionType], seconds, failure)
