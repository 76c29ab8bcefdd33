"""Each mistake gets its place, and a message that names the fix."""

import pytest

A = "tasks: [{id: a}]"
PATTERN = """
inputs:
  source: {type: string, pattern: "^[a-z]+$"}
  mode: {enum: [full, incremental], default: full}
  retries: {type: integer, default: 0}
dag:
  dag_id: in_<<source>>
  tasks: [{id: <<mode>>, retries: <<retries>>}]
"""

MISTAKES = [
    # YAML.
    ("tasks:\n\t- id: a", "2:1", "Indent with spaces"),
    (f"schedule: @daily\n{A}", "1:11", "in quotes"),
    (f"schedule: */5 * * * *\n{A}", "1:12", "in quotes"),
    (f"description: Orders: daily\n{A}", "1:20", "Put a value that holds ': ' in quotes"),
    (f'description: "open\n{A}', "1:14", "Close the quotes"),
    ("tasks: [{id: a}", "1:8", "Close the bracket"),
    ("tasks:\n  - id: a\n   needs: b", "3:4", "Line this up"),
    ("tasks:\n  - id: a\n    bash: {{ ds }}", "3:11", "Put Jinja in quotes"),
    ('tasks:\n  - id: a\n    bash: "dir C:\\qa"', "3:11", "backslash twice"),
    (f"{A}\ntags: [a]\ntags: [b]", "3:1", "already on line 2. Keep one"),
    (f"{A}\n---\n{A}", "3:1", "Give each its own file"),
    (f"params: {{account: 00123}}\n{A}", "1:19", "Put it in quotes, or drop the leading zeros"),
    (f"on_failure_callback: !!python/name:os.getcwd\n{A}", "1:22", "$import"),
    ("- id: a", "1:1", "Write `key: value`"),
    (f"{A}\ndag_id:\xa0a\ntags: a", "2:1", "no-break space"),
    (f"```yaml\n{A}\n```", "1:1", "Remove the lines of ```"),
    # The DAG.
    (f"shedule: '@daily'\n{A}", "1:1", "Did you mean 'schedule'?"),
    (f"schedule_interval: '@daily'\n{A}", "1:1", "Write `schedule`"),
    (f"retries: 2\n{A}", "1:1", "Move it under `default_args`"),
    (f"default_args: {{retires: 2}}\n{A}", "1:16", "Did you mean 'retries'?"),
    (f"catchup: no\n{A}", "1:10", "Write true or false"),
    (f"catchup: true\nschedule: '@daily'\n{A}", "1:10", "start_date"),
    (f"schedule: 0 25 * * *\n{A}", "1:11", "hour"),
    (f"schedule: none\n{A}", "1:11", "write null"),
    (f"schedule: {{business_day: 1, of: month}}\n{A}", "1:11", "calendar: weekdays"),
    (f"schedule: {{busines_day: every, calendar: weekdays}}\n{A}", "1:12", "Did you mean 'business_day'?"),
    (f"schedule: {{business_day: every, calendar: plnt}}\n{A}", "1:43", "Did you mean 'plant'?"),
    (f"timezone: New York\n{A}", "1:11", "Did you mean 'America/New_York'?"),
    (f"start_date: 01/02/2026\n{A}", "1:13", "as in 2026-01-31"),
    (f"dagrun_timeout: 5 minutes\n{A}", "1:17", "as in 90s, 5m"),
    (f"dag_id: my job\n{A}", "1:9", "letters"),
    (f"$schema: tradewind/v2\n{A}", "1:10", "Write tradewind/v1"),
    (f"params: {{n: {{type: int, default: 1}}}}\n{A}", "1:20", "Did you mean 'integer'?"),
    (f"deadline: 2h\n{A}", "1:11", "{after: 2h, callback:"),
    ("tasks: {a: {bash: ls}}", "1:8", "beginning with `- id: name`"),
    # Tasks.
    ("tasks: [{bash: ls}]", "1:9", "Add `id: name`"),
    ("tasks: [{task_id: a}]", "1:10", "Write `id`"),
    ("tasks:\n- id: a\n- id: a", "3:7", "already on line 2. Rename one"),
    ("tasks: [{id: a}, {id: b, depends_on: a}]", "1:26", "Write `needs`"),
    ("tasks: [{id: load}, {id: b, needs: [laod]}]", "1:37", "Did you mean 'load'?"),
    ("tasks:\n- id: a\n- id: b\n- id: c\n  needs: a, b", "5:10", "Write a list, as in [a, b]"),
    ("tasks:\n- {id: a, needs: b}\n- {id: b, needs: a}", "3:3", "Remove one of these edges"),
    ("tasks: [{id: a, uses: BashOperater}]", "1:23", "Did you mean 'BashOperator'?"),
    ("tasks: [{id: a, uses: no_such_package.Operator}]", "1:23", "Install its package"),
    ("tasks: [{id: a, uses: os.getcwd}]", "1:23", "write `call`"),
    ("tasks: [{id: a, call: os.getcdw}]", "1:23", "Did you mean 'getcwd'?"),
    ("tasks: [{id: a, call: scripts/load.py}]", "1:23", "package.module.name"),
    ("tasks: [{id: a, uses: BashOperator}]", "1:9", "'bash_command'. Add it under `with`"),
    ("tasks: [{id: a, uses: BashOperator, cwd: /}]", "1:37", "Move it under `with`"),
    ("tasks: [{id: a, uses: BashOperator, with: {bash_comand: ls}}]", "1:44", "Did you mean 'bash_command'?"),
    ("tasks:\n- call: jobs.echo\n  with: {valeu: 1}\n  id: a", "3:10", "Did you mean 'value'?"),
    ("tasks:\n- call: jobs.shout\n  id: a", "2:3", "Add it under `with`"),
    ("tasks: [{id: a, bash: 'echo {{ ds }}'}]", "1:23", 'Write {$t: "..."}'),
    ("tasks: [{id: a, bash: {$t: 'echo {{ ds'}}]", "1:28", "each {{ has its }}"),
    ("tasks:\n- uses: jobs.Query\n  with: {sql: load.sql}\n  id: a", "3:15", "Write {$t: {$f: load.sql}}"),
    ("tasks:\n- uses: jobs.Query\n  with: {sql: {$f: laod.sql}}\n  id: a", "3:20", "Did you mean 'load.sql'?"),
    ("tasks:\n- uses: jobs.Query\n  with: {sql: a, legacy: no}\n  id: a", "3:18", "Write true or false"),
    ("tasks:\n- uses: jobs.Query\n  with: {sql: a, fixed: {$t: a}}\n  id: a", "3:30", "templated fields are: sql"),
    ("tasks:\n- uses: jobs.Query\n  with: {sql: a, patience: 5m}\n  id: a", "3:18", "Write {$duration: 5m}"),
    ("tasks: [{id: a, trigger_rule: all_sucess}]", "1:17", "use one of all_success"),
    ("tasks: [{id: a, retries: three}]", "1:26", "a whole number, without quotes"),
    ("tasks:\n- call: jobs.echo\n  expand: {value: b}\n  id: a", "3:19", "{$x: b}"),
    ("tasks: [{id: a, extends: base}]", "1:26", "Add it to `templates`"),
    ("tasks: [{id: a, checks: {conn_id: c, table: t, notnull: id}}]", "1:48", "Did you mean 'not_null'?"),
    # Jobs of a pattern.
    ("pattern: ingst\nsource: a", "1:10", "Did you mean 'ingest'?"),
    ("pattern: ingest", "1:1", "Add `source`"),
    ("pattern: ingest\nsorce: a", "2:1", "Did you mean 'source'?"),
    ("pattern: ingest\nsource: 2026", "2:9", "Put it in quotes"),
    ("pattern: ingest\nsource: a\nmode: incremantal", "3:7", "Did you mean 'incremental'?"),
]


