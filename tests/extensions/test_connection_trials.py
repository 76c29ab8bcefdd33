import pytest

from tests.support.server import Server

PROVIDER = """
import time
from airflow.sdk import BaseHook

def info():
    return {"package-name": "door", "connection-types": [{"connection-type": "door", "hook-class-name": "door.Hook"}]}

class Hook(BaseHook):
    conn_type, conn_name_attr, hook_name = "door", "conn_id", "Door"

    def __init__(self, conn_id):
        self.conn_id = conn_id

    def test_connection(self):
        connection = self.get_connection(self.conn_id)
        time.sleep(connection.port or 0)
        return connection.password == "open-sesame", f"{self.conn_id} tried {connection.password}"
"""


@pytest.fixture(scope="module")
def server():
    with Server({"core.test_connection": "Enabled", "core.extension_timeout": 2}) as own:
        own.env["PYTHONPATH"] = str(own.home / "library")
        own.write("library/door.py", PROVIDER)
        own.write("library/door-1.dist-info/METADATA", "Name: door\nVersion: 1\n")
        own.write("library/door-1.dist-info/entry_points.txt", "[apache_airflow_provider]\nprovider_info = door:info\n")
        own.start()
        own.api("POST", "/connections", {"connection_id": "front", "conn_type": "door", "password": "open-sesame"})
        yield own


def tried(server, **fields):
    return server.api("POST", "/connections/test", {"connection_id": "front", **fields})


def test_a_stored_connection_is_tried_and_its_password_stays_hidden(server):
    assert tried(server) == {"status": True, "message": "front tried ***"}
    assert server.status("POST", "/connections/test", {"connection_id": "absent"}) == 404


def test_a_given_connection_never_borrows_a_stored_secret(server):
    assert tried(server, conn_type="door", host="elsewhere") == {"status": False, "message": "front tried None"}
    for fields in ({"host": "elsewhere"}, {"conn_type": "door", "password": "***"}):
        assert server.status("POST", "/connections/test", {"connection_id": "front", **fields}) == 422


def test_a_hook_that_hangs_is_stopped(server):
    assert tried(server, conn_type="door", port=600) == {
        "status": False,
        "message": "its process was stopped after 2 s",
    }


def test_the_command_fails_with_the_hooks_message(server):
    server.api("POST", "/connections", {"connection_id": "back", "conn_type": "door", "password": "let-me-in"})
    result = server.cli("connections", "test", "back")
    assert (result.returncode, result.stdout) == (1, "Connection failed!\nback tried ***\n")
