"""A real server, scraped by Prometheus, which also sends its metrics and traces."""

import contextlib
import json
import re
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest
import yaml
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from acceptance.engine import free_port
from tests.support.server import Server, until

HERE = Path(__file__).parent
DEPLOY = HERE.parent.parent / "deploy/monitoring"
LOAD = """
from airflow.sdk import DAG, task

with DAG("load"):
    @task
    def good(): pass
    @task(retries=1, retry_delay=0)
    def bad(): raise ValueError
    good() >> bad()
"""


class Collector(BaseHTTPRequestHandler):
    spans = []

    def do_POST(self):
        request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
        self.spans += [span for each in request.resource_spans for scope in each.scope_spans for span in scope.spans]
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()


@pytest.fixture(scope="module")
def server(launch, tmp_path_factory):
    with socket.socket(type=socket.SOCK_DGRAM) as statsd, HTTPServer(("127.0.0.1", 0), Collector) as collector:
        statsd.bind(("127.0.0.1", 0))
        statsd.settimeout(60)
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        settings = {"metrics.statsd_on": True, "metrics.statsd_port": statsd.getsockname()[1], "traces.otel_on": True}
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}"}
        with Server(settings | {"logging.json_logs": True}, env=env) as running:
            running.start()
            running.http.post("/auth/users", json={"username": "prometheus", "roles": ["Viewer"]})
            key = running.http.post("/auth/keys", json={"name": "scrape", "username": "prometheus"}).json()["key"]
            folder, port = tmp_path_factory.mktemp("prometheus"), free_port()
            job = {"job_name": "tradewind", "scrape_interval": "1s", "authorization": {"credentials": key}}
            job["static_configs"] = [{"targets": [running.http.base_url.netloc.decode()]}]
            (folder / "config").write_text(json.dumps({"scrape_configs": [job]}))
            options = [f"--config.file={folder}/config", f"--storage.tsdb.path={folder}/data", "--log.level=warn"]
            launch("prometheus", *options, f"--web.listen-address=127.0.0.1:{port}")
            running.statsd, running.prometheus = statsd, f"http://127.0.0.1:{port}"
            running.run("load", LOAD)
            yield running
        collector.shutdown()


def query(server, expression):
    with contextlib.suppress(httpx.TransportError):
        reply = httpx.get(f"{server.prometheus}/api/v1/query", params={"query": expression})
        assert reply.status_code in (200, 503), reply.text
        return reply.is_success and reply.json()["data"]["result"]


def test_promtool_accepts_the_metrics_and_the_alerts_fire(programs, server):
    promtool = programs / "bin/promtool"
    subprocess.run([promtool, "check", "metrics"], input=server.http.get("/metrics").content, check=True)
    subprocess.run([promtool, "check", "rules", DEPLOY / "alerts.yml"], check=True)
    subprocess.run([promtool, "test", "rules", HERE / "alerts_test.yml"], check=True)


def test_the_dashboard_and_the_alerts_ask_for_what_there_is(server):
    until("the failures", lambda: query(server, 'tradewind_tries_ended_total{dag_id="load",state="failed"} == 2'), 60)
    panels = json.loads((DEPLOY / "dashboard.json").read_text())["panels"]
    for expression in [target["expr"] for panel in panels for target in panel["targets"]]:
        filled = expression.replace("$job", "tradewind").replace("$__rate_interval", "1m").replace(" > 0)", " >= 0)")
        until(filled, lambda filled=filled: query(server, filled))
    for rule in yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"][0]["rules"]:
        for selector in re.findall(r"tradewind_\w+(?:\{.*?\})?", rule["expr"]):
            assert query(server, selector), selector


def test_a_run_is_a_trace(server):
    until("the spans", lambda: len(Collector.spans) >= 4, 60)
    (run,) = [span for span in Collector.spans if not span.parent_span_id]
    tries = sorted((span for span in Collector.spans if span is not run), key=lambda span: span.start_time_unix_nano)
    assert [(span.name, span.status.code) for span in [run, *tries]] == [
        ("load", 2),
        ("good", 0),
        ("bad", 2),
        ("bad", 2),
    ]
    assert {(span.trace_id, span.parent_span_id) for span in tries} == {(run.trace_id, run.span_id)}
    assert len({span.span_id for span in Collector.spans}) == 4
    assert (
        run.start_time_unix_nano
        <= tries[0].start_time_unix_nano
        < tries[-1].end_time_unix_nano
        <= run.end_time_unix_nano
    )


def test_statsd_hears_of_it(server):
    until("the run's duration", lambda: b"airflow.dagrun.duration.failed.load:" in server.statsd.recv(2000), 60)
