import contextlib

import pytest
from msgspec.structs import replace

from tests.support.fleet import SimulatedFleet, Worker


@pytest.fixture
def fleet(store, settings):
    core = replace(settings.core, executor="CeleryExecutor")
    scheduler = replace(settings.scheduler, task_instance_heartbeat_timeout=30, task_queued_timeout=40)
    with contextlib.closing(SimulatedFleet(store, replace(settings, core=core, scheduler=scheduler))) as fleet:
        yield fleet


@pytest.fixture
def worker(fleet):
    return Worker(fleet)
