"""record.py SURVEY: print what the tests need of a survey on Airflow. An example is kept only as a digest."""

import hashlib
import json
import sys
from pathlib import Path


def digest(example):
    """None for one that does not load."""
    if "dags" not in example:
        return None
    return hashlib.sha256(json.dumps(example["dags"], sort_keys=True).encode()).hexdigest()[:16]


if __name__ == "__main__":
    survey = json.loads(Path(sys.argv[1]).read_text())
    record = {
        "modules": len(survey["modules"]),
        "modules that fail": [name for name, result in survey["modules"].items() if result],
        "examples": {name: digest(example) for name, example in survey["examples"].items()},
    }
    print(json.dumps(record, indent=1))
