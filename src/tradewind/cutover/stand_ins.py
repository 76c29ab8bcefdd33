"""Telling Airflow what ran here: a finished run there for each of ours, the latest XComs, and where to go on from.

The API makes only manual runs. Airflow repeats no logical date that has one, but with `catchup` that is not enough.
Whenever it parses the file it goes back to the latest scheduled or backfill run, and from there it passes over one
manual run in each turn of its loop, so it may never arrive. `depends_on_past` ignores them too. So the last slot's
stand-in is made a run of a type that counts.
"""

import contextlib
import json
import shlex
from collections.abc import Callable, Iterator
from datetime import datetime
from graphlib import TopologicalSorter
from typing import Any

import sqlalchemy as sa

from tradewind.cutover import history
from tradewind.cutover.client import Refused, path_of
from tradewind.cutover.database import Database
from tradewind.cutover.records import STAND_IN, Row
from tradewind.cutover.rest import Api, moment, run_path
from tradewind.cutover.state import Fate
from tradewind.model.errors import Conflict, NotFound
from tradewind.model.requests import TYPE_KEY
from tradewind.model.states import UNFINISHED_RUNS, RunType
from tradewind.store import dags
from tradewind.store import tables as t
from tradewind.store.database import Store

_r, _i, _x = t.dag_run.c, t.task_instance.c, t.xcom.c
_SLOTS = (RunType.SCHEDULED, RunType.BACKFILL_JOB)
# Each takes Airflow some tenths of a second, while the DAG runs nowhere. It goes on from the last in any case.
MOST_RECORDED = 1000
# With LocalExecutor it often fails, since the workers that it forks close its connection to the database.
_BACKFILL = "AIRFLOW__CORE__EXECUTOR=SequentialExecutor airflow dags backfill --mark-success --donot-pickle"


