"""Authors' triggers on a real server."""

import os
import signal

import pytest

from tests.support.server import Server, until

TRIGGERS = """
import asyncio, ctypes, os, signal, sys, time
from airflow.sdk import BaseHook, Variable
from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance
from airflow.triggers.base import BaseTrigger, TriggerEvent

SCRATCH = os.environ["SCRATCH"]

class Probe(BaseTrigger):
    def __init__(self, what):
        super().__init__()
        self.what = what

    def serialize(self):
        return "probes.Probe", {"what": self.what}

    def note(self, word):
        with open(f"{SCRATCH}/{self.task_instance.dag_id}.{self.task_instance.task_id}", "a") as file:
            print(word, file=file)

    async def run(self):
        self.note(f"run {os.getpid()}")
        try:
            yield TriggerEvent(await getattr(self, self.what)())
        except asyncio.CancelledError:
            yield TriggerEvent("an answer to being cancelled")

    async def on_kill(self):
        self.note("on_kill")

    async def cleanup(self):
        await asyncio.sleep(0.01)
        self.note("cleanup")

    async def gate(self):
        while not os.path.exists(f"{SCRATCH}/{self.task_instance.dag_id}"):
            await asyncio.sleep(0.02)
        return "opened"

    async def reads(self):
        ti = self.task_instance
        threaded = asyncio.gather(*(asyncio.to_thread(Variable.get, "probe") for _ in range(40)))
        connection = await BaseHook.aget_connection("probe")
        self.log.info("%s logs in with %s", ti.task_id, connection.password)
        await asyncio.get_running_loop().run_in_executor(None, print, ti.task_id, "prints", connection.password)
        states = RuntimeTaskInstance.get_task_states(ti.dag_id, task_ids=[ti.task_id], run_ids=[ti.run_id])
        return [Variable.get("probe"), *set(await threaded), ti.xcom_pull(key="before"), states[ti.run_id][ti.task_id]]

    async def raises(self):
        raise OSError("connection reset")  # raises
    async def exits(self):
        sys.exit(3)  # exits
    async def exits_in_a_subtask(self):
        async def inner():
            sys.exit(3)  # exits_in_a_subtask
        await asyncio.create_task(inner())
    async def unstorable(self):
        return object()
    async def sleeps(self):
        time.sleep(3600)  # sleeps
    async def hangs(self):
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        ctypes.PyDLL(None).sleep(3600)  # hangs
    async def leaves(self):
        os._exit(0)  # leaves
    async def crashes(self):
        ctypes.string_at(0)  # crashes
    async def crashes_in_a_thread(self):
        def inner():
            ctypes.string_at(0)  # crashes_in_a_thread
        await asyncio.to_thread(inner)
"""
HEADER = """
from airflow.sdk import DAG, BaseOperator
from airflow.triggers.base import StartTriggerArgs
from probes import Probe

class Wait(BaseOperator):
    def __init__(self, what=None, **kwargs):
        super().__init__(**kwargs)
        self.what = what or self.task_id

    def execute(self, context):
        context["ti"].xcom_push("before", "pushed")
        self.defer(trigger=Probe(self.what), method_name="resume")

    def resume(self, context, event):
        return event
"""


@pytest.fixture(scope="module")
def own():
    with Server({"triggerer.max_blocking_time": 0.7}) as server:
        server.write("plugins/probes.py", TRIGGERS)
        server.start()
        yield server


def start(server, dag_id, *tasks):
    server.add_dag(dag_id, f"{HEADER}\nwith DAG({dag_id!r}):\n" + "".join(f"    {task}\n" for task in tasks))
    return server.trigger(dag_id)


def notes(server, name, count):
    until(f"{count} notes of {name}", lambda: len(server.lines(name)) >= count)
    return [line.split()[0] for line in server.lines(name)]


def place(what):
    return f"probes.py:{next(n for n, line in enumerate(TRIGGERS.splitlines()) if line.endswith(f'# {what}'))}"


def test_triggers_read_from_the_loop_and_from_threads_and_log_to_their_own_tasks(own):
    own.api("POST", "/variables", {"key": "probe", "value": "v"})
    own.api("POST", "/connections", {"connection_id": "probe", "conn_type": "generic", "password": "hunter2-secret"})
    run = start(own, "reads", "Wait(task_id='one', what='reads')", "Wait(task_id='two', what='reads')").wait()
    for name, other in [("one", "two"), ("two", "one")]:
        assert run.xcom(name) == ["v", "v", "pushed", "deferred"]
        log = run.log(name)
        assert f"{name} logs in with ***" in log
        assert f"{name} prints ***" in log
        assert "hunter2" not in log
        assert f"{other} logs" not in log
        assert notes(own, f"reads.{name}", 2) == ["run", "cleanup"]


