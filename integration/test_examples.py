"""Airflow's example DAGs give the tasks, edges and schedules that they give on Airflow."""

import runpy
from pathlib import Path

import pytest

digest = runpy.run_path(str(Path(__file__).parent / "survey/record.py"))["digest"]
# What each one's error mentions. docs/providers.md lists them too.
UNSUPPORTED = {
    "core/example_asset_partition.py": "Mapper",
    "core/example_task_loops.py": "task-group loops",
    "standard/example_asset_sensor.py": "asset partitions",
}


@pytest.mark.timeout(400)
def test_examples_match(on_tradewind, on_airflow):
    examples = on_tradewind["examples"]
    assert examples.keys() == on_airflow["examples"].keys()
    loaded = {name: expected for name, expected in on_airflow["examples"].items() if expected}
    different = {name: examples[name].get("error") for name in loaded if digest(examples[name]) != loaded[name]}
    assert different.keys() == UNSUPPORTED.keys(), different
    assert all(UNSUPPORTED[name] in error for name, error in different.items())
    assert len(different) <= len(loaded) / 100
