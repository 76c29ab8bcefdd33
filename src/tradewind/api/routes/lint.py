"""The findings of `tradewind lint` in the installation's own files."""

import threading
import time
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec.structs import replace
from starlette.responses import JSONResponse, Response

from tradewind.api.routing import Call, Router
from tradewind.model.code import name_in_snapshot
from tradewind.model.errors import Conflict
from tradewind.store import installation

if TYPE_CHECKING:
    import tradewind.lint

router = Router()
_SARIF = "application/sarif+json"
_linting = threading.Lock()
# Those who wait for it take up the threads that serve all reads.
_waiting = threading.Semaphore(4)
# Linting executes every file, so it is done once for each snapshot, and again after a while for Variables' sake.
_FRESH_SECONDS = 600
_latest: dict[object, "tradewind.lint.LintReport"] = {}


@router.route("GET", "/lint", needs="read")
def get_lint(
    call: Call,
    dag_id: list[str] | None = None,
    rule: list[str] | None = None,
    format: Literal["json", "csv", "sarif"] = "json",
) -> Annotated[Response, "text/csv", _SARIF] | "tradewind.lint.LintReport":
    from tradewind import lint
    from tradewind.lint import formats
    from tradewind.queries.spreadsheets import as_csv

    rules, readable, report = lint.known(rule or ()), call.dags(), _report(call)
    shown = []
    for found in (one for one in report.findings if not rules or one.rule in rules):
        dags = {name: tasks for name, tasks in found.dags.items() if name in readable and name in (dag_id or [name])}
        # A file that does not load may hold any DAG.
        if dags or not (found.dags or dag_id or not readable.is_everything):
            file = name_in_snapshot(found.file, call.settings.code_folders) or found.file
            shown.append(replace(found, dags=dags, file=file))
    if format == "csv":
        return Response(as_csv(formats.rows(shown)), media_type="text/csv")
    return (
        JSONResponse(formats.sarif(shown), media_type=_SARIF) if format == "sarif" else replace(report, findings=shown)
    )


def _report(call: Call) -> "tradewind.lint.LintReport":
    from tradewind.executors.once import follow_latest
    from tradewind.lint import lint

    if not _waiting.acquire(blocking=False):
        raise Conflict("the files are being linted: ask again in a moment")
    try:
        with call.store.read() as db:
            follow_latest(call.settings, db)
            snapshot = installation.get(db, "snapshot"), time.monotonic() // _FRESH_SECONDS
        with _linting:
            if snapshot not in _latest:
                _latest.clear()
                _latest[snapshot] = lint(call.settings, store=call.store)
            return _latest[snapshot]
    finally:
        _waiting.release()
