"""`config`, `db check`, `jobs`, `info`, and what all commands share."""

import configparser
import json
import os
import socket
import subprocess
from datetime import UTC, datetime, timedelta

import yaml

from tests.support.server import PROGRAM
from tradewind.cli.common import idle_flags
from tradewind.cli.common.shared import installation
from tradewind.store import components
from tradewind.store import tables as t


def test_config_shows_what_counts_and_hides_secrets(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("AIRFLOW__CORE__PARALLELISM", "7")
    monkeypatch.setenv("AIRFLOW__CORE__PARALELISM", "9")
    monkeypatch.setenv("AIRFLOW__VAULT__WORD", "hunter2")
    monkeypatch.setenv("TRADEWIND__DATABASE__URL", "postgresql://me:100%hunter2@db/x")
    assert cli("config", "get-value", "core", "parallelism").out == "7\n"
    assert cli("config", "get-value", "core", "dags_folder").out == f"{tmp_path}/home/dags\n"
    assert cli("config", "get-value", "webserver", "web_server_port").out == "8080\n"
    assert cli("config", "get-value", "vault", "word").out == "hunter2\n"
    cli("config", "get-value", "core", "nothing", code=1)
    for flags in ([], ["--defaults"], ["--show-values", "--hide-sensitive", "-sV"]):
        assert "hunter2" not in (text := cli("config", "list", *flags).out)
    assert "# Source: AIRFLOW__CORE__PARALLELISM\n# Variable: TRADEWIND__CORE__PARALLELISM\nparallelism = 7\n" in text
    (parser := configparser.ConfigParser()).read_string(cli("config", "list", "--show-values").out)
    assert parser["database"]["url"] == "postgresql://me:100%hunter2@db/x"
    assert "PARALELISM has no effect: did you mean [core] parallelism?" in cli("config", "lint").out
    assert "PARALELISM" not in cli("config", "lint", "--ignore-section", "core").out


def test_the_listed_defaults_are_a_file_that_changes_nothing(cli, tmp_path):
    before = cli("config", "list", "--show-values").out
    (tmp_path / "home").mkdir()
    (tmp_path / "home/tradewind.cfg").write_text(before)
    assert cli("config", "list", "--show-values").out == before


def test_checks_of_the_database_create_nothing(cli, tmp_path, monkeypatch):
    assert "db migrate" in cli("db", "check-migrations", "-t", "0", code=1).err
    assert "not yet created" in cli("info").out
    assert not (tmp_path / "home/tradewind.db").exists()
    cli("db", "upgrade")
    cli("db", "check-migrations")
    monkeypatch.setenv("TRADEWIND__DATABASE__URL", f"postgresql://me:hunter2@/x?host={tmp_path}")
    assert "hunter2" not in cli("db", "check", "--retry", "1", "--retry-delay", "0", code=1).err + cli("info").out
    (facts,) = json.loads(text := cli("info", "--anonymize", "-o", "json").out)
    assert facts["tradewind"]["database"] == "postgresql cannot be reached"
    assert str(tmp_path) not in text


def test_jobs_check_counts_what_is_alive(cli):
    assert "No alive jobs" in cli("jobs", "check", code=1).err
    with installation() as store, store.write() as db:
        components.join(db, "scheduler", 30)
        components.join(db, "scheduler", 10, is_shared=True, hostname="elsewhere")
        silent = components.join(db, "dag_processor", 10)
        db.execute(t.component.update().filter_by(id=silent).values(seen_at=datetime.now(UTC) - timedelta(minutes=1)))
    scheduler = ("jobs", "check", "--job-type", "SchedulerJob", "--limit", "9")
    assert cli(*scheduler, "--hostname", socket.gethostname()).out == "Found one alive job.\n"
    assert cli(*scheduler, "--allow-multiple").out == "Found 2 alive jobs.\n"
    cli(*scheduler, code=1)
    cli("jobs", "check", "--job-type", "TriggererJob", "--local")
    cli("jobs", "check", "--job-type", "TriggererJob", "--hostname", "elsewhere", code=1)
    cli("jobs", "check", "--job-type", "DagProcessorJob", code=1)
    assert len(json.loads(cli("dags", "list-jobs", "--limit", "2", "-o", "json").out)) == 2


def test_idle_flags_belong_to_commands_that_exist_and_hide_no_other(cli):
    for flags, commands in idle_flags._FLAGS.items():
        for command in commands.split(", "):
            assert not set(flags.rstrip("=").split()) & set(cli(*command.split(), "-h").out.replace(",", "").split())
    cli("pools", "set", "p", "-1", "-v", "-o", "json", "--verbose")
    (pool,) = yaml.safe_load(cli("pools", "get", "p", "-v", "-o", "yaml").out)
    assert (pool["slots"], pool["description"]) == ("-1", "-v")


def test_the_shell_completes_commands_and_flags():
    def completions(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" ")), "_TRADEWIND_COMPLETE": "complete_bash"}
        return subprocess.run([PROGRAM], env=os.environ | words, capture_output=True, text=True).stdout.split()

    assert completions("tradewind db rest") == ["restore"]
    assert completions("tradewind dags trigger d --w") == ["--wait"]
