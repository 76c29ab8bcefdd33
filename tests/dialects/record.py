"""Records what real Airflow makes of a file of cases, with its own YAML importer or with dag-factory.

    PYTHON_WITH_AIRFLOW tests/dialects/record.py airflow_yaml dag_factory

That environment needs dag-factory, and Airflow 3.4 with the HTTP provider; for dag_factory_on_airflow_2, Airflow 2.
"""

import importlib.metadata
import json
import os
import re
import sys
import tempfile
from pathlib import Path

import corpus

IMPORTER = {"classpath": "airflow.sdk.importers.yaml_importer.YamlDagImporter"}


def by_airflow(file, folder):
    from airflow.dag_processing.dagbag import DagBag

    bag = DagBag(file, bundle_path=folder, bundle_name="dags-folder", safe_mode=False)
    if bag.import_errors:
        raise ValueError(*bag.import_errors.values())
    return bag.dags.values()


def by_dag_factory(file, folder):
    from airflow import DAG
    from dagfactory import load_yaml_dags

    found = {}
    load_yaml_dags(found, config_filepath=str(file), defaults_config_path=str(folder))
    dags = [dag for dag in found.values() if isinstance(dag, DAG)]
    for dag in dags:
        dag.validate()
    return dags


def record(name, root):
    read, package = (by_airflow, "apache-airflow") if name == "airflow_yaml" else (by_dag_factory, "dag-factory")
    lines = []
    for case, files in corpus.cases(name).items():
        os.environ["CASE"] = str(folder := root / name / case)
        try:
            dags = read(corpus.write(files, folder), folder)
        except Exception as error:
            said = re.findall(r"(?m)^\S*Error: (.*)", str(error)) or [str(error)]
            print(f"{case} is refused: {said[-1]!r}", file=sys.stderr)
            result = "refused"
        else:
            result = corpus.described(dags, folder)
        lines.append(f"{json.dumps(case)}: {json.dumps(result)}")
    versions = {name: importlib.metadata.version(name) for name in sorted({"apache-airflow", package})}
    cases = ",\n".join(lines)
    (corpus.CASES / f"{name}.json").write_text(f'{{"versions": {json.dumps(versions)}, "cases": {{\n{cases}\n}}}}\n')


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ |= corpus.ENVIRONMENT | {
            "AIRFLOW_HOME": home,
            "AIRFLOW__DAG_PROCESSOR__DAG_IMPORTER_CONFIGS": json.dumps([IMPORTER]),
            "AIRFLOW__DAG_FACTORY__ENABLE_TELEMETRY": "False",
            "DO_NOT_TRACK": "true",
        }
        sys.path.append(str(corpus.CASES))
        for name in sys.argv[1:]:
            record(name, Path(home))
