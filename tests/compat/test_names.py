"""`airflow.*` in a fresh interpreter."""

import os
import subprocess
import sys

import tradewind


def run(script, path=None):
    environment = os.environ | ({"PYTHONPATH": str(path)} if path else {})
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_every_name_in_the_table_resolves():
    script = """
import importlib, sys, tradewind
from tradewind import compat
compat.install(), compat.install()
for name in compat.names.MODULES:
    module = importlib.import_module(name)
    [getattr(module, attribute) for attribute in module.__all__]
import airflow
print(airflow.DAG is airflow.sdk.DAG is tradewind.DAG, airflow.__version__)
print(sum(isinstance(finder, compat.AirflowFinder) for finder in sys.meta_path))
"""
    assert run(script) == ["True", "3.4.1", "1"]


def test_providers_load_but_an_installed_airflow_never_does(tmp_path):
    for name in ("__init__", "migrations", "providers/standard/operators/bash", "providers/standard/other"):
        (tmp_path / f"airflow/{name}.py").parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"airflow/{name}.py").write_text("raise SystemExit('the real Airflow was loaded')")
    (tmp_path / "airflow/providers/acme/db").mkdir(parents=True)
    (tmp_path / "airflow/providers/acme/db/hooks.py").write_text("from airflow.sdk import BaseHook")
    script = """
from tradewind import compat
compat.install()
from airflow.providers.acme.db.hooks import BaseHook
from airflow.providers.standard.operators.bash import BashOperator
for line in ("import airflow.migrations", "import airflow.providers.standard.other", "from airflow.sdk import Absent",
             "import airflow.providers.absent"):
    try:
        exec(line)
    except ImportError as error:
        print(type(error).__name__)
"""
    assert run(script, tmp_path) == ["ModuleNotFoundError", "ModuleNotFoundError", "ImportError", "ModuleNotFoundError"]


def test_preloading_is_safe_to_fork_from_and_leaves_heavy_modules_out():
    script = """
import os, sys, tradewind
print("tradewind.sdk" in sys.modules)
state = lambda: (os.listdir("/proc/self/fd"), os.listdir("/proc/self/task"), dict(os.environ))
before = state()
from tradewind.runtime import warming
warming.preload()
from tradewind.sdk import link
print(state() == before, link.is_linked(), bool(link.consulted))
print(*{"asyncio", "jsonschema", "sqlalchemy", "pydantic"} & sys.modules.keys())
"""
    assert run(script) == ["False", "True", "False", "False"]


def test_type_checkers_are_shown_every_export():
    with open(tradewind.__file__) as file:
        declared = {line.split()[-1] for line in file if line.startswith("    from tradewind.")}
    assert declared == {*tradewind.__all__, "ObjectStoragePath"}
