"""An import: which DAGs and runs it takes, and in what order. It can be stopped anywhere, and run again."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from typing import Any

import sqlalchemy as sa
from msgspec.structs import replace
from sqlalchemy import Connection

from tradewind.cutover import events, history
from tradewind.cutover.records import STAND_IN, Row, Source
from tradewind.model.cutover import Cutover
from tradewind.model.errors import Conflict, NotFound
from tradewind.model.states import UNFINISHED_RUNS, RunType
from tradewind.operations import audit
from tradewind.operations.audit import Actor
from tradewind.schedules import Slot
from tradewind.store import dags, notices
from tradewind.store import tables as t
from tradewind.store.database import Store

_d, _r = t.dag.c, t.dag_run.c
# How far Airflow's clock may be behind ours.
CLOCK_SKEW = timedelta(minutes=15)
_MOST_RUNS, _ROWS_PER_BATCH, _BYTES_PER_ROW = 500, 5000, 2000
_COMPARED = ("run_id", "state", "start_date", "end_date", "note")
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def matching(patterns: Sequence[str], names: Iterable[str]) -> list[str]:
    names = sorted(names)
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise NotFound(f"no DAG in Airflow matches {pattern!r}: give ids, or patterns such as 'sales_*'")
    return [name for name in names if not patterns or any(fnmatchcase(name, pattern) for pattern in patterns)]


def cutover_of(db: Connection, dag_id: str) -> Any:
    return db.scalar(sa.select(_d.cutover).where(_d.dag_id == dag_id).with_for_update(key_share=True))


def save(db: Connection, dag_id: str, cutover: Cutover, **columns: Any) -> None:
    db.execute(t.dag.update().where(_d.dag_id == dag_id).values(cutover=cutover, **columns))
    notices.post(db, "dag", [dag_id])


def unfit(db: Connection, dag_id: str, airflow_version: int) -> str | None:
    """Why a DAG of Airflow's cannot be imported."""
    try:
        profile = dags.latest_version(db, dag_id).dag.profile
    except NotFound:
        return "no file here defines it: copy the DAG folder, and see `tradewind dags list-import-errors`"
    # Its imported runs would settle it on the wrong dates for good.
    if profile.unsettled:
        return f"its file does not say which Airflow's dates it means: set [core] airflow_version = {airflow_version}"
    return None


def last_slot(db: Connection, dag_id: str) -> Slot | None:
    """As in Airflow, the schedule goes on from the latest run that it or a backfill made."""
    slots = (
        _r.dag_id == dag_id,
        _r.run_type.in_([RunType.SCHEDULED, RunType.BACKFILL_JOB]),
        _r.logical_date.is_not(None),
    )
    run = db.execute(t.dag_run.select().where(*slots).order_by(_r.logical_date.desc()).limit(1)).first()
    return slot_of(run._asdict()) if run else None


def slot_of(run: Row) -> Slot:
    date = run["logical_date"]
    return Slot(run["run_after"], run["data_interval_start"] or date, run["data_interval_end"] or date)


