"""Old arguments and DAG methods. The expected values are what Airflow 2.11 gives."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from tradewind import DAG, EmptyOperator, TaskGroup, compat, task
from tradewind.config import author_settings


@pytest.fixture(autouse=True)
def names():
    compat.install()
    import airflow  # noqa: F401


def day(number):
    return datetime(2026, 1, number, tzinfo=UTC)


@pytest.fixture
def dag():
    with DAG("d", schedule_interval="@daily", start_date=day(1), end_date=day(3)) as dag:
        z, a, e = (EmptyOperator(task_id=name) for name in "zae")
        with TaskGroup("g"):
            z >> a >> [EmptyOperator(task_id="c"), EmptyOperator(task_id="b")] >> e
        with TaskGroup("h"):
            EmptyOperator(task_id="x")
    return dag


def test_old_arguments_come_directly_from_defaults_and_through_partial():
    from airflow.operators.bash import BashOperator
    from airflow.sensors.weekday import DayOfWeekSensor

    with DAG("d", default_args={"task_concurrency": 2, "provide_context": True}):
        tasks = [
            EmptyOperator(task_id="default"),
            EmptyOperator(task_id="own", task_concurrency=3, provide_context=False),
            EmptyOperator(task_id="new", max_active_tis_per_dag=4),
            BashOperator.partial(task_id="mapped", task_concurrency=5).expand(bash_command=["true"]),
            task(lambda x: x, task_id="function", task_concurrency=6).expand(x=[1]).operator,
        ]
        assert DayOfWeekSensor(task_id="s", week_day="Monday", use_task_execution_day=True).use_task_logical_date
        with pytest.raises(TypeError, match="use_task_execution_day"):
            EmptyOperator(task_id="other", use_task_execution_day=True)
    assert [one.max_active_tis_per_dag for one in tasks] == [2, 3, 4, 5, 6]


def test_a_dataset_takes_its_extra_second():
    from airflow import Dataset

    dataset = Dataset("s3://a/b", {"x": 1})
    assert (dataset.uri, dataset.extra) == ("s3://a/b", {"x": 1})


@pytest.mark.parametrize(
    ("options", "upstream"),
    [
        ({}, {"g.b": {"a"}, "a": {"z"}, "z": set()}),
        ({"include_upstream": False}, {"g.b": set()}),
        ({"include_upstream": False, "include_direct_upstream": True}, {"g.b": {"a"}, "a": set()}),
        (
            {"include_upstream": False, "include_downstream": True, "include_direct_upstream": True},
            {"g.b": {"a"}, "e": {"g.b", "g.c"}, "a": set(), "g.c": {"a"}},
        ),
    ],
)
def test_a_partial_subset(dag, options, upstream):
    part = dag.partial_subset("b$", **options)
    assert {task.task_id: task.upstream_task_ids for task in part.tasks} == upstream
    assert (part.partial, list(part.task_group_dict), part["g.b"].dag) == (True, ["g"], part)
    assert (dag.partial, dag["a"].downstream_task_ids, dag["a"].dag) == (False, {"g.b", "g.c"}, dag)


def test_a_subset_keeps_the_setups_and_teardowns_of_its_work():
    with DAG("d") as dag:
        up, work, down, after = (EmptyOperator(task_id=name) for name in ("up", "work", "down", "after"))
        up >> work >> down.as_teardown(setups=up) >> after
    assert sorted(dag.partial_subset(["work"], include_upstream=False).task_ids) == ["down", "up", "work"]
    assert dag.partial_subset(["after"], include_upstream=False).task_ids == ["after"]


def test_the_next_run(dag):
    first = dag.next_dagrun_info(None)
    assert (first.run_after, first.data_interval) == (day(2), (day(1), day(2)))
    assert dag.next_dagrun_info(first.data_interval).run_after == day(3)
    assert dag.next_dagrun_info(day(3)) is None
    assert dag.next_dagrun_info(day(3), restricted=False).data_interval == (day(4), day(5))


def test_the_tree(dag, capsys):
    dag.tree_view()
    lines = capsys.readouterr().out.replace("<Task(EmptyOperator): ", "").replace("    ", "-").split(">\n")
    assert lines == ["h.x", "z", "-a", "--g.b", "---e", "--g.c", "---e", ""]


@pytest.mark.parametrize(("version", "kind"), [(2, Path), (3, str)])
def test_the_files_place(version, kind):
    dag = DAG("d", airflow_version=version)
    dag.fileloc = f"{author_settings().code_folders['dags']}/sales/load.py"
    assert dag.relative_fileloc == kind("sales/load.py")


def test_a_group_knows_the_tasks_that_were_wired_to_it_before_it_was_filled():
    with DAG("d"):
        group = TaskGroup("g")
        EmptyOperator(task_id="a") >> group >> EmptyOperator(task_id="z")
    assert (group.upstream_task_ids, group.downstream_task_ids) == ({"a"}, {"z"})
