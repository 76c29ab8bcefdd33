"""The processes that serve the installation, which Airflow calls jobs."""

from datetime import UTC, datetime
from typing import Literal, get_args

import sqlalchemy as sa
from msgspec import Struct

from tradewind.queries import filters as f
from tradewind.queries.health import SILENCE_LIMIT
from tradewind.queries.listing import Listing
from tradewind.store import tables as t
from tradewind.store.components import LIVE, Kind

_c = t.component.c
_KINDS: tuple[str, ...] = get_args(Kind)
_TYPE = sa.case({kind: kind.title().replace("_", "") + "Job" for kind in _KINDS}, value=_c.kind)
_STATE = sa.case((LIVE, "running"), else_="success")
_COLUMNS: dict[str, f.Expression] = {
    "id": _c.id,
    "state": _STATE,
    "job_type": _TYPE,
    "start_date": _c.started_at,
    "end_date": _c.ended_at,
    "latest_heartbeat": _c.seen_at,
    "hostname": _c.hostname,
}


class Job(Struct):
    id: int
    state: Literal["running", "success"]
    job_type: str
    start_date: datetime
    end_date: datetime | None
    latest_heartbeat: datetime
    hostname: str
    dag_id: str | None = None
    dag_display_name: str | None = None
    executor_class: str | None = None
    unixname: str | None = None
    team_names: list[str] = []
    bundle_names: list[str] | None = None


JOBS = Listing(
    t.component,
    lambda: sa.select(*(column.label(name) for name, column in _COLUMNS.items())),
    lambda _, rows: [Job(*row) for row in rows],
    {
        "job_state": f.equals(_STATE),
        "job_type": f.equals(_TYPE),
        "hostname": f.equals(_c.hostname),
        "is_alive": f.Filter(
            bool,
            lambda binds: (LIVE & (_c.seen_at > binds[1])).self_group() == binds[0],
            lambda alive, _: (alive, datetime.now(UTC) - SILENCE_LIMIT),
        ),
        **f.ranges("start_date", _c.started_at),
        **f.ranges("end_date", _c.ended_at),
        **dict.fromkeys(["dag_id", "executor_class"], f.matches_nothing()),
        "teams": f.matches_nothing(list[str]),
    },
    _COLUMNS | dict.fromkeys(["dag_id", "executor_class", "unixname"], _c.id),
)
