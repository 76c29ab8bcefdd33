import contextlib
import csv
import json
import os
import re
import subprocess
import textwrap
import zipfile
from pathlib import Path

import jsonschema
import pytest

from tests.lint.samples import FILES, HEAD
from tests.support.server import PROGRAM, until
from tests.support.simulation import USER
from tradewind.config import load_settings
from tradewind.lint import formats, read_options
from tradewind.model.errors import Invalid
from tradewind.model.lint import RULES, Violation
from tradewind.operations import users
from tradewind.store.schema import open_store

SCHEMA = json.loads((Path(__file__).parent.parent / "vectors/sarif-2.1.0.schema.json").read_text())
BARE = "from tradewind import DAG, BashOperator\nfor name in {}:\n    with DAG(name{}):\n" + (
    "        BashOperator(task_id='t', bash_command='load $(date +%F)')"
)


def write(folder, files):
    for name, text in files.items():
        head, text = (HEAD, text.removeprefix(HEAD)) if text.startswith(HEAD) else ("", text)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(head + textwrap.dedent(text))
    return folder


def lint(folder, *arguments):
    env = os.environ | {"PYTHONPATH": f"{folder}/site-packages"}
    return subprocess.run([PROGRAM, "lint", *arguments], cwd=folder, env=env, capture_output=True, text=True)


def test_each_rule_finds_its_bad_samples_at_their_lines_and_no_good_one(tmp_path):
    result = lint(write(tmp_path, FILES), ".", "-o", "json")
    report = json.loads(result.stdout)
    marked = {
        (rule, name, number)
        for name in FILES
        for number, line in enumerate((tmp_path / name).read_text().splitlines(), 1)
        for rules in re.findall(r" ! ([a-z -]+)$", line)
        for rule in rules.split()
    }
    assert {rule for rule, _, _ in marked} == RULES.keys()
    assert sorted((one["rule"], one["file"], one["line"]) for one in report["findings"]) == sorted(marked)
    assert (result.returncode, report["suppressed"]) == (1, 5)
    assert [one["fix"] for one in report["findings"] if one["rule"] == "unknown-default-arg"] == [
        "Did you mean 'retries'?",
        "Pass it to DAG(...) itself.",
    ]


def test_a_factorys_line_is_one_finding_and_settings_change_levels_and_scope(tmp_path):
    config = """\ufeff
[missing-owner]
level = "error"
exclude_dags = ["b*"]
[missing-timeout]
level = "off"
[wall-clock]
exclude = ["sandbox"]
"""
    files = {"dags/many.py": BARE.format("'abc'", ""), "dags/sandbox/play.py": BARE.format("['beta']", "")}
    result = lint(write(tmp_path, files | {"dags/lint.toml": config}), "dags")
    assert result.stdout.splitlines() == [
        "dags/many.py:3: error [missing-owner] Tasks have no owner",
        "    Give default_args an `owner`: alerts, digests and reports go by it.",
        "    in a.t, c.t",
        "dags/many.py:4: warning [wall-clock] The date command gives a rerun or a backfill another date",
        "    Use the run's own dates: `ds`, `data_interval_start` or `data_interval_end`.",
        "    in a.t, b.t, c.t",
        "2 file(s): 1 error(s), 1 warning(s), 0 note(s), 0 suppressed",
    ]
    assert (result.returncode, lint(tmp_path, "dags/sandbox/play.py").returncode) == (1, 0)


def test_formats_and_exit_codes_for_a_zipped_dag(tmp_path):
    with zipfile.ZipFile(tmp_path / "=my dags.zip", "w") as archive:
        archive.writestr("flow.py", BARE.format("'a'", ""))
    as_csv = lint(tmp_path, ".", "-o", "csv", "--select", "wall-clock", "--fail-on", "error")
    (row,) = csv.DictReader(as_csv.stdout.splitlines())
    assert (as_csv.returncode, row["file"], row["line"], row["concerns"]) == (0, "'=my dags.zip/flow.py", "4", "a.t")
    as_sarif = lint(tmp_path, ".", "-o", "sarif", "--ignore", "missing-owner")
    jsonschema.validate(log := json.loads(as_sarif.stdout), SCHEMA)
    places = [one["locations"][0]["physicalLocation"] for one in log["runs"][0]["results"]]
    assert [(one["artifactLocation"]["uri"], one["region"]["startLine"]) for one in places] == [
        ("%3Dmy%20dags.zip/flow.py", 3),
        ("%3Dmy%20dags.zip/flow.py", 4),
    ]
    refused = lint(tmp_path, ".", "--select", "wall-cock")
    assert (as_sarif.returncode, refused.returncode, "no rule 'wall-cock'" in refused.stderr) == (1, 2, True)


def test_sarif_keeps_text_from_being_a_placeholder_or_a_link():
    found = Violation(rule="sql-clock", file="/a/b.sql", line=1, message="[x](y)", fix="{0}")
    assert formats.sarif([found])["runs"][0]["results"][0]["message"]["text"] == r"\[x\](y). {{0}}"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[wall-clocks]", "no rule 'wall-clocks'"),
        ("[wall-clock]\nmax_seconds = 1", "any of level, exclude, exclude_dags$"),
        ("wall-clock = 'off'", r"write \[wall-clock\]"),
        ("[wall-clock]\nlevel = 'fatal'", "'fatal'"),
        ("[wall-clock", "cannot be read as TOML.*line|end of document"),
    ],
)
def test_bad_settings_are_refused(tmp_path, text, said):
    with pytest.raises(Invalid, match=said):
        read_options(write(tmp_path, {"lint.toml": text}) / "lint.toml")


def test_the_api_lints_the_installation_with_its_variables_for_those_who_may_read(server):
    server.api("POST", "/variables", {"key": "names", "value": '["open"]'})
    names = "__import__('tradewind').Variable.get('names', deserialize_json=True)"
    server.write("dags/broken.py", "import airflow  # A DAG.\n1 / 0")
    server.add_dag("open", BARE.format(names, ""))
    server.add_dag("payroll", BARE.format(["payroll"], ", access_control={'Finance': {'can_read'}}"))

    def found(reply):
        return [(one["file"], one["rule"], list(one["dags"])) for one in reply["findings"]]

    rules = ["import-error", "wall-clock"]
    assert found(server.api("GET", "/lint", rule=rules)) == [
        ("dags/broken.py", "import-error", []),
        ("dags/open.py", "wall-clock", ["open"]),
        ("dags/payroll.py", "wall-clock", ["payroll"]),
    ]
    jsonschema.validate(server.api("GET", "/lint", format="sarif"), SCHEMA)
    with contextlib.closing(open_store(load_settings(server.env))) as store, store.write() as db:
        users.put(db, USER, "vi", users.hash_password("long enough pw"), "Viewer")
    token = server.http.post("/auth/token", json={"username": "vi", "password": "long enough pw"}).json()
    seen = server.http.get("/api/v2/lint?format=csv", headers={"Authorization": f"Bearer {token['access_token']}"})
    assert {row["file"] for row in csv.DictReader(seen.text.splitlines())} == {"dags/open.py"}
    server.write("dags/lint.toml", "[wall-clock]\nlevel = 'off'")
    until("the new settings", lambda: not found(server.api("GET", "/lint", rule="wall-clock")))
