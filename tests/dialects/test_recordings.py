"""Our readers against what Airflow's importer and dag-factory made of the same files. See record.py."""

import pytest

from tests.dialects import corpus, ours

DIALECTS = ("airflow_yaml", "dag_factory", "dag_factory_on_airflow_2")
CASES = {(name, case): files for name in DIALECTS for case, files in corpus.cases(name).items()}
RECORDED = {name: corpus.recorded(name) for name in DIALECTS}
OUTPUT = "<return_value of a>"
# Files that they refuse or garble though the meaning is plain, each with a path into our result and what is there.
DEPARTURES = {
    ("airflow_yaml", "schedule_short"): ("schedule/expression", "0 1 * * 3"),
    ("airflow_yaml", "duration_8"): ("tasks/t/retry_delay", "<5400 s>"),
    ("airflow_yaml", "duration_9"): ("tasks/t/retry_delay", "<5400 s>"),
    ("airflow_yaml", "with_null"): ("tasks/t/operator", "Copy"),
    ("airflow_yaml", "file"): ("tasks/t/option", "Hello {{ ds }}\n"),
    ("airflow_yaml", "uses_short"): ("tasks/a/operator", "BashOperator"),
    ("airflow_yaml", "sensor_durations"): ("tasks/a/timeout", 3600),
    ("airflow_yaml", "run"): ("tasks/b/op_kwargs/day", {"<rendered>": "{{ ds }}"}),
    ("dag_factory", "tags_text"): ("tags", ["dagfactory", "sales"]),
    ("dag_factory", "callback_list"): (
        "tasks/t/on_failure_callback",
        ["<alert>", {"<call>": "<alert>", "with": {"channel": "ops"}}],
    ),
    ("dag_factory", "callback_typed"): ("tasks/t/on_failure_callback", ["<Notifier ops>"]),
    ("dag_factory", "callback_tag"): ("tasks/t/on_failure_callback", ["<alert>"]),
    ("dag_factory", "execution_delta_typed"): ("tasks/t/execution_delta", "<86400 s>"),
    ("dag_factory", "task_start_date"): ("tasks/t/start_date", "<2024-01-01T00:00:00+00:00>"),
    ("dag_factory", "group_default_dates"): ("tasks/g.a/start_date", "<2024-01-01T00:00:00+00:00>"),
    ("dag_factory", "outlet_one"): ("tasks/t/outlets", [{"<asset>": "s3://a/b", "uri": "s3://a/b"}]),
    ("dag_factory", "older_operator_path"): ("tasks/t/operator", "BashOperator"),
    ("dag_factory", "edge_null"): ("tasks/a", {"operator": "Copy"}),
    ("dag_factory", "group_null"): ("tasks/g.a/group", "g"),
    ("dag_factory", "expand_later_task"): ("tasks/b/expand/source", OUTPUT),
    ("dag_factory", "expand_partial_callable"): ("tasks/b/python_callable", "<add>"),
    ("dag_factory", "expand_in_group"): ("tasks/g.b/expand/source", "<return_value of g.a>"),
    ("dag_factory", "decorators"): ("tasks/b/op_kwargs", {"x": OUTPUT, "y": "<total of r>"}),
    ("dag_factory", "decorator_expand_output"): ("tasks/b/expand/x", OUTPUT),
    ("dag_factory", "decorator_of_operator"): ("tasks/b/op_kwargs/x", OUTPUT),
    ("dag_factory", "operator_of_decorator"): ("tasks/b/expand/source", OUTPUT),
    ("dag_factory", "decorator_kinds"): ("tasks/a/operator", "@task.bash"),
    ("dag_factory", "defaults_empty"): ("tags", ["dagfactory"]),
    ("dag_factory_on_airflow_2", "timetable"): ("schedule/timezone", "Europe/Paris"),
}


def test_every_case_is_recorded():
    assert set(CASES) == {(name, case) for name in DIALECTS for case in RECORDED[name]}


@pytest.mark.parametrize(("dialect", "case"), [key for key in CASES if key not in DEPARTURES])
def test_same_as_recorded(dialect, case, folder):
    ours.compare(CASES[dialect, case], RECORDED[dialect][case], folder)


@pytest.mark.parametrize(("dialect", "case"), DEPARTURES)
def test_departure(dialect, case, folder):
    found = corpus.described(ours.dags_of(CASES[dialect, case], folder), folder)
    assert found != RECORDED[dialect][case]
    path, expected = DEPARTURES[dialect, case]
    for key in ["d", *path.split("/")]:
        found = found[key]
    assert found == expected
