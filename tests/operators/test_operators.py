"""The standard operators and the `@task` kinds, really run."""

import asyncio
import os
import time
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from tests.sdk.fake_link import FakeLink, run_info
from tradewind import DAG, BashOperator, EmptyOperator, LatestOnlyOperator, TaskGroup, task
from tradewind.model.runs import Skipped
from tradewind.model.states import RunType


@pytest.fixture
def link():
    with FakeLink() as fake:
        yield fake


def bash(link, command, **options):
    with DAG("d") as dag:
        BashOperator(task_id="t", bash_command=command, **options)
    return link.run(dag)["t"]


@pytest.mark.parametrize(
    ("command", "options", "expected"),
    [
        ("echo a; echo ' b ' >&2", {}, " b"),
        ("echo a; echo", {}, ""),
        ("echo a; printf b; sleep 0.02; printf c", {}, "bc"),
        (r"printf '\xc3'; sleep 0.02; printf '\xa9\xff'", {}, "é\\xff"),
        (r"printf '\xe9'", {"output_encoding": "latin-1"}, "é"),
        ("seq 100000", {"output_processor": int}, 100000),
        (f"# {'x' * 200_000}\necho long", {}, "long"),
        ("echo $A$HOME $AIRFLOW_CTX_DAG_ID", {"env": {"A": "{{ ds }}"}}, "2024-03-05 d"),
        ("pwd", {"cwd": "/usr"}, "/usr"),
    ],
    ids=range(9),
)
def test_bash_returns_its_last_line(link, command, options, expected):
    assert bash(link, command, **options) == expected


def test_bash_exit_codes(link, capsys):
    assert isinstance(bash(link, "exit 99"), Skipped)
    assert isinstance(bash(link, "exit 7", skip_on_exit_code=[7]), Skipped)
    assert "exit code 99" in bash(link, "echo $((6 * 7)); exit 99", skip_on_exit_code=None).error
    assert "\n42\n" in capsys.readouterr().out
    assert "not a folder" in bash(link, "true", cwd="/absent").error
    assert "give a str" in bash(link, "true", env={"A": 1}).error


def test_bash_works_in_a_folder_that_is_removed(link):
    assert not os.path.exists(bash(link, "touch left; pwd"))


def test_a_timeout_stops_what_bash_started(link, tmp_path):
    command = f"sleep 60 & echo $! > {tmp_path}/pid; wait"
    assert "AirflowTaskTimeout" in bash(link, command, execution_timeout=timedelta(seconds=0.5)).error
    pid, deadline = int((tmp_path / "pid").read_text()), time.monotonic() + 10
    with pytest.raises(psutil.NoSuchProcess):
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
        raise psutil.NoSuchProcess(pid)


def test_task_bash_renders_what_the_function_returns(link):
    @task.bash
    def greet(name, run_id):
        return f"echo {name} {run_id} {{{{ ds }}}} ."

    with DAG("d") as dag:
        greet.expand(name=["load.sh"])
    assert link.run(dag) == {"greet": ["load.sh run 2024-03-05 ."]}
    assert link.requests[-2].rendered_fields["bash_command"] == "echo load.sh run 2024-03-05 ."


def test_coroutines_and_inferred_multiple_outputs(link):
    @task
    async def fetch(ti) -> "dict[str, OnlyForTypeCheckers]":  # noqa: F821
        await asyncio.sleep(0)
        await ti.axcom_push("extra", 1)
        return {"rows": 3}

    with DAG("d") as dag:
        output = fetch()
        task(lambda *values: sum(values), task_id="use")(output["rows"], output["extra"])
    assert link.run(dag)["use"] == 4


def test_run_if_and_skip_if(link):
    @task.run_if(lambda context: context["dag_run"].conf["run"], "not wanted")
    @task.skip_if(lambda context: context["dag_run"].conf["skip"])
    @task
    def work():
        return "done"

    with DAG("d") as dag:
        work()
    assert link.run(dag, conf={"run": True, "skip": False})["work"] == "done"
    assert link.run(dag, conf={"run": False, "skip": False})["work"] == Skipped(reason="not wanted")
    assert isinstance(link.run(dag, conf={"run": True, "skip": True})["work"], Skipped)


@pytest.mark.parametrize(
    ("choice", "skips"), [("a", {"g.b"}), ("g", {"a", "join"}), (["a", "g.b"], set()), (None, {"a", "g.b", "join"})]
)
def test_a_branch_skips_what_is_not_on_its_way(link, choice, skips):
    with DAG("d") as dag:
        a, join = EmptyOperator(task_id="a"), EmptyOperator(task_id="join")
        with TaskGroup("g") as group:
            EmptyOperator(task_id="b")
        task.branch(lambda: choice, task_id="pick")() >> [a, group, join]
        a >> join
    assert set(link.attempt(dag, "pick").skips) == skips


@pytest.mark.parametrize(("answer", "force", "skips"), [(1, True, ()), (0, True, ("a", "b")), ([], False, ("a",))])
def test_a_short_circuit_spares_teardowns(link, answer, force, skips):
    with DAG("d") as dag:
        check = task.short_circuit(lambda: answer, task_id="check", ignore_downstream_trigger_rules=force)()
        check >> EmptyOperator(task_id="a") >> EmptyOperator(task_id="b") >> EmptyOperator(task_id="t").as_teardown()
    assert link.attempt(dag, "check").skips == skips


@pytest.mark.parametrize(
    ("hours_ago", "kind", "skips"),
    [(1, RunType.SCHEDULED, ()), (30, RunType.SCHEDULED, ("a",)), (30, RunType.MANUAL, ())],
)
def test_latest_only(link, hours_ago, kind, skips):
    with DAG("d", schedule=timedelta(days=1)) as dag:
        LatestOnlyOperator(task_id="latest") >> EmptyOperator(task_id="a")
    run = run_info("d", datetime.now(UTC) - timedelta(hours=hours_ago), run_type=kind)
    assert link.attempt(dag, "latest", run=run).skips == skips
