"""What a scheduler must know of the others, and tell them: the slots of pools, and changes to runs that are watched."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa
from msgspec.structs import replace

from tradewind.model.remote import Wants
from tradewind.model.states import PARKED, RunState
from tradewind.rules.admission import Need, Needs
from tradewind.scheduler.context import Context
from tradewind.store import notices
from tradewind.store import tables as t
from tradewind.store.assignments import leased_by
from tradewind.store.components import LIVE
from tradewind.store.statements import Prepared, binds

_c, _a, _i, _n, _bind = t.component.c, t.assignment.c, t.task_instance.c, t.notice.c, sa.bindparam
_MINE = leased_by(_bind("me"))
_LOCK = Prepared(lambda _: sa.select(t.pool.c.name).where(t.pool.c.name == _bind("pool")).with_for_update())
_OTHERS = Prepared(lambda _: sa.select(_c.id, _c.wants).where(_c.kind == "scheduler", LIVE, _c.id != _bind("me")))
_PUBLISH = Prepared(lambda _: t.component.update().where(_c.id == _bind("me")).values(binds(t.component, ["wants"])))
_OFFERED = Prepared(lambda _: sa.select(_n.id).where(_n.recipient == _bind("peer"), _n.topic == "slots"))
_ASSIGNED = Prepared(
    lambda _: (
        sa.select(_a.is_backfill, sa.func.sum(_a.pool_slots))
        .where(_a.pool == _bind("pool"), _a.dag_id.not_in(_MINE))
        .group_by(_a.is_backfill)
    )
)
_PARKED = Prepared(
    lambda _: (
        sa.select(sa.func.sum(_i.pool_slots))
        .select_from(t.dag_run.join(t.task_instance))
        .where(t.dag_run.c.state == RunState.RUNNING.value, t.dag_run.c.dag_id.not_in(_MINE), _i.pool == _bind("pool"))
        .where(sa.or_(*(_i.state == state.value for state in PARKED)))
    )
)


class Peers:
    def __init__(self, context: Context) -> None:
        self._c = context
        self.wants: dict[int, Wants] = {}
        self._published: Wants | None = None

    def _read(self) -> None:
        self.wants = {peer: wants or Wants() for peer, wants in _OTHERS.rows(self._c.db, me=self._c.member)}

    def lock(self, pools: Collection[Any]) -> Needs:
        """Keep the others from these pools until the step commits, and say what they occupy."""
        c, used = self._c, Counter[Any]()
        for name in sorted(pool.name for pool in pools):
            _LOCK.rows(c.db, pool=name)
        self._read()
        for pool in pools if self.wants or len(c.share.members) > 1 else ():
            for is_backfill, slots in _ASSIGNED.rows(c.db, pool=pool.name, me=c.member):
                used["pool", pool.name] += int(slots)
                used["backfills", pool.name] += int(slots) * is_backfill
            if pool.include_deferred:  # Counted second, so that one which defers in between is not missed.
                used["pool", pool.name] += int(_PARKED.rows(c.db, pool=pool.name, me=c.member)[0][0] or 0)
        return tuple(Need(limit, slots) for limit, slots in used.items() if slots)

    def waiting_for(self, pool: str) -> list[tuple[Any, int, int]]:
        """The rank of each one's best instance, the slots that it needs, and the scheduler. The best comes first."""
        return sorted((*wants.pools[pool], peer) for peer, wants in self.wants.items() if pool in wants.pools)

    def offer_slots(self, peer: int) -> None:
        """A notice wakes every scheduler, so repeating it to one that is frozen would keep them all spinning."""
        if not _OFFERED.rows(self._c.db, peer=peer):
            notices.post(self._c.db, "slots", to=peer)

    def publish(self, **parts: Any) -> bool:
        """Whether it was news."""
        wants = replace(self._published or Wants(), **parts)
        if is_news := wants != self._published:
            self._published = wants
            _PUBLISH.run(self._c.db, [{"me": self._c.member, "wants": wants}])
        return is_news

    def tell_watchers(self, dag_ids: Iterable[str]) -> None:
        if len(self._c.share.members) > 1 and (changed := set(dag_ids)):
            self._read()
            for peer, wants in self.wants.items():
                notices.post(self._c.db, "watched", changed & wants.dags, to=peer)
