"""A store in memory, holding just the DAGs that a local run needs."""

import base64
import contextlib
import functools
import os
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Dialect
from sqlalchemy.util import LRUCache

from tradewind.config import Settings
from tradewind.config.settings import Secrets
from tradewind.model.assets import AssetDef
from tradewind.model.code import Source
from tradewind.model.dag import DagDef
from tradewind.model.requests import Request
from tradewind.operations.requests import Asker, answer
from tradewind.parsing import record
from tradewind.rules.graph import BUILT_IN_WEIGHT_RULES
from tradewind.schedules import Unscheduled
from tradewind.sdk.dag import DAG
from tradewind.sdk.serialize import serialize_dag
from tradewind.store import assets, installation, notices
from tradewind.store import tables as t
from tradewind.store.database import Store
from tradewind.store.statements import upsert


def _in_memory() -> Store:
    return Store("sqlite://", lambda: base64.urlsafe_b64encode(os.urandom(32)).decode())


@functools.cache
def _template() -> tuple[bytes, Dialect, LRUCache[Any, Any]]:
    """An empty database, and what lets its copies share compiled statements. Both were most of a short run's time."""
    store = _in_memory()
    with store.write() as db:
        t.metadata.create_all(db, checkfirst=False)
        installation.put(db, "snapshot", "live", datetime.now(UTC))
    with contextlib.closing(store), store.read() as db:
        return db.connection.serialize(), db.dialect, LRUCache(500)


class Throwaway:
    def __init__(self, settings: Settings) -> None:
        # The secrets backend is asked in this process, and not by the scheduler.
        self.settings = replace(settings, secrets=Secrets())
        self.store, (image, dialect, compiled) = _in_memory(), _template()
        self.store.engine.dialect = dialect
        self.store.engine.update_execution_options(compiled_cache=compiled)
        self.dags: dict[str, DAG] = {}
        with self.store.read() as db:
            db.connection.deserialize(image)

    def add(self, dag: DAG, pools: Mapping[str, int], narrow: Callable[[DagDef], DagDef] = lambda whole: whole) -> None:
        """It runs only when it is triggered, for any date, one task at a time."""
        definition = narrow(serialize_dag(dag))
        awaited = [leaf for leaf in assets.leaves(definition.asset_condition) if isinstance(leaf, AssetDef)]
        tasks = tuple(
            task if task.weight_rule in BUILT_IN_WEIGHT_RULES else replace(task, weight_rule="absolute")
            for task in definition.tasks
        )
        definition = replace(
            definition,
            tasks=tasks,
            schedule=Unscheduled(),
            asset_condition=None,
            start_date=None,
            end_date=None,
            max_active_tasks=1,
            allowed_run_types=None,
            deadlines=(),
            is_paused_upon_creation=False,
        )
        self.dags[dag.dag_id] = dag
        origin = record.Origin(Source(file="local", modules={}), dag.fileloc)
        with self.store.write() as db:
            record.store_dag(db, definition, origin, datetime.now(UTC), paused=False)
            for asset in awaited:  # A task may refer to one by its name, as an `@asset` does.
                assets.define(db, asset, datetime.now(UTC))
            for name in {task.pool for task in tasks}:
                db.execute(upsert(db, t.pool), {"name": name, "slots": pools.get(name, -1)})
            notices.post(db, "pools")

    def answer(self, request: Request[Any]) -> Any:
        return answer(self.store, Asker("test"), request)
