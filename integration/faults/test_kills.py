import contextlib
import os
import signal
import sqlite3

import pytest

from integration.faults.kills import ROLES, Campaign


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_one_kill_of_each_kind_loses_nothing_and_overlaps_nothing(new_server, database, request):
    is_sqlite = database == "sqlite"
    campaign = Campaign(new_server(database_url=None if is_sqlite else request.getfixturevalue("postgres").url))
    campaign.kill_at_random(len(ROLES), seed=1 if is_sqlite else 2)
    assert campaign.complaints() == []
    assert campaign.accepted and campaign.journal("result")


def test_the_witnesses_see_an_overlap_and_a_database_that_has_forgotten_commits(new_server):
    campaign = Campaign(server := new_server())
    campaign.trigger("hiding")
    try:
        assert campaign.complaints() == ["overlap: hiding/extract/-1, try 2"]
    finally:
        for (pid,) in campaign.journal("hidden"):
            os.kill(int(pid), signal.SIGKILL)

    with contextlib.closing(sqlite3.connect(server.home / "tradewind.db")) as db:
        db.backup(earlier := sqlite3.connect(":memory:"))
        campaign.trigger("forgotten")
        campaign.wait_for_the_runs()
        server.kill()
        earlier.backup(db)
    server.start()
    complaints = campaign.complaints()
    assert {"lost: run forgotten", "lost: the result of forgotten/extract/-1, try 1"} <= set(complaints)
