"""Runs a local run's triggers on one event loop, which turns only while no task can run."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from tradewind.model.jobs import CancelTrigger, StartTrigger
from tradewind.model.requests import TriggerFired

if TYPE_CHECKING:
    import asyncio


class LocalTriggers:
    def __init__(self, on_fired: Callable[[TriggerFired], None]) -> None:
        self._on_fired = on_fired
        self._runner: asyncio.Runner | None = None
        self._tasks: dict[int, asyncio.Task[TriggerFired]] = {}

    @property
    def are_waiting(self) -> bool:
        return bool(self._tasks)

    def on_order(self, order: object) -> None:
        import asyncio

        from tradewind.runtime.triggers import run_trigger

        self._runner = self._runner or asyncio.Runner()
        if isinstance(order, StartTrigger):
            self._tasks[order.id] = self._runner.get_loop().create_task(run_trigger(order))
        elif isinstance(order, CancelTrigger) and order.id in self._tasks:
            self._tasks.pop(order.id).cancel()

    def wait(self, seconds: float | None) -> None:
        import asyncio

        assert self._runner
        self._runner.run(asyncio.wait(self._tasks.values(), timeout=seconds, return_when=asyncio.FIRST_COMPLETED))
        for number, task in list(self._tasks.items()):
            if task.done() and number in self._tasks:
                del self._tasks[number]
                self._on_fired(task.result())

    def close(self) -> None:
        if self._runner:
            self._runner.close()
