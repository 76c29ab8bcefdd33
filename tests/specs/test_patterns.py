import json
from datetime import timedelta

import pytest

from tests.support.local_runs import pulled, states

INGEST = """
claims: ["jobs/**/*.json"]
inputs:
  source: string
  retries: {type: integer, default: 2}
  pool: {type: string, default: null}
  tables: {type: array, default: [], items: {properties: {mode: {default: full}}}}
dag:
  dag_id: in_<<source>>
  tags: [ingest]
  default_args: {retries: <<retries>>, pool: <<pool>>}
  tasks:
    - {id: fetch}
    - {id: copy, for_each: <<tables>>, needs: fetch, call: jobs.echo, with: {value: <<item.name>>-<<item.mode>>}}
    - {id: test_<<item.name>>, for_each: <<tables>>, needs: copy}
    - {id: publish, needs: test}
"""
NASTY = ["a; touch RAN", "$(touch RAN)", "`touch RAN`", "a\ntouch RAN", "'; touch RAN; '", "a b"]


def edges(dag):
    return {task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks}


def test_inputs_keep_their_types_and_for_each_repeats(folder):
    folder.write("patterns/ingest.pattern.yaml", INGEST)
    dag = folder.dag("{pattern: ingest, source: pos, tables: [{name: a}, {name: b, mode: new}]}", "pos.yaml")
    assert edges(dag) == {
        "fetch": [],
        "copy_0": ["fetch"],
        "copy_1": ["fetch"],
        "test_a": ["copy_0", "copy_1"],
        "test_b": ["copy_0", "copy_1"],
        "publish": ["test_a", "test_b"],
    }
    assert (dag.dag_id, dag.default_args) == ("in_pos", {"retries": 2})
    assert [dag[name].op_kwargs["value"] for name in ("copy_0", "copy_1")] == ["a-full", "b-new"]


def test_order_holds_across_a_for_each_of_nothing(folder):
    folder.write("ingest.pattern.yaml", INGEST)
    assert edges(folder.dag("{pattern: ingest, source: pos}", "pos.yaml")) == {"fetch": [], "publish": ["fetch"]}


def test_a_claimed_document_is_a_job_as_it_is(folder):
    folder.write("ingest.pattern.yaml", INGEST)
    document = {"$schema": "../ours.json", "source": "erp", "pattern": "*.csv", "ticket": "OPS-1", "retries": 0}
    assert folder.dag(json.dumps(document), "jobs/eu/erp.json").default_args == {"retries": 0}
    assert "Did you mean 'retries'?" in folder.problems('{"source": "erp", "retires": 0}', "jobs/erp.json")[0]
    assert "no pattern applies" in folder.problems('{"source": "erp"}', "other/erp.json")[0]


def test_the_nearest_default_and_pattern_win(folder):
    folder.write("defaults.yaml", "{tags: [all], catchup: false, default_args: {owner: data, retries: 9, queue: q}}")
    folder.write("eu/defaults.yml", "{tags: eu, default_args: {owner: eu}}")
    folder.write("patterns/ingest.pattern.yaml", "dag: {dag_id: far, tasks: [{id: a}]}")
    folder.write("eu/patterns/ingest.pattern.yaml", INGEST)
    dag = folder.dag("{pattern: ingest, source: pos}", "eu/sales/pos.yaml")
    assert (dag.tags, dag.default_args) == ({"all", "eu", "ingest"}, {"owner": "eu", "retries": 2, "queue": "q"})
    assert "Rename one" in folder.problems("pattern: ingest", "us/pos.yaml")[0]


def test_a_pattern_in_python(folder):
    folder.write(
        "export.pattern.py",
        """
        from dataclasses import dataclass
        from datetime import date, timedelta

        @dataclass
        class Region:
            name: str
            since: date

        def send(since):
            return since

        def export(table: str, regions: list[Region], hours: int = 2):
            tasks = [{"id": each.name, "call": send, "with": {"since": each.since.year}} for each in regions]
            return {"dag_id": f"out_{table}", "dagrun_timeout": timedelta(hours=hours), "tasks": tasks}
        """,
    )
    dag = folder.dag("{pattern: export, table: t, regions: [{name: eu, since: 2025-02-01}]}")
    assert (dag.dag_id, dag.dagrun_timeout, pulled(dag.test(), "eu")) == ("out_t", timedelta(hours=2), 2025)
    (problem,) = folder.problems("pattern: export\ntable: t\nregions: [{name: 5, since: 2025-02-01}]")
    assert problem.startswith("job.dag.yaml:3:18: The input regions.0.name must be of type string")


