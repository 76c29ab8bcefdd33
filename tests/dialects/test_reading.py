"""What the recordings cannot show: messages, warnings, hostile input, and runs on a server."""

import contextlib
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.dialects import corpus
from tests.dialects.ours import dags_of
from tests.support.server import until
from tradewind.sdk.serialize import warnings_about
from tradewind.specs.checking import serialize
from tradewind.specs.dialects.airflow import SCHEMA
from tradewind.specs.problems import SpecError

AIRFLOW, FACTORY = corpus.cases("airflow_yaml"), corpus.cases("dag_factory")
TASK = "  tasks: {t: {operator: jobs.Copy}}\n"


@pytest.mark.parametrize(
    ("files", "place", "words"),
    [
        (AIRFLOW["dag_shedule"], "3:1", "Did you mean 'schedule'?"),
        (AIRFLOW["dag_timezone"], "3:1", "write `$schema: tradewind/v1`"),
        (AIRFLOW["schedule_duration"], "3:11", "Give five fields"),
        (AIRFLOW["duration_15"], "4:43", "Write it as in 90s"),
        (AIRFLOW["task_key_for_operator"], "4:30", "Move it under `with`"),
        (AIRFLOW["with_unknown"], "4:37", "Did you mean 'source'?"),
        (AIRFLOW["needs_unknown"], "5:38", "Did you mean 'load'?"),
        (AIRFLOW["extends_unknown"], "7:22", "Did you mean 'base'?"),
        (AIRFLOW["template_untemplated"], "4:50", "Its templated fields are: source"),
        (AIRFLOW["later_schema"], "1:10", SCHEMA),
        (FACTORY["schedule_interval"], "2:3", "Write `schedule`"),
        (FACTORY["start_weeks"], "2:15", "as in `2 days`"),
        (FACTORY["unknown_operator"], "3:19", "Did you mean 'Copy'?"),
        (FACTORY["task_unknown_argument"], "3:30", "Did you mean 'source'?"),
        (FACTORY["callable_half_pair"], "3:79", "needs python_callable_file"),
        (FACTORY["edge_unknown"], "4:45", "Did you mean 'load'?"),
        (FACTORY["group_unknown_key"], "2:21", "Did you mean 'tooltip'?"),
        (FACTORY["syntax"], "3:38", "Put Jinja in quotes"),
        ({"a.yml": f"d:\n  doc_md_file_path: $UNSET_ROOT/a.md\n{TASK}"}, "2:21", "variable UNSET_ROOT"),
    ],
)
def test_an_error_has_its_place_and_a_remedy(files, place, words, folder):
    with pytest.raises(SpecError) as refusal:
        dags_of(files, folder)
    first = str(refusal.value.problems[0])
    assert first.startswith(f"{folder / list(files)[-1]}:{place}: ")
    assert words in first


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (AIRFLOW["template_nested"], ":4:75: This Jinja is not rendered"),
        (AIRFLOW["extends_run"], "This task will fail"),
        (FACTORY["unknown_keys"], ":2:3: 'shedule' is ignored. Did you mean 'schedule'?"),
        (FACTORY["unknown_keys"], ":3:3: dag-factory ignores fail_fast"),
        (FACTORY["defaults_files"], ":2:16: This is overridden by `description` in"),
        (FACTORY["environment"], "$REGION is replaced when the file is read"),
        (FACTORY["start_compound"], "only the first part counts"),
        (FACTORY["start_offset"], "offset is ignored"),
        (FACTORY["timezone_alone"], "timezone does not move the schedule"),
        (FACTORY["default_sec"], "ignores retry_delay_sec"),
        (FACTORY["top_level_groups"], "task_group_name is ignored"),
        (FACTORY["outlet_file_unknown"], "lists no dataset 'x'"),
        (FACTORY["decorator_expand_and_argument"], "does not get y"),
    ],
)
def test_a_quirk_is_warned_of(files, words, folder):
    assert any(words in warning for dag in dags_of(files, folder) for warning in warnings_about(dag))


@pytest.mark.parametrize("files", [AIRFLOW["dag_arguments"], FACTORY["groups"], FACTORY["decorator_expand"]])
def test_an_ordinary_file_has_no_warning(files, folder):
    assert not warnings_about(dags_of(files, folder)[0])


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_a_relative_date_counts_from_the_zones_own_day(zone, folder):
    (dag,) = dags_of({"a.yml": f"d:\n  timezone: {zone}\n  start_date: 2 days\n{TASK}"}, folder)
    today = datetime.combine(datetime.now(ZoneInfo(zone)), time(), ZoneInfo(zone))
    assert dag.start_date == today - timedelta(days=2)


