"""What the server keeps apart: authors' code from its own processes, and its credentials from every file."""

from acceptance.engine import PASSWORD
from integration.faults.support import PRELUDE

HELPER = """
import dataclasses, os
from pathlib import Path

def note_process():
    with open(Path(os.environ["SCRATCH"], "processes"), "a") as file:
        file.write(Path("/proc/self/comm").read_text())

note_process()

@dataclasses.dataclass
class Row:
    n: int
"""
DAG = f"""{PRELUDE}
import own_code
with DAG("inert", description="{{{{ 6 * 7 }}}}", user_defined_macros={{"seen": own_code.note_process}}):
    task(lambda text: own_code.Row(1), task_id="make")("{{{{ seen() }}}}")
"""


def test_no_server_process_imports_or_renders_what_an_author_wrote_even_if_it_could(new_server):
    server = new_server()
    server.env["PYTHONPATH"] = str(server.write("importable/own_code.py", HELPER).parent)
    server.start()
    run = server.run("inert", DAG)
    assert "Row" in str(run.get("/taskInstances/make/xcomEntries/return_value", deserialize=True)["value"])
    assert run.tasks()["make"]["rendered_fields"]["op_args"] == ["None"]
    assert server.api("GET", "/dags/inert/details")["description"] == "{{ 6 * 7 }}"
    server.api("GET", "/dags/inert/tasks")
    assert set(server.lines("processes")) == {"tw-worker"}


def test_neither_a_token_nor_a_password_is_in_any_log_or_stored_file(new_server):
    server = new_server()
    server.start()
    token = server.http.headers["Authorization"].removeprefix("Bearer ")
    assert server.status("GET", f"/dags/missing?token={token}") == 404
    run = server.run("leaky", f"{PRELUDE}with DAG('leaky'):\n    task(lambda: print(os.environ), task_id='a')()")
    assert "SCRATCH" in run.log("a")
    stored = b"".join(path.read_bytes() for path in server.home.rglob("*") if path.is_file())
    assert token.encode() not in stored and PASSWORD.encode() not in stored
