"""A database that goes away, or takes no writes, while a task finishes."""

import os
import subprocess
from pathlib import Path

import psycopg

from integration.faults.support import assert_nothing_was_lost, at_the_gate, open_the_gate, said
from tests.support.databases import outage
from tests.support.server import PATIENCE, until
from tradewind.store.database import LOCK_TIMEOUT

VARIABLE = {"key": "refused", "value": ""}


def test_sqlite_is_locked_for_longer_than_the_lock_timeout(new_server, tmp_path):
    server = new_server(database_url=(url := f"sqlite:///{tmp_path}/tradewind.db"))
    server.start()
    run = at_the_gate(server)
    with outage(url):
        open_the_gate(server)
        assert run.states() == {"first": "running", "second": None}
        assert server.status("POST", "/variables", VARIABLE) == 503
        said(server, f"The scheduler waits: the database {url} failed: database is locked", LOCK_TIMEOUT + PATIENCE)
    assert_nothing_was_lost(server, run)


def test_postgres_crashes_and_starts_again(new_server, postgres):
    with psycopg.connect(postgres.url) as db:
        data = Path(db.execute("SHOW data_directory").fetchone()[0])
    program = Path((data / "postmaster.opts").read_text().split()[0]).with_name("pg_ctl")

    def control(*arguments):
        owner = {"user": data.stat().st_uid} if os.geteuid() == 0 else {}
        command = [program, "-D", data, "-w", "-l", data / "log", *arguments]
        subprocess.run(command, cwd=data, check=True, stdout=subprocess.DEVNULL, **owner)

    server = new_server(database_url=postgres.url)
    server.start()
    run = at_the_gate(server)
    control("-m", "immediate", "stop")
    try:
        open_the_gate(server)
        said(server, "The scheduler waits: the database")
        assert server.status("POST", "/variables", VARIABLE) == 503
        assert server.api("GET", "/monitor/health")["metadatabase"] == {"status": "unhealthy"}
    finally:
        control("restart")
    assert_nothing_was_lost(server, run)


def test_postgres_takes_no_writes_as_after_a_failover(new_server, postgres):
    def refuse_writes(value):
        with psycopg.connect(postgres.url, autocommit=True) as db:
            db.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
            db.execute("SELECT pg_reload_conf()")
            until("the setting", lambda: db.execute("SHOW default_transaction_read_only").fetchone() == (value,))

    server = new_server(database_url=postgres.url)
    server.start()
    run = at_the_gate(server)
    refuse_writes("on")
    open_the_gate(server)
    said(server, "The scheduler waits: the database")
    assert "read-only transaction" in server.output()
    assert server.status("POST", "/variables", VARIABLE) == 503
    refuse_writes("off")
    assert_nothing_was_lost(server, run)
