"""Setting Airflow's runs beside those that Tradewind would have made, or has. No task runs, and nothing is stored."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.cutover import history
from tradewind.cutover.differences import Definitions, unlike
from tradewind.cutover.importing import slot_of, unfit
from tradewind.cutover.records import STAND_IN, Contents, Row
from tradewind.cutover.rest import Api
from tradewind.local.rendering import Renderer
from tradewind.model.secrets import MASK
from tradewind.model.states import UNFINISHED_RUNS
from tradewind.store import dags
from tradewind.store import tables as t
from tradewind.store.database import Store

_r, _i = t.dag_run.c, t.task_instance.c
# Of a mapped task, so many instances are rendered.
_MOST_INDEXES = 3
# How many runs that are dealt with end the search for new ones: a page.
_LOOK_BACK = 100
# What differs in the text of equal objects: a mapped task's results that have yet to be fetched, and addresses.
_INCIDENTAL = re.compile(r"Lazy\w+Sequence\([^()]*\)| at 0x[0-9a-f]+")


def is_same(theirs: Any, ours: Any) -> bool:
    """Airflow stores a field masked, cut short, and as Python text if it is not JSON."""
    if theirs == ours:
        return True
    if isinstance(theirs, str) and theirs.startswith("Truncated. You can change this behaviour"):
        return True
    if isinstance(theirs, str) and isinstance(ours, str):
        theirs, ours = _INCIDENTAL.sub("", theirs), _INCIDENTAL.sub("", ours)
        return theirs == ours or any(_fits(masked, plain) for masked, plain in ((theirs, ours), (ours, theirs)))
    if MASK in (theirs, ours):
        return True
    if isinstance(theirs, str):
        try:
            return is_same(json.loads(json.dumps(ast.literal_eval(theirs), default=list)), ours)
        except (ValueError, SyntaxError, TypeError):
            return isinstance(ours, list | dict)
    if isinstance(theirs, dict) and isinstance(ours, dict):
        return theirs.keys() == ours.keys() and all(is_same(theirs[key], ours[key]) for key in ours)
    return (
        isinstance(theirs, list)
        and isinstance(ours, list)
        and len(theirs) == len(ours)
        and all(map(is_same, theirs, ours))
    )


def _fits(masked: str, plain: str) -> bool:
    first, *rest = masked.split(MASK)
    if not rest or not plain.startswith(first):
        return False
    at = len(first)
    for part in rest[:-1]:
        if (at := plain.find(part, at)) < 0:
            return False
        at += len(part)
    return plain[at:].endswith(rest[-1])


class Comparison:
    def __init__(self, settings: Settings, store: Store, api: Api, definitions: Definitions, outcomes: bool) -> None:
        self._store, self._api, self._definitions, self._outcomes = store, api, definitions, outcomes
        self.renderer, self.fields = Renderer(settings), 0
        # By DAG: the runs that have been dealt with, among those that Airflow still lists as recent.
        self._seen: dict[str, set[str]] = {}

    def of_dag(self, dag_id: str) -> list[str] | str:
        """The differences, or why there can be no comparison."""
        with self._store.read() as db:
            if why := unfit(db, dag_id, self._api.version):
                return why
            graph = dags.latest_version(db, dag_id).graph
        return list(self._definitions.of_dag(graph))

    def of_runs(self, dag_id: str, count: int) -> Iterator[tuple[str, list[str]]]:
        """The differences of each of the latest finished runs or, from the second call on, of each new one."""
        with self._store.read() as db:
            dag = dags.latest_version(db, dag_id).dag
        seen, runs, settled = self._seen.get(dag_id), [], 0
        for run in self._api.latest_runs(dag_id):
            runs.append(run)
            is_settled = run["state"] not in UNFINISHED_RUNS if seen is None else run["run_id"] in seen
            if (settled := settled + is_settled) >= (count if seen is None else 0) + _LOOK_BACK:
                break
        ended = [run for run in runs if run["state"] not in UNFINISHED_RUNS]
        if seen is None:
            seen = {run["run_id"] for run in ended[count:]}
        self._seen[dag_id] = seen = seen & {run["run_id"] for run in runs}
        new = [run for run in reversed(ended) if run["run_id"] not in seen and not run["run_id"].startswith(STAND_IN)]
        if not new:
            return
        contents = history.check(dag_id, self._api.contents(dag_id, [run["run_id"] for run in new]), self._api.left)
        states = {(row["run_id"], row["task_id"], row["map_index"]): row["state"] for row in contents.instances}
        lines = self._templates(dag_id, ended, contents)
        slots = sorted((slot_of(run) for run in runs if run["run_type"] == "scheduled"), key=lambda slot: slot.start)
        others = {run["logical_date"] for run in runs if run["run_type"] != "scheduled"}
        for run in new:
            found = lines[run["run_id"]]
            if run["run_type"] == "scheduled":
                slot = slot_of(run)
                before = next((each for each in reversed(slots) if each.start < slot.start), None)
                if before and any(date and before.start < date < slot.start for date in others):
                    before = None  # A run by hand or a backfill may have taken the slots between.
                found += self._definitions.of_slot("the interval", dag, slot, before)
            if self._outcomes and run["logical_date"]:
                if (outcome := self._outcome(dag_id, run, states)) is None:
                    continue
                found += outcome
            seen.add(run["run_id"])
            yield run["run_id"], found

    def _templates(self, dag_id: str, runs: list[Row], contents: Contents) -> dict[str, list[str]]:
        """Ours are rendered with the run's own dates, conf and XComs, and with the runs before it."""
        theirs = {
            (row["run_id"], row["task_id"], row["map_index"]): json.loads(row["rendered_fields"])
            for row in contents.instances
            if row["rendered_fields"] and row["map_index"] < _MOST_INDEXES
        }
        wanted, lines = defaultdict(list), defaultdict[str, list[str]](list)
        for run_id, task_id, index in theirs:
            wanted[run_id].append((task_id, index))

        def put(db: Connection, version: dags.Version) -> None:
            history.store(db, version, runs, contents)

        for (run_id, task_id, index), ours in (self.renderer.render(dag_id, put, wanted) if wanted else {}).items():
            name = task_id + f"[{index}]" * (index >= 0)
            if isinstance(ours, str):
                lines[run_id].append(f"the templates of {name} fail here: {ours}")
                continue
            for field, value in theirs[run_id, task_id, index].items():
                self.fields += field in ours
                if field in ours and not is_same(value, ours[field]):
                    lines[run_id] += unlike(f"{field} of {name}", repr(value), repr(ours[field]))
        return lines

    def _outcome(self, dag_id: str, run: Row, states: dict[tuple[str, str, int], str]) -> list[str] | None:
        """None while ours is under way."""
        with self._store.read() as db:
            same = _r.dag_id == dag_id, _r.logical_date == run["logical_date"], ~history.IS_COPY
            if not (ours := db.execute(sa.select(_r.id, _r.state).where(*same)).first()):
                return ["no run of this logical date ran here"] if run["run_type"] == "scheduled" else []
            if ours.state in UNFINISHED_RUNS:
                return None
            rows = db.execute(sa.select(_i.task_id, _i.map_index, _i.state).where(_i.dag_run_id == ours.id))
            here = {(run["run_id"], task_id, index): state for task_id, index, state in rows}
        lines = list(unlike("the state", run["state"], ours.state))
        for key in sorted(here.keys() | {key for key in states if key[0] == run["run_id"]}):
            lines += unlike(f"the state of {key[1]}" + f"[{key[2]}]" * (key[2] >= 0), states.get(key), here.get(key))
        return lines
