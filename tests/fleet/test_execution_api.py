from datetime import datetime, timedelta

import pytest
from cryptography.fernet import Fernet

from tests.support.fleet import Worker
from tests.support.simulation import dag, task
from tradewind.model.errors import Conflict, Invalid, NotFound
from tradewind.model.remote import Claimed, Gone, News, Update
from tradewind.model.requests import Finish, GetVariable, PushXCom, TriggerRun
from tradewind.model.runs import Failed, Succeeded
from tradewind.model.wire import encode
from tradewind.operations import instances
from tradewind.remote import execution
from tradewind.store import tables as t
from tradewind.store.components import Membership
from tradewind.store.database import Store


@pytest.fixture
def ticket(fleet):
    fleet.add(dag("d", task("a", events=("success",)), task("b", "a")))
    fleet.trigger("d")
    return fleet.take()["d.a"]


def test_a_ticket_is_claimed_once_but_a_lost_reply_can_be_had_again(fleet, worker, ticket):
    assert fleet.states()["a"] == "queued"
    assert worker.claim(ticket, number=1000) == worker.claim(ticket, number=1000) == [ticket]
    assert worker.claim(ticket) == Worker(fleet).claim(ticket) == []
    fleet.step()
    assert (fleet.states()["a"], fleet.instances()["a"].hostname) == ("running", worker.key)


def test_a_stranger_gets_nothing(fleet, worker, ticket):
    stranger = Worker(fleet)
    assert stranger.exchange(claims=["guess"]).worker_id == 0
    with pytest.raises(NotFound):
        fleet.api.call("code", stranger.key, encode(["simulated"]))
    worker.claim(ticket)
    with pytest.raises(Conflict):
        stranger.ask(ticket, GetVariable("x"))
    stranger.id = worker.id
    assert stranger.report(ticket, Finish(Succeeded())).worker_id == 0
    fleet.step()
    assert fleet.states()["a"] == "running"


def test_a_credential_reports_only_for_its_own_attempt(fleet, worker, ticket):
    fleet.trigger("d", run_id="other")
    other = fleet.take()["d.a"]
    worker.claim(ticket)
    forged = [News(other.attempt, Claimed("here", fleet.now())), News(other.attempt, Finish(Failed(error="no")))]
    worker.exchange(updates=[Update(ticket.credential, news=forged), Update(other.credential, news=forged)])
    fleet.step()
    assert (fleet.states("other")["a"], fleet.states()["a"]) == ("queued", "failed")


def test_a_write_that_is_sent_again_is_carried_out_once(fleet, worker, ticket):
    worker.claim(ticket)
    first, again = (worker.ask(ticket, TriggerRun("d"), write_number=1) for _ in range(2))
    assert (first == again, len(fleet.rows(t.dag_run))) == (True, 2)
    worker.ask(ticket, PushXCom("k", "3"), write_number=3)
    with pytest.raises(Conflict):
        worker.ask(ticket, PushXCom("k", "2"), write_number=2)
    assert [row.value for row in fleet.rows(t.xcom)] == ["3"]


def test_an_outcome_that_comes_twice_keeps_its_verdict(fleet, worker, ticket):
    worker.claim(ticket)
    for _ in range(2):
        worker.report(ticket, Finish(Succeeded()))
        fleet.step()
    ((attempt, verdict),) = worker.exchange(listens=True).verdicts
    assert (attempt, verdict.state, verdict.event, list(fleet.take())) == (
        ticket.attempt,
        "success",
        "success",
        ["d.b"],
    )


def test_a_credential_lasts_as_long_as_its_attempt(fleet, worker, ticket, monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=400)

    worker.claim(ticket)
    monkeypatch.setattr(execution, "datetime", Later)
    worker.ask(ticket, PushXCom("k", "1"), write_number=1)
    worker.finish(ticket)
    fleet.step()
    assert fleet.states()["a"] == "success"
    with pytest.raises(Conflict):
        worker.ask(ticket, GetVariable("x"))


def test_an_attempt_that_is_being_stopped_still_counts_after_a_reload(fleet, worker):
    fleet.add(dag("d", task("a", max_active_tis_per_dag=1)))
    for run_id in ("r", "next"):
        fleet.trigger("d", run_id=run_id)
    (ticket,) = worker.claim(*fleet.take().values())
    fleet.do(instances.clear, instances.Selection("d", "r"))
    for member in fleet.members:
        member.scheduler.forget()
    fleet.step()
    assert fleet.take() == {}
    worker.finish(ticket)
    fleet.step()
    assert len(fleet.take()) == 1


def test_a_cleared_task_starts_again_only_once_its_worker_has_stopped_it(fleet, worker, ticket):
    worker.claim(ticket)
    fleet.do(instances.clear, instances.Selection("d", "r"))
    assert [attempt for attempt, _ in worker.exchange(listens=True).stops] == [ticket.attempt]
    with pytest.raises(Conflict):
        worker.ask(ticket, PushXCom("k", "1"), write_number=1)
    assert fleet.take() == {}
    worker.report(ticket, Finish(Succeeded()), Gone("its process exited"))
    fleet.step()
    assert [ticket.try_number for ticket in fleet.take().values()] == [2]


def test_a_ticket_that_was_called_back_is_worthless(fleet, worker, ticket):
    fleet.do(instances.clear, instances.Selection("d", "r"))
    new = fleet.take()["d.a"]
    assert worker.claim(ticket, new) == [new]


def test_a_silent_worker_loses_its_attempts_and_its_late_result_is_refused(fleet, worker, ticket):
    worker.claim(ticket)
    fleet.pass_time(28)
    assert fleet.states()["a"] == "running"
    fleet.pass_time(6)
    assert [ticket.try_number for ticket in fleet.take().values()] == [2]
    assert worker.report(ticket, Finish(Succeeded())).worker_id == 0
    fleet.step()
    assert fleet.states()["a"] == "queued"


@pytest.mark.parametrize(("queues", "state"), [(["default"], "queued"), (["other"], "failed")])
def test_only_a_queue_that_nobody_serves_times_out(fleet, worker, ticket, queues, state):
    fleet.trigger("d", run_id="busy")
    worker.exchange(claims=[fleet.take()["d.a"].credential], queues=queues)
    fleet.pass_time(44, worker)
    assert fleet.states()["a"] == state
    assert 2 <= fleet.broker.count(ticket) <= 4


def test_a_component_with_another_key_is_refused(fleet):
    store = Store(fleet.settings.database_url, lambda: KEY)
    with pytest.raises(Invalid, match="has another key"):
        Membership(store, "api_server", True).beat()
    store.close()


KEY = Fernet.generate_key().decode()
