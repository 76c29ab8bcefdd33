"""The triggerer of a fleet: it finds its share of the deferred instances in the database, and hosts their triggers.

It owns nothing. While the members change, a trigger may run twice for a moment, and its first event counts.
"""

from typing import Any

import msgspec
import sqlalchemy as sa

from tradewind.executors.desk import reply
from tradewind.model.logs import relayed, task_log
from tradewind.model.orders import Exited, Heard
from tradewind.model.remote import News
from tradewind.model.requests import Asked, TriggerFired
from tradewind.model.runs import AttemptId, InstanceInfo
from tradewind.model.states import RunState, TaskState
from tradewind.rules.state import Suspension
from tradewind.scheduler.context import Context
from tradewind.scheduler.dag_state import DagState
from tradewind.scheduler.jobs import AttemptJob, TriggerHostJob
from tradewind.scheduler.trigger_host import TriggerHost, trigger_of
from tradewind.store import assignments, components, notices
from tradewind.store import tables as t
from tradewind.store.runs import Stale

_i, _r = t.task_instance.c, t.dag_run.c
_DEFERRED = (
    sa.select(_i.dag_run_id, _i.serial, _i.launch, _i.suspension, _r.uid, *_i[InstanceInfo.__struct_fields__])
    .join(t.dag_run)
    .where(_r.state == RunState.RUNNING, _i.state == TaskState.DEFERRED)
)


class Triggerer:
    def __init__(self, context: Context) -> None:
        self.context, self._host = context, TriggerHost(context)
        self._members: list[int] = []
        # By run and serial: the attempt that deferred, and its DAG.
        self._hosted: dict[int, dict[int, tuple[AttemptId, str]]] = {}

    def _is_mine(self, name: str) -> bool:
        return components.owner_of(name, self._members) == self.context.member

    def load(self) -> None:
        c = self.context
        notices.take(c.db, c.member)
        c.load_snapshot()
        self._members = components.live(c.db, "triggerer")
        for dag_id in c.db.scalars(sa.select(t.dag.c.dag_id).where(t.dag.c.has_asset_schedule)).all():
            self._host.track_watchers(dag_id, DagState.load(c.db, dag_id), self._is_mine)
        for row in c.db.execute(_DEFERRED).all():
            self._take(row)

    def take_notices(self) -> None:
        c, changed = self.context, dict[int, set[int]]()
        for topic, key in notices.take(c.db, c.member):
            if topic == "trigger" and self._is_mine(key):
                run, serial = map(int, key.split())
                changed.setdefault(run, set()).add(serial)
            elif topic == "run" and int(key) in self._hosted:
                changed.setdefault(int(key), set()).update(self._hosted[int(key)])
            elif topic == "dag":
                self._host.track_watchers(key, DagState.load(c.db, key), self._is_mine)
            elif topic == "code":
                c.load_snapshot()
            elif topic == "members" and components.live(c.db, "triggerer") != self._members:
                raise Stale("the triggerers' shares have changed")
        for run, serials in changed.items():
            for serial in serials:
                self._drop(run, serial)
            these = _i.serial.in_(serials) if len(serials) < 1000 else sa.true()
            for row in c.db.execute(_DEFERRED.where(_i.dag_run_id == run, these)).all():
                self._take(row)

    def take_news(self) -> None:
        """News is for schedulers."""

    def _take(self, row: Any) -> None:
        if not self._is_mine(f"{row.dag_run_id} {row.serial}"):
            return
        if trigger := trigger_of(msgspec.json.decode(self.context.store.decrypt(row.suspension), type=Suspension)):
            attempt = AttemptId(row.dag_run_id, row.serial, row.launch)
            self._hosted.setdefault(attempt.run, {})[attempt.serial] = attempt, row.dag_id
            log = task_log(row.dag_id, row.uid, row.task_id, row.serial, row.try_number)
            info = msgspec.convert(row, InstanceInfo, from_attributes=True)
            self._host.want(attempt, trigger, relayed(attempt.run, f"trigger {row.launch}", log), info)

    def _drop(self, run: int, serial: int) -> None:
        if serial in self._hosted.get(run, ()):
            self._host.drop(self._hosted[run].pop(serial)[0])
            if not self._hosted[run]:
                del self._hosted[run]

    def on_report(self, heard: Heard, asked: Asked) -> None:
        c, job, fired = self.context, self.context.jobs[heard.id], asked.request
        if isinstance(job, TriggerHostJob) and isinstance(fired, TriggerFired):  # noqa: SIM102
            if attempt := self._host.on_fired(job, fired):
                assignments.tell(c.db, [(self._hosted[attempt.run][attempt.serial][1], News(attempt, fired))])
                self._drop(attempt.run, attempt.serial)
        c.orders += reply(heard.id, asked)

    def on_exit(self, exited: Exited) -> None:
        if isinstance(job := self.context.end(exited.id), TriggerHostJob):
            self._host.on_exit(job, exited)

    def on_xcom_pushed(self, job: AttemptJob) -> None:
        """It has no attempts."""

    def settle(self) -> None:
        self.context.run_timers()
        self._host.reconcile()

    def interrupt_all(self, cause: str) -> None:
        """Its triggers start again elsewhere."""
