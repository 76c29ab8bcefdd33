"""Moving DAGs back to Airflow. It is unpaused in the last step, once it knows of every slot that ran here."""

import contextlib
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from tradewind.cutover import history, resources
from tradewind.cutover.client import path_of
from tradewind.cutover.moving import Move
from tradewind.cutover.records import STAND_IN
from tradewind.cutover.rest import moment, run_path
from tradewind.model.errors import Conflict, NotFound
from tradewind.model.states import UNFINISHED_RUNS, RunType
from tradewind.operations import audit
from tradewind.rules.assets import is_met
from tradewind.store import assets, dags
from tradewind.store import tables as t

_r, _i = t.dag_run.c, t.task_instance.c
_RAN_HERE = ~history.IS_COPY & _r.state.not_in(UNFINISHED_RUNS)
_IS_SLOT = _r.run_type.in_([RunType.SCHEDULED, RunType.BACKFILL_JOB])
# A scheduler that is up takes its notices within a heartbeat, even if their wake-up was lost.
_NOTICE_SECONDS = 15
# Airflow passes over one recorded slot in each pass of its loop, and starts again whenever it parses the file.
_MOST_PASSED_OVER = 20


class HandBack(Move):
    def notes(self) -> Iterator[str]:
        with self.store.read() as db:
            if changed := resources.changed_variables(db):
                yield f"These Variables were set here, and are not copied back: {', '.join(changed)}"
            for dag_id in self.dag_ids:
                if assets.queue_of(db, dag_id, whole=False):
                    yield f"{dag_id} has queued asset events. Airflow knows only those that it made itself"
                if not dags.latest_version(db, dag_id).dag.catchup:
                    continue
                start = moment(self.api.get(path_of("dags", dag_id, "details"))["start_date"])
                slots = sa.select(sa.func.count(), sa.func.max(_r.logical_date)).where(
                    _r.dag_id == dag_id, _RAN_HERE, _IS_SLOT
                )
                count, last = db.execute(slots.where(_r.logical_date >= start) if start else slots).one()
                if count > _MOST_PASSED_OVER:
                    yield (
                        f"{dag_id} has catchup, and {count} slots ran here. Airflow will repeat none, but may "
                        f"never get past so many: move the DAG's start_date to {last.isoformat()}"
                    )

    def run(self) -> None:
        self.say("1/4 Creating no more runs here")
        for dag_id in self.at("taken"):
            self.pause_there(dag_id, True)
        with self.store.read() as db:
            consumers = set(db.scalars(sa.select(t.dag.c.dag_id).where(t.dag.c.has_asset_schedule)))
        for dag_id in self.at("pausing"):  # Nothing has run here.
            with self.store.write() as db:
                history.delete_copies(db, _r.dag_id == dag_id, _r.state.in_(UNFINISHED_RUNS))
                self.advance(db, dag_id, "pausing", "resuming")
        self._drain([dag_id for dag_id in self.at("taken") if dag_id not in consumers])
        self.say("2/4 Letting the runs here finish")
        if last := self.at("taken"):  # They go on for now, since Airflow will never hear of the events that come here.
            busy = self.at("taken", "draining")
            self.wait("runs here", lambda: self._owed(last) + self._unfinished(busy) + self._owed(last), self.timeout)
            self._drain(last)
        if draining := self.at("draining"):
            self.wait("the scheduler", lambda: self._unheard(draining), _NOTICE_SECONDS)
            self.insist("runs here", lambda: self._unfinished(draining))
            with self.store.write() as db:
                for dag_id in draining:
                    self.advance(db, dag_id, "draining", "recording")
        self.say("3/4 Recording them in Airflow")
        for dag_id in self.at("recording"):
            self._record(dag_id)
            with self.store.write() as db:
                self.advance(db, dag_id, "recording", "resuming")
        self.say("4/4 Unpausing in Airflow")
        # Consumers first, since a paused one misses events.
        for dag_id in sorted(self.at("resuming"), key=lambda name: name not in consumers):
            self.pause_there(dag_id, self.cutover(dag_id).was_paused)
            with self.store.write() as db:
                self.advance(db, dag_id, "resuming", "imported")
                audit.record(db, self.by, "hand_back", dag_id, airflow=self.api.url)

    def _drain(self, dag_ids: list[str]) -> None:
        with self.store.write() as db:
            for dag_id in dag_ids:
                is_paused = db.execute(sa.select(t.dag.c.is_paused).filter_by(dag_id=dag_id)).scalar_one()
                self.advance(db, dag_id, "taken", "draining", was_paused=is_paused)

    def _owed(self, dag_ids: list[str]) -> list[str]:
        """Those that have the events for a run."""
        with self.store.read() as db:
            active = db.scalars(sa.select(t.dag.c.dag_id).where(t.dag.c.dag_id.in_(dag_ids), ~t.dag.c.is_paused)).all()
            conditions = {dag_id: dags.latest_version(db, dag_id).dag.asset_condition for dag_id in active}
            return [name for name, needs in conditions.items() if needs and is_met(needs, assets.samples(db, name))]

    def _unheard(self, dag_ids: list[str]) -> list[str]:
        with self.store.read() as db:
            return list(
                db.scalars(sa.select(t.notice.c.key).where(t.notice.c.topic == "dag", t.notice.c.key.in_(dag_ids)))
            )

    def _unfinished(self, dag_ids: list[str]) -> list[str]:
        query = sa.select(_r.dag_id, _r.run_id).where(_r.dag_id.in_(dag_ids), _r.state.in_(UNFINISHED_RUNS))
        with self.store.read() as db:
            return [f"{dag_id} {run_id}" for dag_id, run_id in db.execute(query.order_by(_r.id))]

    def _record(self, dag_id: str) -> None:
        """Airflow creates no run for a logical date that has one. A new run does not start while its DAG is paused."""
        if not self.is_paused_there(dag_id):
            raise Conflict(f"somebody has unpaused {dag_id} in Airflow: pause it there")
        with self.store.read() as db:
            ours = db.execute(t.dag_run.select().where(_r.dag_id == dag_id, _RAN_HERE).order_by(_r.run_after)).all()
            dag, queued = dags.latest_version(db, dag_id).dag, {e.asset.uri for e in assets.queued(db, dag_id)}
        dates = [run.logical_date for run in ours if run.logical_date]
        since = {"execution_date_gte" if self.api.version == 2 else "logical_date_gte": min(dates, default=None)}
        theirs = [*self.api.unfinished(dag_id), *(self.api.find_runs(dag_id, **since) if dates else ())]
        by_id, by_date = ({run[name]: run for run in theirs if run[name]} for name in ("run_id", "logical_date"))
        for run in ours:
            there = by_id.get(run.run_id) or by_date.get(run.logical_date)
            if not there and run.run_type in (RunType.SCHEDULED, RunType.BACKFILL_JOB):
                body = {
                    name: getattr(run, name) for name in ("logical_date", "data_interval_start", "data_interval_end")
                }
                body |= {"dag_run_id": f"{STAND_IN}{run.logical_date.isoformat()}", "note": "Ran on Tradewind"}
                self.api.call("POST", path_of("dags", dag_id, "dagRuns"), body)
                self._settle(dag_id, body["dag_run_id"], run)
            elif there and there["state"] in UNFINISHED_RUNS:
                self._settle(dag_id, there["run_id"], run)
        if dag.asset_condition:  # Runs here have taken the other events that Airflow had queued.
            self.api.unqueue(dag_id, except_uris=queued)

    def _settle(self, dag_id: str, run_id: str, run: Any) -> None:
        """Marking a run a success marks its tasks too. A failed run's are marked first, for depends_on_past."""
        with self.store.read() as db:
            ended = sa.select(_i.task_id, _i.state).where(_i.dag_run_id == run.id).distinct()
            states = db.execute(ended).all() if run.state == "failed" else []
        failed = {task_id for task_id, state in states if state in ("failed", "upstream_failed")}
        for task_id in sorted({task_id for task_id, state in states if state != "skipped"}, key=failed.__contains__):
            body = {"new_state": "failed" if task_id in failed else "success"}
            with contextlib.suppress(NotFound):
                path = run_path(dag_id, run_id, "taskInstances", task_id)
                self.api.call("PATCH", path, body | ({"dry_run": False} if self.api.version == 2 else {}))
        self.api.call("PATCH", run_path(dag_id, run_id), {"state": run.state})
