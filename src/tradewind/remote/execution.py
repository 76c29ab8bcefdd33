"""The execution API: what a worker may do with its key, and with the credentials that it has claimed."""

import functools
import queue
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace
from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.executors.desk import answered, backend_question
from tradewind.executors.once import Questions
from tradewind.executors.reports import decode_asked
from tradewind.model.errors import Conflict, Invalid, NotFound
from tradewind.model.jobs import Reply, RunTask
from tradewind.model.logs import parts_of
from tradewind.model.remote import Ask, Claimed, Errand, Exchange, Gone, Instructions, News, Update
from tradewind.model.requests import CallbacksDone, FindInstances, Finish, Started, Verdict
from tradewind.model.runs import AttemptId
from tradewind.model.states import TaskState
from tradewind.model.wire import encode
from tradewind.operations.requests import Asker
from tradewind.store import assignments, components, installation, logs, lookups
from tradewind.store import tables as t
from tradewind.store.assignments import digest
from tradewind.store.database import Store, Unavailable
from tradewind.store.statements import Prepared, binds
from tradewind.version import PROTOCOL

_SECRETS_HOSTS = 4
_a, _c, _bind = t.assignment.c, t.component.c, sa.bindparam
_ATTEMPT = _a["dag_run_id", "serial", "launch"]
_IS_WORKER = (_c.kind == "worker", components.LIVE, _c.digest == _bind("key"))
_FIND = Prepared(lambda _: sa.select(_c.id).where(*_IS_WORKER))
_RENEW = Prepared(
    lambda _: t.component.update().where(*_IS_WORKER, _c.id == _bind("worker")).values(binds(t.component, ["seen_at"]))
)
_FOR_WORKER = Prepared(
    lambda _: sa.select(*_ATTEMPT, _a.stop, _a.verdict).where(
        _a.worker_id == _bind("worker"), _a.stop.is_not(None) | _a.verdict.is_not(None)
    )
)
_ASKER = Prepared(
    lambda _: (
        sa.select(*_ATTEMPT, _a.dag_id, _a.task_id, _a.write_number, _a.write_reply)
        .join(t.component, _c.id == _a.worker_id)
        .where(_a.digest == _bind("credential"), _c.digest == _bind("key"))
    )
)
_RECORD_WRITE = Prepared(
    lambda _: (
        t.assignment.update()
        .where(_a.digest == _bind("credential"), _a.write_number < _bind("number"))
        .values(write_number=_bind("number"), write_reply=_bind("reply"))
    )
)
_THESE = _a.digest.in_(_bind("digests", expanding=True))
_ANY_OF = sa.select(_a.launch).where(_THESE).limit(1)
_OWN = (
    sa.select(*_ATTEMPT, _a.digest, _a.dag_id, _a.log, t.dag_run.c.id.label("run_exists"))
    .outerjoin(t.dag_run, t.dag_run.c.id == _a.dag_run_id)
    .where(_THESE, _a.worker_id == _bind("worker"))
)
# A worker that missed the reply may claim again, but a second copy of the ticket has another number.
_IS_FREE = _a.worker_id.is_(None) | ((_a.worker_id == _bind("worker")) & (_a.claim_number == _bind("number")))
_CLAIM = (
    t.assignment.update()
    .where(_THESE, _IS_FREE)
    .values(worker_id=_bind("worker"), claim_number=_bind("number"))
    .returning(_a.digest, _a.errand)
)


