"""The audit log."""

import json
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from tradewind.queries import filters as f
from tradewind.queries.listing import Listing
from tradewind.store import tables as t

_e, _r = t.audit_event.c, t.dag_run.c


class AuditEvent(Struct, kw_only=True):
    event_log_id: int
    when: datetime
    task_instance_id: str | None = None
    dag_id: str | None
    task_id: str | None
    run_id: str | None
    map_index: int | None
    try_number: int | None = None
    event: str
    logical_date: datetime | None
    owner: str
    owner_display_name: str
    extra: str | None
    dag_display_name: str | None
    task_display_name: str | None
    team_name: str | None = None


def _event(row: Any) -> AuditEvent:
    return AuditEvent(
        event_log_id=row.id,
        when=row.at,
        dag_id=row.dag_id,
        task_id=row.task_id,
        run_id=row.run_id,
        map_index=row.map_index,
        event=row.event,
        logical_date=row.logical_date,
        owner=row.actor,
        owner_display_name=row.actor,
        extra=row.extra and json.dumps(row.extra),
        dag_display_name=row.display_name,
        task_display_name=row.task_id,
    )


_TEXTS = {name: _e[name] for name in ["dag_id", "task_id", "run_id", "event"]}
_TEXTS |= {"owner": _e.actor, "owner_display_name": _e.actor}

EVENTS = Listing(
    t.audit_event,
    lambda: (
        sa.select(t.audit_event, t.dag.c.display_name, _r.logical_date)
        .outerjoin_from(t.audit_event, t.dag, t.dag.c.dag_id == _e.dag_id)
        .outerjoin(t.dag_run, (_r.dag_id == _e.dag_id) & (_r.run_id == _e.run_id))
    ),
    lambda _, rows: [_event(row) for row in rows],
    {
        "id": f.equals(_e.id, f.Int64),
        **{name: f.equals(column) for name, column in _TEXTS.items()},
        **{name: each for text, column in _TEXTS.items() for name, each in f.patterns(text, column).items()},
        "map_index": f.equals(_e.map_index, f.Int32),
        **f.in_region(_e.map_index),
        "included_events": f.one_of(_e.event),
        "excluded_events": f.none_of(_e.event),
        "before": f.Filter(datetime, lambda binds: _e.at < binds[0]),
        "after": f.Filter(datetime, lambda binds: _e.at > binds[0]),
        **dict.fromkeys(["try_number", "task_instance_id"], f.matches_nothing()),
        "teams": f.matches_nothing(list[str]),
    },
    {
        **dict.fromkeys(["id", "event_log_id"], _e.id),
        **dict.fromkeys(["dttm", "when"], _e.at),
        **_TEXTS,
        "logical_date": _r.logical_date,
        "extra": sa.type_coerce(_e.extra, sa.Text),
    },
)
