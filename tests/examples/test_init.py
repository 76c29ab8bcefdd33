"""`tradewind init`, and the project that it writes."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.server import PROGRAM


@pytest.fixture
def shell(tmp_path):
    environment = {"PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "tradewind.pytest_plugin"}  # For speed.

    def run(command, folder=tmp_path):
        return subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)

    return run


def test_the_project_passes_its_own_ci(shell, tmp_path):
    assert shell("tradewind init 'new jobs'").returncode == 0
    project = tmp_path / "new jobs"
    assert "\ntradewind @ file://" in (project / "requirements.txt").read_text()
    steps = yaml.safe_load((project / ".github/workflows/jobs.yml").read_text())["jobs"]["test"]["steps"]
    install, validate, test = [step["run"] for step in steps if "run" in step]
    assert install == "pip install -r requirements.txt"
    for command, words in ((validate, "3 DAGs, 0 problems"), (test, "4 passed")):
        result = shell(command, project)
        assert (result.returncode, words in result.stdout) == (0, True), result.stdout + result.stderr
    (project / "dags/shop/orders.yaml").write_text("pattern: load_csv\ntable: orders\n")
    assert shell(validate, project).returncode == 1


def test_nothing_is_overwritten(shell, tmp_path):
    (tmp_path / "README.md").write_text("Ours")
    (tmp_path / "requirements.txt").symlink_to(tmp_path / "elsewhere")
    result = shell("tradewind init")
    assert "Kept    README.md" in result.stdout
    assert "Created dags/hello.dag.yaml" in result.stdout
    assert (tmp_path / "README.md").read_text() == "Ours"
    assert not (tmp_path / "elsewhere").exists()


def test_a_folder_that_cannot_be_made(shell, tmp_path):
    (tmp_path / "jobs").write_text("Ours")
    result = shell("tradewind init jobs")
    assert result.returncode == 1
    assert "Name another folder" in result.stderr
