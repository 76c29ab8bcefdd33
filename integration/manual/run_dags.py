"""Loads the DAGs folder and, unless told to `load` only, runs each DAG. It is run by `tradewind python`."""

import sys

from airflow.models import DagBag

from tradewind.local import run_at

bag = DagBag()
assert not bag.import_errors, "\n".join(bag.import_errors.values())
assert bag.dags, "it defines no DAG: give it a frame in pages.py"
for dag in bag.dags.values() if sys.argv[1:] != ["load"] else ():
    assert run_at(dag, "2026-03-06 18:30").state == "success", dag.dag_id
