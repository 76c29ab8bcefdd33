"""What the caller of the request in hand may do. Outside the API there is no caller, and nothing is held back."""

import functools
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.access import ROLES, Action, Grants, Role
from tradewind.model.errors import TradewindError
from tradewind.store import tables as t
from tradewind.store.statements import Prepared

_d, _gone = t.dag.c, t.deleted_dag.c
_UNKNOWN_RESTRICTION = sa.exists().where(
    t.import_error.c.may_restrict, ~sa.exists().where(_d.file == t.import_error.c.file)
)
_RESTRICTED = Prepared(
    lambda _: sa.union_all(
        sa.select(_d.dag_id, sa.type_coerce(_d.access_control, sa.Text)).where(_d.access_control.is_not(None)),
        sa.select(t.deleted_dag).where(~sa.exists().where(_d.dag_id == _gone.dag_id)),
        # A file that does not load may be hiding a restricted DAG, which no role is known to have a right to.
        sa.select(sa.literal_column("''"), sa.literal_column("'{}'")).where(_UNKNOWN_RESTRICTION),
    )
)


class Forbidden(TradewindError):
    status = 403


@dataclass(frozen=True)
class DagSet:
    """Just the DAGs in `ids` or, with `all_but`, every other one."""

    ids: frozenset[str] = frozenset()
    all_but: bool = True

    def __contains__(self, dag_id: object) -> bool:
        return (dag_id in self.ids) != self.all_but

    @property
    def is_everything(self) -> bool:
        return self.all_but and not self.ids


EVERY_DAG = DagSet()


class Rights:
    """Lives for one request. `action` is what its route does, and so decides which DAGs its lists hold."""

    def __init__(self, roles: Iterable[str], action: Action = "read") -> None:
        self.given, self.action = tuple(roles), action
        rank = max((n + 1 for n, role in enumerate(ROLES) if role in self.given), default=0)
        self.role: Role | None = ROLES[rank - 1] if rank else None
        self.roles = frozenset([*self.given, *ROLES[:rank]])
        self._dags: dict[Action, DagSet] = {}

    def dags(self, db: Connection, action: Action) -> DagSet:
        if self.role == "Admin":
            return EVERY_DAG
        if action not in self._dags:
            # A built-in role has every DAG but those whose `access_control` leaves it out. Others start with none.
            all_but = ("Viewer" if action == "read" else "User") in self.roles
            ids = (row[0] for row in _RESTRICTED.rows(db) if _allows(row[1], self.roles, action) != all_but)
            self._dags[action] = DagSet(frozenset(ids), all_but)
        return self._dags[action]

    def require(self, db: Connection, action: Action, dag_ids: Iterable[str]) -> None:
        if not all(dag_id in self.dags(db, action) for dag_id in dag_ids):
            raise self.refusal(f"{action} this DAG", "a role that may, or the DAG's author for access_control")

    def refusal(self, what: str, needed: str) -> Forbidden:
        return Forbidden(f"your roles ({', '.join(self.given) or 'none'}) may not {what}: ask an Admin for {needed}")


@functools.lru_cache(4096)
def _allows(grants: str, roles: frozenset[str], action: Action) -> bool:
    granted = {
        a for role, actions in msgspec.json.decode(grants, type=Grants).items() if role in roles for a in actions
    }
    return bool(granted) if action == "read" else action in granted


caller: ContextVar[Rights | None] = ContextVar("caller", default=None)


def readable(db: Connection) -> DagSet:
    rights = caller.get()
    return rights.dags(db, "read") if rights else EVERY_DAG


def check_change(db: Connection, dag_id: str) -> None:
    """The last line of defence, for the DAGs that a wildcard, a body or an asset led to."""
    if rights := caller.get():
        rights.require(db, "delete" if rights.action == "delete" else "edit", [dag_id])


def outlive(db: Connection, dag_id: str) -> None:
    """Before a DAG is deleted: keep what it leaves behind as hidden as it was."""
    db.execute(t.deleted_dag.delete().where(_gone.dag_id == dag_id))
    grants = sa.select(_d.dag_id, _d.access_control).where(_d.dag_id == dag_id, _d.access_control.is_not(None))
    db.execute(t.deleted_dag.insert().from_select(_gone.keys(), grants))
