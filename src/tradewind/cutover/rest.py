"""Reading an Airflow through its REST API alone."""

import functools
import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

from tradewind.cutover.client import Client, path_of
from tradewind.cutover.records import EVENT_SOURCE, TRY_FIELDS, Contents, Event, LeftBehind, Row, as_run
from tradewind.model.errors import Invalid, NotFound
from tradewind.model.secrets import MASK, ConnectionData

_RENAMED = {"dag_run_id": "run_id", "queued_when": "queued_dttm", "scheduled_when": "scheduled_dttm"}
_MOMENTS = (
    "logical_date", "data_interval_start", "data_interval_end", "run_after", "queued_at", "start_date", "end_date",
    "queued_dttm", "scheduled_dttm", "timestamp",
)  # fmt: skip
# Few, since it is somebody's production server.
_REQUESTS_AT_ONCE = 4
_HIDDEN = (
    "Airflow's API hides secrets. Import from its database, or use `airflow {0} export` and `tradewind {0} import`"
)


def moment(text: str | None) -> Any:
    return datetime.fromisoformat(text).astimezone(UTC) if text else None


def _row(reply: Row) -> Row:
    row = {_RENAMED.get(name, name): value for name, value in reply.items()}
    return row | {name: moment(row[name]) for name in _MOMENTS if name in row}


def _run(reply: Row) -> Row:
    return as_run(_row(reply) | {"conf": reply["conf"] or {}})


def _try(reply: Row) -> Row:
    row = _row(reply)
    row["rendered_fields"] = json.dumps(fields) if (fields := row.get("rendered_fields")) else None
    if row.get("rendered_map_index") == str(row["map_index"]):  # What Airflow 3 shows for none.
        row["rendered_map_index"] = None
    return {name: row.get(name) for name in TRY_FIELDS}


def run_path(dag_id: str, run_id: str, *rest: object) -> str:
    return path_of("dags", dag_id, "dagRuns", run_id, *rest)


