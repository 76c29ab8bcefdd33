"""A real `tradewind standalone`, driven through its REST API."""

import json
import sys
import textwrap
from pathlib import Path
from urllib.parse import quote

from acceptance.engine import Engine, wait_for

PROGRAM = str(Path(sys.executable).with_name("tradewind"))
ENDED = ("success", "failed")
PATIENCE = 60


def until(what, probe, timeout=PATIENCE):
    return wait_for(what, probe, timeout, every=0.02)


class Server(Engine):
    """DAG code finds a folder for its own files in the environment variable SCRATCH."""

    def __init__(self, settings=None, **options):
        settings = {"core.dags_are_paused_at_creation": False, "core.killed_task_cleanup_time": 2} | (settings or {})
        super().__init__(PROGRAM, settings=settings, **options)
        self.scratch = self.home / "scratch"
        for folder in ("scratch", "plugins", "config"):
            (self.home / folder).mkdir()
        self.env["SCRATCH"] = str(self.scratch)

    def write(self, path, text):
        """Write a file below the home, such as "dags/a.py", in one step."""
        file, draft = self.home / path, self.home / "draft"
        file.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(textwrap.dedent(text).lstrip("\n"))
        draft.replace(file)
        return file

    def status(self, method, path, body=None):
        return self.http.request(method, f"/api/v2{path}", json=body).status_code

    def import_errors(self):
        return {row["filename"]: row["stack_trace"] for row in self.collection("/importErrors", "import_errors")}

    def add_dag(self, dag_id, text):
        self.write(f"dags/{dag_id}.py", text)
        self.wait_for_dag(dag_id)

    def wait_for_dag(self, dag_id):
        def is_listed():
            error = self.import_errors().get(f"{dag_id}.py")
            assert not error, error
            return self.status("GET", f"/dags/{dag_id}") == 200

        until(f"DAG {dag_id}", is_listed)

    def trigger(self, dag_id, logical_date=None, **body):
        return Run(self, self.api("POST", f"/dags/{dag_id}/dagRuns", {"logical_date": logical_date, **body}))

    def run(self, dag_id, text, **body):
        """Add a DAG, trigger it, and wait for the run to end."""
        self.add_dag(dag_id, text)
        return self.trigger(dag_id, **body).wait()

    def runs(self, dag_id):
        return [Run(self, row) for row in self.collection(f"/dags/{dag_id}/dagRuns", "dag_runs", order_by="run_after")]

    def lines(self, name):
        path = self.scratch / name
        return path.read_text().splitlines() if path.exists() else []

    def output(self):
        return (self.home / "standalone.log").read_text()


class Run:
    def __init__(self, server, row):
        self.server, self.dag_id, self.run_id = server, row["dag_id"], row["dag_run_id"]
        self.path = f"/dags/{self.dag_id}/dagRuns/{quote(self.run_id, safe='')}"

    def get(self, path="", **params):
        return self.server.api("GET", self.path + path, **params)

    @property
    def state(self):
        return self.get()["state"]

    def tasks(self):
        """By `task_id`, or `task_id[map_index]`."""
        rows = self.server.collection(f"{self.path}/taskInstances", "task_instances")
        return {row["task_id"] + (f"[{row['map_index']}]" if row["map_index"] >= 0 else ""): row for row in rows}

    def states(self):
        return {name: row["state"] for name, row in self.tasks().items()}

    def wait(self, *states):
        until(f"{self.path} to be {states or ENDED}", lambda: self.state in (states or ENDED))
        return self

    def wait_task(self, task, *states):
        until(f"{task} to be {states}", lambda: self.states().get(task) in states)
        return self

    def xcom(self, task_id, key="return_value", map_index=-1):
        return self.get(f"/taskInstances/{task_id}/xcomEntries/{key}", map_index=map_index)["value"]

    def log(self, task_id, try_number=1, map_index=-1):
        reply = self.get(f"/taskInstances/{task_id}/logs/{try_number}", full_content=True, map_index=map_index)
        return "\n".join(line.get("event") or json.dumps(line) for line in reply["content"])

    def clear(self, *task_ids, **options):
        body = {"dry_run": False, "only_failed": False, "dag_run_id": self.run_id, "task_ids": task_ids or None}
        self.server.api("POST", f"/dags/{self.dag_id}/clearTaskInstances", body | options)

    def mark(self, task, state, **options):
        self.server.api("PATCH", f"{self.path}/taskInstances/{task}", {"new_state": state, **options})
