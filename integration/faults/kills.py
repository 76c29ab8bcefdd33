"""SIGKILL the processes of a busy `standalone` at random, and compare what it keeps with what witnesses saw.

The seed fixes the victims' roles and the pauses. The moments that they fall on are the machine's.
"""

import argparse
import contextlib
import itertools
import random
import signal
import sys
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil

from acceptance.engine import scratch_postgres
from tests.support.server import Server, until

ROLES = ("parent", "api", "scheduler", "processor", "supervisor", "base", "template", "host", "task", "any job", "all")
_RUNS_AT_ONCE = 3
_INSTANCES = 9


def forks_of(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return [child for child in process.children() if child.name() == "tw-worker"]
    return []


class Campaign:
    def __init__(self, server):
        self.server, self.kills = server, Counter()
        # What the API has acknowledged: runs, and the try with which each instance succeeded.
        self.accepted, self.shown = [], set()
        self._stopping = threading.Event()
        # A parse that is killed counts as the file's error until the next one.
        server.env["TRADEWIND__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL"] = "1"
        server.write("dags/witnesses.py", Path(__file__).with_name("witnesses.py").read_text())
        server.start()
        until("the DAGs", lambda: server.status("GET", "/dags/consume") == 200)

    def journal(self, kind):
        return [words for what, *words in map(str.split, self.server.lines("journal")) if what == kind]

    def trigger(self, run_id):
        self.server.trigger("load", dag_run_id=run_id)
        self.accepted.append(run_id)

    def results(self, run_id):
        rows = self.server.api("GET", f"/dags/load/dagRuns/{run_id}/taskInstances")["task_instances"]
        done = (row for row in rows if row["state"] == "success")
        return {(f"{run_id}/{row['task_id']}/{row['map_index']}", str(row["try_number"])) for row in done}

    def _use_the_api(self):
        numbers, under_way = itertools.count(), []
        while not self._stopping.wait(0.05):
            with contextlib.suppress(httpx.TransportError, RuntimeError):  # A refusal promises nothing.
                for run_id in list(under_way):
                    self.shown |= (results := self.results(run_id))
                    if len(results) == _INSTANCES:
                        under_way.remove(run_id)
                while len(under_way) < _RUNS_AT_ONCE:
                    self.trigger(run_id := f"run{next(numbers)}")
                    under_way.append(run_id)

    def kill_at_random(self, count, seed):
        chance = random.Random(seed)
        roles = itertools.chain.from_iterable(chance.sample(ROLES, len(ROLES)) for _ in itertools.count())
        with ThreadPoolExecutor(1) as threads:
            client = threads.submit(self._use_the_api)
            try:
                for role in itertools.islice(roles, count):
                    if chance.random() < 0.75:  # The others may fall into the recovery from the last.
                        self._wait_for_work()
                    time.sleep(chance.uniform(0, 0.4))
                    until(f"a victim: {role}", lambda role=role: self._kill(role))
                    self.kills[role] += 1
            finally:
                self._stopping.set()
        client.result()

    def _wait_for_work(self):
        journal = self.server.scratch / "journal"
        journal.touch()
        size = journal.stat().st_size
        until("tasks to go on", lambda: journal.stat().st_size > size)

    def _kill(self, role):
        self.server.check_alive()
        if role == "all":
            self.server.kill()
        else:
            try:
                random.choice(self._candidates(role)).kill()
            except (IndexError, psutil.NoSuchProcess):
                return False
        if role in ("parent", "all"):
            until("a new start", self._start_again)
        return True

    def _start_again(self):
        try:
            self.server.start()
        except RuntimeError:  # On a slow machine the old processes may outlast its wait for them.
            if "already runs" not in self.server.output().splitlines()[-1]:
                raise
            return False
        return True

    def _candidates(self, role):
        parent, *others = self.server.processes()
        if role == "parent":
            return [parent]
        if role == "task":
            pids = {int(pid) for *_, pid in self.journal("began")[-20:]}
            return [each for each in others if each.pid in pids and each.status() != psutil.STATUS_ZOMBIE]
        if role == "any job":  # Spares, parses and callbacks too.
            return [each for each in others if each.name() == "tw-worker" and not forks_of(each)]
        depth = {"base": 1, "template": 2, "host": 3}.get(role, 0)
        found = [each for each in parent.children() if each.name() == f"tw-{'supervisor' if depth else role}"]
        for _ in range(depth):
            found = [fork for each in found for fork in forks_of(each) if forks_of(fork)]
        return [each for each in found if each.status() != psutil.STATUS_ZOMBIE]

    def wait_for_the_runs(self):
        def is_idle():
            with contextlib.suppress(httpx.TransportError):  # The last victim may have been the API.
                return not self.server.api("GET", "/dags/~/dagRuns", state=["queued", "running"])["total_entries"]

        until("every run to end", is_idle)

    def complaints(self):
        """Where the installation and the witnesses disagree."""
        self.wait_for_the_runs()
        server = self.server
        runs = {row["dag_run_id"]: row["state"] for row in server.collection("/dags/load/dagRuns", "dag_runs")}
        kept = dict(result for run_id in runs for result in self.results(run_id))
        found = [f"lost: run {run_id}" for run_id in self.accepted if run_id not in runs]
        found += [f"{state}: run {run_id}" for run_id, state in runs.items() if state != "success"]
        found += [f"overlap: {name}, try {number}" for name, number in self.journal("overlap")]
        for name, number in self.shown | set(map(tuple, self.journal("result"))):
            if kept.get(name) != number:
                found.append(f"lost: the result of {name}, try {number}")
        for (name, number), count in Counter((name, number) for name, number, _ in self.journal("began")).items():
            if count > 1 or int(number) > int(kept.get(name, number)):
                found.append(f"repeated: {name}, try {number}")
        for name, number in kept.items():
            run_id, task_id, index = name.split("/")
            path = f"/dags/load/dagRuns/{run_id}/taskInstances/{task_id}/xcomEntries"
            values = [server.request("GET", f"{path}/{key}", map_index=index) for key in ("return_value", "pushed")]
            if [str(reply.json().get("value")) for reply in values] != [f"{name} {number}", number]:
                found.append(f"lost: the XComs of {name}, try {number}")

        def consumers():
            by_source = defaultdict(set)
            for source, run_id in self.journal("consumed"):
                by_source[source].add(run_id)
            return by_source

        with contextlib.suppress(TimeoutError):
            until("the consumer", lambda: found or consumers().keys() >= runs.keys())
        counts = {source: len(run_ids) for source, run_ids in consumers().items()}
        found += [f"consumed {counts.get(run, 0)} times: the event of {run}" for run in runs if counts.get(run) != 1]
        if "Traceback" in server.output():
            found.append("a traceback in the server's log")
        return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the server is stopped too.
    database = scratch_postgres() if options.postgres else contextlib.nullcontext()
    with database as url, Server(database_url=url) as server:
        campaign = Campaign(server)
        campaign.kill_at_random(options.kills, options.seed)
        complaints = campaign.complaints()
        attempts, results = (
            len(campaign.journal("began")),
            len(campaign.shown | {*map(tuple, campaign.journal("result"))}),
        )
        print(f"{campaign.kills.total()} kills: {', '.join(f'{role} {campaign.kills[role]}' for role in ROLES)}")
        print(f"{len(campaign.accepted)} runs, {attempts} attempts, {results} acknowledged results")
        if complaints:
            sys.exit("\n".join(complaints))
        print("None was lost or repeated, and no attempts overlapped.")


if __name__ == "__main__":
    main()
