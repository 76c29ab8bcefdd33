"""Each attempt is a fresh process on its run's own code, whatever is kept warm behind it."""

import psutil
import pytest

from tests.support.server import until

WAIT = """
import os, time
from pathlib import Path
from airflow.sdk import DAG, BaseOperator, Variable, chain, task

def wait_for(gate):
    while not Path(os.environ["SCRATCH"], gate).exists():
        time.sleep(0.01)
"""


def results(run):
    assert run.state == "success", run.tasks()
    return [run.xcom(name) for name in run.states()]


@pytest.mark.parametrize(
    ("name", "expression"),
    [
        ("uuid", "__import__('uuid').uuid4().hex"),
        ("random", "__import__('random').random()"),
        ("secrets", "__import__('secrets').token_hex()"),
        ("pid", "os.getpid()"),
    ],
)
def test_what_a_file_computes_at_module_level_is_fresh_in_each_attempt(server, name, expression):
    tasks = "    for n in range(10):\n        task(lambda: VALUE, task_id=f't{n}')()"
    run = server.run(f"fresh_{name}", f"{WAIT}\nVALUE = {expression}\nwith DAG('fresh_{name}'):\n{tasks}")
    assert len(set(results(run))) == 10


@pytest.mark.parametrize(
    ("name", "read", "write"),
    [
        ("variable", "Variable.get('fresh_count', '0')", "Variable.set('fresh_count', text)"),
        ("file", "FILE.read_text()", "FILE.write_text(text)"),
        (
            "existence",
            "len([n for n in range(20) if FILE.with_suffix(f'.{n}').exists()])",
            "FILE.with_suffix(f'.{text}').touch()",
        ),
    ],
)
def test_each_attempt_sees_what_the_one_before_it_changed(server, name, read, write):
    server.write(f"dags/fresh_{name}.txt", "0")
    source = f"""{WAIT}
FILE = Path(__file__).with_suffix(".txt")
COUNT = int({read})
def step():
    text = str(COUNT + 1)
    {write}
    return COUNT
with DAG("fresh_{name}"):
    chain(*(task(step, task_id=f"t{{n}}")() for n in range(10)))
"""
    assert results(server.run(f"fresh_{name}", source)) == list(range(10))


def test_attempts_of_a_hosted_file_share_no_state_and_run_their_exit_handlers(server):
    source = f"""{WAIT}
import atexit, random
SEEN = []
def step():
    SEEN.append(1)
    atexit.register(print, "goodbye")
    return [len(SEEN), os.getppid(), os.getpid(), random.random(), "TRADEWIND_ADMIN_PASSWORD" in os.environ]
with DAG("hosted"):
    chain(*(task(step, task_id=f"t{{n}}")() for n in range(10)))
"""
    run = server.run("hosted", source)
    seen, parents, pids, numbers, has_secret = map(set, zip(*results(run), strict=True))
    assert (seen, len(parents), len(pids), len(numbers), has_secret) == ({1}, 1, 10, 10, {False})
    assert "goodbye" in run.log("t0")
    until("the file host to leave with its run", lambda: not psutil.pid_exists(min(parents)))


def test_a_run_keeps_its_graph_and_code_and_the_next_gets_the_new(server):
    def deploy(word, last):
        server.write("dags/pinned_lib/words.py", f"WORD = {word!r}")
        server.write("dags/pinned_lib/echo.sh", f"echo {word}")
        source = f"""{WAIT}
from airflow.providers.standard.operators.bash import BashOperator
def late_import():
    from pinned_lib.words import WORD
    return [WORD, {word!r}, __file__]
with DAG("pinned", description={word!r}):
    gate = task(wait_for)("pinned_gate")
    gate >> [task(late_import, task_id={last!r})(), BashOperator(task_id="script", bash_command="pinned_lib/echo.sh")]
"""
        server.add_dag("pinned", source)
        until("the new code", lambda: server.api("GET", "/dags/pinned")["description"] == word)

    deploy("old", "doomed")
    run = server.trigger("pinned").wait_task("wait_for", "running")
    deploy("new", "added")
    (server.scratch / "pinned_gate").touch()
    path = str(server.dags / "pinned.py")
    assert (run.wait().xcom("doomed"), run.xcom("script")) == (["old", "old", path], "old")
    following = server.trigger("pinned").wait()
    assert (following.xcom("added"), following.xcom("script")) == (["new", "new", path], "new")
    run.clear("script", run_on_latest_version=False)
    assert (run.wait().xcom("script"), "added" in run.states()) == ("old", False)
    run.clear("script")
    assert (run.wait().xcom("script"), run.states()["added"]) == ("new", "success")