@pytest.mark.parametrize("value", NASTY)
@pytest.mark.parametrize(
    "task",
    [
        "bash: echo <<name>>",
        "bash: <<name>>",
        """bash: {$t: "echo '<<name>>' {{ ds }}"}""",
        """bash: {$t: "echo {{ '<<name>>' }}"}""",
        "bash: {$const: echo <<name>>}",
        "uses: BashOperator, expand: {bash_command: [echo <<name>>]}",
        "uses: BashOperator, expand_kwargs: [{bash_command: echo <<name>>}]",
        "extends: shell",
    ],
)
def test_an_input_is_never_shell_code(folder, task, value):
    dag = f"{{templates: {{shell: {{bash: echo <<name>>}}}}, tasks: [{{id: a, {task}}}]}}"
    folder.write("p.pattern.yaml", f"inputs: {{name: string}}\ndag: {dag}")
    (problem,) = folder.problems(f"pattern: p\nname: {json.dumps(value)}")
    assert problem.startswith("job.dag.yaml:2:7: The shell would run the input name")


@pytest.mark.parametrize("command", ["<<name>> --now", "cd /tmp && <<name>>"])
def test_nor_does_it_choose_the_program(folder, command):
    folder.write("p.pattern.yaml", f"inputs: {{name: string}}\ndag: {{tasks: [{{id: a, bash: {command}}}]}}")
    assert "format: shell" in folder.problems("{pattern: p, name: ls}")[0]


def test_values_as_exporters_write_them(folder):
    folder.write("ingest.pattern.yaml", INGEST)
    folder.write("defaults.yaml", "{start_date: 15 Jan 2026, end_date: 2026/02/01, max_active_runs: '3'}")
    dag = folder.dag('{"source": "erp", "retries": 3.0, "pool": null}', "jobs/erp.json")
    assert (repr(dag.default_args), dag.max_active_runs) == ("{'retries': 3}", 3)
    assert (dag.end_date - dag.start_date).days == 17


def test_nor_in_a_python_pattern(folder):
    source = "import shlex\ndef p(name: str):\n    return {'tasks': [{'id': 'a', 'bash': f'echo {%s}'}]}"
    folder.write("p.pattern.py", source % "name")
    assert "use shlex.quote" in folder.problems("{pattern: p, name: a; b}")[0]
    folder.write("p.pattern.py", source % "shlex.quote(name)")
    assert pulled(folder.dag("{pattern: p, name: a; b}").test(), "a") == "a; b"


def test_values_reach_a_command_as_text_or_not_at_all(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder.write(
        "p.pattern.yaml",
        """
        inputs: {name: string, command: {type: string, format: shell}}
        dag:
          params: {name: {$const: <<name>>}}
          tasks:
            - {id: env, bash: 'echo "$NAME"', with: {env: {NAME: {$const: <<name>>}}}}
            - {id: quoted, bash: {$t: "echo {{ params.name | quote }}"}}
            - {id: jinja, call: jobs.echo, with: {value: {$t: "<<name>> {{ 1 }}"}}}
            - {id: bare, bash: {$t: "echo {{- ' ' ~ params.name }}"}}
            - {id: plain, bash: {$t: "echo {{ 6 * 7 }}{% raw %}{{}}{% endraw %}"}}
            - {id: declared, bash: <<command>>}
        """,
    )
    name = f"$(touch {tmp_path}/RAN) {{{{ 6 * 7 }}}} 'é\U0001f600\""
    run = folder.dag(json.dumps({"pattern": "p", "name": name, "command": "echo a | tr a b"}), "job.dag.json").test()
    assert {task: pulled(run, task) for task in states(run)} == {
        "env": name,
        "quoted": name,
        "jinja": f"{name} 1",
        "bare": None,
        "plain": "42{{}}",
        "declared": "b",
    }
    assert states(run)["bare"] == "failed"
    assert not (tmp_path / "RAN").exists()
