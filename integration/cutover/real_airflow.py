"""A real Airflow 2 or 3 on PostgreSQL, with only the components that a cut-over meets, and a history."""

import shutil
import subprocess
from pathlib import Path
from urllib.parse import quote

from airflow2 import Airflow2
from engine import PASSWORD, Engine, wait_for

DAGS = Path(__file__).with_name("dags")
FERNET_KEY = "dGVzdC1rZXktZm9yLWEtc2NyYXRjaC1haXJmbG93ISE="
SETTINGS = {
    "core.fernet_key": FERNET_KEY,
    "core.parallelism": 2,
    "scheduler.scheduler_heartbeat_sec": 1,
    "scheduler.parsing_processes": 1,
    "scheduler.scheduler_idle_sleep_time": 0.5,
    "api_auth.jwt_secret": "scratch-" * 8,
}
# What Airflow would give up on when the machine is busy.
LIMITS = """
    scheduler.scheduler_health_check_threshold core.dagbag_import_timeout core.dag_file_processor_timeout
    dag_processor.dag_file_processor_timeout scheduler.stale_dag_threshold dag_processor.stale_dag_threshold
    workers.execution_api_timeout api.worker_timeout
"""
SETTINGS |= dict.fromkeys(LIMITS.split(), 600)


class Components:
    def start(self):
        script = f"set -e; airflow db migrate; {self.script}; wait"
        with open(self.home / "standalone.log", "ab") as log:
            self._process = subprocess.Popen(
                ["bash", "-c", script], env=self.env, cwd=self.home, start_new_session=True, stdout=log, stderr=log
            )

    @property
    def url(self):
        return f"http://admin:{PASSWORD}@127.0.0.1:{self.http.base_url.port}"

    def runs(self, dag_id):
        return self.collection(f"/dags/{dag_id}/dagRuns", "dag_runs")

    def set_paused(self, dag_id, paused):
        self.api("PATCH", f"/dags/{dag_id}", {"is_paused": paused})

    def make_history(self):
        self.log_in()
        wait_for("the DAGs", lambda: len(self.collection("/dags", "dags")) == 6, 600, every=1)
        secret = {"host": "db", "password": "s3cret-pass", "extra": '{"region": "eu", "api_key": "k3y"}'}
        self.api("POST", "/connections", {"connection_id": "warehouse", "conn_type": "generic", **secret})
        self.api("POST", "/variables", {"key": "greeting", "value": "grüß dich"})
        self.api("POST", "/variables", {"key": "api_token", "value": "t0ken"})
        self.api("POST", "/variables", {"key": "ledger", "value": '{"day":null}'})
        self.api("POST", "/pools", {"name": "narrow", "slots": 2})
        for dag_id in ("invoices", "refunds", "shop"):
            self.set_paused(dag_id, False)
        wait_for("shop", lambda: [run["state"] for run in self.runs("shop")] == ["success"] * 2, 900, every=1)
        self.api("POST", "/dags/invoices/dagRuns", {"dag_run_id": "by_hand", "logical_date": None, "conf": {"a": 1}})

        def is_quiet():
            queue = self.request("GET", "/dags/invoices/assets/queuedEvents").json()  # It turns into runs.
            runs = self.runs("invoices")
            return len(runs) > 1 and {run["state"] for run in runs} == {"success"} and not queue.get("queued_events")

        wait_for("invoices", is_quiet, 600, every=1)
        run = f"/dags/shop/dagRuns/{quote(self.runs('shop')[0]['dag_run_id'], safe='')}"
        self.api("PATCH", run + self.note_path, {"note": "the first run"})
        self.api("PATCH", f"{run}/taskInstances/publish{self.note_path}", {"note": "checked"})


class Three(Components, Engine):
    script = "airflow api-server & airflow dag-processor & airflow scheduler & true"
    note_path = ""


class Two(Components, Airflow2):
    script = (
        f"airflow scheduler & airflow users create -u admin -p {PASSWORD} -f a -l b -r Admin -e a@example.com; "
        f"echo {PASSWORD} > standalone_admin_password.txt; airflow webserver & true"
    )
    note_path = "/setNote"

    def request(self, method, path, body=None, **params):
        return super().request(method, path.replace("queuedEvents", "queuedEvent"), body, **params)


def airflow(version, program, database_url, env):
    engine = {2: Two, 3: Three}[version](program, database_url=database_url, settings=SETTINGS, env=env)
    engine.version, engine.database_url = version, database_url
    shutil.copytree(DAGS, engine.dags, dirs_exist_ok=True)
    return engine


def start(server):
    server.start()
    for dag_id in ("shop", "ticker", "ledger"):
        server.wait_for_dag(dag_id)


def command(server, *arguments, status=0):
    """Run `tradewind airflow ...`, and return all that it printed."""
    done = server.cli("airflow", *map(str, arguments))
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr
