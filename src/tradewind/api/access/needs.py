"""What each route needs of its caller."""

import re
from collections.abc import Mapping
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.access import Action, Role
from tradewind.queries.filters import EVERY
from tradewind.store import tables as t
from tradewind.store.rights import Rights

# An action on the DAGs that a request is about; a built-in role; any login; none; or a credential that the handler
# checks by itself.
Need = Action | Role | Literal["login", "public", "own"]

_OF_DAGS = r"/(dag|asset|dataset|backfill|importErrors|eventLogs|forecast|parseDagFile|.*\{dag_id\})"
# Patterns for the start of "METHOD /path", without the /api/v2. The first that matches decides.
_TABLE: list[tuple[str, Need]] = [
    (r"\w+ /(variables|connections|config|providers|plugins)\b", "Op"),
    (r"GET /(pools|jobs)\b", "Viewer"),
    (r"\w+ /pools\b", "Op"),
    (r"POST /(assets|datasets)/events$", "User"),
    (r"(POST|PUT|PATCH|DELETE) /assets/\{asset_id\}/(?!materialize|queuedEvents)", "Op"),
    (r"POST /dags/.*/list$", "read"),
    (r"DELETE /dags/\{dag_id\}$", "delete"),
    (rf"GET {_OF_DAGS}", "read"),
    (rf"\w+ {_OF_DAGS}", "edit"),
]


def need_of(method: str, path: str) -> Need:
    """A route that neither the table nor its own `needs` provides for is an Admin's."""
    line = f"{method} {re.sub(r'^/(api/v[12]|ui)(?=/)', '', path)}"
    return next((need for pattern, need in _TABLE if re.match(pattern, line)), "Admin")


def check_dags(db: Connection, rights: Rights, route: str, given: Mapping[str, Any]) -> None:
    """Refuse a request that names a DAG, or a backfill of one, which its caller may not touch."""
    dags = rights.dags(db, rights.action)
    if dags.is_everything:
        return
    if rights.action != "read" and not (dags.all_but or dags.ids):
        raise rights.refusal(f"{rights.action} any DAG", "the role User")
    named = [given.get("dag_id"), getattr(given.get("body"), "dag_id", None)]
    dag_ids = {each for each in named if isinstance(each, str) and each != EVERY}
    if isinstance(backfill_id := given.get("backfill_id"), int):
        dag_ids.update(db.scalars(sa.select(t.backfill.c.dag_id).where(t.backfill.c.id == backfill_id)))
    rights.require(db, rights.action, dag_ids)
    if "/dagSources/" in route:
        check_source(db, rights, given["dag_id"])


def check_source(db: Connection, rights: Rights, dag_id: str) -> None:
    file = sa.select(t.dag.c.file).where(t.dag.c.dag_id == dag_id).correlate(None).scalar_subquery()
    readable = rights.dags(db, "read")
    if not all(each in readable for each in db.scalars(sa.select(t.dag.c.dag_id).where(t.dag.c.file == file))):
        raise rights.refusal("read every DAG that this file defines", "a role that may")
