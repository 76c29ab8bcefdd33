"""units.py SOURCES RESULT [EARLIER]: run a sample of the providers' own unit tests, each file in a fork.

Given the result of an earlier run, it runs only what failed there, and prints the causes of what passes here alone.
"""

import collections
import contextlib
import json
import os
import re
import sys
import zlib
from pathlib import Path

import pytest
import survey
from tests_common import pytest_plugin

# What tasks use. Executors, log handlers, auth managers and bundles are parts of Airflow's server.
KINDS = {"assets", "decorators", "dialects", "hooks", "links", "notifications", "operators", "secrets", "sensors"}
KINDS |= {"transfers", "triggers"}
# Of these, one file in so many, chosen by a hash of its name.
THINNED = {"amazon": 6, "google": 6, "databricks": 3, "snowflake": 2}


def sample(sources):
    for file in sorted(sources.glob("*/unit/**/test_*.py")):
        name = file.relative_to(sources)
        if file.parent.name in KINDS and zlib.crc32(bytes(name)) % THINNED.get(name.parts[0], 1) == 0:
            yield str(name)


class Outcomes:
    def __init__(self, wanted):
        self.wanted, self.found = wanted, {}

    def pytest_collection_modifyitems(self, items):
        if self.wanted and "" not in self.wanted:
            items[:] = [item for item in items if item.nodeid.partition("::")[2] in self.wanted]

    def pytest_runtest_logreport(self, report):
        name = report.nodeid.partition("::")[2]
        if report.failed:
            lines = re.findall(r"^E +(.+)", report.longreprtext, re.M) or [report.longreprtext]
            self.found[name] = next((line for line in reversed(lines) if re.match(r"[\w.]+: ", line)), lines[0])[:300]
        elif report.when == "call" or report.skipped:
            self.found.setdefault(name, report.outcome)

    def pytest_collectreport(self, report):
        if not report.passed:
            self.pytest_runtest_logreport(report)


def run_file(sources, name, wanted):
    root = sources / name.partition("/")[0]
    sys.path.insert(0, str(root))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    options = ["-c", os.devnull, "--rootdir", root, "--confcutdir", root / "unit", "--assert=plain", "--tb=short"]
    options += ["--timeout=10", "--import-mode=importlib", "-o", "asyncio_mode=auto", "-p", "no:cacheprovider"]
    options += ["-p", "no:tradewind", "--disable-warnings", "-o", "log_level=INFO"]
    outcomes = Outcomes(wanted)
    pytest.main([*map(str, options), str(sources / name)], plugins=[outcomes, pytest_plugin])
    return outcomes.found or {"": "skipped"}


def failures(tests):
    return {name: cause for name, cause in tests.items() if cause not in ("passed", "skipped")}


def report(ours, theirs):
    counts, causes = collections.Counter(), collections.Counter()
    for file, tests in ours.items():
        there = theirs.get(file, {})
        for name, cause in (dict.fromkeys(there, tests[""]) if "" in failures(tests) else tests).items():
            if cause in ("passed", "skipped"):
                counts[cause] += 1
            elif there.get(name) == "passed":
                counts["fail here alone"] += 1
                causes[re.sub(r"0x\w+|\d+", "N", cause)[:150]] += 1
            else:
                counts["do not pass on Airflow either"] += 1
    print(len(ours), "files:", dict(counts), *(f"\n{count:5} {cause}" for cause, count in causes.most_common()))


if __name__ == "__main__":
    folder, earlier = Path(sys.argv[1]).resolve(), sys.argv[3:] and json.loads(Path(sys.argv[3]).read_text())
    files = {name: failed for name in earlier if (failed := failures(earlier[name]))} or dict.fromkeys(sample(folder))
    with contextlib.chdir(survey.prepare()):
        for file in files:  # Whatever they test is imported once, here.
            with contextlib.suppress(Exception):
                __import__("airflow.providers." + ".".join(Path(file).with_suffix("").parts[2:]).replace("test_", ""))
        results = survey.in_forks(lambda name: run_file(folder, name, files[name]), list(files), 90)
    results = {name: {"": tests["error"]} if "error" in tests else tests for name, tests in results.items()}
    Path(sys.argv[2]).write_text(json.dumps(results, indent=1))
    if earlier:
        report(earlier, results)
