"""Rendering, drawing, and running twice, with no server."""

import json
import sqlite3
import traceback
from types import SimpleNamespace

import pytest

from tradewind.config import load_settings
from tradewind.sdk.hooks import BaseHook

LOADS = """
import sqlite3
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, Asset, Label, TaskGroup, task

with DAG("loads", params={"sign": ">", "verb": "REPLACE"}):
    with TaskGroup("out"):
        write = BashOperator(
            task_id="write", bash_command="echo {{ ds }} {{ params.sign }} " + FOLDER + "/day.txt",
            on_skipped_callback=lambda _: open("called", "w"), outlets=[Asset("days")],
        )

    @task
    def insert(ds=None, params=None):
        with sqlite3.connect("rows.db") as db:
            db.execute("CREATE TABLE IF NOT EXISTS days (day TEXT UNIQUE, n)")
            db.execute("REPLACE INTO days VALUES (?, 1)", [ds if params["verb"] == "REPLACE" else None])
            assert params["verb"] != "FAIL"

    write >> Label('a "b"') >> insert()

with DAG("reader", schedule=[Asset("days")]):
    BashOperator(task_id="read", bash_command="true")
"""


@pytest.fixture(autouse=True)
def file(cli, tmp_path):
    (folder := load_settings().code_folders["dags"]).mkdir(parents=True)
    (file := folder / "loads.py").write_text(LOADS.replace("FOLDER", repr(str(tmp_path))))
    return file


def test_twice_tells_a_safe_rerun_from_one_that_appends(cli, monkeypatch):
    hook = SimpleNamespace(get_records=lambda query: sqlite3.connect("rows.db").execute(query).fetchall())
    monkeypatch.setattr(BaseHook, "get_hook", {"rows": hook}.__getitem__)
    twice = ("dags", "test", "loads", "2024-01-02", "--twice")
    probes = ("--probe-files", "*.txt", "--probe-sql", "rows:SELECT * FROM days")
    assert "A rerun is safe: the probes see the same 2 " in cli(*twice, *probes).out
    text = cli(*twice, *probes, "-c", '{"sign": ">>", "verb": "INSERT"}', code=1).out
    assert "+ rows: (None, 1) (1, then 2)" in text
    assert "- day.txt: 22 bytes" in text and "+ day.txt: 33 bytes" in text
    assert "proves nothing" in cli(*twice, "--probe-files", "*.tzt", code=1).err
    assert "no such table" in cli(*twice, "--probe-sql", "rows:SELECT * FROM absent", code=1).err
    assert "begins with its Connection" in cli(*twice, "--probe-sql", "SELECT 1::int", code=1).err
    cli(*twice, code=1)


def test_render_runs_nothing(cli, tmp_path):
    cli("dags", "trigger", "loads", "-r", "r", "-e", "2024-01-02", "-c", '{"sign": ">>"}', "-S", "DAGS_FOLDER")
    text = cli("tasks", "render", "loads", "out.write", "r").out
    rule = "# " + "-" * 58
    assert text.startswith(f"{rule}\n# property: bash_command\n{rule}\necho 2024-01-02 >> {tmp_path}/day.txt\n")
    assert "echo 2024-03-04 > " in cli("tasks", "test", "loads", "out.write", "2024-03-04", "-n").out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home"]
    assert "paused" in cli("tasks", "failed-deps", "loads", "insert", "r").out
    assert "paused" in cli("dags", "trigger", "loads", "--wait", code=1).err
    assert len(json.loads(cli("dags", "list-runs", "-d", "loads", "-o", "json").out)) == 1
    assert cli("dags", "clear", "loads", "--run-id", "r", "-y").out == "Cleared 2 task instance(s)\n"


def test_post_mortem_opens_where_the_task_raised(cli, monkeypatch):
    frames = []
    monkeypatch.setattr("pdb.post_mortem", lambda trace: frames.extend(traceback.extract_tb(trace)))
    cli("tasks", "test", "loads", "insert", "-m", "-t", '{"verb": "FAIL"}', code=1)
    assert frames[-1].name == "insert"


def test_graphs_and_the_report(cli, tmp_path):
    dot = cli("dags", "show", "loads").out
    assert '"out.write" -> "insert" [label="a \\"b\\""]' in dot and 'subgraph "cluster_out"' in dot
    assert '"loads" -> "reader" [label="days"]' in cli("dags", "show-dependencies").out
    cli("dags", "test", "loads", "-c", '{"verb": "FAIL"}', "--save-dagrun", "run.dot", code=1)
    assert '"insert" [style=filled fillcolor=tomato]' in (tmp_path / "run.dot").read_text()
    (row,) = json.loads(cli("dags", "report", "-o", "json").out)
    assert (row["file"], row["task_num"], sorted(row["dags"])) == ("loads.py", "3", ["loads", "reader"])
    assert "tradewind check" in cli("dags", "list-import-errors", "-S", str(tmp_path), code=1).err


def test_files_are_parsed_again_only_if_something_has_changed(cli, file, monkeypatch):
    def parsed_at():
        return cli("dags", "list", "--columns", "last_parsed_time").out

    assert (first := parsed_at()) == parsed_at()
    monkeypatch.setenv("STAGE", "other")
    assert first != (second := parsed_at())
    cli("dags", "delete", "reader", "-y")
    assert "reader" in cli("dags", "list").out
    file.write_text(file.read_text() + "from airflow.sdk import Variable\nVariable.get('v', None)\n")
    assert len({second, parsed_at(), parsed_at()}) == 3