def test_a_stopped_task_gets_on_kill_and_then_sigkill(server):
    source = f"""{WAIT}
class Stubborn(BaseOperator):
    def execute(self, context):
        Path(os.environ["SCRATCH"], "stubborn").write_text(str(os.getpid()))
        while True:
            try:
                time.sleep(600)
            except BaseException:
                pass
    def on_kill(self):
        print("on_kill was called")
with DAG("stubborn"):
    Stubborn(task_id="a")
"""
    server.add_dag("stubborn", source)
    run = server.trigger("stubborn")
    pid = int(until("the task", lambda: server.lines("stubborn"))[0])
    run.mark("a", "success")
    until("the process to go", lambda: not psutil.pid_exists(pid))
    assert run.wait().states() == {"a": "success"}
    assert "on_kill was called" in run.log("a")


def test_threads_and_forks_of_a_task_can_all_ask_for_variables(server):
    for n in range(8):
        server.api("POST", "/variables", {"key": f"shared_{n}", "value": str(n)})
    source = f"""{WAIT}
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
def read(n):
    return all(Variable.get(f"shared_{{n}}") == str(n) for _ in range(25))
with DAG("concurrent_asks"):
    @task
    def ask():
        with multiprocessing.get_context("fork").Pool(4) as forks, ThreadPoolExecutor(4) as threads:
            pending = forks.map_async(read, range(8))
            return [*threads.map(read, range(8)), *pending.get()]
    ask()
"""
    assert results(server.run("concurrent_asks", source)) == [[True] * 16]


def test_a_library_is_imported_once_in_a_template_but_never_ahead_of_a_change_to_the_environment(server):
    probe = "import sys; WARM = 'aiosmtpd' in sys.modules"
    for name, before, warm in [("warm", "", True), ("cold", "os.environ['TUNING'] = '1'", False)]:
        source = f"{WAIT}\n{probe}\n{before}\nimport aiosmtpd\n"
        source += f"with DAG('lib_{name}'):\n    task(lambda: WARM, task_id='a')()"
        assert results(server.run(f"lib_{name}", source)) == [warm]


def test_descriptors_processes_and_memory_level_off_over_edits_and_runs(new_server):
    server = new_server()
    server.start()

    def usage_after(rounds):
        for n in rounds:
            tasks = f"    task(lambda n: n, task_id='m').expand(n=list(range(20)))\n    task(print, task_id='t{n}')()"
            server.write("dags/churn.py", f"{WAIT}\nwith DAG('churn'):\n{tasks}")
            until("the edit", lambda n=n: server.status("GET", f"/dags/churn/tasks/t{n}") == 200)
            assert server.trigger("churn").wait().state == "success"
        until("only the base template and its spare", lambda: len(server.processes()) == 7)
        engine = [process for process in server.processes() if process.name() != "tw-api"]
        return sum(p.num_fds() for p in engine), sum(p.memory_info().rss for p in engine)

    (descriptors, memory), (later_descriptors, later_memory) = usage_after(range(10)), usage_after(range(10, 40))
    assert later_descriptors <= descriptors + 2
    assert later_memory < memory * 1.05


def test_a_naive_datetime_crosses_time_zones_unchanged(server):
    source = f"""{WAIT}
from datetime import datetime
def move_to(zone):
    os.environ["TZ"] = zone
    time.tzset()
with DAG("naive"):
    @task
    def push():
        move_to("UTC")
        return datetime(2024, 3, 10, 2, 30)
    @task
    def pull(ti):
        move_to("America/New_York")
        return repr(ti.xcom_pull("push"))
    push() >> pull()
"""
    assert server.run("naive", source).xcom("pull") == "datetime.datetime(2024, 3, 10, 2, 30)"
