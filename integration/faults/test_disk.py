"""A disk that fills up under the database and its snapshots, under the logs, or under both."""

import contextlib
import errno
import subprocess

import pytest

from integration.faults.support import GATED, PRELUDE, assert_nothing_was_lost, at_the_gate, open_the_gate, said
from tests.support.server import until


@pytest.fixture
def disk(tmp_path):
    subprocess.run(["mount", "--types", "tmpfs", "--options", "size=24m", "small", tmp_path], check=True)
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@contextlib.contextmanager
def full(disk):
    with open(disk / "filler", "wb", buffering=0) as filler, pytest.raises(OSError) as raised:
        while True:
            filler.write(bytes(2**20))
    assert raised.value.errno == errno.ENOSPC
    yield
    (disk / "filler").unlink()


def test_a_result_and_a_snapshot_wait_for_room_in_the_database(new_server, disk):
    server = new_server(database_url=f"sqlite:///{disk}/tradewind.db")
    server.start()
    run = at_the_gate(server)
    with full(disk):
        open_the_gate(server)
        server.write("dags/meanwhile.py", GATED.replace('"gated"', '"meanwhile"') + "#" * 100_000)
        said(
            server, f"The scheduler waits: the database sqlite:///{disk}/tradewind.db failed: database or disk is full"
        )
        said(server, "Parsing waits")
        assert server.status("POST", "/variables", {"key": "refused", "value": "x" * 100_000}) == 503
        assert run.states() == {"first": "running", "second": None}
    assert_nothing_was_lost(server, run)
    server.wait_for_dag("meanwhile")
    assert server.status("GET", "/variables/refused") == 404


def test_a_stop_during_an_outage_still_lets_tasks_clean_up(new_server, disk):
    server = new_server(settings={"core.killed_task_cleanup_time": 30}, database_url=f"sqlite:///{disk}/tradewind.db")
    server.start()
    run, parent = at_the_gate(server), server.processes()[0]
    with full(disk):
        parent.terminate()
        assert parent.wait(60) == 0
    assert "will be made again at the next start" in server.output()
    server.start()
    open_the_gate(server)
    assert_nothing_was_lost(server, run)
    assert "The task was told to stop" in run.log("first")


def test_a_start_on_a_full_disk_says_so_and_the_next_has_everything(new_server, disk):
    server = new_server(database_url=f"sqlite:///{disk}/tradewind.db")
    assert server.cli("variables", "set", "kept", "yes").returncode == 0
    with full(disk):
        refusals = [server.cli("standalone", timeout=60)]
    other = new_server()
    assert other.cli("variables", "set", "kept", "yes").returncode == 0
    with full(disk):
        refusals.append(other.cli("variables", "export", str(disk / "variables.json")))
    for refused in refusals:
        assert (refused.returncode, refused.stderr.count("\n")) == (1, 1), refused.stderr
        assert "disk" in refused.stderr or "No space left" in refused.stderr
    server.start()
    assert server.api("GET", "/variables/kept")["value"] == "yes"


CHATTY = f"""{PRELUDE}
with DAG("chatty"):
    @task
    def talk():
        wait_for("gate")
        for n in range(30_000):
            print(f"line {{n:08}}", "x" * 40)
        wait_for("room")
        print("the end")
    talk()
"""


def test_a_log_is_held_back_then_says_what_it_misses_and_goes_on(new_server, disk):
    server = new_server()
    (server.home / "logs").symlink_to(disk)
    server.start()
    server.add_dag("chatty", CHATTY)
    run = server.trigger("chatty")
    with full(disk):
        (server.scratch / "gate").touch()
        until("the output", lambda: server.lines("at_room"))
        said(server, ".log: No space left on device")
    (server.scratch / "room").touch()
    assert run.wait().state == "success"
    (log,) = disk.rglob("talk*.log")
    lines = [line[28:] for line in log.read_text().splitlines()]
    gap = next(n for n, line in enumerate(lines) if "bytes are missing here" in line)
    assert lines[:gap] == [f"line {n:08} {'x' * 40}" for n in range(gap)] and gap > 10_000
    assert "the end" in lines[gap:]
    assert server.output().count("No space left") == 1


def test_the_whole_home_and_the_servers_own_log_on_a_full_disk(new_server, disk, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(disk))
    server = new_server()
    server.scratch = disk.with_name(f"{disk.name}-scratch")
    server.scratch.mkdir()
    server.env["SCRATCH"] = str(server.scratch)
    server.start()
    run = at_the_gate(server)
    with open(server.home / "standalone.log", "a") as log:  # To the end of its last page.
        log.write("\n" * (-log.tell() % 2**16))
    with full(disk):
        open_the_gate(server)
        assert server.status("POST", "/variables", {"key": "refused", "value": "x" * 100_000}) == 503
    assert_nothing_was_lost(server, run)
