"""Unmodified providers against PostgreSQL, a web server, a mail server, S3 and dbt."""

import base64
import email
import email.policy

import psycopg

from acceptance.engine import wait_for
from integration.live.conftest import PASSWORD


def test_postgres_queries_checks_and_sensor_also_mapped_and_decorated(live):
    run = live.execute("postgres", wrong_total="failed")
    assert run.xcom("through_the_hook") == 60
    assert "2026-03-02" in str(run.xcom("decorated"))
    assert "Test failed" in run.log("wrong_total")


def test_http_also_deferred(live):
    run = live.execute("web", plain_missing="failed", deferred_missing="failed")
    credentials = base64.b64encode(f"ada:{PASSWORD}".encode()).decode()
    for name in ("plain", "deferred"):
        assert run.xcom(f"{name}_post") == {"body": "day=2026-03-02", "authorization": f"Basic {credentials}"}
        assert "404" in run.log(f"{name}_missing")
    assert "HttpTrigger" in run.log("deferred_post")
    assert "HttpSensorTrigger" in run.log("deferred_ready")


def test_smtp_operator_and_notifier(live, emulators):
    live.execute("mail", breaks="failed")
    inbox = emulators.folder / "mail" / "new"
    files = wait_for("both mails", lambda: len(found := list(inbox.iterdir())) > 1 and found, 30, 0.1)
    mails = [email.message_from_bytes(file.read_bytes(), policy=email.policy.default) for file in files]
    assert {(mail["To"], mail["Subject"], mail.get_body().get_content().strip()) for mail in mails} == {
        ("team@example.com", "Rides of 2026-03-02", "<b>Grüße</b>"),
        ("oncall@example.com", "breaks failed", "a flat tyre"),
    }


def test_s3_operators_deferred_sensor_and_object_storage_paths(live):
    run = live.execute("s3")
    assert run.xcom("read") == ["1,2,3", "aws_default", 5, "1,2,3"]
    assert run.xcom("keys") == ["in/2026-03-02.csv", "out/copy.csv", "out/more.csv"]


def test_connections_are_tested_by_their_hooks(live, warehouse):
    assert live.cli("connections", "test", "warehouse").stdout == "Connection success!\n"
    assert live.api("POST", "/connections/test", {"connection_id": "web"})["status"] is True
    reply = live.api("POST", "/connections/test", warehouse | {"connection_id": "warehouse", "schema": PASSWORD})
    assert reply["status"] is False
    assert 'database "***" does not exist' in reply["message"]


def test_a_dbt_project_through_cosmos(live, warehouse):
    run = live.execute("dbt_rides")
    assert sorted(run.states()) == ["raw_rides_seed", "station_minutes.run", "station_minutes.test"]
    with psycopg.connect(host="127.0.0.1", port=warehouse["port"], user="postgres") as db:
        assert db.execute("SELECT * FROM dbt.station_minutes ORDER BY 1").fetchall() == [("harbour", 15), ("park", 7)]