def test_a_trigger_that_raises_or_blocks_fails_alone_and_is_named(own):
    expected = {
        "raises": f"raised OSError at {own.home}/plugins/{place('raises')}: connection reset",
        "exits": place("exits"),
        "exits_in_a_subtask": place("exits_in_a_subtask"),
        "unstorable": "Cannot store a value of type builtins.object",
        "sleeps": f"blocked the event loop for over 0.7 s at {own.home}/plugins/{place('sleeps')}",
    }
    run = start(own, "mild", *(f"Wait(task_id={name!r})" for name in ["gate", *expected]))
    for name, words in expected.items():
        error = run.wait_task(name, "failed").log(name).split("TaskDeferralError: ")[-1]
        assert error.startswith("The trigger probes.Probe")
        assert words in error
        assert notes(own, f"mild.{name}", 2) == ["run", "cleanup"]
    (own.scratch / "mild").touch()
    assert run.wait().xcom("gate") == "opened"
    assert notes(own, "mild.gate", 2) == ["run", "cleanup"]


def test_a_trigger_that_brings_the_host_down_fails_alone_and_is_named(own):
    expected = {
        "hangs": "blocked the event loop",
        "leaves": "ended its process (exit code 0)",
        "crashes": "ended its process (Segmentation fault)",
        "crashes_in_a_thread": "ended its process (Segmentation fault)",
    }
    run = start(own, "grave", *(f"Wait(task_id={name!r})" for name in ["gate", *expected]))
    for name, words in expected.items():
        log = run.wait_task(name, "failed").log(name)
        assert f"The trigger probes.Probe {words}" in log
        assert place(name) in log
    (own.scratch / "grave").touch()
    assert run.wait().xcom("gate") == "opened"
    assert run.tasks()["gate"]["try_number"] == 1


def test_on_kill_is_for_a_task_that_is_ended_not_for_a_host_that_stops(own):
    run = start(own, "ends", "Wait(task_id='gate')")
    notes(own, "ends.gate", 1)
    os.kill(int(own.lines("ends.gate")[0].split()[1]), signal.SIGTERM)
    assert notes(own, "ends.gate", 3) == ["run", "cleanup", "run"]
    run.mark("gate", "failed")
    assert notes(own, "ends.gate", 5)[3:] == ["on_kill", "cleanup"]


def test_a_task_starts_from_its_trigger_and_a_missing_class_is_explained(own):
    own.add_dag(
        "first",
        f"""{HEADER}
class First(Wait):
    start_from_trigger = True
    template_fields = ("what",)

    def __init__(self, path="probes.Probe", **kwargs):
        super().__init__(**kwargs)
        self.start_trigger_args = StartTriggerArgs(path, "resume", {{"what": self.what}})

    def execute(self, context):
        return "must not run"

with DAG("first"):
    First(task_id="gate")
    First(task_id="templated", what="{{{{ 'ga' ~ 'te' }}}}")
    First.partial(task_id="mapped").expand(what=["gate"])
    First(task_id="missing", path="nowhere.Probe")
""",
    )
    (own.scratch / "first").touch()
    run = own.trigger("first").wait()
    assert [run.xcom("gate"), run.xcom("templated"), run.xcom("mapped", map_index=0)] == ["opened"] * 3
    assert "Define the class in a module of the DAGs or plugins folder" in run.log("missing")


def test_a_watcher_reports_each_event_and_runs_again_when_it_returns(own):
    own.add_dag(
        "watching",
        """
        import os
        from airflow.sdk import DAG, Asset, AssetWatcher
        from airflow.providers.standard.operators.empty import EmptyOperator
        from airflow.providers.standard.triggers.file import FileDeleteTrigger

        trigger = FileDeleteTrigger(os.environ["SCRATCH"] + "/dropped", poke_interval=0.02)
        with DAG("watching", schedule=Asset("dropped", watchers=[AssetWatcher(name="drop", trigger=trigger)])):
            EmptyOperator(task_id="t")
        """,
    )
    for count in (1, 2):
        (own.scratch / "dropped").touch()
        until(f"run {count}", lambda count=count: len(own.runs("watching")) == count)
    assert "A watcher of asset dropped ended" not in own.output()


def test_a_trigger_survives_the_server_being_killed(own):
    run = start(own, "survives", "Wait(task_id='gate')")
    notes(own, "survives.gate", 1)
    own.kill()
    own.start()
    assert notes(own, "survives.gate", 2) == ["run", "run"]
    (own.scratch / "survives").touch()
    assert run.wait().xcom("gate") == "opened"
    assert run.tasks()["gate"]["try_number"] == 1
