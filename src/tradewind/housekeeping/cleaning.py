"""Deleting old history in transactions so short that running tasks do not notice."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.housekeeping import archive, log_files, needed
from tradewind.model.states import UNFINISHED_RUNS
from tradewind.operations import audit
from tradewind.operations.audit import Actor
from tradewind.store import components, summaries
from tradewind.store import tables as t
from tradewind.store.database import Store

BATCH_ROWS = 500
# Beside a running installation, cleaning rests for this many times as long as it has worked.
_REST, _REST_WHEN_BUSY = 3, 15
_SUMMARISE_EVERY = 50
_r, _e, _a, _b = t.dag_run.c, t.asset_event.c, t.audit_event.c, t.backfill.c
_Delete = Callable[[Connection, list[Any]], int]


@dataclass
class Cleaning:
    """Each public method deletes one kind of thing that ended before a time."""

    settings: Settings
    store: Store
    dag_ids: Collection[str] = ()
    except_dag_ids: Collection[str] = ()
    asset_ids: Collection[int] = ()
    batch_rows: int = BATCH_ROWS
    dry_run: bool = False
    # Copy rows to archive tables before they go.
    archives: bool = False
    # Told what is being deleted, how many are done, and of how many.
    on_progress: Callable[[str, int, int], None] = lambda *_: None
    deleted: Counter[str] = field(default_factory=Counter)
    began: datetime = field(default_factory=lambda: datetime.now(UTC))

    def asset_events(self, before: datetime) -> None:
        spare = needed.event_is_spare(before)
        of_assets = _e.asset_id.in_(self.asset_ids) if self.asset_ids else sa.true()
        with self.store.read() as db:
            ids = set(db.scalars(sa.select(_e.id).where(spare, of_assets, self._chosen(_e.source_dag_id))))
            ids -= needed.needed_events(db) if ids else set()

        def delete(db: Connection, ids: list[int]) -> int:
            ids = list(db.scalars(sa.select(_e.id).where(_e.id.in_(ids), spare).with_for_update()))
            for table in (t.asset_delivery, t.asset_event_alias):
                self._archive(db, table, table.c.event_id.in_(ids))
            return self._delete(db, t.asset_event, _e.id.in_(ids))

        self._in_batches("asset events", ids, delete)

    def runs(self, before: datetime) -> None:
        def delete(db: Connection, ids: list[int]) -> int:
            ids = self._still_spare(db, ids, before)
            summaries.outdate(db, _r.id.in_(ids))
            for table in archive.OF_RUNS:
                self._archive(db, table, table.c.dag_run_id.in_(ids))
            if not self.archives:
                folders = db.execute(sa.select(_r.dag_id, _r.uid).where(_r.id.in_(ids))).all()
                db.info["after_commit"].add(lambda: log_files.remove(self.settings, folders))
            return self._delete(db, t.dag_run, _r.id.in_(ids))

        self._in_batches("runs", self._spare_runs(before), delete, of_runs=True)
        unused = (_b.completed_at < before) & ~sa.exists().where(_r.backfill_id == _b.id)
        self._rows("backfills", _b.id, unused & self._chosen(_b.dag_id))
        if not self.dry_run:
            summaries.summarise(self.settings, self.store)

    def xcoms(self, before: datetime) -> None:
        self._of_runs("XComs", t.xcom, before)

    def tries(self, before: datetime) -> None:
        self._of_runs("earlier tries", t.attempt, before)

    def stored_logs(self, before: datetime) -> None:
        for table in (t.log_chunk, t.log_object):
            old = table.c.dag_run_id.in_(sa.select(_r.id).where(needed.is_old(before)))
            self._rows("parts of logs", table.c.dag_run_id, old, batch=1)

    def audit_events(self, before: datetime) -> None:
        self._rows("audit events", _a.id, (_a.at < before) & self._chosen(_a.dag_id))

    def code(self, before: datetime, *, of_old_runs: bool = False) -> None:
        """DAG versions and files that nothing refers to; with `of_old_runs`, also the snapshots of old runs."""
        before = min(before, self.began - timedelta(minutes=10))  # What is newer may be on its way to being used.
        ids, v, c = set[int](), t.dag_version.c, t.code.c
        for dag_id in self._dags():
            with self.store.read() as db:
                ids |= needed.spare_versions(db, dag_id, before)
        self._in_batches("DAG versions", ids, lambda db, ids: self._delete(db, t.dag_version, v.id.in_(ids)), batch=20)
        with self.store.read() as db:
            digests = set(db.scalars(sa.select(c.digest).where(c.stored_at < before)))
            digests -= needed.needed_code(db, before if of_old_runs else None) if digests else set()

        def delete(db: Connection, digests: list[str]) -> int:
            return self._delete(db, t.code, c.digest.in_(digests) & (c.stored_at < before))

        self._in_batches("stored files", digests, delete, batch=20)

    def record(self, by: Actor, **what: Any) -> None:
        if not self.dry_run and self.deleted.total():
            with self.store.write() as db:
                audit.record(db, by, "db_clean", deleted=dict(+self.deleted), archived=self.archives, **what)

    def _chosen(self, dag_id: Any) -> Any:
        wanted = dag_id.in_(self.dag_ids) if self.dag_ids else sa.true()
        return wanted & (dag_id.is_(None) | dag_id.not_in(self.except_dag_ids))

    def _dags(self) -> list[str]:
        with self.store.read() as db:
            return list(db.scalars(sa.select(t.dag.c.dag_id).where(self._chosen(t.dag.c.dag_id))))

    def _spare_runs(self, before: datetime) -> set[int]:
        ids: set[int] = set()
        for dag_id in self._dags():
            began = time.monotonic()
            with self.store.read() as db:
                ids.update(needed.spare_runs(db, dag_id, before))
            self._rest(began)
        return ids

    def _still_spare(self, db: Connection, ids: list[int], before: datetime) -> list[int]:
        """Locks them. A DAG of which an old date has been queued meanwhile is left for the next time."""
        again = sa.select(_r.dag_id).where(_r.state.in_(UNFINISHED_RUNS), _r.queued_at >= self.began)
        again = again.where((_r.logical_date < before) | (_r.clear_number > 0)).correlate(None)
        query = sa.select(_r.id, needed.is_old(before) & _r.dag_id.not_in(again)).where(_r.id.in_(ids))
        return [run for run, is_spare in db.execute(query.order_by(_r.id).with_for_update(of=t.dag_run)) if is_spare]

    def _of_runs(self, what: str, table: sa.Table, before: datetime) -> None:
        with self.store.read() as db:
            has_some = sa.exists().where(table.c.dag_run_id == _r.id)
            ids = set(db.scalars(sa.select(_r.id).where(needed.is_old(before), has_some)))

        def delete(db: Connection, ids: list[int]) -> int:
            ids = self._still_spare(db, ids, before)
            self._delete(db, table, table.c.dag_run_id.in_(ids))
            return len(ids)

        self._in_batches(f"runs' {what}", ids and ids & self._spare_runs(before), delete, of_runs=True)

    def _rows(self, what: str, key: sa.Column[Any], condition: Any, batch: int | None = None) -> None:
        with self.store.read() as db:
            ids = set(db.scalars(sa.select(key).where(condition)))
        self._in_batches(what, ids, lambda db, ids: self._delete(db, key.table, key.in_(ids) & condition), batch=batch)

    def _archive(self, db: Connection, table: sa.Table, condition: Any) -> None:
        if self.archives:
            archive.add(db, table, condition, self.began)

    def _delete(self, db: Connection, table: Any, condition: Any) -> int:
        self._archive(db, table, condition)
        return db.execute(table.delete().where(condition)).rowcount

    def _in_batches(
        self, what: str, keys: Iterable[Any], delete: _Delete, *, of_runs: bool = False, batch: int | None = None
    ) -> None:
        """With `of_runs`, a batch is measured by its runs' instances."""
        ordered, done, batches = sorted(keys), 0, 0
        self.deleted[what] += len(ordered) if self.dry_run else 0
        while done < len(ordered) and not self.dry_run:
            began, some = time.monotonic(), ordered[done : done + min(batch or self.batch_rows, 10_000)]
            if of_runs:
                with self.store.read() as db:
                    some, _ = summaries.first_runs(db, some, self.batch_rows)
            with self.store.write() as db:
                self.deleted[what] += delete(db, some)
            done, batches = done + len(some), batches + 1
            if batches % _SUMMARISE_EVERY == 0:
                summaries.summarise(self.settings, self.store)
            self.on_progress(what, done, len(ordered))
            self._rest(began)

    def _rest(self, began: float) -> None:
        lately = _r.end_date > datetime.now(UTC) - timedelta(seconds=5)
        with self.store.read() as db:
            is_up = components.live(db, "scheduler")
            is_busy = any(db.scalar(sa.select(_r.id).where(each).limit(1)) for each in (_r.state == "running", lately))
        times = 0 if self.dry_run else _REST_WHEN_BUSY if is_busy and is_up else _REST if is_up else 0
        # Even with nothing running, SQLite's other writers must get their turn.
        time.sleep(min(times * (time.monotonic() - began), 2) + 0.0005)


def start_retention(settings: Settings, store: Store) -> None:
    """The hourly chore. It has a thread of its own, since years of history take hours and other chores are due."""
    if not any(thread.name == "retention" for thread in threading.enumerate()):
        threading.Thread(target=apply_retention, args=(settings, store), name="retention", daemon=True).start()


def apply_retention(settings: Settings, store: Store) -> None:
    cleaning, keep = Cleaning(settings, store), settings.retention
    steps: list[tuple[float | None, Callable[[datetime], None]]] = [
        (keep.run_days, cleaning.asset_events),
        (keep.run_days, cleaning.runs),
        (keep.xcom_days, cleaning.xcoms),
        (keep.log_days, cleaning.stored_logs),
        (keep.audit_days, cleaning.audit_events),
        (keep.snapshot_days or keep.run_days, lambda at: cleaning.code(at, of_old_runs=bool(keep.snapshot_days))),
    ]
    for days, step in steps:
        if days:
            step(cleaning.began - timedelta(days=days))
    cleaning.record(Actor("retention", "cli"))
