"""Deployments as they really happen: links that are swapped, folders that are emptied first, slow copies."""

import os
import shutil

from integration.faults.support import PRELUDE
from tests.support.server import until

RELEASE = f"""{PRELUDE}
with DAG("producer", description="WORD"):
    @task(outlets=[Asset("table")])
    def load():
        import helper
        return [helper.NAME, "WORD"]
    task(wait_for)("gate") >> load()
with DAG("consumer", schedule=[Asset("table")]):
    task(lambda: 1, task_id="use")()
"""


def release(server, folder, word):
    server.write(f"{folder}/helper.py", f"NAME = {word!r}")
    server.write(f"{folder}/release.py", RELEASE.replace("WORD", word))


def wait_for_release(server, word, timeout=60):
    def is_live():
        dag = server.request("GET", "/dags/producer").json()
        return dag.get("description") == word and not dag["is_stale"]

    until(f"release {word}", is_live, timeout)


def at_the_gate(server):
    run = server.trigger("producer")
    until("the task", lambda: server.lines("at_gate"))
    return run


def test_a_link_above_the_folder_is_swapped_and_the_old_release_removed_during_a_run(new_server):
    server = new_server()
    server.env["AIRFLOW__CORE__DAGS_FOLDER"] = str(server.home / "current" / "dags")
    for word in ("v1", "v2"):
        release(server, f"{word}/dags", word)
    (server.home / "current").symlink_to("v1")
    server.start()
    wait_for_release(server, "v1")
    run = at_the_gate(server)
    (server.home / "next").symlink_to("v2")
    os.replace(server.home / "next", server.home / "current")
    wait_for_release(server, "v2")
    shutil.rmtree(server.home / "v1")
    (server.scratch / "gate").touch()
    assert run.wait().xcom("load") == ["v1", "v1"]
    assert server.trigger("producer").wait().xcom("load") == ["v2", "v2"]
    assert server.import_errors() == {}


def test_while_the_folder_is_gone_a_run_finishes_and_its_event_waits(new_server):
    server = new_server()
    release(server, "dags", "v1")
    server.start()
    wait_for_release(server, "v1")
    run = at_the_gate(server)
    shutil.rmtree(server.dags)
    until("the DAGs to be missed", lambda: server.api("GET", "/dags/consumer")["is_stale"])
    refusal = server.request("POST", "/dags/producer/dagRuns", {"logical_date": None})
    assert refusal.is_client_error and "no file" in refusal.text, refusal.text
    (server.scratch / "gate").touch()
    assert run.wait().xcom("load") == ["v1", "v1"]
    release(server, "dags", "v1")
    assert until("the consumer", lambda: server.runs("consumer"))[0].wait().state == "success"
    assert server.api("GET", "/dags/producer/dagVersions")["total_entries"] == 1


HALF = f"""{PRELUDE}
with DAG("halves"):
    task(lambda: 1, task_id="first")()
"""
REST = """    task(lambda: 2, task_id="second")()
"""


def test_half_a_file_is_not_taken_for_a_dag_with_half_the_tasks(new_server):
    server = new_server(settings={"dag_processor.refresh_interval": 1})
    server.start()
    server.add_dag("halves", HALF + REST)
    server.add_dag("clock", HALF.replace("halves", "clock"))
    with open(server.dags / "halves.py", "w") as file:
        file.write(HALF)
        file.flush()
        server.dags.chmod(0o750)  # The whole folder is then scanned.
        for _ in range(2):  # And every file is parsed again.
            last = server.api("GET", "/dags/clock")["last_parsed_time"]
            until("a sweep", lambda last=last: server.api("GET", "/dags/clock")["last_parsed_time"] != last)
        assert server.trigger("halves").wait().states() == {"first": "success", "second": "success"}
        file.write(REST + REST.replace("second", "third"))
    until("the whole file", lambda: server.status("GET", "/dags/halves/tasks/third") == 200)
    assert server.api("GET", "/dags/halves/dagVersions")["total_entries"] == 2


def test_a_copy_that_broke_off_is_an_import_error_until_it_is_made_again(new_server):
    server = new_server()
    server.start()
    server.add_dag("halves", HALF + REST)
    (server.dags / "halves.py").write_text(HALF + REST[:20])
    assert "SyntaxError" in until("the error", lambda: server.import_errors().get("halves.py"))
    (server.dags / "halves.py").write_text(HALF + REST)
    until("the error to go", lambda: not server.import_errors())
    assert server.trigger("halves").wait().states() == {"first": "success", "second": "success"}
