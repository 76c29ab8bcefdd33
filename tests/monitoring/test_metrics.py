import contextlib
import json
import logging
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import msgspec
import pytest

from tests.access.conftest import Client
from tests.api.conftest import api  # noqa: F401
from tests.support.simulation import dag, task
from tradewind.config.settings import Metrics
from tradewind.model.runs import Failed
from tradewind.monitoring import activity, prometheus, statsd
from tradewind.monitoring.logs import JsonLines
from tradewind.operations import pools
from tradewind.schedules import CronTrigger
from tradewind.store import tables as t
from tradewind.store.database import Store

# ruff: noqa: F811


def settled(sim):
    sim.offset += activity.SETTLING
    return sim.now()


def scrape(sim, now=None):
    lines = prometheus.exposition(sim.settings, sim.store, now or settled(sim)).splitlines()
    pairs = [line.removeprefix("tradewind_").rsplit(" ", 1) for line in lines if line[0] != "#"]
    assert len(dict(pairs)) == len(pairs)
    return {name: float(value) for name, value in pairs}


def work(sim):
    """`a` fails after 20 s, succeeds on its retry, and then `b` fails."""
    sim.trigger("d")
    sim.pass_time(seconds=20)
    sim.finish("a", Failed(error="no"))
    sim.pass_time(seconds=2)
    sim.finish("a")
    sim.finish("b", Failed(error="no"))


D = dag("d", task("a", retries=1, retry_delay=1), task("b", "a"), task("c", "b"))


def test_each_ending_is_counted_once_however_many_servers_are_scraped(sim):
    sim.add(D)
    assert scrape(sim)['runs_ended_total{dag_id="d",state="failed"}'] == 0
    work(sim)
    now = settled(sim)
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda _: scrape(sim, now), range(4)))
    for metrics in [*answers, scrape(sim)]:
        tries = [
            metrics[f'tries_ended_total{{dag_id="d",state="{s}"}}'] for s in ("failed", "success", "upstream_failed")
        ]
        assert (tries, metrics['runs_ended_total{dag_id="d",state="failed"}']) == ([2, 1, 1], 1)
        assert metrics['task_duration_seconds_bucket{le="+Inf"}'] == metrics["task_duration_seconds_count"] == 3
        assert metrics["task_duration_seconds_sum"] >= 20
        assert metrics["run_duration_seconds_count"] == 1


def test_a_try_that_waits_for_its_retry_counts_once(sim):
    sim.add(dag("d", task("a", retries=1, retry_delay=3600)))
    scrape(sim)
    sim.trigger("d")
    sim.finish("a", Failed(error="no"))
    metrics = scrape(sim)
    assert metrics['tries_ended_total{dag_id="d",state="failed"}'] == 1
    assert metrics['tasks{queue="default",state="up_for_retry"}'] == 1


def test_queues_pools_and_delays(sim):
    scrape(sim)
    sim.do(pools.put, "db", 1, None, False)
    tasks = task("a", pool="db"), task("b", pool="db"), task("c", queue='g"pu')
    sim.add(dag("d", *tasks, schedule=CronTrigger("0 0 1 1 *", run_immediately=True)))
    with sim.store.write() as db:
        values = {"state": "queued", "queued_dttm": sim.now() - timedelta(minutes=2)}
        db.execute(t.task_instance.update().filter_by(task_id="c").values(values))
    metrics = scrape(sim)
    assert metrics['tasks{queue="g\\"pu",state="queued"}'] == metrics['tasks{queue="default",state="scheduled"}'] == 1
    assert metrics['queue_wait_seconds{queue="g\\"pu"}'] >= 120
    assert metrics['pool_slots{pool="db"}'] == metrics['pool_use_slots{pool="db",state="occupied"}'] == 1
    assert metrics['runs{state="running"}'] == metrics["run_schedule_delay_seconds_count"] == 1


def test_labels_are_bounded(sim, monkeypatch):
    monkeypatch.setattr(prometheus, "MAX_DAGS", 2)
    monkeypatch.setattr(prometheus, "MAX_NAMES", 2)
    sim.add(*(dag(f"d{n}", task("a", queue=f"q{n}"), task("b", "a")) for n in range(5)))
    scrape(sim)
    for n in range(5):
        sim.trigger(f"d{n}")
    assert scrape(sim)['tasks{queue="(other)",state="running"}'] == 4
    sim.finish_all()
    ended = {name: n for name, n in scrape(sim).items() if name.startswith("runs_ended") and "success" in name}
    assert (len(ended), ended['runs_ended_total{dag_id="(other)",state="success"}']) == (3, 3)


def test_statsd_gets_airflows_names_once(sim):
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.setblocking(False)

        def push(**options):
            metrics = Metrics(statsd_host="127.0.0.1", statsd_port=receiver.getsockname()[1], **options)
            statsd.push(msgspec.structs.replace(sim.settings, metrics=metrics), sim.store, settled(sim))
            lines = []
            with contextlib.suppress(BlockingIOError):
                while True:
                    lines += receiver.recv(2000).decode().split("\n")
            return lines

        sim.add(D)
        sim.do(pools.put, "a:b|c", 3, None, False)
        assert {"airflow.dagbag_size:1|g", "airflow.pool.open_slots.a_b_c:3|g"} <= set(push())
        work(sim)
        lines = push()
        counters = ["ti_failures:2", "ti_successes:1", "operator_failures_Simulated:2", "ti.finish.d.a.failed:1"]
        assert {f"airflow.{counter}|c" for counter in counters} <= set(lines)
        (duration,) = [line for line in lines if line.startswith("airflow.dagrun.duration.failed.d:")]
        assert float(duration.partition(":")[2].removesuffix("|ms")) >= 22_000
        assert not [line for line in push() if "ti_" in line or line.endswith("|ms")]
        assert push(metrics_allow_list="^DAGBAG", metrics_block_list="dagbag") == ["airflow.dagbag_size:1|g"]


def test_probes(api, tmp_path):
    down = type(api)(api.settings, Store(f"sqlite:///{tmp_path}/missing/db", lambda: ""))
    statuses = [
        client.get(f"/health/{probe}").status_code for client in (Client(api), down) for probe in ("live", "ready")
    ]
    assert statuses == [200, 200, 200, 503]


def test_a_json_log_line_holds_its_traceback():
    with pytest.raises(KeyError) as caught:
        {}["x"]
    record = logging.makeLogRecord(
        {"msg": "a\n%s", "args": ("b",), "levelname": "ERROR", "exc_info": (caught.type, caught.value, caught.tb)}
    )
    (line,) = JsonLines().format(record).splitlines()
    assert (json.loads(line)["event"], json.loads(line)["level"]) == ("a\nb", "error")
    assert "KeyError" in json.loads(line)["exception"]
