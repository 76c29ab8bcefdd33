"""A process that freezes inside a transaction is given up, at whatever point of the protocol it stands."""

import contextlib
import os
import select
import signal

import pytest

from tests.support.server import until
from tradewind.config import load_settings
from tradewind.store import components
from tradewind.store.components import Membership
from tradewind.store.database import Store, Unavailable
from tradewind.store.schema import open_store


def between_statements(driver):
    os.kill(os.getpid(), signal.SIGSTOP)


def within_a_batch(driver):
    with driver.pipeline():
        driver.execute("SELECT 1").fetchall()
        os.kill(os.getpid(), signal.SIGSTOP)


def after_a_batch(driver):
    with driver.pipeline():
        driver.execute("SELECT 1")
    # A request to flush, which psycopg may send last, stops the server's timer and does not start it again.
    driver.pgconn.enter_pipeline_mode()
    driver.pgconn.send_flush_request()
    driver.pgconn.flush()
    os.kill(os.getpid(), signal.SIGSTOP)


def within_a_reply(driver):
    driver.pgconn.send_query(b"SELECT repeat('x', 1000) FROM generate_series(1, 100000)")
    os.kill(os.getpid(), signal.SIGSTOP)


@contextlib.contextmanager
def frozen(settings, freeze):
    if not (pid := os.fork()):
        try:
            store = Store.of(settings)
            Membership(store, "scheduler", shared=True).beat()
            with store.write() as db:
                freeze(db.connection.driver_connection)
        finally:
            os._exit(1)
    assert os.WIFSTOPPED(os.waitpid(pid, os.WUNTRACED)[1])
    try:
        yield
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


@pytest.fixture
def settings(postgres, tmp_path):
    settings = load_settings({"TRADEWIND_HOME": str(tmp_path), "TRADEWIND__DATABASE__URL": postgres.new_database()})
    open_store(settings).close()
    return settings


@pytest.mark.parametrize("through", ["sqlalchemy", "driver"])
def test_one_that_thaws_takes_its_lost_transaction_for_an_outage(settings, through):
    with contextlib.closing(Store.of(settings, check_connections=False)) as store:
        store.yield_to_others(0.05)
        with pytest.raises(Unavailable), store.write() as db:
            driver = db.connection.driver_connection
            assert select.select([driver.fileno()], [], [], 60)[0]
            (driver.execute if through == "driver" else db.exec_driver_sql)("SELECT 1")
        with store.read() as db:
            assert components.live(db, "scheduler") == []


def test_the_frozen_are_given_up(settings):
    with contextlib.ExitStack() as stack:
        for freeze in (between_statements, within_a_batch, after_a_batch, within_a_reply):
            stack.enter_context(frozen(settings, freeze))
        store = stack.enter_context(contextlib.closing(Store.of(settings)))
        other = Membership(store, "api_server", shared=True)

        def schedulers():
            other.beat()
            with store.read() as db:
                return components.live(db, "scheduler")

        assert len(schedulers()) == 4
        until("all to be given up", lambda: not schedulers(), 60)
