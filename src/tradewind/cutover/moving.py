"""What a take-over and a hand-back share: durable steps, each safe to repeat, and waiting aloud."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection

from tradewind.cutover.client import path_of
from tradewind.cutover.importing import cutover_of, save
from tradewind.cutover.rest import Api
from tradewind.model.cutover import Step
from tradewind.model.errors import Conflict
from tradewind.operations.audit import Actor
from tradewind.rules.reasons import some_of
from tradewind.store.database import Store

_LONGEST_PAUSE = 5


class Move:
    def __init__(
        self, store: Store, api: Api, by: Actor, dag_ids: Sequence[str], say: Callable[[str], None], timeout: float
    ) -> None:
        self.store, self.api, self.by, self.dag_ids, self.say, self.timeout = store, api, by, dag_ids, say, timeout

    def cutover(self, dag_id: str) -> Any:
        with self.store.read() as db:
            return cutover_of(db, dag_id)

    def at(self, *steps: Step) -> list[str]:
        return [dag_id for dag_id in self.dag_ids if (cutover := self.cutover(dag_id)) and cutover.step in steps]

    def advance(self, db: Connection, dag_id: str, step: Step, to: Step, **changes: Any) -> None:
        if (cutover := cutover_of(db, dag_id)).step != step:
            raise Conflict(f"another command is moving {dag_id}: run this one again when that has ended")
        save(db, dag_id, replace(cutover, step=to, **changes))

    def is_paused_there(self, dag_id: str) -> bool:
        return bool(self.api.get(path_of("dags", dag_id))["is_paused"])

    def pause_there(self, dag_id: str, paused: bool) -> None:
        self.api.call("PATCH", path_of("dags", dag_id), {"is_paused": paused}, update_mask="is_paused")

    def wait(self, what: str, pending: Callable[[], list[str]], seconds: float) -> list[str]:
        """Until nothing is pending, or the time is up. Returns what is still pending."""
        deadline, pause, said = time.monotonic() + seconds, 0.2, None
        while (names := pending()) and time.monotonic() < deadline:
            if names != said and pause > 1:
                self.say(f"  waiting for {what}: {some_of(said := names)}")
            time.sleep(pause := min(pause * 1.5, _LONGEST_PAUSE))
        return names

    def insist(self, what: str, pending: Callable[[], list[str]]) -> None:
        if names := self.wait(what, pending, self.timeout):
            raise Conflict(f"gave up waiting for {what}: {some_of(names)}. Wait longer, or mark them failed")
