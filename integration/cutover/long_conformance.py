"""`compare` on the conformance cases. Airflow runs those that are about templates and dates."""

import contextlib
import re

from conformance import CASES, LOGICAL_DATE, install
from engine import wait_for
from real_airflow import airflow, command

from tests.support.server import Server

RUN_SECONDS = 150


def test_compare_is_silent_on_the_conformance_cases(version, program, postgres):
    sources = [path for path in sorted(CASES.glob("*.py")) if "." not in path.stem]
    sources = [path for path in sources if path.stem.startswith("v2_") == (version == 2)]
    with (
        airflow(version, program, postgres.new_database(), {}) as theirs,
        Server({"core.airflow_version": version}) as ours,
    ):
        theirs.env["AIRFLOW__CORE__PARALLELISM"] = "6"
        for file in theirs.dags.glob("*.py"):
            file.unlink()
        install(ours, sources)
        install(theirs, sources)
        theirs.start()
        theirs.log_in()
        listed = {line.split()[0] for line in ours.cli("dags", "list", "-o", "plain").stdout.splitlines()[1:]}

        def dags():
            return {dag["dag_id"] for dag in theirs.collection("/dags", "dags")}

        wait_for("the DAGs", lambda: dags() >= listed, 900, every=5)
        # The cases about templates, dates and schedules, which need nobody's help.
        chosen = [name for name in listed if re.search("jinja|templat|render|taskflow|expand$|cron$|catchup|dst", name)]
        for dag_id in chosen:
            theirs.set_paused(dag_id, False)
            theirs.request("POST", f"/dags/{dag_id}/dagRuns", {"logical_date": LOGICAL_DATE})
        with contextlib.suppress(TimeoutError):
            wait_for(
                "the runs",
                lambda: not theirs.api("GET", "/dags/~/dagRuns", state=["queued", "running"])["dag_runs"],
                RUN_SECONDS,
                every=5,
            )
        said = command(ours, "compare", "--from", theirs.url)
        print(said)
        assert re.fullmatch(rf"Compared DAGs: {len(listed)}, runs: [1-9]\d+, fields: [1-9]\d+\. Differences: 0\n", said)
