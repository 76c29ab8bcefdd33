"""Schemathesis over the whole of Tradewind's own document: no fault, and no reply that the document does not allow."""

import contextlib
import os
import random

import hypothesis
import pytest
import requests
import schemathesis
from hypothesis import strategies
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from acceptance.engine import scratch_postgres

EXAMPLES, SEED = int(os.environ.get("FUZZ_EXAMPLES", 6)), int(os.environ.get("FUZZ_SEED", 1))
CHECKS = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]
MODES = schemathesis.GenerationMode
# Random names find nothing, so most requests get these instead.
REAL = {"dag_id": "shop", "dag_run_id": "first", "run_id": "first", "task_id": "group.extract", "group_id": "group"}
REAL |= dict.fromkeys(["variable_key", "connection_id", "pool_name", "key", "name"], "v")
REAL |= dict.fromkeys(["asset_id", "backfill_id", "version_number", "try_number", "event_log_id"], 1)
REAL |= {"map_index": -1, "xcom_key": "return_value", "region_id": None, "team_name": None, "partition_key": None}


def made_real(node, chance):
    if isinstance(node, list):
        return [made_real(each, chance) for each in node]
    if not isinstance(node, dict):
        return node
    return {key: REAL[key] if key in REAL and chance.random() < 0.9 else made_real(node[key], chance) for key in node}


def restore(server):
    """What earlier requests may have deleted."""
    server.wait_for_dag("shop")
    server.request("POST", "/dags/shop/dagRuns", {"dag_run_id": "first", "logical_date": None})
    server.request("POST", "/variables", {"key": "v", "value": "1"})
    server.request("POST", "/pools", {"name": "v", "slots": 1})
    server.request("POST", "/connections", {"connection_id": "v", "conn_type": "fs"})


def faults_of(server, operation, succeeded):
    faults, chance = {}, random.Random(SEED)
    cases = strategies.one_of(
        [operation.as_strategy(generation_mode=mode) for mode in (MODES.POSITIVE, MODES.NEGATIVE)]
    )

    @hypothesis.seed(SEED)
    @hypothesis.settings(
        max_examples=EXAMPLES, deadline=None, database=None, phases=["generate"],
        suppress_health_check=list(hypothesis.HealthCheck),
    )  # fmt: skip
    @hypothesis.given(cases)
    def send(case):
        case.path_parameters, case.body = made_real(case.path_parameters, chance), made_real(case.body, chance)
        case.query = {key: value for key, value in made_real(case.query, chance).items() if value is not None}
        login = {"Authorization": server.http.headers["Authorization"]}
        request = case.as_transport_kwargs(base_url=str(server.http.base_url), headers=login)
        with requests.request(**request, stream=True, allow_redirects=False, timeout=60) as reply:
            if reply.headers.get("content-type", "").startswith(("text/event-stream", "application/x-ndjson")):
                reply._content = b""  # It may never end.
            if reply.ok:
                succeeded.add(operation.label)
            try:
                assert reply.status_code != 500, "the server had a fault"
                case.validate_response(reply, checks=CHECKS)
            except (AssertionError, FailureGroup) as error:
                why = [
                    str(each).partition("Validated against")[0].strip()
                    for each in getattr(error, "exceptions", [error])
                ]
                faults[reply.status_code] = (
                    f"{reply.request.url:.500} {reply.request.body!r:.500} {reply.status_code} {why}"
                )

    send()
    return [f"{operation.label}: {fault}" for fault in faults.values()]


@pytest.mark.timeout(60 * EXAMPLES)
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_no_fault_and_no_reply_outside_the_document(start, database):
    with scratch_postgres() if database == "postgresql" else contextlib.nullcontext() as url:
        server = start(database_url=url)
        schema = schemathesis.openapi.from_dict(server.http.get("/openapi.json").json())
        # Or it would spend its examples on logins and headers that are refused before any route is reached.
        schema.config.generation.update(with_security_parameters=False)
        operations = [result.ok() for result in schema.get_all_operations()]
        # What destroys comes last.
        operations.sort(key=lambda each: ("logout" in each.path, each.method == "delete", each.method != "get"))
        faults, succeeded, spare_logins = [], set(), []
        for _ in range(2):  # Later the fuzzed logins will have had this address throttled.
            spare_logins.append(server.http.headers["Authorization"])
            server.log_in()
        for operation in operations:
            if operation.method != "get" or operation is operations[0]:
                restore(server)
            faults += faults_of(server, operation, succeeded)
            if server.status("GET", "/pools") == 401:
                assert "logout" in operation.path, f"{operation.label} ended the login"
                server.http.headers["Authorization"] = spare_logins.pop()
        assert not faults, "\n\n".join([*faults, server.output()[-6000:]])
        assert "Traceback" not in server.output().replace(server.import_errors().get("broken.py", ""), "")
        print(f"{len(succeeded)} of {len(operations)} operations succeeded at least once")
        assert len(succeeded) > len(operations) / 2, "the requests no longer get past the first checks"
        server.kill()
