"""Moving DAGs from Airflow to here. They start here in the last step, once Airflow can do nothing more with them."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime

from sqlalchemy import Connection

from tradewind.cutover import resources, state
from tradewind.cutover.importing import Import, cutover_of, last_slot
from tradewind.cutover.moving import Move
from tradewind.cutover.records import Row, Source
from tradewind.cutover.rest import moment
from tradewind.model.errors import Conflict
from tradewind.operations import audit
from tradewind.rules.reasons import some_of
from tradewind.store import assets, dags, notices
from tradewind.store import tables as t

_AT_WORK = ("queued", "running", "restarting", "shutdown")
# Only Airflow can resume these, and it does not while their DAG is paused.
_SUSPENDED = ("deferred", "awaiting_input")


class TakeOver(Move):
    def run(self, secrets: Source, patience: float) -> None:
        importer = Import(self.store, self.api, self.by)
        self.say("1/5 Importing what is new")
        for dag_id in self.dag_ids:
            if not self.cutover(dag_id) and not importer.claim(dag_id, self.is_paused_there(dag_id)):
                raise Conflict(f"{dag_id} cannot be imported: see `tradewind airflow compare {dag_id}`")
        importer.remainder(self.at("imported"), with_unfinished=False)
        for dag_id in self.at("imported"):
            was_paused, scheduler = self.is_paused_there(dag_id), self._scheduler()
            now = (
                moment(scheduler["latest_scheduler_heartbeat"])
                if scheduler["status"] == "healthy"
                else datetime.now(UTC)
            )
            with self.store.write() as db:
                self.advance(db, dag_id, "imported", "pausing", was_paused=was_paused, pausing_since=now)
        moving = self.at("pausing")
        self._stop_airflow(moving, patience)
        self.say("4/5 Importing the remainder")
        self.api.left.clear()
        resources.bring(self.store, secrets, self.by, dry_run=False)
        importer.remainder(moving, with_unfinished=True)
        state.bring_asset_state(self.store, self.api, moving)
        self.say("5/5 Starting here")
        if unpaused := [dag_id for dag_id in moving if not self.is_paused_there(dag_id)]:
            raise Conflict(f"somebody has unpaused {some_of(unpaused)} in Airflow meanwhile")
        with self.store.write() as db:  # All at once, or a consumer could miss its producer's first event.
            for dag_id in moving:
                self._start(db, dag_id)

    def _start(self, db: Connection, dag_id: str) -> None:
        cutover = cutover_of(db, dag_id)
        self.advance(db, dag_id, "pausing", "taken")
        db.execute(
            t.dag.update()
            .filter_by(dag_id=dag_id)
            .values(is_paused=cutover.was_paused, last_slot=last_slot(db, dag_id))
        )
        # Airflow has queued no event for it since the pause, though tasks were still ending.
        for events in () if cutover.was_paused else assets.missed(dags.latest_version(db, dag_id).dag):
            for event in db.scalars(events.where(t.asset_event.c.timestamp >= cutover.pausing_since)).all():
                db.execute(t.asset_delivery.insert().values(dag_id=dag_id, event_id=event))
        audit.record(db, self.by, "take_over", dag_id, airflow=self.api.url)
        notices.post(db, "watched", [dag_id])

    def _stop_airflow(self, moving: list[str], patience: float) -> None:
        """A paused DAG's runs stand still in Airflow, so they get their time to end before the pause."""
        active, deadline = (
            [dag_id for dag_id in moving if not self.cutover(dag_id).was_paused],
            time.monotonic() + self.timeout,
        )
        self.say("2/5 Letting Airflow finish its runs")
        unpaused = [dag_id for dag_id in active if not self.is_paused_there(dag_id)]
        begun = set(self._unfinished(unpaused))
        self.wait("runs in Airflow", lambda: [name for name in self._unfinished(unpaused) if name in begun], patience)
        self.say("3/5 Pausing in Airflow")
        while True:
            for dag_id in moving:
                self.pause_there(dag_id, True)
            if moving:
                self._outlast_scheduler()
            self.insist("tasks in Airflow", lambda: self._instances(moving, suspended=False))
            if not (stuck := self._instances(moving, suspended=True)):
                return
            if self._instances([dag_id for dag_id in moving if dag_id not in active], suspended=True):
                raise Conflict(f"{some_of(stuck)} are deferred in a paused DAG: clear or mark them in Airflow")
            for dag_id in active:
                self.pause_there(dag_id, False)
            self.timeout = deadline - time.monotonic()
            self.insist("deferred tasks in Airflow", lambda: self._instances(moving, suspended=True))

    def _scheduler(self) -> Row:
        return dict(self.api.get("/health" if self.api.version == 2 else "/monitor/health")["scheduler"])

    def _outlast_scheduler(self) -> None:
        """A pass of its loop from before the pause may yet create a run or queue a task. It beats between passes."""
        beats = set()

        def pending() -> list[str]:
            scheduler = self._scheduler()
            beats.add(scheduler["latest_scheduler_heartbeat"])
            return ["two heartbeats"] if scheduler["status"] == "healthy" and len(beats) < 3 else []

        self.insist("Airflow's scheduler", pending)

    def _unfinished(self, dag_ids: list[str]) -> list[str]:
        return [f"{dag_id} {run['run_id']}" for dag_id in dag_ids for run in self.api.unfinished(dag_id)]

    def _instances(self, dag_ids: list[str], *, suspended: bool) -> list[str]:
        found = [(dag_id, row) for dag_id in dag_ids for row in self._of_unfinished(dag_id)]
        return [f"{dag_id}.{row['task_id']}" for dag_id, row in found if _is_busy(row, suspended)]

    def _of_unfinished(self, dag_id: str) -> Iterator[Row]:
        for run in self.api.unfinished(dag_id):
            yield from self.api.instances(dag_id, run["run_id"])


def _is_busy(row: Row, suspended: bool) -> bool:
    if not suspended:
        return row["state"] in _AT_WORK
    # A deferred task whose trigger has fired is scheduled again, in a try that has begun and not ended.
    has_begun = row["start_date"] and not (row["end_date"] and row["end_date"] >= row["start_date"])
    return bool(row["state"] in _SUSPENDED or (row["state"] == "scheduled" and has_begun))
