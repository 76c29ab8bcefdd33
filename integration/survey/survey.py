"""survey.py SOURCES RESULT [PROVIDER...]: import every provider module and load every example DAG, and write as JSON
what came of each. It runs on Tradewind or, with SURVEY_ON=airflow, on Airflow, so that the two can be compared.
"""

import contextlib
import gc
import importlib
import importlib.machinery
import importlib.metadata
import json
import os
import sys
import tempfile
import threading
import traceback
import types
import warnings
from pathlib import Path

ON_AIRFLOW = os.environ.get("SURVEY_ON") == "airflow"
SYSTEM_EXAMPLES = ("amazon", "cncf-kubernetes", "google")


def prepare():
    home = tempfile.mkdtemp(prefix="survey-")
    os.environ.update(AIRFLOW_HOME=home, TRADEWIND_HOME=home, OPENBLAS_NUM_THREADS="1")
    os.environ["AIRFLOW__CORE__LOAD_EXAMPLES"] = str(ON_AIRFLOW)  # There it registers the examples' plugins.
    warnings.simplefilter("ignore")
    if not ON_AIRFLOW:
        from tradewind import compat

        compat.install()
    importlib.import_module("airflow")
    return home


def module_names(only=()):
    for point in importlib.metadata.entry_points(group="apache_airflow_provider"):
        name = point.dist.name.removeprefix("apache-airflow-providers-")
        if name != "standard" and (not only or name in only):
            for file in point.dist.files:
                if file.suffix == ".py" and all(map(str.isidentifier, parts := file.with_suffix("").parts)):
                    yield ".".join(parts).removesuffix(".__init__")


def failure(error):
    place = traceback.extract_tb(error.__traceback__)[-1]
    return {"error": f"{type(error).__name__}: {error}"[:400], "at": f"{Path(place.filename).name}:{place.lineno}"}


def import_modules(only=()):
    found = {}
    for name in sorted(set(module_names(only))):
        try:
            importlib.import_module(name)
            found[name] = {}
        except (Exception, SystemExit) as error:
            found[name] = failure(error)
    return found


def in_forks(function, items, seconds, width=2):
    """{item: function(item)}, each in a fork of this process, which has already paid for the imports."""
    gc.freeze()
    results, running, pending = {}, {}, list(reversed(items))
    while pending or running:
        if pending and len(running) < width:
            item, reply = pending.pop(), tempfile.TemporaryFile("w+")  # noqa: SIM115
            if not (pid := os.fork()):
                _work(function, item, seconds, reply)
            running[pid] = item, reply
        elif (ended := os.wait())[0] in running:
            item, reply = running.pop(ended[0])
            with reply:
                reply.seek(0)
                results[item] = json.loads(reply.read() or "null") or {"error": "It crashed, or ran out of time"}
    return dict(sorted(results.items()))


def _work(function, item, seconds, reply):
    try:
        threading.Timer(seconds, os._exit, [1]).start()  # Not an alarm, which pytest uses itself.
        try:
            result = function(item)
        except BaseException as error:
            result = failure(error)
        json.dump(result, reply, default=str)
        reply.flush()
    finally:
        os._exit(0)


class ExamplesPackage:
    """Airflow's examples import their helpers from `airflow.example_dags`, which is here the fetched folder."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        is_ours = name.startswith("airflow.example_dags.")
        return importlib.machinery.PathFinder.find_spec(name, path) if is_ours else None


def example_files(sources):
    folders = [sources / "core", sources / "standard", *(sources / name / "system" for name in SYSTEM_EXAMPLES)]
    files = (file for folder in folders for file in folder.rglob("*.py"))
    return sorted(str(file.relative_to(sources)) for file in files if file.name.startswith(("example_", "tutorial")))


def load_example(sources, name):
    path = sources / name
    sys.path.insert(0, str(sources / name.partition("/")[0]))
    if ON_AIRFLOW:
        from airflow.dag_processing.dagbag import DagBag
        from airflow.serialization.serialized_objects import DagSerialization

        bag = DagBag(path, safe_mode=False, bundle_path=path.parent, bundle_name="examples")
        for error in bag.import_errors.values():
            return {"error": error.strip().splitlines()[-1][:400]}
        dags, store = bag.dags, DagSerialization.to_dict
    else:
        from tradewind.runtime.loading import load_dags
        from tradewind.sdk.serialize import serialize_dag as store

        package = sys.modules["airflow.example_dags"] = types.ModuleType("airflow.example_dags")
        package.__path__ = [str(sources / "core")]
        sys.meta_path.insert(0, ExamplesPackage)
        dags = load_dags(str(path), compile(path.read_bytes(), path, "exec"))
    for dag in dags.values():
        store(dag)
    return {"dags": {dag_id: describe(dag) for dag_id, dag in sorted(dags.items())}}


def describe(dag):
    tasks = {
        task.task_id: [
            task.operator_name,
            getattr(task.trigger_rule, "value", task.trigger_rule),
            task.retries,
            bool(task.get_needs_expansion()),
            sorted(task.downstream_task_ids),
        ]
        for task in dag.tasks
    }
    return {"tasks": tasks, "catchup": bool(dag.catchup), **schedule(dag.timetable)}


def schedule(timetable):
    """The assets that start a run, and the first runs from a fixed date on."""
    import pendulum
    from airflow.timetables.base import TimeRestriction

    assets = condition(getattr(timetable, "asset_condition", None))
    if ON_AIRFLOW:
        from airflow.serialization.encoders import coerce_to_core_timetable

        timetable = coerce_to_core_timetable(timetable)
    runs, last, bounds = [], None, TimeRestriction(pendulum.datetime(2024, 1, 1), None, True)
    is_continuous = type(timetable).__name__ == "ContinuousTimetable"
    while len(runs) < 5 and not is_continuous:
        if not (run := timetable.next_dagrun_info(last_automated_data_interval=last, restriction=bounds)):
            break
        last = run.data_interval
        runs.append([moment.timestamp() for moment in (run.run_after, *last)])
    return {"assets": assets, "runs": runs, "continuous": is_continuous}


def condition(assets):
    if hasattr(assets, "objects"):
        parts = [condition(one) for one in assets.objects]
        return parts[0] if len(parts) == 1 else [type(assets).__name__, *parts] if parts else None
    return [getattr(assets, "name", None), getattr(assets, "uri", None)] if assets else None


if __name__ == "__main__":
    import shutil

    folder, only, home = Path(sys.argv[1]).resolve(), sys.argv[3:], prepare()
    with contextlib.chdir(home):
        found = {"modules": import_modules(only), "examples": {}}
        if not only:
            found["examples"] = in_forks(lambda name: load_example(folder, name), example_files(folder), 60)
    found["airflow files"] = sorted(
        name
        for name, module in list(sys.modules.items())
        if name.startswith("airflow") and not name.startswith("airflow.providers.") and vars(module).get("__file__")
    )
    Path(sys.argv[2]).write_text(json.dumps(found, indent=1))
    shutil.rmtree(home)
    os._exit(0)  # Unloading a gigabyte of clients takes seconds.
