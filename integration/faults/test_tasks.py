"""Tasks that misbehave harm nobody else, and leave nothing behind."""

import signal

from integration.faults.support import PRELUDE, is_alive
from tests.support.server import until

GREEDY = f"""{PRELUDE}
import resource
with DAG("greedy", default_args=RETRY):
    @task
    def hoard(size, ti):
        if ti.try_number == 1:
            used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + 2**26,) * 2)
            rows = None
            while True:
                rows = [bytes(size), rows]
    hoard.expand(size=[10, 1000, 2**20])
    task(lambda: 1, task_id="neighbour")()
"""


def test_a_task_that_exhausts_its_memory_fails_with_that_reason_and_is_retried(new_server):
    server = new_server()
    server.start()
    run = server.run("greedy", GREEDY)
    assert run.state == "success"
    for index in range(3):
        first = run.get(f"/taskInstances/hoard/{index}/tries/1")
        assert (first["state"], first["reason"]) == ("failed", "MemoryError")


FLOOD = f"""{PRELUDE}
with DAG("flood"):
    @task
    def flood():
        note("flooding")
        subprocess.run(["yes", "x" * 99])
    flood()
with DAG("quiet"):
    task(lambda: print("a word"), task_id="quiet")()
"""


def test_a_flood_of_output_holds_up_no_other_task_and_fills_no_memory(new_server):
    server = new_server()
    server.start()
    server.add_dag("flood", FLOOD)
    supervisor = next(each for each in server.processes() if each.name() == "tw-supervisor")
    before, flood = supervisor.memory_info().rss, server.trigger("flood")
    until("100 MB", lambda: sum(log.stat().st_size for log in server.home.rglob("flood.*.log")) > 10**8)
    assert "a word" in server.trigger("quiet").wait().log("quiet")
    assert supervisor.memory_info().rss - before < 2 * 10**7
    flood.mark("flood", "failed")
    until("the flood to end", lambda: not any(each.name() == "yes" for each in server.processes()))


# Each try notes whether a process of one before it still holds the lock.
UNRULY = f"""{PRELUDE}
import fcntl, multiprocessing

def daemons():
    subprocess.run("trap '' TERM; setsid sh -c 'setsid sleep 600 & sleep 600' &", shell=True, close_fds=False)
    if not os.fork():
        os.setsid()
        while not os.fork():  # A new process id every 10 ms.
            time.sleep(0.01)
        os._exit(0)

def deaf():
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    time.sleep(600)

def thread():
    threading.Thread(target=time.sleep, args=[600]).start()

def child():
    multiprocessing.get_context("fork").Process(target=time.sleep, args=[600]).start()

with DAG("unruly", default_args=RETRY | {{"retries": 20}}):  # A slow machine may time more tries out.
    for misdeed in (daemons, deaf, thread, child):
        @task(task_id=misdeed.__name__, execution_timeout=timedelta(seconds=2) if misdeed is deaf else None)
        def misbehave(ti):
            lock = os.open(Path(os.environ["SCRATCH"], ti.task_id), os.O_CREAT)
            os.set_inheritable(lock, True)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                note("overlaps", ti.task_id)
            if not os.fstat(lock).st_size:
                note(ti.task_id, ti.try_number)
                globals()[ti.task_id]()
                raise RuntimeError("on purpose")
        misbehave()
"""


def test_daemons_blocked_signals_and_threads_that_never_end_are_gone_before_the_retry(new_server):
    server = new_server()
    server.start()
    run = server.run("unruly", UNRULY)
    assert (run.state, server.lines("overlaps")) == ("success", [])
    for name, why in {
        "daemons": "on purpose",
        "deaf": "time limit",
        "thread": "kept it alive",
        "child": "kept it alive",
    }.items():
        assert why in run.log(name, int(server.lines(name)[0])), name


OVERDUE = f"""{PRELUDE}
from airflow.sdk import BaseOperator

class Work(BaseOperator):
    def execute(self, context):
        note("steps", "work")
        time.sleep(600)

    def on_kill(self):
        note("steps", "on_kill")

with DAG("overdue", dagrun_timeout=timedelta(seconds=SECONDS)):
    setup = task(note, task_id="setup")("steps", "setup")
    setup >> Work(task_id="work") >> task(note, task_id="teardown")("steps", "teardown").as_teardown(setups=setup)
"""


def test_a_run_that_times_out_gives_its_work_on_kill_and_then_tears_down(new_server):
    server = new_server(settings={"core.killed_task_cleanup_time": 30})
    server.start()
    for seconds in (2, 6, 20):  # On a slow machine, the time may be up before the work has begun.
        server.write("scratch/steps", "")
        run = server.run(
            f"overdue{seconds}", OVERDUE.replace("SECONDS", str(seconds)).replace("overdue", f"overdue{seconds}")
        )
        if "work" in server.lines("steps"):
            break
    assert server.lines("steps") == ["setup", "work", "on_kill", "teardown"]
    assert (run.state, run.get()["reason"]) == ("failed", f"the run outlasted its dagrun_timeout of {seconds} s")


STUBBORN = f"""{PRELUDE}
with DAG("stubborn"):
    @task
    def stubborn(ti):
        if ti.try_number == 1:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            note("pid", os.getpid())
            time.sleep(600)
    stubborn()
"""


def test_a_task_that_ignores_sigterm_does_not_keep_the_server_from_stopping(new_server):
    server = new_server()
    server.start()
    server.add_dag("stubborn", STUBBORN)
    run, (pid,) = server.trigger("stubborn"), until("the task", lambda: server.lines("pid"))
    parent = server.processes()[0]
    parent.send_signal(signal.SIGTERM)
    assert (parent.wait(60), is_alive(pid)) == (0, False)
    server.start()
    assert run.wait().state == "success"
