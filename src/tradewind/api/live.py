"""The stream of changes. All browsers share one look at the database, and with none connected nothing looks."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

import msgspec

from tradewind.api.routing import Call
from tradewind.model.errors import TradewindError
from tradewind.queries.views.changes import Lookout, News
from tradewind.store.database import Store

_LOOK_SECONDS = 0.06
# However large the installation, looking takes no more than this share of the time.
_LARGEST_SHARE = 0.1
# Proxies drop a connection that is silent for long.
_SILENCE_SECONDS = 15


class _Hub:
    def __init__(self, call: Call) -> None:
        # What each browser has yet to be told. A slow one gets several changes as one.
        self.untold: dict[asyncio.Event, News] = {}
        self.task = asyncio.create_task(self._watch(call))
        self.task.add_done_callback(self._wake_all)
        self.started = False

    def _wake_all(self, *_: object) -> None:
        for wake in self.untold:
            wake.set()

    async def _watch(self, call: Call) -> None:
        lookout = Lookout()

        def look() -> News:
            with call.store.read() as db:
                return lookout.look(db)

        # If the database fails, the streams end and their browsers connect again.
        with contextlib.suppress(TradewindError):
            await call.run(look)
            self.started = True
            self._wake_all()
            spent = 0.0
            while self.untold:
                await asyncio.sleep(max(_LOOK_SECONDS, min(spent / _LARGEST_SHARE, 2)))
                began = time.monotonic()
                change = await call.run(look)
                spent += (time.monotonic() - began - spent) / 8
                for wake, untold in self.untold.items() if change.dags or change.topics else ():
                    untold.dags |= change.dags
                    untold.topics |= change.topics
                    wake.set()


_hubs: dict[Store, _Hub] = {}


def end_streams() -> None:
    """For a server that is stopping, which would otherwise wait for them."""
    for hub in _hubs.values():
        hub.task.cancel()


async def events(call: Call) -> AsyncIterator[bytes]:
    hub = _hubs.get(call.store)
    if hub is None or hub.task.done():
        hub = _hubs[call.store] = _Hub(call)
    wake = asyncio.Event()
    hub.untold[wake] = News(everything=True)
    if hub.started:
        wake.set()
    try:
        yield b"retry: 1000\n\n"
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(wake.wait(), _SILENCE_SECONDS)
            if hub.task.done():
                return
            call = await call.renewed()
            if not wake.is_set():
                yield b":\n\n"
                continue
            wake.clear()
            change, hub.untold[wake] = hub.untold[wake], News()
            readable = await call.run(call.dags)
            change.dags = {dag_id for dag_id in change.dags if dag_id in readable}
            if change.everything or change.dags or change.topics:
                yield b"data: " + msgspec.json.encode(change) + b"\n\n"
    except TradewindError:  # The session has ended, which the browser learns when it connects again.
        return
    finally:
        del hub.untold[wake]
