"""A Celery worker whose pool is Tradewind's worker: no process of Celery's own is forked, and none waits for a task."""

import json
import logging
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from celery.concurrency.base import BasePool
from celery.signals import worker_ready
from celery.worker import consumer, state

from tradewind.config import Settings
from tradewind.remote.celery.app import TASK, create_app
from tradewind.remote.client import Client
from tradewind.remote.worker import Worker


class Pool(BasePool):  # type: ignore[misc]
    worker: ClassVar[Worker]
    signal_safe = False

    def on_start(self) -> None:
        self._waiting: deque[tuple[str, Callable[[], None]]] = deque()
        self._ended: deque[Callable[[], None]] = deque()
        self._running = 0
        self._wake, self._waker = os.pipe2(os.O_CLOEXEC)

    def register_with_event_loop(self, loop: Any) -> None:
        loop.add_reader(self._wake, self._acknowledge)

    def on_apply(self, target: Any, args: Any, kwargs: Any, callback: Any, accept_callback: Any, **_: Any) -> None:
        (credential,), *_ = json.loads(args[3])  # The message's body.
        began = time.monotonic()
        accept_callback(os.getpid(), began)
        self._waiting.append((credential, lambda: callback((0, None, time.monotonic() - began))))
        self._offer()

    def _offer(self) -> None:
        # The broker keeps to the limit too, but forgets what it has delivered when the connection drops.
        while self._waiting and self._running < self.limit:
            credential, done = self._waiting.popleft()
            self._running += 1
            self.worker.offer(credential, lambda done=done: self._on_end(done))  # type: ignore[misc]

    def _on_end(self, done: Callable[[], None]) -> None:
        self._ended.append(done)
        os.write(self._waker, b"!")

    def _acknowledge(self) -> None:
        """On Celery's thread, since its connection belongs to that."""
        os.read(self._wake, 65536)
        while self._ended:
            self._running -= 1
            self._ended.popleft()()
        self._offer()

    def terminate_job(self, pid: int, signal: int | None = None) -> None:
        """Celery calls this for each task before `on_terminate`. To stop one task, clear or mark it."""

    def on_stop(self) -> None:
        if state.should_terminate:  # Celery stops its pool in a cold shutdown too.
            self.on_terminate()
        else:
            self.worker.drain()
            self.worker.wait()

    def on_terminate(self) -> None:
        self.worker.abort("its worker was told to stop at once", leave=True)
        self.worker.wait()


class Consumer(consumer.Consumer):  # type: ignore[misc]
    def on_connection_error_after_connected(self, exc: Exception) -> None:
        """Let go of the running attempts' messages. Kombu's Redis transport fails on a closed channel in ways that end
        the worker, and they need neither restoring nor acknowledging: a second claim is refused.
        """
        for channel in getattr(self.connection.transport, "channels", ()):
            channel.do_restore = False
        for request in state.active_requests:
            request.acknowledged = True
        super().on_connection_error_after_connected(exc)


def run(settings: Settings, queues: Sequence[str], concurrency: int, hostname: str | None) -> int:
    app = create_app(settings)
    app.task(name=TASK)(_never_called)
    app.log.setup = lambda *_, **__: None
    Pool.worker = Worker(settings, Client(settings).call, queues)
    options = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True, "quiet": True}
    worker = app.Worker(
        hostname=hostname, pool_cls=Pool, consumer_cls=Consumer, concurrency=concurrency, queues=list(queues), **options
    )
    ready = f"The worker is ready, and runs up to {concurrency} tasks at once from: {', '.join(queues)}"
    worker_ready.connect(lambda **_: logging.getLogger(__name__).info(ready), weak=False)
    worker.start()
    return int(worker.exitcode or 0)


def _never_called(credential: str) -> None:
    """Celery drops a message for a task that is not registered. The pool takes this one's place."""
