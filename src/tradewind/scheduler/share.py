"""Which DAGs are this scheduler's, where there may be several."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.store import components, notices
from tradewind.store import tables as t
from tradewind.store.assignments import leased_by
from tradewind.store.runs import Stale
from tradewind.store.statements import upsert

_l, _PAST = t.lease.c, (t.dag_run, t.assignment)


class Share:
    """Everyone knows who should have a DAG. It changes hands when its holder lets go, or is given up."""

    def __init__(self, member: int) -> None:
        self._me = member
        self.members: list[int] = []
        self._held: set[str] = set()

    def covers(self, dag_id: Any) -> Any:
        """The SQL condition for rows of this scheduler's DAGs."""
        return dag_id.in_(leased_by(self._me)) if self._me else sa.true()

    def balance(self, db: Connection, busy: set[str]) -> bool:
        """Take what is free and due to it, and let go of the rest. False if it had to keep some `busy` DAG for now."""
        if not self._me:
            return True
        due, leases = self._survey(db)
        self._held = {dag_id for dag_id, holder in leases.items() if holder == self._me}
        if surplus := self._held - due - busy:
            db.execute(t.lease.delete().where(_l.dag_id == sa.bindparam("dag")), [{"dag": each} for each in surplus])
            notices.post(db, "members")
        if free := sorted(due - leases.keys()):
            db.execute(upsert(db, t.lease), [{"dag_id": dag_id, "scheduler_id": self._me} for dag_id in free])
        self._held = set(db.scalars(leased_by(self._me)))
        return self._held <= due

    def check(self, db: Connection, busy: set[str]) -> bool:
        """Have everything read afresh if DAGs can change hands. False if some `busy` DAG has yet to."""
        if not self._me:
            return True
        due, leases = self._survey(db)
        if self._held - due - busy or due - leases.keys():
            raise Stale("the schedulers' shares have changed")
        return self._held <= due

    def _survey(self, db: Connection) -> tuple[set[str], dict[str, int]]:
        self.members = components.live(db, "scheduler")
        known = db.scalars(sa.union(sa.select(t.dag.c.dag_id), sa.select(t.assignment.c.dag_id)))
        due = {dag_id for dag_id in known if components.owner_of(dag_id, self.members) == self._me}
        return due, dict(db.execute(sa.select(_l.dag_id, _l.scheduler_id)).all())

    def has(self, db: Connection, dag_id: str) -> bool:
        """A new DAG is taken on the spot."""
        if not self._me or dag_id in self._held:
            return True
        if components.owner_of(dag_id, self.members) != self._me:
            return False
        lease = upsert(db, t.lease).values(dag_id=dag_id, scheduler_id=self._me).returning(_l.dag_id)
        if db.scalar(lease) is None:
            return False
        if any(db.scalar(sa.select(each.c.dag_id).filter_by(dag_id=dag_id).limit(1)) for each in _PAST):
            raise Stale("a DAG with a past has become this scheduler's")
        self._held.add(dag_id)
        return True
