"""What a running installation does by the clock. Every API server has this thread, and one of them takes each turn."""

import logging
import pkgutil
import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from tradewind.config import Settings
from tradewind.config.settings import Retention
from tradewind.model.errors import TradewindError
from tradewind.store import tables as t
from tradewind.store.database import Store
from tradewind.store.statements import upsert

log = logging.getLogger(__name__)
_i = t.installation.c
_AFTER_AN_OUTAGE = timedelta(minutes=1)
# The thread's timer stands still while the machine sleeps, and the clock may be set.
_LONGEST_SLEEP = timedelta(minutes=10)


class Chore(NamedTuple):
    name: str
    # "module:function", imported when it is first due, and called with the settings and the store.
    work: str
    # When the turn after this one is due.
    after: Callable[[datetime], datetime]
    # False if every server may do it, which spares the write that claims a turn.
    claimed: bool = True


def every(**span: float) -> Callable[[datetime], datetime]:
    return lambda last: last + timedelta(**span)


def daily(at: time, settings: Settings) -> Callable[[datetime], datetime]:
    def after(last: datetime) -> datetime:
        days = (datetime.combine(last.date() + timedelta(days=n), at, settings.zone) for n in range(-1, 3))
        return next(moment for day in days if (moment := day.astimezone(UTC)) > last)

    return after


def chores_of(settings: Settings) -> list[Chore]:
    """One that is switched off is not listed, and so costs nothing."""
    alerts = every(seconds=settings.insights.early_alert_interval)
    chores = [
        Chore("add up the history for reports", "tradewind.insights.apart:refresh", every(hours=3)),
        Chore("look for runs that will be late", "tradewind.insights.early_alerts:check", alerts, claimed=False),
    ]
    if at := settings.insights.digest_at:
        morning = daily(time.fromisoformat(at.zfill(5)), settings)
        chores.append(Chore("mail the owners' digests", "tradewind.insights.report.digest:send_daily", morning))
    chores.append(Chore("summarise instances", "tradewind.store.summaries:summarise", every(minutes=1), claimed=False))
    if settings.retention != Retention():
        chores.append(Chore("clean the history", "tradewind.housekeeping.cleaning:start_retention", every(hours=1)))
    if settings.retention.log_days:  # Each server may have a folder of its own.
        work = "tradewind.housekeeping.log_files:apply_retention"
        chores.append(Chore("remove old logs", work, every(hours=1), claimed=False))
    if settings.metrics.statsd_on:
        chores.append(Chore("send metrics to StatsD", "tradewind.monitoring.statsd:push", every(seconds=10)))
    if settings.traces.otel_on:
        chores.append(Chore("send traces", "tradewind.monitoring.traces:push", every(seconds=10)))
    if settings.logging.remote_logging:  # Each server may have files of its own.
        work = "tradewind.housekeeping.log_archive:move_finished"
        chores.append(Chore("move finished logs to their bucket", work, every(seconds=30), claimed=False))
    return chores


class Rota:
    def __init__(self, settings: Settings, store: Store, chores: Sequence[Chore], now: datetime) -> None:
        self._settings, self._store = settings, store
        self._due = dict.fromkeys(chores, now)

    def step(self, now: datetime) -> datetime:
        """Do what is due, and return when to come back."""
        for chore in [chore for chore, due in self._due.items() if due <= now]:
            self._due[chore] = chore.after(now)
            try:
                if not chore.claimed or self._claim(chore, now):
                    pkgutil.resolve_name(chore.work)(self._settings, self._store)
            except TradewindError as error:
                log.warning("Could not %s: %s", chore.name, error)
                self._due[chore] = min(self._due[chore], now + _AFTER_AN_OUTAGE)
            except Exception:
                log.exception("Could not %s", chore.name)
        return min([*self._due.values(), now + _LONGEST_SLEEP])

    def _claim(self, chore: Chore, now: datetime) -> bool:
        """The last turn is stored, so a restart neither repeats a turn nor skips one. The first follows the start."""
        key = f"chore {chore.name}"
        with self._store.write() as db:
            db.execute(upsert(db, t.installation), {"key": key, "updated_at": now})
            last = db.execute(sa.select(_i.updated_at).where(_i.key == key).with_for_update()).scalar_one()
            if (due := chore.after(last)) > now:
                self._due[chore] = due
                return False
            db.execute(t.installation.update().where(_i.key == key).values(updated_at=now))
        return True


def start(settings: Settings, store: Store) -> None:
    def work() -> None:
        never = threading.Event()
        rota = Rota(settings, store, chores_of(settings), datetime.now(UTC))
        while True:
            never.wait((rota.step(datetime.now(UTC)) - datetime.now(UTC)).total_seconds())

    threading.Thread(target=work, name="chores", daemon=True).start()
