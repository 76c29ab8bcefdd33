"""Moving DAGs back to Airflow. It is unpaused in the last step, once it knows of every slot that ran here."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from tradewind.cutover import history, state
from tradewind.cutover.client import path_of
from tradewind.cutover.database import Database
from tradewind.cutover.moving import Move
from tradewind.cutover.stand_ins import StandIns
from tradewind.cutover.state import Fate
from tradewind.model.errors import Conflict, TradewindError
from tradewind.model.states import UNFINISHED_RUNS
from tradewind.operations import audit
from tradewind.rules.assets import is_met
from tradewind.store import assets, dags
from tradewind.store import tables as t

_r = t.dag_run.c
# A scheduler that is up takes its notices within a heartbeat, even if their wake-up was lost.
_NOTICE_SECONDS = 15


def _lines(fates: Iterable[Fate], copied: str) -> Iterator[str]:
    by_reason = defaultdict(list)
    for name, why in dict.fromkeys(fates):
        by_reason[why].append(name)
    for why, names in by_reason.items():
        yield f"Stays here ({why}): {', '.join(names)}" if why else f"{copied}: {', '.join(names)}"


class HandBack(Move):
    def plan(self, database: Database | None) -> Iterator[str]:
        records = self._stand_ins(self.at("taken", "draining", "recording"), database)
        yield from _lines(self._carry(records, dry_run=True), "Will be copied to Airflow")
        catching_up = [dag_id for dag_id, each in records.items() if each.last and each.dag.catchup]
        if database:
            yield "It will write to Airflow's database: the XComs, and the type of the last run of a DAG with catchup"
        elif catching_up and self.api.version == 2:
            yield (
                f"With catchup, Airflow 2 needs more than its API offers: {', '.join(catching_up)}. "
                "Add --database, or be ready to run the Airflow command that step 3 gives"
            )

    def run(self, database: Database | None = None) -> None:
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
        if records := self._stand_ins(self.at("recording"), database):
            self._record(records)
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

    def _stand_ins(self, dag_ids: list[str], database: Database | None) -> dict[str, StandIns]:
        return {name: StandIns(self.store, self.api, database, name, self.cutover(name).read_at) for name in dag_ids}

    def _record(self, records: dict[str, StandIns]) -> None:
        for dag_id, each in records.items():
            if not self.is_paused_there(dag_id):
                raise Conflict(f"somebody has unpaused {dag_id} in Airflow: pause it there")
            each.record(self.say)
        if commands := [command for each in records.values() if (command := each.anchor())]:
            advice = (
                "Airflow 2 has yet to learn where to go on from. Add --database, or run this there. It runs no task"
            )
            raise Conflict("\n  ".join([f"{advice}:", *commands]))
        for line in _lines(self._carry(records, dry_run=False), "  Copied to Airflow"):
            self.say(line)

        def unaware() -> list[str]:
            return self._reparse([dag_id for dag_id, each in records.items() if not each.is_understood()])

        # A DAG that was at its max_active_runs at the pause gets no run until then, either.
        self._reparse(list(records))
        if names := self.wait("Airflow to parse", unaware, self.timeout):
            raise Conflict(f"Airflow would go on from an earlier slot of {names[0]}: see that it parses the DAG's file")
        with self.store.write() as db:
            for dag_id in records:
                self.advance(db, dag_id, "recording", "resuming")

    def _reparse(self, dag_ids: list[str]) -> list[str]:
        """This only saves waiting for the files' turn."""
        for token in {self.api.get(path_of("dags", dag_id))["file_token"] for dag_id in dag_ids}:
            with contextlib.suppress(TradewindError):  # Before 2.10, or if it has been asked already.
                self.api.call("PUT", path_of("parseDagFile", token))
        return dag_ids

    def _carry(self, records: dict[str, StandIns], *, dry_run: bool) -> Iterator[Fate]:
        """What the next runs may need of those that ran here."""
        yield from state.return_variables(self.store, self.api, list(records), dry_run=dry_run) if records else ()
        yield from state.return_asset_state(self.store, self.api, list(records), dry_run=dry_run)
        for dag_id, each in records.items():
            yield from each.xcoms(dry_run=dry_run)
            if not each.dag.asset_condition:
                continue
            with self.store.read() as db:
                queued = {event.asset.uri for event in assets.samples(db, dag_id)}
            for uri in sorted(queued - {uri for (_, uri), _ in self.api.queue(dag_id)}):
                yield f"the event of {uri} that is queued for {dag_id}", "Airflow would give it to every consumer"
            if not dry_run:  # Runs here have taken the other events that Airflow had queued.
                self.api.unqueue(dag_id, except_uris=queued)
