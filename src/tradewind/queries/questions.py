"""What tasks have asked of people, and the answers."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.model.errors import NotFound
from tradewind.model.states import TaskState
from tradewind.queries import filters as f
from tradewind.queries import instances, runs
from tradewind.queries.listing import Listing
from tradewind.queries.sql import JsonText
from tradewind.store import tables as t

_q, _i, _r = t.question.c, t.task_instance.c, t.dag_run.c


class Person(Struct):
    id: str
    name: str


class HumanInput(Struct, kw_only=True):
    options: tuple[str, ...]
    subject: str
    body: str | None
    defaults: tuple[str, ...] | None
    multiple: bool
    params: dict[str, Any]
    assigned_users: tuple[dict[str, str], ...]
    created_at: datetime
    responded_by_user: Person | None
    responded_at: datetime | None
    chosen_options: list[str] | None
    params_input: dict[str, Any]
    response_received: bool
    task_instance: instances.Instance


def _shape(db: Connection, rows: list[Any]) -> list[HumanInput]:
    return [
        HumanInput(
            options=row.asked.options,
            subject=row.asked.subject,
            body=row.asked.body,
            defaults=row.asked.defaults,
            multiple=row.asked.multiple,
            params=row.asked.params,
            assigned_users=row.asked.assigned_users,
            created_at=row.asked_at,
            responded_by_user=row.answered_by and Person(row.answered_by, row.answered_by),
            responded_at=row.answered_at,
            chosen_options=(row.answer or {}).get("chosen_options"),
            params_input=(row.answer or {}).get("params_input") or {},
            response_received=row.answered_at is not None,
            task_instance=instance,
        )
        for row, instance in zip(rows, instances.shape_instances(db, rows), strict=True)
    ]


def _of_instance(filters: f.Filters) -> f.Filters:
    same = sa.exists().where(_i.dag_run_id == _q.dag_run_id, _i.serial == _q.serial).correlate(t.question)

    def inside(each: f.Filter) -> f.Filter:
        return each._replace(where=lambda binds: same.where(each.where(binds)))

    return {name: inside(each) for name, each in filters.items()}


QUESTIONS = Listing(
    t.question,
    lambda: (
        instances.select_instances()
        .add_columns(_q.asked, _q.asked_at, _q.answer, _q.answered_at, _q.answered_by)
        .join_from(t.task_instance, t.question)
    ),
    _shape,
    {
        **f.internal(run_pk=f.equals(_q.dag_run_id, f.Int64), serial=f.equals(_q.serial, f.Int32)),
        **f.on_run(runs.RUN_FILTERS),
        **_of_instance(
            {
                "task_id": f.equals(_i.task_id),
                **f.patterns("task_id", _i.task_id),
                "map_index": f.equals(_i.map_index, f.Int32),
                **f.in_region(_i.map_index),
                "state": f.state_among(_i.state, TaskState, nullable=True),
            }
        ),
        "response_received": f.holds(_q.answered_at.is_not(None)),
        "responded_by_user_id": f.one_of(_q.answered_by),
        "responded_by_user_name": f.one_of(_q.answered_by),
        "subject_search": f.contains(JsonText(_q.asked, "subject")),
        "body_search": f.contains(JsonText(_q.asked, "body")),
        **f.ranges("created_at", _q.asked_at),
    },
    {
        "ti_id": _q.dag_run_id,
        "subject": JsonText(_q.asked, "subject"),
        "responded_at": _q.answered_at,
        "created_at": _q.asked_at,
        "responded_by_user_id": _q.answered_by,
        "responded_by_user_name": _q.answered_by,
        **{name: _r[name] for name in ["dag_id", "run_id", "run_after"]},
        "task_display_name": _i.task_id,
        "rendered_map_index": instances.MAP_LABEL,
        "task_instance_operator": _i.operator,
        "task_instance_state": _i.state,
    },
)


def get(db: Connection, dag_id: str, run_id: str, task_id: str, map_index: int) -> HumanInput:
    row = instances.locate(db, dag_id, run_id, task_id, map_index)
    if (question := QUESTIONS.first(db, run_pk=row.dag_run_id, serial=row.serial)) is None:
        raise NotFound(f"the task {task_id!r} has not asked for input: list the run's hitlDetails to see which have")
    return question
