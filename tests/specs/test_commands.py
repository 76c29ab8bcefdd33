import json
import subprocess

import jsonschema
import pytest

from tests.specs.test_patterns import INGEST, edges
from tests.specs.test_twins import EVERYTHING
from tests.support.server import PROGRAM
from tradewind.cli import main
from tradewind.specs.documents import only_document

JOB = "pattern: ingest\nsource: pos\ntables: [{name: a}]\n"


@pytest.fixture
def cli(folder, capsys, monkeypatch):
    folder.write("patterns/ingest.pattern.yaml", INGEST)
    folder.write("defaults.yaml", "default_args: {owner: data}")
    folder.write("sources/pos.yaml", JOB)
    monkeypatch.chdir(folder.path.parent)

    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            main(["spec", *arguments])
        return end.value.code, capsys.readouterr().out

    return run


def test_validate(cli, folder):
    folder.write("settings.yaml", "pattern: '*.csv'\nnot: [a, spec")
    assert cli("validate") == (0, "2 files, 1 DAG, 0 problems\n")
    folder.write("sources/twice.yaml", JOB)
    folder.write("jobs/erp.json", "{")
    folder.write("unused.pattern.yaml", "{inputs: {a: {minimum: few}}, dag: {tasks: []}}")
    folder.write("old/broken.dag.yaml", "{")
    folder.write(".airflowignore", "old/")
    code, output = cli("validate", "-o", "json")
    files = [row["file"].removeprefix(f"{folder.path}/") for row in json.loads(output)["problems"]]
    assert (code, files) == (1, ["unused.pattern.yaml", "jobs/erp.json", "patterns/ingest.pattern.yaml"])
    assert "twice.yaml is already defined in" in output


def test_validate_fails_where_there_is_nothing_to_check(cli, tmp_path):
    (tmp_path / "empty").mkdir()
    assert cli("validate", "empty")[0] == cli("validate", "missing")[0] == 1


def test_render_is_the_same_job_with_its_origins(cli, folder):
    code, output = cli("render", "dags/sources/pos.yaml")
    origins = dict(map(str.strip, line.split("#")) for line in output.splitlines() if "#" in line)
    assert code == 0
    assert origins["owner: data"] == "defaults.yaml:1"
    assert origins["retries: 2"] == "patterns/ingest.pattern.yaml:4"
    assert origins["dag_id: in_pos"] == "patterns/ingest.pattern.yaml:8, source from sources/pos.yaml:2"
    assert edges(folder.dag(output)) == edges(folder.dag(JOB))


def test_the_schema_takes_specs_and_jobs_and_refuses_slips(cli, folder):
    folder.write("p.pattern.py", "import typing\nclass A(typing.TypedDict):\n    n: int\ndef p(a: A): ...")
    schema = json.loads(cli("schema")[1])
    jsonschema.Draft202012Validator.check_schema(schema)
    good = [EVERYTHING, JOB, "{pattern: p, a: {n: 1}}"]
    bad = ["{shedule: a, tasks: [{id: a}]}", "tasks: [{retries: a}]", f"{JOB}mode: a", "{pattern: p, a: {n: b}}"]
    validator = jsonschema.Draft202012Validator(schema)
    assert [text for text in (*good, *bad) if validator.is_valid(only_document(text, "a.yaml"))] == good


def test_dags_test_runs_a_spec(folder):
    folder.write(
        "hello.pattern.yaml", "{inputs: {to: string}, dag: {dag_id: hi_<<to>>, tasks: [{id: a, bash: echo <<to>>!}]}}"
    )
    folder.write("world.yaml", "pattern: hello\nto: world")
    environment = {"TRADEWIND_HOME": str(folder.path.parent), "PATH": "/usr/bin:/bin"}
    output = subprocess.check_output([PROGRAM, "dags", "test", "hi_world"], env=environment, text=True)
    assert "\nworld!\n" in output
