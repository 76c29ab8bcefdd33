import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.server import PROGRAM


@pytest.fixture
def pytest_in(pytester, monkeypatch):
    """Runs pytest as a team would, in a process of its own, with no installation."""
    monkeypatch.delenv("TRADEWIND_HOME")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return pytester, lambda *arguments: pytester.runpytest_subprocess("-p", "tradewind.pytest_plugin", *arguments)


def test_a_teams_suites_pass_and_leave_no_installation_behind(pytest_in):
    pytester, run = pytest_in
    shutil.copytree(Path(__file__).with_name("team"), pytester.path, dirs_exist_ok=True)
    run("-o", "python_files=suite_*.py").assert_outcomes(passed=25)
    assert not Path("~/tradewind").expanduser().exists()


def test_it_loads_nothing_in_a_project_that_does_not_use_it(pytest_in):
    pytester, run = pytest_in
    pytester.makepyfile("""
        import sys
        def test_it():
            assert {name for name in sys.modules if "tradewind" in name} == {"tradewind", "tradewind.pytest_plugin"}
    """)
    run().assert_outcomes(passed=1)


@pytest.mark.parametrize("first", ["task", "DAG"])
def test_a_suite_that_imports_only_tradewind(pytest_in, first):
    pytester, run = pytest_in
    pytester.makepyfile(f"""
        from tradewind import {first}
        from tradewind import DAG, Variable, task
        def test_it():
            Variable.set("a", "b")
            with DAG("d") as dag:
                task(lambda: Variable.get("a"), task_id="t")()
            assert dag.test().get_task_instance("t").xcom_pull() == "b"
    """)
    run().assert_outcomes(passed=1)


def test_an_installed_airflow_is_replaced_only_when_asked(pytest_in):
    pytester, run = pytest_in
    (pytester.path / "airflow/models").mkdir(parents=True)
    (pytester.path / "airflow/__init__.py").write_text("__version__ = 'real'")
    pytester.makepyfile("import airflow\ndef test_it():\n    assert airflow.__version__ == 'real'")
    run().assert_outcomes(passed=1)
    run("--tradewind").assert_outcomes(failed=1)


def test_a_dag_file_runs_as_a_script(tmp_path):
    (tmp_path / "my_dag.py").write_text(
        "import sys\n"
        "from airflow.sdk import DAG, Variable, task\n"
        "with DAG('mine') as dag:\n"
        "    task(lambda: print('given', sys.argv[1:], Variable.get('absent', 1)), task_id='a')()\n"
        "if __name__ == '__main__':\n"
        "    sys.exit(7 if dag.test().state == 'success' else 0)\n"
    )
    done = subprocess.run([PROGRAM, "python", "my_dag.py", "-h"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "given ['-h'] 1" in done.stdout) == (7, True), done.stderr
