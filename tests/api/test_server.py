"""The API as its own process."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from tradewind.config import load_settings
from tradewind.store.schema import open_store

SERVE = """
import socket, sys
from tradewind.api.server import serve
from tradewind.config import load_settings
serve(load_settings(), socket.socket(fileno=int(sys.argv[1])), lambda: None)
"""


@pytest.fixture
def server(tmp_path):
    env = {"PATH": os.environ["PATH"], "TRADEWIND_HOME": str(tmp_path)}
    with contextlib.closing(open_store(load_settings(env))) as store, socket.create_server(("127.0.0.1", 0)) as sock:
        process = subprocess.Popen([sys.executable, "-c", SERVE, str(sock.fileno())], env=env, pass_fds=[sock.fileno()])
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{sock.getsockname()[1]}", timeout=30, trust_env=False
            ) as http:
                http.get("/api/v2/version")
                login = {"username": "admin", "password": (tmp_path / "keys" / "admin.password").read_text()}
                http.headers["Authorization"] = f"Bearer {http.post('/auth/token', json=login).json()['access_token']}"
                yield process, http, store
        finally:
            process.kill()
            process.wait()


def test_it_sleeps_while_idle_and_stops_on_sigterm(server):
    process, _, _ = server
    time.sleep(0.1)
    before = psutil.Process(process.pid).num_ctx_switches().voluntary
    time.sleep(0.6)
    assert psutil.Process(process.pid).num_ctx_switches().voluntary - before <= 2
    process.terminate()
    assert process.wait(10) == 0


def test_writes_that_wait_for_the_database_do_not_stall_reads(server):
    _, http, store = server
    with ThreadPoolExecutor(40) as threads:
        with store.write():
            writes = [threads.submit(http.post, "/api/v2/pools", json={"name": f"p{n}", "slots": 1}) for n in range(40)]
            time.sleep(0.2)
            assert http.get("/api/v2/pools", timeout=10).json()["total_entries"] == 1
        assert {write.result().status_code for write in writes} == {201}