class Api(Client):
    def __init__(self, url: str, token_command: str | None = None) -> None:
        super().__init__(url, token_command)
        self.left = LeftBehind()
        self._assets = "assets" if self.version == 3 else "datasets"

    def paused_flags(self) -> dict[str, bool]:
        return {row["dag_id"]: bool(row["is_paused"]) for row in self.each("/dags", "dags", order_by="dag_id")}

    def connections(self) -> Iterator[ConnectionData]:
        for row in self.each("/connections", "connections", order_by="id"):
            # Airflow 2 does not even say whether there is a password.
            if self.version == 2 or MASK in f"{row['password']}{row['extra']}":
                self.left.add("Connection", row["connection_id"], _HIDDEN.format("connections"))
            else:
                fields = {name: row[name] for name in ConnectionData.__struct_fields__[1:]}
                yield ConnectionData(conn_id=row["connection_id"], **fields)

    def variables(self) -> Iterator[tuple[str, str, str | None]]:
        for row in self.each("/variables", "variables", order_by="id"):
            if row.get("value") is None or MASK in row["value"]:
                self.left.add("Variable", row["key"], _HIDDEN.format("variables"))
            else:
                yield row["key"], row["value"], row.get("description")

    def pools(self) -> Iterator[tuple[str, int, str | None, bool]]:
        for row in self.each("/pools", "pools", order_by="id"):
            yield row["name"], row["slots"], row.get("description"), bool(row.get("include_deferred"))

    def count_runs(self, dag_id: str) -> int:
        return int(self.get(path_of("dags", dag_id, "dagRuns"), limit=1)["total_entries"])

    def find_runs(self, dag_id: str, **filters: Any) -> Iterator[Row]:
        return map(_run, self.each(path_of("dags", dag_id, "dagRuns"), "dag_runs", **{"order_by": "id"} | filters))

    def run(self, dag_id: str, run_id: str) -> Row:
        return _run(self.get(run_path(dag_id, run_id)))

    def runs(self, dag_id: str, changed_since: datetime | None = None) -> Iterator[Row]:
        if changed_since is None:
            return self.find_runs(dag_id)
        found = {run["run_id"]: run for run in self.find_runs(dag_id, updated_at_gte=changed_since)}
        found |= {run["run_id"]: run for run in self.unfinished(dag_id)}
        others = sorted(self.touched(dag_id, changed_since) - found.keys())
        return iter([*found.values(), *(self.run(dag_id, run_id) for run_id in others)])

    def latest_runs(self, dag_id: str) -> Iterator[Row]:
        return self.find_runs(dag_id, order_by="-id")

    def unfinished(self, dag_id: str) -> list[Row]:
        return list(self.find_runs(dag_id, state=["queued", "running"]))

    def instances(self, dag_id: str, run_id: str, **filters: Any) -> list[Row]:
        """Airflow 2 pages these in no fixed order, so a list is read again until none is missing."""
        path, found = run_path(dag_id, run_id, "taskInstances"), dict[tuple[str, str, int], Row]()
        for _ in range(10):
            replies = list(self.each(path, "task_instances", **filters, order_by="id" if self.version == 3 else None))
            for reply in replies:
                if reply.get("in_loop"):
                    raise Invalid(f"the task {reply['task_id']} of {dag_id} is in a loop, which Tradewind cannot run")
                found[reply["dag_run_id"], reply["task_id"], reply["map_index"]] = _try(reply)
            if len(found) >= len(replies):
                return list(found.values())
        raise Invalid(f"Airflow keeps giving other pages of the task instances of {dag_id}: import from its database")

    def touched(self, dag_id: str, since: datetime) -> set[str]:
        return {row["run_id"] for row in self.instances(dag_id, "~", updated_at_gte=since)}

    def contents(self, dag_id: str, run_ids: Sequence[str]) -> Contents:
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:

            def gather(read: Any, items: Sequence[Any]) -> list[Row]:
                return [row for rows in pool.map(functools.partial(read, dag_id), items) for row in rows]

            instances = gather(self.instances, run_ids)
            retried = [row for row in instances if self.release >= (2, 10) and row["try_number"] > 1]
            return Contents(instances, gather(self._tries, retried), gather(self._xcom, gather(self._keys, run_ids)))

    def _tries(self, dag_id: str, of: Row) -> list[Row]:
        index = [of["map_index"]] if of["map_index"] >= 0 else []
        reply = self.get(run_path(dag_id, of["run_id"], "taskInstances", of["task_id"], *index, "tries"))
        return [_try(row) for row in reply["task_instances"] if row["try_number"] < of["try_number"]]

    def _keys(self, dag_id: str, run_id: str) -> list[Row]:
        entries = self.each(run_path(dag_id, run_id, "taskInstances", "~", "xcomEntries"), "xcom_entries")
        return [_row(entry) | {"run_id": run_id} for entry in entries]

    def _xcom(self, dag_id: str, entry: Row) -> list[Row]:
        name = f"{dag_id}.{entry['task_id']}.{entry['key']}"
        if self.release < (2, 10):
            self.left.add("XCom", name, "before 2.10, the API gives them only as text: import from the database")
            return []
        path = run_path(dag_id, entry["run_id"], "taskInstances", entry["task_id"], "xcomEntries", entry["key"])
        try:
            value = self.get(path, map_index=entry["map_index"], stringify="false")["value"]
        except NotFound:
            self.left.add("XCom", name, "the API lists it, but does not give it: import from the database")
            return []
        return [entry | {"value": json.dumps(value)}]

    def events(self) -> Iterator[Event]:
        for row in self.each(f"/{self._assets}/events", f"{self._assets[:-1]}_events", order_by="timestamp"):
            uri = row.get("uri") or row["dataset_uri"]
            runs = [(run["dag_id"], run.get("run_id") or run["dag_run_id"]) for run in row["created_dagruns"]]
            source = {name: row[name] for name in EVENT_SOURCE}
            yield Event((row.get("name") or uri, uri), moment(row["timestamp"]), row["extra"] or {}, source, runs, [])

    def _queued(self, dag_id: str) -> Iterator[tuple[tuple[str, str], datetime, str]]:
        """Each with the path that deletes it."""
        path = path_of("dags", dag_id, self._assets)
        try:
            rows = self.get(f"{path}/queuedEvent{'s' * (self.version == 3)}")["queued_events"]
        except NotFound:  # As an empty queue is.
            return
        for row in rows:
            if self.version == 3:
                asset, own = self.get(path_of("assets", row["asset_id"])), path_of(row["asset_id"], "queuedEvents")
            else:
                asset, own = {"name": row["uri"], "uri": row["uri"]}, path_of("queuedEvent", row["uri"])
            yield (asset["name"], asset["uri"]), moment(row["created_at"]), path + own

    def queue(self, dag_id: str) -> list[tuple[tuple[str, str], datetime]]:
        if self.release < (2, 9):
            self.left.add("asset queue", dag_id, "before 2.9, the API does not give it: import from the database")
        return [(asset, at) for asset, at, _ in self._queued(dag_id)]

    def unqueue(self, dag_id: str, except_uris: set[str]) -> None:
        for path in {path for (_, uri), _, path in self._queued(dag_id) if uri not in except_uris}:
            self.call("DELETE", path)
