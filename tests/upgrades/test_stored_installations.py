import contextlib
import sqlite3

import pytest

from tests.support.server import until
from tests.upgrades.record import DAGS, HERE, KEY
from tradewind.store.schema import revisions


@pytest.mark.parametrize("revision", revisions())
def test_a_stored_installation_opens_and_finishes_its_runs(revision, new_server):
    server = new_server(env=KEY | {"UPGRADED": "1"})
    with contextlib.closing(sqlite3.connect(server.home / "tradewind.db")) as db:
        db.executescript((HERE / f"{revision}.sql").read_text())
        db.execute("UPDATE task_instance SET wake_at = end_date WHERE state = 'up_for_retry'")  # As if days later.
        db.commit()
    # The run keeps the code that is stored with it.
    server.write("dags/nightly.py", DAGS.replace("2 * number", "0"))
    server.write("arrived", "")
    server.start()
    (run,) = server.runs("nightly")
    assert (run.wait().state, run.xcom("total")) == ("success", [12, "north", "s3cret"])
    assert until("the consumer", lambda: server.runs("consumer"))[0].wait().state == "success"
