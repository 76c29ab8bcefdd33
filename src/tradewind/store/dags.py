"""Reading DAGs' stored definitions."""

import functools

import msgspec
import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.model.code import Source, check_format
from tradewind.model.dag import DagDef
from tradewind.model.errors import unknown_dag
from tradewind.model.profile import AIRFLOW_3, Profile
from tradewind.model.states import RunType
from tradewind.rules.graph import Graph
from tradewind.store import tables as t
from tradewind.store.database import Unavailable, store_of
from tradewind.store.statements import Prepared

# A task takes about 1.5 KB, and each edit of a DAG leaves a graph behind.
_CACHED_GRAPHS, _CACHED_TASKS = 512, 50_000
_v = t.dag_version.c
_HEAD = Prepared(lambda _: sa.select(_v.version_number, _v.digest, _v.source).where(_v.id == sa.bindparam("id")))
_DATA = Prepared(lambda _: sa.select(_v.digest, _v.data).where(_v.id == sa.bindparam("id")))
_LATEST = Prepared(lambda _: sa.select(t.dag.c.version_id).where(t.dag.c.dag_id == sa.bindparam("dag_id")))
# More than one, since the runs of a catchup sort before a manual run that an older version had.
_RECENT_RUNS = Prepared(
    lambda _: (
        sa.select(t.dag_run.c.version_id, t.dag_run.c.run_type)
        .where(t.dag_run.c.dag_id == sa.bindparam("dag_id"))
        .order_by(t.dag_run.c.run_after.desc())
        .limit(sa.literal_column("32"))
        .offset(sa.literal_column("0"))
    )
)
_graphs: dict[str, Graph] = {}


class Version(Struct, frozen=True):
    id: int
    number: int
    graph: Graph
    source: Source

    @property
    def dag(self) -> DagDef:
        return self.graph.dag


@functools.cache
def _decoder() -> msgspec.json.Decoder[DagDef]:
    return msgspec.json.Decoder(DagDef)


class _JustFormat(Struct):
    format: int = 1


def _plain(db: Connection, data: str) -> str:
    plain = data if data.startswith("{") else store_of(db).decrypt(data)
    # Like an outage, it fails no run: an older scheduler waits to be replaced.
    check_format("DAG", msgspec.json.decode(plain, type=_JustFormat).format, Unavailable)
    return plain


def version(db: Connection, version_id: int) -> Version:
    ((number, digest, source),) = _HEAD.rows(db, id=version_id)
    graph = _graphs.pop(digest, None)
    if graph is None:
        ((digest, data),) = _DATA.rows(db, id=version_id)
        graph = Graph(_decoder().decode(_plain(db, data)))
        _make_room()
    _graphs[digest] = graph  # Now the most recently used.
    return Version(version_id, number, graph, source)


def _make_room() -> None:
    tasks = 0
    for count, (digest, graph) in enumerate(reversed(_graphs.copy().items()), 1):
        tasks += len(graph.tasks)
        if count >= _CACHED_GRAPHS or tasks > _CACHED_TASKS:
            _graphs.pop(digest, None)


def latest_version(db: Connection, dag_id: str) -> Version:
    rows = _LATEST.rows(db, dag_id=dag_id)
    if not rows:
        raise unknown_dag(dag_id)
    return version(db, rows[0][0])


class _JustProfile(Struct):
    profile: Profile = AIRFLOW_3


def past_profile(db: Connection, dag_id: str) -> Profile | None:
    """That of the DAG's latest runs. Runs by hand, at a time when nothing decided its profile, settle nothing."""
    if not (recent := [tuple(row) for row in _RECENT_RUNS.rows(db, dag_id=dag_id)]):
        return None
    version_id = max(version_id for version_id, _ in recent)
    profile = msgspec.json.decode(_plain(db, _DATA.rows(db, id=version_id)[0][1]), type=_JustProfile).profile
    was_scheduled = (version_id, RunType.SCHEDULED) in recent and not profile.unsettled
    return profile if profile.basis or was_scheduled else None
