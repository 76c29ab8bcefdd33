"""Insights as users reach them, on a running server."""

import csv
import io
import json
from datetime import UTC, datetime, time, timedelta

import pytest
from aiosmtpd.controller import Controller

from tests.extensions.conftest import Mailbox
from tests.support.server import Server, until
from tradewind.api import chores

ORDERS = """
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from tradewind import DAG, record_usage, task

with DAG("orders", tags=["=cmd|x"], default_args={"owner": "ada"}, owner_links={"ada": "mailto:ada@example.com"}):
    @task
    def load():
        record_usage(rows=1200, cost=0.25)
        record_usage(rows=-1, bytes=3_400_000)

    @task
    def check():
        raise ValueError("<script>alert(1)</script>")

    @task(owner="bob")
    def wrong():
        record_usage(rows="many")

    load() >> [check(), wrong(), TriggerDagRunOperator(task_id="start", trigger_dag_id="child")]

with DAG("child"):
    task(lambda: None, task_id="work")()
"""
LATE = """
import os
from tradewind import DAG, DeadlineAlert, DeadlineReference, SyncCallback, task

def warn(context):
    deadline = context["deadline"]
    with open(os.environ["SCRATCH"] + "/warnings", "a") as file:
        print(context["dag_run"]["dag_run_id"], deadline["expected_finish"] > deadline["deadline_time"], file=file)

alert = DeadlineAlert(DeadlineReference.DAGRUN_QUEUED_AT, 3600, SyncCallback(print), early=SyncCallback(warn))
with DAG("late", deadline=alert):
    task(lambda: None, task_id="work")()
"""


@pytest.fixture(scope="module")
def server():
    mailbox = Mailbox()
    smtp = {"smtp.smtp_host": "127.0.0.1", "smtp.smtp_port": mailbox.port, "smtp.smtp_starttls": False}
    controller = Controller(mailbox, "127.0.0.1", mailbox.port, server_hostname="localhost")
    controller.start()
    with Server(smtp | {"insights.early_alert_interval": 0.1}) as server:
        server.start()
        server.mailbox, server.orders = mailbox, server.run("orders", ORDERS)
        yield server
    controller.stop()


def out(server, *arguments, code=0):
    done = server.cli(*arguments)
    assert done.returncode == code, done.stderr
    return done.stdout


def test_the_report_in_each_form(server):
    found = server.api("GET", "/insights/report", dag_id="orders")
    assert [found["totals"][name] for name in ("rows", "bytes", "cost", "failed")] == [1200, 3_400_000, 0.25, 2]
    assert any("record_usage got rows='many'" in failure["example"] for failure in found["failures"])
    assert json.loads(out(server, "report", "orders", "-o", "json"))["rows"] == found["rows"]
    assert "3.4 MB" in out(server, "report")

    text = server.request("GET", "/insights/report", dag_id="orders", by="tag", format="csv", compare=True).text
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["name"], row["rows"]) == ("'=cmd|x", "1200")
    assert out(server, "report", "orders", "--by", "tag", "--compare", "-o", "csv").split() == text.split()

    for page in (out(server, "report", "-o", "html"), server.request("GET", "/insights/report", format="html").text):
        assert "&lt;script&gt;" in page and "<svg" in page
        assert not any(word in page for word in ("<script", "src=", "href=", "url("))
    assert server.request("GET", "/insights/report", days=-1).status_code == 400


def test_the_estate_and_the_path_in_each_form(server):
    assert "orders" in [dag["dag_id"] for dag in json.loads(out(server, "estate", "-o", "json"))["dags"]]
    assert "orders" in server.request("GET", "/insights/estate", format="csv", section="dags").text
    server.runs("child")[0].wait()
    steps = server.api("GET", "/insights/criticalPath", dag_id="child")["steps"]
    assert [step["task_id"] for step in steps if step["kind"] == "work"] == ["load", "work"]
    assert "Shortened, it would" in out(server, "critical-path", "orders", "--shorten", "orders.load=1")
    assert server.request("GET", "/insights/criticalPath", dag_id="nope").status_code == 404


def test_each_owner_with_an_address_gets_a_digest_of_their_own_tasks(server):
    sent = json.loads(out(server, "report", "--mail-owners", "-o", "json"))
    assert [(each["owner"], each["to"], each["error"][:10]) for each in sent] == [
        ("ada", ["ada@example.com"], ""),
        ("bob", [], "no address"),
    ]
    (body,) = server.mailbox.bodies()
    assert "orders.check" in body and "&lt;script&gt;" in body and "orders.wrong" not in body


def test_the_server_warns_of_a_run_that_cannot_make_its_deadline(server):
    server.add_dag("late", LATE)
    for _ in range(3):
        server.trigger("late").wait()
    run = server.trigger("late", run_after=(datetime.now(UTC) + timedelta(hours=2)).isoformat())
    assert until("the warning", lambda: server.lines("warnings")) == [f"{run.run_id} True"]


def test_one_of_several_servers_takes_each_turn_and_a_restart_loses_none(store, settings, monkeypatch):
    turns = []
    monkeypatch.setattr(chores.pkgutil, "resolve_name", lambda name: lambda *_: turns.append(name))
    chore, start = chores.Chore("mail", "", chores.daily(time(7), settings)), datetime(2026, 5, 1, 6, tzinfo=UTC)
    servers = [chores.Rota(settings, store, [chore], start) for _ in range(2)]
    counts = []
    for hours in (0, 0.9, 1, 2):
        for rota in servers:
            rota.step(start + timedelta(hours=hours))
        counts.append(len(turns))
    for hours in (3, 30, 31):
        chores.Rota(settings, store, [chore], start + timedelta(hours=hours)).step(start + timedelta(hours=hours))
        counts.append(len(turns))
    assert counts == [0, 0, 1, 1, 1, 2, 2]
