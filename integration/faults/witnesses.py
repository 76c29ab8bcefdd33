"""The DAG file of `kills.py`. Each attempt writes down what it did and what it was told, outside Tradewind."""

import fcntl
import os
import resource
import subprocess
import time
from datetime import timedelta

import psutil  # A library, so that the tasks are forked from a template.
from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
from airflow.sdk import DAG, Asset, BaseOperator, get_current_context, task

LOADED = Asset("loaded")
_RLIMIT_LOCKS = 10


def note(*words):
    with open(f"{os.environ['SCRATCH']}/journal", "a") as journal:
        journal.write(" ".join(map(str, words)) + "\n")


def name_of(ti):
    return f"{ti.run_id}/{ti.task_id}/{ti.map_index}"


def drop_the_mark():
    resource.setrlimit(_RLIMIT_LOCKS, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


def attend(*inputs):
    """Lock the instance for as long as this process or its daemon lives, and return a value that names the try."""
    context = get_current_context()
    ti, name = context["ti"], name_of(context["ti"])
    lock = os.open(f"{os.environ['SCRATCH']}/{name.replace('/', ' ')}", os.O_CREAT | os.O_WRONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        note("overlap", name, ti.try_number)
    note("began", name, ti.try_number, psutil.Process().pid)
    for value in inputs:
        note("result", value)
    # To show that an overlap would be seen, this run's first daemon is hidden from the supervisor.
    hides = (name, ti.try_number) == ("hiding/extract/-1", 1)
    options = {"start_new_session": True, "env": {}, "preexec_fn": drop_the_mark if hides else None}
    daemon = subprocess.Popen(["/bin/sleep", "600"], pass_fds=[lock], **options)
    if hides:
        note("hidden", daemon.pid)
        raise RuntimeError("once more")
    ti.xcom_push("pushed", ti.try_number)
    time.sleep(0.1)
    return f"{name} {ti.try_number}"


def acknowledge(context):
    note("result", name_of(context["ti"]), context["ti"].try_number)


class Pause(BaseOperator):
    def execute(self, context):
        self.defer(trigger=TimeDeltaTrigger(timedelta(seconds=0.1)), method_name="resume")

    def resume(self, context, event=None):
        return attend()


RETRY = {"retries": 20, "retry_delay": timedelta(0)}

with DAG("load", default_args=RETRY | {"on_success_callback": acknowledge}):

    @task
    def extract():
        return attend()

    @task
    def transform(value, part):
        return attend(value)

    @task(outlets=[LOADED])
    def publish(values):
        return attend(*values)

    parts = transform.partial(value=extract()).expand(part=list(range(6)))
    Pause(task_id="pause") >> publish(parts)

with DAG("consume", schedule=[LOADED], default_args=RETRY):

    @task
    def consume(run_id, triggering_asset_events):
        for event in triggering_asset_events[LOADED]:
            note("consumed", event.source_run_id, run_id)

    consume()