class Import:
    def __init__(
        self,
        store: Store,
        source: Source,
        by: Actor,
        *,
        dry_run: bool = False,
        progress: Callable[[str, int, int], None] = lambda *_: None,
    ) -> None:
        self._store, self._source, self._by, self._dry_run, self._progress = store, source, by, dry_run, progress
        self.counts, self._left = Counter[str](), source.left
        self._seen = self._total = 0

    def everything(self, patterns: Sequence[str], start_date: datetime | None) -> list[str]:
        """Returns the DAGs that it took."""
        flags = self._source.paused_flags()
        dag_ids = [dag_id for dag_id in matching(patterns, flags) if self.claim(dag_id, flags[dag_id])]
        self._total = sum(map(self._source.count_runs, dag_ids))
        for dag_id in dag_ids:
            self._runs(dag_id, start_date)
        self._events(dag_ids, start_date)
        return dag_ids

    def remainder(self, dag_ids: Sequence[str], *, with_unfinished: bool) -> None:
        """What has happened since the last import."""
        dates = []
        for dag_id in dag_ids:
            with self._store.read() as db:
                dates.append((cutover := cutover_of(db, dag_id)).start_date)
            self._runs(dag_id, cutover.start_date, only_changed=cutover.is_complete, with_unfinished=with_unfinished)
        self._events(dag_ids, min(dates) if dates and all(dates) else None)

    def claim(self, dag_id: str, is_paused: bool) -> bool:
        """Mark a DAG as Airflow's before anything of it is stored."""
        with self._store.read() if self._dry_run else self._store.write() as db:
            cutover = cutover_of(db, dag_id)
            why = str(cutover) if cutover and cutover.step != "imported" else unfit(db, dag_id, self._source.version)
            if why:
                self._left.add("DAG", dag_id, why)
                return False
            self.counts["DAGs"] += 1
            if not self._dry_run:
                save(db, dag_id, cutover or Cutover(read_at=datetime.now(UTC)), is_paused=is_paused)
                audit.record(db, self._by, "import_from_airflow", dag_id)
        return True

    def _events(self, dag_ids: Sequence[str], since: datetime | None) -> None:
        with self._store.read() as db:
            definitions = [dags.latest_version(db, dag_id).dag for dag_id in dag_ids]
        consumers = [dag.dag_id for dag in definitions if dag.asset_condition]
        if consumers or any(task.outlets for dag in definitions for task in dag.tasks):
            new = events.bring(self._store, self._source, set(dag_ids), consumers, since, self._dry_run)
            self.counts["asset events"] += new

    def _runs(
        self, dag_id: str, start_date: datetime | None, *, only_changed: bool = False, with_unfinished: bool = False
    ) -> None:
        began, source = datetime.now(UTC), self._source
        with self._store.read() as db:
            version, cutover = dags.latest_version(db, dag_id), cutover_of(db, dag_id)
            has_runs = db.scalar(sa.select(_r.id).where(_r.dag_id == dag_id).limit(1))
        if version.dag.asset_condition and version.dag.catchup:  # It would take again the events of a run left out.
            start_date = None
        since = (cutover.read_at if cutover else began) - CLOCK_SKEW
        touched = source.touched(dag_id, since) if has_runs else set()
        runs = self._in_window(source.runs(dag_id, since if only_changed else None), start_date)
        size = 4
        while chunk := list(itertools.islice(runs, _MOST_RUNS)):
            needed = self._needed(dag_id, chunk, touched, with_unfinished)
            while needed:
                batch, needed = needed[:size], needed[size:]
                weight = self._batch(version, batch, cutover)
                size = max(1, min(4 * size, _MOST_RUNS, _ROWS_PER_BATCH * len(batch) // (weight + 1)))
                self._progress("runs", self._seen - len(needed), self._total)
            self._progress("runs", self._seen, self._total)
        if not self._dry_run:
            with self._store.write() as db:
                cutover = cutover_of(db, dag_id)
                # A narrower import than an earlier one has not seen all that may have changed.
                if not (cutover.is_complete and start_date and start_date > (cutover.start_date or _LONG_AGO)):
                    save(db, dag_id, replace(cutover, read_at=began, is_complete=True, start_date=start_date))

    def _in_window(self, runs: Iterator[Row], start_date: datetime | None) -> Iterator[Row]:
        """The latest earlier run of each type and state comes too: the schedule and the next run go on from them."""
        latest: dict[tuple[str, str], tuple[datetime, Row]] = {}
        for run in runs:
            self._seen += 1
            date, kind = run["logical_date"] or run["run_after"], (run["run_type"], run["state"])
            if not start_date or date >= start_date or run["state"] in UNFINISHED_RUNS:
                yield run
            elif kind not in latest or date > latest[kind][0]:
                latest[kind] = date, run
        yield from (run for _, run in latest.values())

    def _needed(self, dag_id: str, runs: list[Row], touched: set[str], with_unfinished: bool) -> list[Row]:
        query = sa.select(*_r[(*_COMPARED, "logical_date", "conf")], history.IS_COPY.label("is_copy"))
        query = query.where(_r.dag_id == dag_id)
        with self._store.read() as db:
            by_id = {row.run_id: row for row in db.execute(query.where(_r.run_id.in_([r["run_id"] for r in runs])))}
            dates = [run["logical_date"] for run in runs if run["logical_date"]]
            by_date = {row.logical_date: row for row in db.execute(query.where(_r.logical_date.in_(dates)))}
        needed = []
        for run in runs:
            name, ours = f"{dag_id} {run['run_id']}", by_id.get(run["run_id"])
            own = [row for row in (ours, by_date.get(run["logical_date"])) if row and not row.is_copy]
            if own:
                stands_for_it = run["run_id"].startswith(STAND_IN) or own[0].run_id == run["run_id"]
                if not (stands_for_it and own[0].state == run["state"]):
                    self._left.add("run", name, "a run with that id or date ran or was changed here, which stands")
                continue
            if run["run_type"] not in RunType._value2member_map_:
                self._left.add("run", name, f"Tradewind has no runs of the type {run['run_type']}")
                continue
            if run["state"] in UNFINISHED_RUNS and not with_unfinished:
                self._left.add("run", name, "not finished: a later import or the take-over brings it")
                continue
            if run["conf"] is None and not (ours and ours.conf):
                self._left.add("run's conf", name, "pickled: an import through the API brings it")
            if run["conf"] is None:
                run["conf"] = ours.conf if ours else {}
            is_same = ours and all(getattr(ours, field) == run[field] for field in (*_COMPARED, "conf"))
            if not is_same or run["run_id"] in touched or run["state"] in UNFINISHED_RUNS:
                needed.append(run)
        return needed

    def _batch(self, version: dags.Version, runs: list[Row], cutover: Cutover) -> int:
        """Returns about how many rows' worth of memory it took."""
        dag_id = version.dag.dag_id
        contents = history.check(dag_id, self._source.contents(dag_id, [run["run_id"] for run in runs]), self._left)
        if not self._dry_run:
            with self._store.write() as db:
                if cutover_of(db, dag_id).step != cutover.step:
                    raise Conflict(f"another command is moving {dag_id}: run this one again when that has ended")
                history.store(db, version, runs, contents)
        self.counts.update({"runs": len(runs), "task instances": len(contents.instances), "XComs": len(contents.xcoms)})
        return sum(map(len, contents)) + sum(len(xcom["value"]) for xcom in contents.xcoms) // _BYTES_PER_ROW
