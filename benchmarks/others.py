"""Time the chain of bench.py on Prefect and Dagster, each with its state in PostgreSQL.

    python -m benchmarks.others PREFECT_PYTHON DAGSTER_PYTHON

A figure is the median of three runs, started from a process that has loaded the chain and run it once. Neither waits
for a scheduler, as Tradewind and Airflow do. Beside each figure stands how many processes its tasks ran in.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from acceptance.engine import free_port, scratch_postgres, wait_for
from acceptance.fleet import Programs, is_listening

HEADER = """
import os, statistics, time
HOPS = 30

def work(n):
    with open("witness", "a") as file:
        file.write(f"{n} {os.getpid()}\\n")
    return n + 1

def measure(name, run):
    times = []
    for _ in range(4):
        open("witness", "w").close()
        began = time.perf_counter()
        run()
        times.append(time.perf_counter() - began)
        steps, processes = zip(*map(str.split, open("witness")))
        assert steps == tuple(map(str, range(HOPS)))
    print(f"{name}: {statistics.median(times[1:]) * 1e3 / HOPS:.1f} ms per hop, in {len(set(processes))} processes")
"""
PREFECT = """
import prefect
step = prefect.task(work)

@prefect.flow
def chain():
    value = 0
    for _ in range(HOPS):
        value = step(value)

measure(f"Prefect {prefect.__version__}", chain)
"""
DAGSTER = """
import dagster

@dagster.op
def step(n: int):
    return work(n)

@dagster.job
def chain():
    value = step.alias("first")()
    for _ in range(HOPS - 1):
        value = step(value)

def run(execution):
    config = {"execution": {"config": execution}, "ops": {"first": {"inputs": {"n": 0}}}}
    config["loggers"] = {"console": {"config": {"log_level": "ERROR"}}}
    with dagster.execute_job(dagster.reconstructable(chain), instance, run_config=config) as result:
        assert result.success

if __name__ == "__main__":
    instance, name = dagster.DagsterInstance.get(), f"Dagster {dagster.__version__}"
    preload = {"preload_modules": ["__main__", "dagster", "dagster_postgres"]}
    measure(f"{name}, from a fork server", lambda: run({"multiprocess": {"start_method": {"forkserver": preload}}}))
    measure(f"{name}, in process", lambda: run({"in_process": {}}))
"""


def run_chain(python, home, source, env):
    (home / "chain.py").write_text(HEADER + source)
    done = subprocess.run([python, "chain.py"], cwd=home, env=env, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def prefect(python, home, url):
    port, programs = free_port(), Programs(home)
    settings = {
        "HOME": home,
        "API_URL": f"http://127.0.0.1:{port}/api",
        "SERVER_DATABASE_CONNECTION_URL": url.replace("postgresql:", "postgresql+asyncpg:"),
        "SERVER_ANALYTICS_ENABLED": False,
        "CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": False,
        "SERVER_UI_ENABLED": False,
        "LOGGING_LEVEL": "WARNING",
    }
    env = os.environ | {f"PREFECT_{name}": str(value) for name, value in settings.items()}
    programs.commands["server"] = [python, "-m", "prefect", "server", "start", "--port", str(port)], env
    programs.start("server")
    try:
        wait_for("Prefect's server", lambda: is_listening(port), 240)
        run_chain(python, home, PREFECT, env)
    finally:
        programs.close()


def dagster(python, home, url):
    storage = f"storage: {{postgres: {{postgres_url: '{url}'}}}}"
    (home / "dagster.yaml").write_text(f"telemetry: {{enabled: false}}\n{storage}\n")
    run_chain(python, home, DAGSTER, os.environ | {"DAGSTER_HOME": str(home)})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prefect", type=os.path.abspath)
    parser.add_argument("dagster", type=os.path.abspath)
    args = parser.parse_args()
    for measure, python in [(prefect, args.prefect), (dagster, args.dagster)]:
        with scratch_postgres() as url, tempfile.TemporaryDirectory() as home:
            measure(python, Path(home), url)


if __name__ == "__main__":
    main()
