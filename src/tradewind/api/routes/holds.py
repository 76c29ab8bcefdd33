"""Holds, bypasses and maintenance windows."""

from datetime import UTC, datetime

from msgspec import Struct

from tradewind.api import inputs
from tradewind.api.routing import Call, Router
from tradewind.operations import holds
from tradewind.rules.holds import Hold, Kind

router = Router("/api/v2/holds")


class HoldBody(inputs.Body):
    reason: str
    kind: Kind = "hold"
    dag_id: str | None = None
    tag: str | None = None
    task_id: str | None = None
    run_id: str | None = None
    starts_at: datetime | None = None
    expires_at: datetime | None = None


class Holds(Struct):
    holds: list[Hold]
    total_entries: int


@router.route("GET", "", needs="read")
def get_holds(call: Call) -> Holds:
    with call.store.read() as db:
        return Holds(found := holds.current(db), len(found))


@router.route("POST", "", status=201, needs="edit")
def post_hold(call: Call, body: HoldBody) -> Hold:
    _check_window(call, body.tag)
    starts_at, expires_at = (at and at.replace(tzinfo=at.tzinfo or UTC) for at in (body.starts_at, body.expires_at))
    with call.store.write() as db:
        return holds.place(
            db, call.by, body.kind, body.reason, dag_id=body.dag_id, tag=body.tag, task_id=body.task_id,
            run_id=body.run_id, starts_at=starts_at, expires_at=expires_at,
        )  # fmt: skip


@router.route("DELETE", "/{hold_id}", needs="edit")
def delete_hold(call: Call, hold_id: int) -> None:
    with call.store.write() as db:
        _check_window(call, holds.get(db, hold_id).tag)
        holds.release(db, call.by, hold_id)


def _check_window(call: Call, tag: str | None) -> None:
    """It also reaches the DAGs that get the tag later."""
    if tag is not None and "Op" not in call.rights.roles:
        raise call.rights.refusal("place or release a maintenance window", "the role Op")
