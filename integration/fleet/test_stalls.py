"""A process that freezes inside a transaction is given up, at whatever point of the protocol it stands."""

import contextlib
import os
import signal

from acceptance.engine import scratch_postgres
from tests.support.server import until
from tradewind.config import load_settings
from tradewind.store import components
from tradewind.store.components import Membership
from tradewind.store.database import Store
from tradewind.store.schema import open_store


def between_statements(driver):
    os.kill(os.getpid(), signal.SIGSTOP)


def within_a_batch(driver):
    with driver.pipeline():
        driver.execute("SELECT 1").fetchall()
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


def test_the_frozen_are_given_up(tmp_path):
    with scratch_postgres() as url, contextlib.ExitStack() as stack:
        settings = load_settings({"TRADEWIND_HOME": str(tmp_path), "TRADEWIND__DATABASE__URL": url})
        open_store(settings).close()
        for freeze in (between_statements, within_a_batch, within_a_reply):
            stack.enter_context(frozen(settings, freeze))
        store = stack.enter_context(contextlib.closing(Store.of(settings)))
        other = Membership(store, "api_server", shared=True)

        def schedulers():
            other.beat()
            with store.read() as db:
                return components.live(db, "scheduler")

        assert len(schedulers()) == 3
        until("all three to be given up", lambda: not schedulers(), 60)
