"""The trigger host: one event loop for all the triggers that the scheduler sends."""

import asyncio
import contextvars
import functools
import os
import signal
import sys
import threading
from collections.abc import Iterable
from typing import Any

from tradewind.config import author_settings
from tradewind.model.jobs import CancelTrigger, StartTrigger, ToAuthor
from tradewind.model.wire import Closed
from tradewind.runtime.socket_link import SocketLink
from tradewind.runtime.triggers.loop import WatchedLoop, current
from tradewind.runtime.triggers.output import TriggerOutput
from tradewind.runtime.triggers.running import RunningTrigger, class_of
from tradewind.runtime.triggers.shared_link import SharedLink
from tradewind.runtime.triggers.watchdog import INTERRUPT, Board, watch_over
from tradewind.sdk import link as door


def host_triggers(link: SocketLink) -> None:
    """Serve until SIGTERM. If a trigger brings the host down, report it; the scheduler starts the others anew."""
    board = Board(author_settings().triggerer.max_blocking_time)
    code, failure = watch_over(lambda: _Host(link, board).serve(), board)
    if failure:
        link.tell(failure)
    if code or failure:
        print(failure.error if failure else f"The event loop's process ended with code {code}", flush=True)
        os._exit(1)


class _Host:
    def __init__(self, link: SocketLink, board: Board) -> None:
        self._board = board
        self._loop = WatchedLoop(board)
        # A slow database or secrets backend is not the fault of the trigger that waits for it.
        self._link = SharedLink(link.wire, while_waiting=board.excuse)
        self._early = link.take_messages()
        self._output = TriggerOutput(sys.stdout)
        self._running: dict[int, tuple[RunningTrigger, asyncio.Task[None]]] = {}
        self._stopping = asyncio.Event()

    def serve(self) -> None:
        door.connect(self._link)
        os.register_at_fork(after_in_child=functools.partial(door.connect, None))
        self._output.install()
        asyncio.set_event_loop(self._loop)
        self._loop.add_signal_handler(signal.SIGTERM, self._stopping.set)
        signal.signal(INTERRUPT, self._loop.interrupt)
        self._obey(self._early)
        threading.Thread(target=self._listen, daemon=True).start()
        self._loop.run_until_complete(self._until_stopped())

    def _listen(self) -> None:
        try:
            while True:
                if orders := self._link.receive():
                    self._loop.call_soon_threadsafe(self._obey, orders)
        except Closed:  # The supervisor has died, and nothing may go on without it.
            os.kill(os.getpid(), signal.SIGKILL)

    def _obey(self, orders: Iterable[ToAuthor]) -> None:
        for order in orders:
            if isinstance(order, StartTrigger) and not self._stopping.is_set():
                running, context = RunningTrigger(order, self._link.tell, self._load), contextvars.Context()
                context.run(current.set, running)
                self._running[order.id] = running, self._loop.create_task(self._run(running), context=context)
            elif isinstance(order, CancelTrigger) and order.id in self._running:
                self._running[order.id][0].stop(kill=True)

    async def _run(self, running: RunningTrigger) -> None:
        try:
            await running.run()
        finally:
            self._output.end_line(running)
            del self._running[running.start.id]

    def _load(self, classpath: str) -> Any:
        """A provider may take seconds to import, which does not count as blocking."""
        allowance, began = author_settings().core.extension_timeout, self._loop.time()
        self._board.excuse(allowance)
        try:
            return class_of(classpath)
        finally:
            self._board.excuse(self._loop.time() - began - allowance)

    async def _until_stopped(self) -> None:
        await self._stopping.wait()
        for running, _ in self._running.values():
            running.stop(kill=False)
        await asyncio.gather(*(task for _, task in self._running.values()), return_exceptions=True)
