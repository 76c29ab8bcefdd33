"""Metrics for StatsD, under Airflow's names."""

import logging
import re
import socket
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from tradewind.config import Settings
from tradewind.config.serving import name_filter
from tradewind.monitoring import activity
from tradewind.monitoring.levels import Levels, measure
from tradewind.store.database import Store

log = logging.getLogger(__name__)
# What fits into one Ethernet frame.
_DATAGRAM_BYTES = 1432
_Metric = tuple[str, float, str]


def push(settings: Settings, store: Store, now: datetime | None = None) -> None:
    now, options = now or datetime.now(UTC), settings.metrics
    try:
        family, kind, _, _, address = min(
            socket.getaddrinfo(options.statsd_host, options.statsd_port, type=socket.SOCK_DGRAM)
        )
        if (happened := activity.take(store, "statsd", now)) is None:
            return
        with store.read() as db:
            levels = measure(db, now)
        wanted, prefix = name_filter(settings), options.statsd_prefix and f"{options.statsd_prefix}."
        metrics = [*_gauges(levels, settings), *_counters(happened, levels), *_timers(happened)]
        # In a name, other characters would be read as a value or as another metric.
        lines = (
            f"{prefix}{re.sub(r'[^A-Za-z0-9_./-]', '_', name)}:{n}|{unit}" for name, n, unit in metrics if wanted(name)
        )
        with socket.socket(family, kind) as sock:
            for datagram in _packed(lines):
                sock.sendto(datagram.encode(), address)
                time.sleep(0.001)  # A burst would overflow the receiver's buffer.
    except OSError as error:
        log.warning("Could not send to StatsD at %s:%s: %s", options.statsd_host, options.statsd_port, error)


def _packed(lines: Iterator[str]) -> Iterator[str]:
    datagram = ""
    for line in lines:
        if datagram and len(datagram) + len(line) >= _DATAGRAM_BYTES:
            yield datagram
            datagram = ""
        datagram += f"\n{line}" if datagram else line
    if datagram:
        yield datagram


def _gauges(levels: Levels, settings: Settings) -> Iterator[_Metric]:
    tasks = Counter[str | None]()
    for (_, state), count in levels.tasks.items():
        tasks[state] += count
    gauges = {
        "dagbag_size": levels.active_dags + levels.paused_dags,
        "dag_processing.import_errors": levels.import_errors,
        "dag_processing.total_parse_time": round(sum(levels.parse_seconds.values()), 3),
        "scheduler.dagruns.running": levels.runs["running"],
        "scheduler.tasks.starving": tasks["scheduled"],
        "executor.queued_tasks": tasks["queued"],
        "executor.running_tasks": tasks["running"],
        "executor.open_slots": settings.core.parallelism - tasks["queued"] - tasks["running"],
    }
    for pool in levels.pools:
        for state in ("open",) * (pool.slots >= 0) + ("scheduled", "queued", "running", "deferred"):
            gauges[f"pool.{state}_slots.{pool.name}"] = getattr(pool, f"{state}_slots")
    return ((name, max(0, value), "g") for name, value in gauges.items())  # A sign would mean a change by that much.


def _counters(happened: activity.Activity, levels: Levels) -> Iterator[_Metric]:
    counts = Counter({"scheduler_heartbeat": levels.components["scheduler"]})
    for row in happened.tries:
        counts[f"ti.finish.{row.dag_id}.{row.task_id}.{row.state}"] += 1
        if outcome := {"success": "successes", "failed": "failures"}.get(row.state):
            counts.update([f"ti_{outcome}", f"operator_{outcome}_{row.operator}"])
    return ((name, count, "c") for name, count in counts.items() if count)


def _timers(happened: activity.Activity) -> Iterator[_Metric]:
    spans = [(f"dagrun.schedule_delay.{row.dag_id}", row.run_after, row.start_date) for row in happened.begun_runs]
    spans += [
        (f"dagrun.duration.{row.state}.{row.dag_id}", row.start_date, row.end_date) for row in happened.ended_runs
    ]
    for row in happened.tries:
        if row.queued_dttm:
            task = f"dag.{row.dag_id}.{row.task_id}"
            spans.append((f"{task}.scheduled_duration", row.scheduled_dttm, row.queued_dttm))
            spans.append((f"{task}.queued_duration", row.queued_dttm, row.start_date))
            spans.append((f"{task}.duration", row.start_date, row.end_date))
    for name, start, end in spans:
        if (seconds := activity.seconds(start, end)) is not None:
            yield name, round(seconds * 1000, 3), "ms"
