"""The processes that serve an installation, and how one is found to be dead."""

import os
import socket
import time
from collections.abc import Callable, Collection
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.errors import Invalid
from tradewind.model.remote import Gone, News
from tradewind.model.runs import AttemptId
from tradewind.store import assignments, notices
from tradewind.store import tables as t
from tradewind.store.database import Store, Unavailable
from tradewind.store.statements import Prepared

Kind = Literal["scheduler", "triggerer", "dag_processor", "api_server", "worker"]
# The seconds between heartbeats, and the lease: of a component that others stand in for, and under `standalone`.
_SHARED, _ALONE = (2, 10), (10, 30)
_KEPT_AFTER_END = timedelta(days=1)
_c = t.component.c
LIVE = _c.ended_at.is_(None)
_IS_ME = (_c.id == sa.bindparam("the_id")) & LIVE
_RENEW = Prepared(
    lambda _: t.component.update().where(_IS_ME).values(seen_at=sa.bindparam("now", type_=_c.seen_at.type))
)
_FENCE = Prepared(lambda _: sa.select(_c.id).where(_IS_ME).with_for_update(read=True))
_OF_KIND = Prepared(lambda _: sa.select(_c.id).where(_c.kind == sa.bindparam("kind"), LIVE).order_by(_c.id))
_BEATS = Prepared(lambda _: sa.select(_c.id, _c.seen_at, _c.lease_seconds).where(LIVE))


class Deposed(Unavailable):
    """The others have given this process up, so it must forget what it was doing and join anew."""


def join(db: Connection, kind: Kind, lease_seconds: float, **columns: Any) -> int:
    now = datetime.now(UTC)
    row = {"kind": kind, "hostname": socket.gethostname(), "pid": os.getpid(), "started_at": now, "seen_at": now}
    statement = t.component.insert().values(row | columns | {"lease_seconds": lease_seconds}).returning(_c.id)
    return int(db.execute(statement).scalar_one())


def renew(db: Connection, component: int) -> bool:
    return bool(_RENEW.run(db, [{"the_id": component, "now": datetime.now(UTC)}]))


def live(db: Connection, kind: Kind) -> list[int]:
    """The oldest first."""
    return [component for (component,) in _OF_KIND.rows(db, kind=kind)]


def end(db: Connection, components: Collection[int], how: str = "has left") -> None:
    """Set free all that they had. The attempts of a worker run again."""
    gone = db.execute(sa.select(_c.id, _c.kind, _c.hostname).where(_c.id.in_(components), LIVE).with_for_update()).all()
    for component, kind, hostname in gone:
        if kind == "worker":
            a, news = t.assignment.c, Gone(f"its worker on {hostname} {how}", lost=True)
            held = db.execute(sa.select(a.dag_id, a.dag_run_id, a.serial, a.launch).where(a.worker_id == component))
            assignments.tell(db, [(dag_id, News(AttemptId(*attempt), news)) for dag_id, *attempt in held])
            db.execute(t.component.delete().where(_c.id == component))
        else:
            db.execute(t.component.update().where(_c.id == component).values(ended_at=datetime.now(UTC)))
            db.execute(t.lease.delete().where(t.lease.c.scheduler_id == component))
            db.execute(t.notice.delete().where(t.notice.c.recipient == component))
            notices.post(db, "members")


def end_all(db: Connection, *kinds: Kind) -> None:
    """For one who knows that they are gone."""
    end(db, [component for kind in kinds for component in live(db, kind)])


def owner_of(name: str, members: Collection[int]) -> int | None:
    """Everyone works this out alike, and a change of members moves only what it must."""
    from hashlib import blake2b

    return max(members, key=lambda member: blake2b(f"{member} {name}".encode(), digest_size=8).digest(), default=None)


class Membership:
    """A process's own row. With `shared`, each of the store's transactions first makes sure that it still stands.

    Clocks need not agree: a lease has run out once this process has itself seen it unrenewed for that long.
    """

    def __init__(self, store: Store, kind: Kind, shared: bool, clock: Callable[[], float] = time.monotonic) -> None:
        self._store, self._kind, self.is_shared, self._clock = store, kind, shared, clock
        self._pause, self._lease = _SHARED if shared else _ALONE
        self._seen: dict[int, tuple[datetime, float]] = {}
        self.id, self.due_at = 0, clock()
        if shared:
            store.yield_to_others(self._lease / 2)

    def beat(self) -> None:
        """Join or renew, and give up whoever has fallen silent."""
        seen, self._seen = self._seen, {}  # An outage keeps the others from renewing too, so it starts the count anew.
        if self.is_shared:
            self._store.end_stalled()
        if not self.id:
            self._join()
        with self._store.write() as db:
            if not renew(db, self.id):
                self._depose()
            now, beats = self._clock(), _BEATS.rows(db)
            seen = {each: seen[each] if seen.get(each, (None,))[0] == at else (at, now) for each, at, _ in beats}
            for each, at, lease in beats:
                if now - seen[each][1] >= lease:
                    # One that is inside a transaction is alive, or else that is about to be ended.
                    idle = sa.select(_c.id).where(_c.id == each, _c.seen_at == at).with_for_update(skip_locked=True)
                    end(db, db.scalars(idle).all(), f"was not heard from for {lease:g} s")
        self._seen, self.due_at = seen, now + self._pause

    def _join(self) -> None:
        listens = self.is_shared and self._kind in notices.LISTENERS
        with self._store.write() as db:
            if listens and not self._store.is_sqlite:
                # Whoever is posting a notice at this moment would leave this process out.
                db.exec_driver_sql("LOCK TABLE notice IN SHARE ROW EXCLUSIVE MODE")
            if listens:
                db.execute(t.notice.delete().where(t.notice.c.recipient == notices.SOLE))
            elif not self.is_shared:
                end_all(db, *["scheduler", "triggerer"] if self._kind == "scheduler" else [self._kind])
            db.execute(t.component.delete().where(_c.ended_at < datetime.now(UTC) - _KEPT_AFTER_END))
            joined = join(db, self._kind, self._lease, is_shared=self.is_shared, key_sample=self._key_sample(db))
            if listens:
                notices.post(db, "members")
        self.id, self._store.fence = joined, self._fence if self.is_shared else None

    def _key_sample(self, db: Connection) -> str | None:
        if not self.is_shared:
            return None
        recent = _c.seen_at > datetime.now(UTC) - timedelta(seconds=self._lease)
        for other in db.execute(sa.select(t.component).where(LIVE, recent, _c.key_sample.is_not(None))):
            try:
                self._store.decrypt(other.key_sample)
            except Invalid:
                raise Invalid(
                    f"the {other.kind} on {other.hostname} has another key: give all the same [core] fernet_key"
                ) from None
        return self._store.encrypt("")

    def _fence(self, db: Connection) -> None:
        if not _FENCE.rows(db, the_id=self.id):
            self._depose()

    def _depose(self) -> None:
        self.id, self._store.fence, self.due_at = 0, None, self._clock()
        raise Deposed(f"this {self._kind} was silent for over {self._lease} s, so its work has gone to others")

    def leave(self) -> None:
        self._store.fence = None
        with self._store.write() as db:
            end(db, [self.id])
