"""Which libraries are imported ahead of a DAG file, and how often."""

import pytest

from tests.support.server import Server, until
from tradewind.parsing.libraries import Libraries

NOTE = "import os\nprint(__name__, os.environ.get('TUNING'), file=open(os.environ['SCRATCH'] + '/imports', 'a'))\n"
THREAD = (
    "import threading, time\nhelper = threading.Thread(target=time.sleep, args=[600], daemon=True)\nhelper.start()\n"
)
DAG = "from airflow.sdk import DAG, task\nwith DAG({!r}):\n    task(lambda: {}, task_id='a')()\n"


@pytest.fixture(scope="module")
def server():
    with Server() as own:
        own.env["PYTHONPATH"] = str(own.home / "library")
        for module in ("slow/one", "slow/two", *(f"wide/m{n}" for n in range(6))):
            own.write(f"library/airflow/providers/{module}.py", NOTE)
        own.write("library/airflow/providers/tuned.py", "import os\nTUNING = os.environ.get('TUNING')")
        own.write("library/airflow/providers/threaded.py", THREAD)
        own.write("dags/shared.py", "from airflow.providers.slow import two")
        for n in range(12):
            line = "import airflow.providers.slow.one" if n % 2 else "import shared"
            own.write(f"dags/slow_{n}.py", f"{line}\n{DAG.format(f'slow_{n}', 1)}")
        own.start()
        yield own


def imports_of(server, package):
    return sorted(line.split()[0].rpartition(".")[2] for line in server.lines("imports") if package in line)


def test_files_share_one_import_of_a_provider_from_their_first_parse_to_their_tasks(server):
    until("the DAGs", lambda: server.api("GET", "/dags")["total_entries"] >= 12)
    assert [server.trigger(f"slow_{n}").wait().state for n in (0, 1)] == ["success"] * 2
    assert imports_of(server, "slow") == ["one", "two"]


def test_more_sets_of_imports_than_templates_stop_replacing_each_other(server):
    for n in range(6):
        server.add_dag(f"wide_{n}", f"if True:\n    import airflow.providers.wide.m{n}\n{DAG.format(f'wide_{n}', 1)}")
    counts = []
    for _ in range(3):
        assert [server.trigger(f"wide_{n}").wait().state for n in range(6)] == ["success"] * 6
        counts.append(len(imports_of(server, "wide")))
    assert counts[2] == counts[1]


def test_a_file_that_changes_the_environment_is_parsed_without_a_template(server):
    source = "import os\nos.environ['TUNING'] = 'on'\nfrom airflow.providers.tuned import TUNING\n"
    server.add_dag("tuned", f"{source}from airflow.sdk import DAG\ndag = DAG('tuned', description=TUNING)")
    assert server.api("GET", "/dags/tuned")["description"] == "on"


def test_a_library_keeps_the_thread_that_it_starts_when_imported(server):
    source = f"from airflow.providers.threaded import helper\n{DAG.format('threaded', 'helper.is_alive()')}"
    assert server.run("threaded", source).xcom("a") is True


def test_a_package_is_guessed_once_it_is_known_to_be_slow():
    libraries = Libraries()
    libraries.read("dags/a.py", b"import pendulum\r\nfrom google.cloud import bigquery\r\n")
    libraries.read("dags/b.py", b"import google.auth\ndef f():\n    import google.lazy\n")
    assert libraries.guess("dags/a.py") == ()
    libraries.learn(["google.auth"])
    assert libraries.guess("dags/a.py") == ("google.auth", "google.cloud", "google.cloud.bigquery")
    libraries.read("dags/a.py", b"")
    assert libraries.guess("dags/b.py") == ("google.auth",)
