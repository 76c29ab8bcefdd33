import io
import json
import subprocess
import sys

import pytest

from tradewind.config import load_settings
from tradewind.config.lock import lock_home
from tradewind.store import tables as t
from tradewind.store.database import Store

SHOP = """
from tradewind import DAG, task

with DAG("shop", tags=["sales"]):
    @task
    def extract(params=None):
        assert not params.get("fail")

    @task
    def load():
        pass

    extract() >> load()
"""


@pytest.fixture
def folder(cli):
    folder = load_settings().code_folders["dags"]
    folder.mkdir(parents=True)
    (folder / "shop.py").write_text(SHOP)
    return folder


@pytest.fixture
def parsed(cli, folder):
    """Parsed once. After that the home is locked, as under a server, so commands leave parsing alone."""
    cli("dags", "list")
    with lock_home(load_settings(), wait=0):
        yield


def rows(cli, *arguments, **options):
    return json.loads(cli(*arguments, "-o", "json", **options).out)


def test_listing_reads_the_files_when_no_server_does(cli, folder):
    (folder / "bad.py").write_text("from tradewind import DAG\nimport absent\n")
    listing = cli("dags", "list", "--columns", "dag_id,is_paused")
    assert listing.out == "dag_id | is_paused\n=======+==========\nshop   | True\n"
    assert "1 file(s) failed" in listing.err
    (error,) = rows(cli, "dags", "list-import-errors", code=1)
    assert error["filepath"] == "bad.py"
    assert "absent" in error["error"]
    (folder / "bad.py").unlink()
    assert rows(cli, "dags", "list-import-errors") == []


def test_trigger_and_states(cli, parsed, monkeypatch):
    monkeypatch.setenv("AIRFLOW__CORE__DEFAULT_TIMEZONE", "Europe/Paris")
    triggered = cli("dags", "trigger", "shop", "-r", "r", "-l", "2024-01-02", "-c", '{"n": 1}', "-o", "json")
    assert json.loads(triggered.out)[0]["logical_date"] == "2024-01-01 23:00:00+00:00"
    assert "paused" in triggered.err
    assert (
        cli("dags", "state", "shop", "2024-01-02").out == cli("dags", "state", "shop", "r").out == 'queued, {"n": 1}\n'
    )
    assert [row["run_id"] for row in rows(cli, "dags", "list-runs", "shop", "--no-backfill")] == ["r"]
    assert rows(cli, "dags", "list-runs", "shop", "--state", "failed") == []
    assert cli("tasks", "list", "shop").out == "extract\nload\n"
    assert cli("tasks", "state", "shop", "load", "r").out == "None\n"
    assert [row["task_id"] for row in rows(cli, "tasks", "states-for-dag-run", "shop", "r")] == ["extract", "load"]
    assert "JSON object" in cli("dags", "trigger", "shop", "-c", "{n: 1}", code=1).err
    assert "is no date" in cli("dags", "trigger", "shop", "-l", "1/2/2024", code=1).err
    assert "no run" in cli("dags", "state", "shop", "other", code=1).err


def test_pause_and_delete(cli, parsed, monkeypatch):
    cli("dags", "unpause", "^sh", "--treat-dag-id-as-regex", "-y")
    assert rows(cli, "dags", "details", "shop")[0]["is_paused"] == "False"
    assert rows(cli, "dags", "pause", "shop") == [{"dag_id": "shop", "is_paused": "True"}]
    assert "no DAG" in cli("dags", "pause", "sho", code=1).err
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    cli("dags", "delete", "shop", code=1)
    assert "sales" in cli("dags", "details", "shop").out
    cli("dags", "delete", "shop", "-y")
    assert rows(cli, "dags", "list") == []


def test_clear(cli, parsed, monkeypatch):
    for day in "12":
        cli("dags", "trigger", "shop", "-r", f"r{day}", "-l", f"2024-01-0{day}")
    store = Store.of(load_settings())
    with store.write() as db:
        db.execute(t.task_instance.update().values(state="success", try_number=1))
    store.close()
    assert cli("tasks", "clear", "shop", "-t", "nothing").out == cli("tasks", "clear", "shop", "-f").out
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    assert "shop r1 load: success" in cli("tasks", "clear", "shop", code=1).err
    assert "Cleared 2" in cli("tasks", "clear", "shop", "-t", "^ex", "-d", "-s", "2024-01-02", "-y").out
    assert [cli("tasks", "state", "shop", "load", run).out for run in ("r1", "r2")] == ["success\n", "None\n"]


def test_a_command_imports_nothing_heavy_before_it_runs():
    code = "import sys, tradewind.cli as c\ntry: c.main(['--help'])\nfinally: print(*sys.modules, file=sys.stderr)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr.split()
    )
    assert "tradewind.cli.operate.dags" in loaded
    assert not loaded & {"rich", "sqlalchemy", "starlette", "tradewind.sdk"}