class StandIns:
    """Of one DAG, which is paused in Airflow. Only Airflow 2 needs its `database`."""

    def __init__(self, store: Store, api: Api, database: Database | None, dag_id: str, taken_at: datetime) -> None:
        self._store, self._api, self._database, self._dag_id, self._taken_at = store, api, database, dag_id, taken_at
        ran_here = _r.dag_id == dag_id, ~history.IS_COPY, _r.state.not_in(UNFINISHED_RUNS)
        when = sa.func.coalesce(_r.logical_date, _r.run_after)
        rank = sa.func.rank().over(partition_by=[_x.task_id, _x.key], order_by=when.desc()).label("rank")
        ranked = sa.select(*_x["dag_run_id", "task_id", "map_index", "key"], rank).join(t.dag_run)
        latest = ranked.where(*ran_here, _r.updated_at >= taken_at).subquery()
        same = [_x[name] == column for name, column in latest.c.items() if name != "rank"]
        with store.read() as db:
            self.dag = dags.latest_version(db, dag_id).dag
            self._runs = db.execute(t.dag_run.select().where(*ran_here).order_by(when)).all()
            self._xcoms = db.execute(t.xcom.select().where(*same, latest.c.rank == 1).order_by(_x.task_id)).all()
        self._dated = [run for run in self._runs if run.logical_date]
        self.last = next((run for run in reversed(self._dated) if run.run_type in _SLOTS), None)
        # Airflow's runs, by our ids.
        self._there: dict[int, Row] = {}

    def record(self, say: Callable[[str], None]) -> None:
        """A new run does not start while its DAG is paused."""
        api, dated = self._api, self._dated
        wanted = {run.id for run in [*dated[-MOST_RECORDED:], self.last] if run} | {x.dag_run_id for x in self._xcoms}
        since = "execution_date_gte" if api.version == 2 else "logical_date_gte"
        theirs = api.unfinished(self._dag_id)
        theirs += api.find_runs(self._dag_id, **{since: dated[0].logical_date}) if dated else ()
        by_id, by_date = ({run[name]: run for run in theirs if run[name]} for name in ("run_id", "logical_date"))
        for number, run in enumerate(self._runs, 1):
            there = by_id.get(run.run_id) or by_date.get(run.logical_date)
            if not there and run.logical_date and run.id in wanted:
                there = self._create(run, say)
            if not there:
                continue
            self._there[run.id] = there
            # What is older than the take-over may have been run again in Airflow since an earlier hand-back.
            is_newer = run.updated_at >= self._taken_at and (there["state"] != run.state or run is self.last)
            if is_newer or there["state"] in UNFINISHED_RUNS:
                self._settle(there["run_id"], run)
            if number % 50 == 0:
                say(f"  {self._dag_id}: {number:,} of {len(self._runs):,} runs")

    def _create(self, run: Any, say: Callable[[str], None]) -> Row | None:
        names = ["logical_date", "conf"] + ["data_interval_start", "data_interval_end"] * (self._api.release >= (2, 9))
        body = {name: value for name in names if (value := getattr(run, name))}
        body |= {"dag_run_id": f"{STAND_IN}{run.logical_date.isoformat()}", "note": "Ran on Tradewind"}
        try:
            self._api.call("POST", path_of("dags", self._dag_id, "dagRuns"), body)
        except Conflict:  # The request of a command that was killed has got there meanwhile.
            pass
        except Refused as error:
            if run.run_type in _SLOTS:
                raise
            say(f"Stays here: the run {run.run_id} of {self._dag_id}: {error}")
            return None
        return {"run_id": body["dag_run_id"], "run_type": "manual", "state": "queued"}

    def _settle(self, run_id: str, run: Any) -> None:
        """Marking a run makes its tasks skipped, or in Airflow 2 a success too, but leaves its teardowns to run."""
        with self._store.read() as db:
            found = db.execute(sa.select(_i.task_id, _i.state).where(_i.dag_run_id == run.id).distinct()).all()
        states = {task_id: "success" for task_id, state in found if state == "success"}
        states |= {task_id: "failed" for task_id, state in found if state in ("failed", "upstream_failed")}
        is_exact = run is self.last or run is self._runs[-1] or run.state == "failed"
        run_comes_first = self._api.version == 2 and run.state == "success"
        tasks, path = {task.task_id: task for task in self.dag.tasks}, run_path(self._dag_id, run_id)
        if run_comes_first:
            self._api.call("PATCH", path, {"state": run.state})
        # Marking a task clears the failures that are downstream of it.
        for task_id in TopologicalSorter({name: task.upstream for name, task in tasks.items()}).static_order():
            state = states.get(task_id, "skipped")
            if tasks[task_id].is_teardown or (is_exact and state != ("success" if run_comes_first else "skipped")):
                body = {"new_state": state} | ({"dry_run": False} if self._api.version == 2 else {})
                with contextlib.suppress(NotFound, Conflict):  # Airflow 3's answer if it has that state.
                    self._api.call("PATCH", path + path_of("taskInstances", task_id), body)
        if not run_comes_first:
            self._api.call("PATCH", path, {"state": run.state})
        # Airflow 2 leaves such a run queued. Its scheduler would end it in time, and run nothing.
        elif self._database and any(task.is_teardown for task in tasks.values()):
            self._database.change_run(self._dag_id, run_id, state=run.state, end_date=run.end_date)

    def anchor(self) -> str | None:
        """Have the schedule go on from the last slot. Returns the command that does so, if we cannot."""
        if not (self.last and self.dag.catchup) or (there := self._there[self.last.id])["run_type"] in _SLOTS:
            return None
        date = self.last.logical_date
        if not (coming := self.coming()[0]) or coming > date:  # As when the start_date has been moved.
            return None
        if self._api.version == 3:  # A backfill takes the run for its own, and clears it.
            body = {"dag_id": self._dag_id, "from_date": date, "to_date": date, "reprocess_behavior": "completed"}
            self._api.call("POST", "/backfills", body)
            self._settle(there["run_id"], self.last)
        elif self._database:
            self._database.change_run(self._dag_id, there["run_id"], run_type="scheduled")
        else:
            return f"{_BACKFILL} -s {date.isoformat()} -e {date.isoformat()} {shlex.quote(self._dag_id)}"
        return None

    def coming(self) -> tuple[datetime | None, datetime | None]:
        """The logical date of Airflow's next run, and when it is due."""
        dag = self._api.get(path_of("dags", self._dag_id))
        names = ("", "_create_after") if self._api.version == 2 else ("_logical_date", "_run_after")
        return moment(dag[f"next_dagrun{names[0]}"]), moment(dag[f"next_dagrun{names[1]}"])

    def is_understood(self) -> bool:
        """Whether Airflow looks no further back than the last slot. It thinks again only when it parses the file."""
        if not (self.last and self.dag.catchup):
            return True
        date, due = self.coming()
        return not (date and due) or date >= self.last.logical_date

    def xcoms(self, *, dry_run: bool) -> Iterator[Fate]:
        """The latest of each task and key, which is what `include_prior_dates` finds."""
        recordable = {run.id for run in self._dated} if dry_run else self._there
        for xcom in self._xcoms:
            name = f"the XCom {xcom.key} of {self._dag_id}.{xcom.task_id}"
            if self._api.version == 2 and not self._database:
                yield name, "Airflow 2's API takes no XComs, but --database would"
            elif xcom.dag_run_id not in recordable:
                yield name, "of a run that Airflow does not get, as one without a logical date"
            elif xcom.map_index >= 0 or f'"{TYPE_KEY}"' in xcom.value:
                yield name, "of a mapped task, or not plain JSON"
            else:
                yield name, None if dry_run else self._put(self._there[xcom.dag_run_id]["run_id"], xcom)

    def _put(self, run_id: str, xcom: Any) -> str | None:
        path = run_path(self._dag_id, run_id, "taskInstances", xcom.task_id)
        try:
            self._api.get(path)
        except NotFound:
            return "Airflow has no such task"
        if self._database:
            self._database.put_xcom(self._dag_id, run_id, xcom.task_id, xcom.key, xcom.value, xcom.timestamp)
            return None
        body = {"value": json.loads(xcom.value)}
        try:
            try:
                self._api.call("PATCH", path + path_of("xcomEntries", xcom.key), body)
            except NotFound:
                self._api.call("POST", f"{path}/xcomEntries", body | {"key": xcom.key})
        except Refused as error:
            return str(error)
        return None