class ExecutionApi:
    """Bodies and replies are MessagePack. It keeps no state, so any server can answer any call."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._secrets: queue.LifoQueue[Questions] = queue.LifoQueue()
        for _ in range(_SECRETS_HOSTS):
            self._secrets.put(Questions(settings, store))

    def call(self, route: str, key: str, body: bytes) -> bytes:
        try:
            if route == "exchange":
                return encode(self._exchange(digest(key), msgspec.msgpack.decode(body, type=Exchange)))
            if route == "ask":
                return self._ask(digest(key), msgspec.msgpack.decode(body, type=Ask))
            if route == "code" and self.knows(key):
                with self._store.read() as db:
                    return encode(lookups.contents(db, msgspec.msgpack.decode(body, type=list[str])))
        except msgspec.DecodeError as error:
            raise Invalid(
                f"this is no call of the execution API ({error}): run the same Tradewind everywhere"
            ) from None
        raise NotFound("this is for Tradewind's workers, once they have claimed an attempt")

    def knows(self, key: str) -> bool:
        with self._store.read() as db:
            return bool(_FIND.rows(db, key=digest(key)))

    def _exchange(self, key: str, given: Exchange) -> Instructions:
        if given.protocol != PROTOCOL:
            raise Invalid(f"the worker speaks protocol {given.protocol}, the server {PROTOCOL}: upgrade the older one")
        now, lease = datetime.now(UTC), self._settings.scheduler.task_instance_heartbeat_timeout
        with self._store.write() as db:
            worker = given.worker_id or self._enrol(db, key, given, lease)
            if not (worker and _RENEW.run(db, [{"key": key, "worker": worker, "seen_at": now}])):
                return Instructions()
            news, errands = self._take_updates(db, worker, given, now), {}
            claims = {digest(credential): credential for credential in given.claims}
            values = {"digests": list(claims), "worker": worker, "number": given.claim_number}
            for claimed, sealed in db.execute(_CLAIM, values) if claims else ():
                errand = errands[claims[claimed]] = _begun(assignments.opened(db, sealed), now)
                news.append((errand.ticket.dag_id, News(errand.ticket.attempt, Claimed(given.hostname, now))))
            assignments.tell(db, news)
            if given.leaves:
                components.end(db, [worker], "has stopped")
            rows = _FOR_WORKER.rows(db, worker=worker) if given.listens else []
            return Instructions(
                worker_id=worker,
                lease_seconds=lease,
                errands=errands,
                snapshot=installation.get(db, "snapshot") if errands else None,
                stops=[(AttemptId(*row[:3]), row[3]) for row in rows if row[3]],
                verdicts=[(AttemptId(*row[:3]), msgspec.json.decode(row[4], type=Verdict)) for row in rows if row[4]],
            )

    def _enrol(self, db: Connection, key: str, given: Exchange, lease: float) -> int:
        for (known,) in _FIND.rows(db, key=key):
            return int(known)
        if not db.scalar(_ANY_OF, {"digests": [digest(credential) for credential in given.claims]}):
            return 0
        about = {"hostname": given.hostname, "pid": given.pid, "queues": given.queues, "digest": key}
        return components.join(db, "worker", lease, is_shared=False, **about)

    def _take_updates(self, db: Connection, worker: int, given: Exchange, now: datetime) -> list[tuple[str, News]]:
        updates: dict[str, Update] = {digest(update.credential): update for update in given.updates}
        news = []
        for row in db.execute(_OWN, {"digests": list(updates), "worker": worker}).all() if updates else ():
            update, (run, writer, name) = updates[row.digest], parts_of(row.log)
            if update.log and row.run_exists:
                logs.append(db, run, name, writer, update.log.offset, update.log.data)
            for item in update.news:
                if isinstance(item.what, Started | Finish | CallbacksDone | Gone):
                    at = item.at and now - (given.now - item.at)  # The clocks need not agree.
                    news.append((row.dag_id, News(AttemptId(*row[:3]), item.what, item.pid, at)))
        return news

    def _ask(self, key: str, given: Ask) -> bytes:
        asked, credential = decode_asked(given.asked), digest(given.credential)
        with self._store.read() as db:
            rows = _ASKER.rows(db, credential=credential, key=key)
        if not rows or 0 < given.write_number < rows[0][5]:
            return encode(Reply(asked.id, error=(Conflict.__name__, "this attempt is no longer this worker's to run")))
        *attempt, dag_id, task_id, written, last_reply = rows[0]
        if given.write_number and given.write_number == written:
            return encode(Reply(asked.id, bytes.fromhex(self._store.decrypt(last_reply))))
        asker = Asker(f"{dag_id}.{task_id}", AttemptId(*attempt))
        if isinstance(asked.request, FindInstances):
            self._await_scheduler(asker)
        if backend_question(self._settings, asked):
            try:
                host = self._secrets.get(timeout=0.5)  # A slow backend must not take all of the server's threads.
            except queue.Empty:
                raise Unavailable("the secrets backend is busy") from None
            try:
                return host.serve(asker, asked)
            finally:
                self._secrets.put(host)
        record = functools.partial(self._record_write, credential, given.write_number)
        return answered(self._store, asker, asked, record if given.write_number else None)

    def _await_scheduler(self, asker: Asker) -> None:
        """A task that looks at states must find itself running. Its worker asks again."""
        assert asker.attempt
        row = {"dag_run_id": asker.attempt.run, "serial": asker.attempt.serial, "state": TaskState.QUEUED}
        with self._store.read() as db:
            if db.scalar(sa.select(t.task_instance.c.launch).filter_by(**row)) == asker.attempt.launch:
                raise Unavailable("the scheduler has yet to hear that this attempt has begun")

    def _record_write(self, credential: str, number: int, db: Connection, value: Any) -> None:
        row = {"credential": credential, "number": number, "reply": self._store.encrypt(encode(value).hex())}
        if not _RECORD_WRITE.run(db, [row]):
            raise Unavailable("another server is answering the same request")

    # For couriers.

    def tell(self, attempt: AttemptId, what: Any) -> None:
        with self._store.write() as db:
            found = db.scalars(sa.select(_a.dag_id).where(assignments.IS_ATTEMPT), assignments.named(attempt)).all()
            assignments.tell(db, [(dag_id, News(attempt, what)) for dag_id in found])

    def live(self, attempts: Collection[AttemptId]) -> set[AttemptId]:
        with self._store.read() as db:
            rows = db.execute(sa.select(*_ATTEMPT).where(_a.dag_run_id.in_({attempt.run for attempt in attempts})))
            return {AttemptId(*row) for row in rows} & set(attempts)


def _begun(errand: Errand, now: datetime) -> Errand:
    job = msgspec.msgpack.decode(errand.start.job, type=RunTask)
    instance = replace(job.instance, state=TaskState.RUNNING, start_date=job.instance.start_date or now)
    return replace(errand, start=replace(errand.start, job=encode(replace(job, instance=instance))))