@pytest.mark.parametrize(("text", "place", "fix"), MISTAKES)
def test_yaml(folder, text, place, fix):
    folder.write("ingest.pattern.yaml", PATTERN)
    folder.write("plant.calendar.yaml", "base: weekdays")
    folder.write("load.sql", "SELECT 1")
    (problem,) = folder.problems(text)
    assert problem.startswith(f"job.dag.yaml:{place}: ")
    assert fix in problem


@pytest.mark.parametrize(
    ("content", "place", "fix"),
    [
        (b'{"tasks": [{"id": "a"},]}', "1:2", "Remove the comma"),
        (b'{\n // first\n "tasks": []}', "2:2", "JSON has no comments"),
        (b"{'tasks': []}", "1:2", "double quotes"),
        (b'{"catchup": True}', "1:13", "Write true, false or null"),
        (b'{"tags": [],\n "tags": []}', "2:2", "already on line 1"),
        (b'{"tags": []\n "tasks": []}', "2:2", "commas"),
        (b'{"description": "caf\xe9"}', "1:21", "Save it in UTF-8"),
        (b'{"tasks": [\r\n  {"id": "a", "needs": "b"}]}', "2:24", "Use one of: a"),
    ],
)
def test_json(folder, content, place, fix):
    (problem,) = folder.problems(content, "job.dag.json")
    assert problem.startswith(f"job.dag.json:{place}")
    assert fix in problem


def test_all_are_told_at_once(folder):
    found = folder.problems("""
        schedule: "@dayly"
        start_date: today
        tasks:
          - {id: a, retries: many}
          - {id: b, needs: [c], retry_delay: soon}
          - {id: d, needs: [a], call: os.no_such, with: {path: {$x: b}}}
    """)
    assert [problem.split(":")[1] for problem in found] == ["1", "2", "4", "5", "5", "6"]


def test_a_mistake_in_a_shared_file_is_placed_there(folder):
    folder.write("defaults.yaml", "\n# Shared.\ntimezone: Mars/Olympus")
    folder.write("p.pattern.yaml", "dag:\n  dag_id: a\n  tasks: [{id: a, need: b}]")
    assert [each.split(": ")[0] for each in folder.problems("pattern: p")] == [
        "defaults.yaml:2:11",
        "p.pattern.yaml:3:19",
    ]
