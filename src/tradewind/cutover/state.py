"""What tasks keep outside their runs, such as a watermark in a Variable or in an asset's state. It moves with them."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from tradewind.cutover import resources
from tradewind.cutover.client import path_of
from tradewind.cutover.rest import Api, moment
from tradewind.model.assets import AssetDef
from tradewind.model.errors import NotFound
from tradewind.model.secrets import MASK
from tradewind.store import assets, dags
from tradewind.store import tables as t
from tradewind.store.database import Store
from tradewind.store.state_stores import StateStore

# A thing's name, and why it stays here if it does.
Fate = tuple[str, str | None]
_a = t.audit_event.c


def return_variables(store: Store, api: Api, dag_ids: Sequence[str], *, dry_run: bool) -> Iterator[Fate]:
    """Those that these DAGs' tasks have changed, unless that would overwrite a change in Airflow."""
    with store.read() as db:
        tasks = {f"{name}.{task_id}" for name in dag_ids for task_id in dags.latest_version(db, name).graph.tasks}
        writes = sa.select(_a.actor, _a.extra).where(_a.event.in_(["set_variable", "delete_variable"]))
        by_tasks = {extra["key"] for actor, extra in db.execute(writes) if actor in tasks}
        keys = sorted(by_tasks.union(db.scalars(sa.select(t.variable.c.key))))
        found = [(key, resources.stored(db, "Variable", key), resources.agreed(db, "Variable", key)) for key in keys]
    for key, ours, agreed in found:
        if resources.digest(ours) == agreed:
            continue
        name, path, theirs = f"the Variable {key}", path_of("variables", key), None
        with contextlib.suppress(NotFound):
            theirs = (key, (row := api.get(path))["value"], row.get("description"))
        if resources.digest(theirs) == resources.digest(ours):
            pass
        elif key not in by_tasks:
            yield name, "changed here, but not by a task of these DAGs"
            continue
        elif resources.digest(theirs) != agreed:
            is_hidden = theirs and (theirs[1] is None or MASK in theirs[1])
            yield name, "Airflow hides its own value, which may be newer" if is_hidden else "changed in Airflow too"
            continue
        else:
            if not dry_run and ours:
                body = {"key": key, "value": ours[1]} | ({"description": ours[2]} if ours[2] is not None else {})
                api.call(*(("PATCH", path) if theirs and api.version == 3 else ("POST", "/variables")), body)
            elif not dry_run:
                api.call("DELETE", path)
            yield name, None
        if not dry_run:  # So that a later take-over brings what Airflow makes of it.
            with store.write() as db:
                resources.agree(db, "Variable", key, ours)


def _asset_states(api: Api, dag_ids: Sequence[str]) -> Iterator[tuple[AssetDef, str, dict[str, Any]]]:
    """Each asset that these DAGs use in Airflow, with the path of its state, and that state by key."""
    for asset in api.each("/assets", "assets", dag_ids=dag_ids, order_by="id") if dag_ids and api.version == 3 else ():
        with contextlib.suppress(NotFound):  # Earlier releases keep none.
            path = path_of("assets", asset["id"], "state-store")
            rows = {row["key"]: row for row in api.each(path, "asset_state_store")}
            yield AssetDef(asset["name"], asset["uri"]), path, rows


def bring_asset_state(store: Store, api: Api, dag_ids: Sequence[str]) -> None:
    """The later write stands."""
    for asset, _, rows in _asset_states(api, dag_ids):
        for key, row in rows.items():
            with store.write() as db:
                at = moment(row["updated_at"])
                state = StateStore.of_asset(assets.define(db, asset, at))
                if not (ours := state.get(db, key)) or ours.updated_at < at:
                    state.put(db, key, json.dumps(row["value"]), updated_at=at, writer={"kind": "api"})


def return_asset_state(store: Store, api: Api, dag_ids: Sequence[str], *, dry_run: bool) -> Iterator[Fate]:
    with store.read() as db:
        rows = db.execute(sa.select(t.asset_store, *t.asset.c["name", "uri"]).join(t.asset)).all()
    if not (rows := [row for row in rows if row.writer.get("dag_id") in dag_ids]):
        return
    there = {(asset.name, asset.uri): (path, state) for asset, path, state in _asset_states(api, dag_ids)}
    for row in rows:
        name, value = f"the state {row.key} of {row.name}", json.loads(row.value)
        path, state = there.get((row.name, row.uri), ("", {}))
        if not path:
            yield name, "Airflow keeps no state of that asset"
        elif (theirs := state.get(row.key)) and theirs["value"] == value:
            continue
        elif theirs and moment(theirs["updated_at"]) > row.updated_at:
            yield name, "changed in Airflow since"
        else:
            if not dry_run:
                api.call("PUT", path + path_of(row.key), {"value": value})
            yield name, None
