"""Backfills."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct
from sqlalchemy import Connection

from tradewind.api import inputs
from tradewind.api.errors import Refused
from tradewind.api.routing import Call, Router
from tradewind.operations import backfills as operations
from tradewind.operations.draining import set_state
from tradewind.queries.backfills import BACKFILL_RUNS, BACKFILLS, Backfill, BackfillRun
from tradewind.queries.filters import Int64
from tradewind.queries.listing import Search
from tradewind.schedules import Slot

router = Router("/api/v2/backfills")
Limit = Annotated[int, Meta(ge=1, le=operations.MAX_SLOTS)]


class BackfillBody(inputs.Body):
    dag_id: str
    # Text, since Airflow takes a bare date here too.
    from_date: str
    to_date: str
    run_backwards: bool = False
    dag_run_conf: dict[str, Any] | None = None
    reprocess_behavior: operations.Reprocess = "none"
    max_active_runs: Limit = operations.DEFAULT_ACTIVE_RUNS
    run_on_latest_version: bool | None = None
    drain_dag: bool = False


class BackfillPatch(inputs.Body):
    max_active_runs: Limit


class Backfills(Struct):
    backfills: list[Backfill]
    total_entries: int


class BackfillRuns(Struct):
    backfill_dag_runs: list[BackfillRun]
    total_entries: int


class PlannedRun(Struct):
    logical_date: datetime
    partition_key: str | None = None
    partition_date: datetime | None = None


class DryRun(Struct):
    backfills: list[PlannedRun]
    total_entries: int


def _stored(db: Connection, backfill_id: int) -> Backfill:
    if (backfill := BACKFILLS.first(db, id=backfill_id)) is None:
        raise operations.unknown(backfill_id)
    return backfill


@contextlib.contextmanager
def _asked(call: Call, body: BackfillBody) -> Iterator[tuple[operations.Request, list[Slot]]]:
    from tradewind.executors.once import Timetables

    request = operations.Request(
        body.dag_id,
        inputs.parameter([body.from_date], datetime, ("body", "from_date")),
        inputs.parameter([body.to_date], datetime, ("body", "to_date")),
        body.reprocess_behavior,
        body.max_active_runs,
        backwards=body.run_backwards,
        conf=body.dag_run_conf,
        latest_code=body.run_on_latest_version is not False,
    )
    try:
        with Timetables(call.settings, call.store) as timetables:
            slots = operations.slots_of(call.store, request, timetables)
        yield request, slots
    except operations.Unworkable as error:
        raise Refused(422, str(error)) from None


@router.route("GET", "", lists=BACKFILLS)
def list_backfills(call: Call, search: Search) -> Backfills:
    with call.store.read() as db:
        return Backfills(*BACKFILLS.page(db, search)[:2])


@router.route("POST", "")
def create_backfill(call: Call, body: BackfillBody) -> Backfill:
    with _asked(call, body) as (request, slots), call.store.write() as db:
        if body.drain_dag:
            set_state(db, call.by, [body.dag_id], "draining")
        return _stored(db, operations.create(db, call.by, request, slots))


@router.route("POST", "/dry_run")
def create_backfill_dry_run(call: Call, body: BackfillBody) -> DryRun:
    with _asked(call, body) as (request, slots), call.store.read() as db:
        planned = [PlannedRun(step.slot.start) for step in operations.plan(db, request, slots) if not step.passed_over]
    return DryRun(planned, len(planned))


@router.route("GET", "/{backfill_id}")
def get_backfill(call: Call, backfill_id: Int64) -> Backfill:
    with call.store.read() as db:
        return _stored(db, backfill_id)


@router.route("GET", "/{backfill_id}/dag_runs", lists=BACKFILL_RUNS)
def list_backfill_dag_runs(call: Call, backfill_id: Int64, search: Search) -> BackfillRuns:
    with call.store.read() as db:
        page = BACKFILL_RUNS.page(db, search.within(backfill_id=backfill_id))
        if not page.items:
            _stored(db, backfill_id)
    return BackfillRuns(*page[:2])


@router.route("PATCH", "/{backfill_id}")
def patch_backfill(call: Call, backfill_id: Int64, body: BackfillPatch) -> Backfill:
    with call.store.write() as db:
        operations.set_max_active_runs(db, call.by, backfill_id, body.max_active_runs)
        return _stored(db, backfill_id)


@router.route("PUT", "/{backfill_id}/pause", "/{backfill_id}/unpause")
def pause_backfill(call: Call, backfill_id: Int64) -> Backfill:
    with call.store.write() as db:
        operations.set_paused(db, call.by, backfill_id, call.route.endswith("/pause"))
        return _stored(db, backfill_id)


@router.route("PUT", "/{backfill_id}/cancel")
def cancel_backfill(call: Call, backfill_id: Int64) -> Backfill:
    with call.store.write() as db:
        operations.cancel(db, call.by, backfill_id)
        return _stored(db, backfill_id)
