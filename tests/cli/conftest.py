import os
from typing import NamedTuple

import pytest

from tradewind.cli import main


class Result(NamedTuple):
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, on an installation of its own, and checks its exit code."""
    for name in [name for name in os.environ if name.startswith(("AIRFLOW", "TRADEWIND"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TRADEWIND_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AIRFLOW__CORE__LOAD_EXAMPLES", "false")
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        result = Result(*capsys.readouterr())
        assert stop.value.code == code, result
        return result

    return run
