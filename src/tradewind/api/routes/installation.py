"""The installation as a whole: its health, version, import errors and audit log."""

import re
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct
from starlette.responses import RedirectResponse, Response

from tradewind.api.paging import Paged, paged
from tradewind.api.routing import Call, Router
from tradewind.model.errors import Invalid, NotFound
from tradewind.queries import health
from tradewind.queries.dags import IMPORT_ERRORS, ImportFailure
from tradewind.queries.events import EVENTS, AuditEvent
from tradewind.queries.jobs import JOBS, Job
from tradewind.queries.listing import Search
from tradewind.version import AIRFLOW_VERSION, __version__

router = Router()


class Version(Struct):
    version: str = AIRFLOW_VERSION
    git_version: str | None = None
    tradewind_version: str = __version__


class ImportFailures(Struct):
    import_errors: list[ImportFailure]
    total_entries: int


class Jobs(Struct):
    jobs: list[Job]
    total_entries: int


class AuditEvents(Paged):
    event_logs: list[AuditEvent]


@router.route("GET", "/version", needs="public")
def get_version(call: Call) -> Version:
    return Version()


@router.route("GET", "/monitor/health", needs="public")
def get_health(call: Call) -> dict[str, Any]:
    return health.report(call.store)


@router.route("GET", "/jobs", lists=JOBS)
def get_jobs(call: Call, search: Search) -> Jobs:
    """The schedulers, triggerers, DAG processors and workers, and those but workers that ended in the last day."""
    with call.store.read() as db:
        return Jobs(*JOBS.page(db, search)[:2])


@router.route("GET", "/auth/login", status=307, needs="public")
def go_to_login(call: Call, next: str = "/") -> Response:
    """Leads to a page of the web interface, which asks for a login."""
    base = call.settings.base_url
    page = next.removeprefix(base) or "/"
    if not re.fullmatch(r"/(?!/)[^\\\s]*", page):
        raise Invalid("next must be a page of this server, such as /dags")
    prefix = urlsplit(base).path
    return RedirectResponse(page if page.startswith(f"{prefix}/") else prefix + page)


@router.route("GET", "/importErrors", lists=IMPORT_ERRORS)
def get_import_errors(call: Call, search: Search) -> ImportFailures:
    with call.store.read() as db:
        return ImportFailures(*IMPORT_ERRORS.page(db, search)[:2])


@router.route("GET", "/importErrors/{import_error_id}")
def get_import_error(call: Call, import_error_id: int) -> ImportFailure:
    with call.store.read() as db:
        if failure := IMPORT_ERRORS.first(db, id=import_error_id):
            return failure
    raise NotFound(f"there is no import error {import_error_id}: its file may have been mended, so list them again")


@router.route("GET", "/eventLogs", lists=EVENTS, cursors=True)
def get_event_logs(call: Call, search: Search) -> AuditEvents:
    with call.store.read() as db:
        return paged(AuditEvents, EVENTS.page(db, search), search)


@router.route("GET", "/eventLogs/{event_log_id}")
def get_event_log(call: Call, event_log_id: int) -> AuditEvent:
    with call.store.read() as db:
        if event := EVENTS.first(db, id=event_log_id):
            return event
    raise NotFound(f"there is no event {event_log_id}: list the eventLogs to see which exist")
