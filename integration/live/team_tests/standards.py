"""The tests that a team keeps beside its DAGs. test_idioms.py runs them in the installation's home."""

import pytest
from airflow.models import DagBag
from station_factory import station_dag


@pytest.fixture(scope="module")
def bag():
    return DagBag(dag_folder="dags/", include_examples=False)


def test_every_file_loads_quickly(bag):
    assert bag.import_errors == {}
    assert 0 < max(entry.duration.total_seconds() for entry in bag.dagbag_stats) < 60


def test_stations_follow_the_standards(bag):
    stations = [dag for dag in bag.dags.values() if "stations" in dag.tags]
    assert sorted(dag.default_args["owner"] for dag in stations) == ["leisure", "operations"]
    assert [dag.catchup for dag in stations] == [False, False]


def test_the_factory():
    dag = station_dag("zoo", "keepers", "@hourly", "bikes.zoo", ["ride"], by_day=True)
    assert sorted(dag.task_ids) == ["done", "has_ride", "load"]
    load = dag.get_task("load")
    load.render_template_fields({"ds": "2026-03-02", "ds_nodash": "20260302"})
    assert load.destination_project_dataset_table == "bikes.zoo$20260302"