@pytest.mark.parametrize(
    ("lines", "version"),
    [
        ("schedule: '@daily'", None),
        ("schedule: '@daily'\n  airflow_version: 2", 2),
        ("schedule: [{__type__: airflow.sdk.Asset, name: a}]", 3),
        ("schedule: {datasets: [a]}", 2),
    ],
)
def test_the_airflow_version_is_never_guessed(lines, version, folder):
    (dag,) = dags_of({"a.yml": f"d:\n  start_date: 2024-01-01\n  {lines}\n{TASK}"}, folder)
    profile = serialize(dag).profile
    assert (None if profile.unsettled else profile.airflow_version) == version
    assert version or "add `airflow_version: 2` or `3`" in profile.unsettled


def test_defaults_multiplied_by_many_dags_are_refused(folder):
    text = f"default:\n  params: {dict.fromkeys(range(2000), 1)}\n{TASK}" + "".join(
        f"d{n}: {{}}\n" for n in range(2000)
    )
    with pytest.raises(SpecError, match="over 100,000 values"):
        dags_of({"a.yml": text}, folder)


def _spots(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(value, dict | list):
            yield from _spots(value)


ODD = [None, True, 0, -1.5, "", "a", "a.b", "+a", [], [None], [[]], [{}], {}, {"a": None}, {1: 2}, datetime(2024, 1, 1)]
SOUND = [
    files
    for files in [*AIRFLOW.values(), *FACTORY.values(), *corpus.cases("dag_factory_on_airflow_2").values()]
    if not any(mark in text for text in files.values() for mark in ("!!", "{{ ds }}}", ": {{", "\n---", "/dev/"))
]


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(SOUND), st.data())
def test_a_wrong_value_anywhere_gives_no_traceback(folder, files, data):
    tree = yaml.safe_load(files[path := list(files)[-1]])
    owner, key = data.draw(st.sampled_from(list(_spots(tree))))
    owner[key] = data.draw(st.sampled_from(ODD))
    with contextlib.suppress(SpecError):
        for dag in dags_of(files | {path: yaml.safe_dump(tree)}, folder):
            assert dag.dag_id


def test_both_dialects_run_on_a_server(new_server):
    server = new_server(env={"GREETING": "hello", "API_TOKEN": "swordfish-42"})
    server.write("dags/sums.py", "def numbers():\n    return [1, 2]\n\ndef add(x, y):\n    return x + y\n")
    server.write("dags/team/defaults.yml", "default_args: {owner: sales}")
    factory = """
        factory:
          schedule: none
          tasks:
            numbers: {decorator: airflow.sdk.task, python_callable: sums.numbers}
            add: {decorator: airflow.sdk.task, python_callable: sums.add, partial: {y: 10}, expand: {x: +numbers}}
            say: {operator: airflow.operators.bash.BashOperator, bash_command: echo $GREETING, env: {T: $API_TOKEN}}
        """
    server.write("dags/team/factory.yml", factory)
    server.write("dags/say.sh", "echo {{ run_id }} $SAID\n")
    native = f"""
        $schema: {SCHEMA}
        dag_id: imported
        templates:
          shell: {{uses: airflow.providers.standard.operators.bash.BashOperator}}
        tasks:
          - {{id: first, extends: shell, with: {{bash_command: "echo '{{{{ raw }}}}'"}}}}
          - {{id: second, extends: shell, with: {{bash_command: {{$t: {{$f: say.sh}}}}, env: {{SAID: {{$x: first}}}}}}}}
        """
    server.write("dags/imported.yaml", native)
    server.start()
    for dag_id in ("factory", "imported"):
        server.wait_for_dag(dag_id)
    run = server.trigger("factory").wait()
    assert [run.xcom("say"), run.xcom("add", map_index=1)] == ["hello", 12]
    assert server.trigger("imported", dag_run_id="one").wait().xcom("second") == "one {{ raw }}"
    stored = [path for path in server.home.rglob("*") if path.is_file()]
    assert not [path for path in stored if b"swordfish-42" in path.read_bytes()]

    server.write("dags/team/defaults.yml", "default_args: {owner: finance}")
    until("the new owner", lambda: server.api("GET", "/dags/factory")["owners"] == ["finance"])
    server.write("dags/team/factory.yml", factory.replace("sums.add", "sums.ad"))
    until("the error", lambda: "factory.yml:5:57: sums has no 'ad'" in str(server.import_errors()))
    assert server.status("GET", "/dags/factory") == 200
