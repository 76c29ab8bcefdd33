"""Attempts that are out with workers, and the news of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.code import digest_of
from tradewind.model.errors import Invalid
from tradewind.model.remote import Errand, News
from tradewind.model.requests import Verdict
from tradewind.model.runs import AttemptId
from tradewind.store import notices
from tradewind.store import tables as t
from tradewind.store.database import Unavailable, store_of
from tradewind.store.statements import Prepared, binds

_a = t.assignment.c
IS_ATTEMPT = sa.and_(
    _a.dag_run_id == sa.bindparam("the_run"),
    _a.serial == sa.bindparam("the_serial"),
    _a.launch == sa.bindparam("the_launch"),
)
_COLUMNS = [
    "dag_run_id",
    "serial",
    "launch",
    "dag_id",
    "task_id",
    "executor",
    "pool",
    "pool_slots",
    "is_backfill",
    "digest",
    "log",
    "errand",
]
_ADD = Prepared(lambda _: t.assignment.insert().values(binds(t.assignment, _COLUMNS) | {"write_number": 0}).inline())
_REMOVE = Prepared(lambda _: t.assignment.delete().where(IS_ATTEMPT))
_REVOKE = Prepared(lambda _: t.assignment.delete().where(IS_ATTEMPT, _a.worker_id.is_(None)))
_STOP = Prepared(lambda _: t.assignment.update().where(IS_ATTEMPT).values(binds(t.assignment, ["stop"])))
_JUDGE = Prepared(
    lambda _: t.assignment.update().where(IS_ATTEMPT).values(binds(t.assignment, ["verdict"]) | {"pool_slots": 0})
)
_ERRAND = Prepared(lambda _: sa.select(_a.errand).where(IS_ATTEMPT, _a.worker_id.is_(None)))
_TELL = Prepared(lambda _: t.report.insert().values(binds(t.report, ["dag_id", "news"])).inline())
_TAKE_ALL = Prepared(lambda _: t.report.delete().returning(t.report.c.id, t.report.c.news))
_TAKE_MINE = Prepared(
    lambda _: (
        t.report.delete()
        .where(t.report.c.dag_id.in_(leased_by(sa.bindparam("scheduler"))))
        .returning(t.report.c.id, t.report.c.news)
    )
)


def leased_by(scheduler: Any) -> sa.Select[Any]:
    """The ids of its DAGs."""
    return sa.select(t.lease.c.dag_id).where(t.lease.c.scheduler_id == scheduler)


def named(attempt: AttemptId) -> dict[str, int]:
    return {"the_run": attempt.run, "the_serial": attempt.serial, "the_launch": attempt.launch}


def digest(credential: str) -> str:
    return digest_of(credential.encode())


def add(db: Connection, errands: Iterable[tuple[Errand, str, str, int, bool]]) -> None:
    """Each comes with its executor, its pool, the slots that it takes, and whether it is of a backfill."""
    rows, store = [], store_of(db)
    for errand, *place in errands:
        ticket, sealed = errand.ticket, store.encrypt(msgspec.json.encode(errand).decode())
        values = [
            *ticket.attempt,
            ticket.dag_id,
            ticket.task_id,
            *place,
            digest(ticket.credential),
            errand.start.log,
            sealed,
        ]
        rows.append(dict(zip(_COLUMNS, values, strict=True)))
    _ADD.run(db, rows)


def opened(db: Connection, errand: str) -> Errand:
    return msgspec.json.decode(store_of(db).decrypt(errand), type=Errand)


def unclaimed(db: Connection, attempt: AttemptId) -> Errand | None:
    return next((opened(db, errand) for (errand,) in _ERRAND.rows(db, **named(attempt))), None)


def revoke(db: Connection, attempt: AttemptId) -> bool:
    """Make its ticket worthless, unless a worker has been quicker."""
    return bool(_REVOKE.run(db, [named(attempt)]))


def stop(db: Connection, attempt: AttemptId, reason: str) -> None:
    _STOP.run(db, [named(attempt) | {"stop": reason}])


def judge(db: Connection, verdicts: Iterable[tuple[AttemptId, Verdict]]) -> None:
    _JUDGE.run(db, [named(each) | {"verdict": msgspec.json.encode(verdict).decode()} for each, verdict in verdicts])


def remove(db: Connection, attempts: Collection[AttemptId]) -> None:
    _REMOVE.run(db, [named(attempt) for attempt in attempts])


def tell(db: Connection, news: Iterable[tuple[str, News]]) -> None:
    """Post news, each with its DAG."""
    by_dag, store = defaultdict(list), store_of(db)
    for dag_id, item in news:
        by_dag[dag_id].append(item)
    rows = [{"dag_id": key, "news": store.encrypt(msgspec.json.encode(each).decode())} for key, each in by_dag.items()]
    if _TELL.run(db, rows):
        notices.wake(db, notices.NEWS_CHANNEL)


def take_news(db: Connection, scheduler: int) -> list[News]:
    rows = _TAKE_ALL.rows(db) if scheduler == notices.SOLE else _TAKE_MINE.rows(db, scheduler=scheduler)
    store = store_of(db)
    try:
        texts = [store.decrypt(news) for _, news in sorted(rows)]
    except Invalid:
        raise Unavailable(
            "another component uses a key that this one lacks: give all the same [core] fernet_key"
        ) from None
    return [item for text in texts for item in msgspec.json.decode(text, type=list[News])]
