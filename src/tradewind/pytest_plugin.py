"""The pytest plugin. It loads nothing until a test imports `airflow` or uses one of its fixtures."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

import pytest

_HELP = "Test with Tradewind's airflow.* names even though Apache Airflow is installed."


class _OnFirstUse:
    """By then `conftest.py` has set the environment, as it must for Airflow."""

    def __init__(self, root: Path, insists: bool) -> None:
        self._root, self._insists = root, insists
        self._session: Any = None
        self._has_begun = False

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name not in ("airflow", "tradewind.sdk") or self._has_begun or (_has_airflow() and not self._insists):
            return None
        if name == "airflow":
            self.begin()
            return sys.meta_path[0].find_spec(name, path)
        spec: Any = PathFinder.find_spec(name, path)
        spec.loader.exec_module = lambda _: self.begin()  # The package has no code, and must exist before its modules.
        return spec  # type: ignore[no-any-return]

    def begin(self) -> Any:
        if not self._has_begun:
            self._has_begun = True
            from tradewind.config import author_settings, raw_settings

            if not {"AIRFLOW_HOME", "TRADEWIND_HOME"} & os.environ.keys() or not (
                author_settings().code_folders["dags"].is_dir()
            ):
                # Or else `DagBag()` would find nothing, and every test of it would pass.
                for role in ("dags", "plugins"):
                    if (self._root / role).is_dir() and ("core", f"{role}_folder") not in raw_settings():
                        os.environ[f"AIRFLOW__CORE__{role.upper()}_FOLDER"] = str(self._root / role)
            author_settings.cache_clear()
            from tradewind.local import session  # Only now, since some modules read settings when imported.

            self._session = session.begin()
        return self._session


def _has_airflow() -> bool:
    """Providers alone make a folder `airflow` too, but one without code."""
    found = PathFinder.find_spec("airflow")
    return bool(found and found.origin and Path(found.origin).with_name("models").is_dir())


_HOOK = pytest.StashKey[_OnFirstUse]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--tradewind", action="store_true", help=_HELP)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    hook = early_config.stash[_HOOK] = _OnFirstUse(early_config.rootpath, early_config.known_args_namespace.tradewind)
    sys.meta_path.insert(0, hook)
    early_config.add_cleanup(lambda: sys.meta_path.remove(hook) if hook in sys.meta_path else None)


def _begin(config: pytest.Config) -> Any:
    if _has_airflow() and not config.getoption("tradewind"):
        pytest.fail("Apache Airflow is installed here: give pytest --tradewind to use Tradewind in its place", False)
    return config.stash[_HOOK].begin()


@pytest.fixture(scope="session")
def dag_bag(pytestconfig: pytest.Config) -> Any:
    """The DAGs of the DAGs folder, loaded once."""
    _begin(pytestconfig)
    from tradewind.runtime.dagbag import DagBag

    return DagBag()


@pytest.fixture
def run_dag(pytestconfig: pytest.Config) -> Iterator[Callable[..., Any]]:
    """run_dag(dag or id, date, variables=, connections=, conf=, mark_success_pattern=) runs a DAG without waiting."""
    held = _begin(pytestconfig).held
    from tradewind.local import run_at

    before = dict(held)
    yield run_at
    held.clear()
    held.update(before)
