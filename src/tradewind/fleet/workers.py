"""The components that know only the execution API."""

import os
import signal
import sys
import threading

from tradewind.config import Settings
from tradewind.model.errors import Invalid, TradewindError
from tradewind.model.marks import name_this_process
from tradewind.monitoring.logs import set_up_logging
from tradewind.remote.client import Client
from tradewind.remote.courier import CREDENTIAL_VARIABLE
from tradewind.remote.worker import Worker


def celery_worker(settings: Settings, queues: str | None, concurrency: int | None, hostname: str | None) -> None:
    try:
        from tradewind.remote.celery.worker import run
    except ImportError as error:
        raise Invalid(f"a Celery worker needs {error.name}: install Tradewind with the extra `celery`") from None
    set_up_logging(settings)
    name_this_process("celery")
    names = [name.strip() for name in (queues or settings.operators.default_queue).split(",") if name.strip()]
    sys.exit(run(settings, names, concurrency or settings.celery.worker_concurrency, hostname))


def one_attempt(settings: Settings) -> None:
    if not (credential := os.environ.pop(CREDENTIAL_VARIABLE, None)):
        raise Invalid(f"this command is for the pods of the KubernetesExecutor, which sets {CREDENTIAL_VARIABLE}")
    set_up_logging(settings)
    worker, stopped = Worker(settings, Client(settings).call), threading.Event()

    def stop(*_: object) -> None:
        stopped.set()
        worker.abort("its pod is being stopped", leave=False)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    worker.offer(credential, worker.drain)
    patience = settings.scheduler.task_instance_heartbeat_timeout
    while not worker.wait(patience):
        if not worker.claimed:
            raise TradewindError(f"the attempt could not be claimed within {patience:g} s: {worker.problem}")
    if stopped.is_set() or not worker.claimed:
        raise TradewindError(
            "it was stopped" if stopped.is_set() else "the attempt was withdrawn, or has run elsewhere"
        )
