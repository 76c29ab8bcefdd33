"""A sensor's arguments mean the same in poke, reschedule and deferred mode."""

import asyncio
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.sdk.fake_link import FakeLink
from tests.support.local_runs import pulled, tries
from tradewind import DAG, BaseOperator, BaseSensorOperator, BaseTrigger, PokeReturnValue, TriggerEvent, poke_mode_only
from tradewind.operators.clock import TimeDeltaTrigger
from tradewind.sdk.exceptions import AirflowFailException, AirflowSkipException

MODES = ["poke", "reschedule", "deferred"]
RETRY = {"retries": 1, "retry_delay": timedelta(0)}
journal = []


@pytest.fixture(autouse=True)
def empty_journal():
    journal.clear()


def look(script):
    """Do as the script's next step says. Its last step repeats."""
    journal.append("look")
    step = script[min(journal.count("look"), len(script)) - 1]
    errors = {"error": OSError, "fatal": AirflowFailException, "skip": AirflowSkipException}
    if step in errors:
        raise errors[step](step)
    return step == "yes"


class Looking(BaseTrigger):
    def __init__(self, script):
        super().__init__()
        self.script = script

    def serialize(self):
        return f"{__name__}.Looking", {"script": self.script}

    async def run(self):
        while not look(self.script):
            await asyncio.sleep(0.01)
        yield TriggerEvent("found")

    async def on_kill(self):
        journal.append("killed")


class Scripted(BaseSensorOperator):
    """Written as providers write theirs."""

    def __init__(self, *, script, how, **kwargs):
        super().__init__(mode="poke" if how == "deferred" else how, **{"poke_interval": 0.01} | kwargs)
        self.script, self.deferrable = script, how == "deferred"

    def poke(self, context):
        return PokeReturnValue(look(self.script), "found")

    def execute(self, context):
        if not self.deferrable:
            return super().execute(context)
        if not self.poke(context):
            self.defer(trigger=Looking(self.script), method_name="done")
        return "found"

    def done(self, context, event):
        return event


def sensing(script, how, **options):
    with DAG("d") as dag:
        Scripted(task_id="t", script=script.split(), how=how, **RETRY | options)
    return dag


@pytest.mark.parametrize("how", MODES)
@pytest.mark.parametrize(
    ("script", "options", "expected"),
    [
        ("no no yes", {}, ("success", 1)),
        ("no", {"timeout": 0.1}, ("failed", 1)),
        ("no", {"timeout": 0.1, "poke_interval": 3600}, ("failed", 1)),
        ("no", {"timeout": 0.1, "soft_fail": True}, ("skipped", 1)),
        ("no", {"timeout": 0.1, "never_fail": True}, ("skipped", 1)),
        ("no error", {"soft_fail": True}, ("failed", 2)),
        ("no error yes", {"soft_fail": True}, ("success", 2)),
        ("no error", {"never_fail": True}, ("skipped", 1)),
        ("error", {"never_fail": True}, ("skipped", 1)),
        ("error no error yes", {"silent_fail": True}, ("success", 1)),
        ("no error", {"silent_fail": True, "timeout": 0.1}, ("failed", 1)),
        ("fatal", {"silent_fail": True}, ("failed", 1)),
        ("fatal", {"soft_fail": True}, ("skipped", 1)),
        ("skip", {"silent_fail": True}, ("skipped", 1)),
    ],
)
def test_one_meaning_in_every_mode(how, script, options, expected):
    run = sensing(script, how, **options).test()
    assert tries(run)["t"] == expected
    assert pulled(run, "t") == ("found" if expected[0] == "success" else None)


def test_backoff_doubles_up_to_max_wait_and_ends_on_the_timeout():
    dag = sensing("no", "reschedule", poke_interval=10, exponential_backoff=True, max_wait=100, timeout=1000)

    def pause(count, waited=0):
        with FakeLink() as link:
            began = datetime.now(UTC) - timedelta(seconds=waited)
            at = link.attempt(dag, "t", reschedule_count=count, start_date=began).at
        return at.timestamp() - time.time()

    for count, longest in enumerate([10, 20, 40, 80]):
        assert longest / 2 - 1 < pause(count) <= longest
    assert pause(10**6) == pytest.approx(100, abs=1)
    assert pause(5, waited=990) == pytest.approx(10, abs=1)


def test_execution_timeout_starts_afresh_with_each_rescheduled_poke():
    dag = sensing("no no no yes", "reschedule", poke_interval=0.2, execution_timeout=timedelta(seconds=0.4))
    assert tries(dag.test())["t"] == ("success", 1)


class Napping(BaseOperator):
    def execute(self, context, event=None, naps=0):
        journal.append(context["ti"].try_number)
        if naps < 3:
            trigger = TimeDeltaTrigger(timedelta(seconds=0.2))
            self.defer(trigger=trigger, method_name="execute", kwargs={"naps": naps + 1})


def test_execution_timeout_spans_the_deferrals_of_a_try():
    with DAG("d") as dag:
        Napping(task_id="t", execution_timeout=timedelta(seconds=0.3), **RETRY)
    assert tries(dag.test())["t"] == ("failed", 2)
    assert set(journal) == {1, 2}
    assert len(journal) <= 4


def test_execution_timeout_cancels_a_trigger_that_never_fires():
    run = sensing("no", "deferred", execution_timeout=timedelta(seconds=0.2), soft_fail=True).test()
    assert tries(run)["t"] == ("failed", 2)
    assert journal.count("killed") == 2


def test_a_sensor_runs_by_hand_as_in_a_unit_test():
    assert Scripted(task_id="t", script=["no", "yes"], how="poke").execute({}) == "found"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "deferred"}, "use poke or reschedule"),
        ({"poke_interval": -1}, "poke_interval is -1"),
        ({"timeout": "60"}, "timeout is '60'"),
        ({"soft_fail": True, "never_fail": True}, "keep one"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        BaseSensorOperator(task_id="t", **options)


def test_poke_mode_only():
    stateful = poke_mode_only(type("Stateful", (BaseSensorOperator,), {}))
    assert stateful(task_id="t").mode == "poke"
    with pytest.raises(ValueError, match="keeps state"):
        stateful(task_id="t", mode="reschedule")
