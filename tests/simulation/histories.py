"""Running seeds, and telling what became of them."""

import contextlib
import os
import tempfile
import traceback

from acceptance.engine import scratch_postgres
from tests.simulation.database import Database
from tests.simulation.invariants import Violation
from tests.simulation.world import World, prepare
from tradewind.config import load_settings


class History:
    def __init__(self, seed, database, settings):
        self.seed, self.problem, self._world = seed, None, World(seed, database, settings)
        try:
            self._world.run()
        except Violation as violation:
            self.problem = str(violation)
        except Exception as error:
            self.problem = f"{type(error).__name__} escaped\n{traceback.format_exc()}"

    @property
    def story(self):
        return "\n".join(f"{at:9.4f} {' '.join(map(str, words))}" for at, *words in self._world.story)


@contextlib.contextmanager
def simulator(postgres):
    """Gives a function from a seed to its `History`."""
    with contextlib.ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None))
        url = (
            stack.enter_context(scratch_postgres()) + "?options=-csynchronous_commit%3Doff" if postgres else "sqlite://"
        )
        database = stack.enter_context(contextlib.closing(Database(url)))
        settings = load_settings({"TRADEWIND_HOME": home})
        prepare(database)
        yield lambda seed: History(seed, database, settings)
