"""What a running server makes of the files in its DAGs folder."""

import os

import pytest

from tests.support.server import Server, until

HEAD = "from airflow.sdk import DAG, task\n"


@pytest.fixture(scope="module")
def server():
    with Server({"core.dagbag_import_timeout": 2, "dag_processor.min_file_process_interval": 0.3}) as own:
        own.start()
        yield own


def described(dag_id, description="''", first=""):
    return f"{HEAD}{first}\nDAG({dag_id!r}, description={description}).__enter__().__exit__(None, None, None)\n"


def wait_for_description(server, dag_id, text):
    server.wait_for_dag(dag_id)
    until(f"{dag_id} to say {text}", lambda: server.api("GET", f"/dags/{dag_id}")["description"] == text)


def listed(server, prefix):
    return sorted(row["dag_id"] for row in server.collection("/dags", "dags") if row["dag_id"].startswith(prefix))


def versions(server, dag_id):
    return server.api("GET", f"/dags/{dag_id}/dagVersions")["total_entries"]


def test_each_way_of_failing_is_an_import_error_with_file_and_line_for_that_file_alone(server):
    failures = {
        "raises": ("raise KeyError('no such')", "KeyError: 'no such'"),
        "syntax": ("def broken(:", "SyntaxError"),
        "calendar": (
            "from tradewind import CalendarSchedule as S; d = DAG('c', schedule=S(day=0, roll='skip', calendar='FI'))",
            "\nInvalid: `day` takes",
        ),
        "decorated": ("import tradewind; tradewind.dag('c', schedule='0 25 * * *')(lambda: 0)()", "cron expression"),
        "hangs": ("import time; time.sleep(600)", "dagbag_import_timeout"),
        "spins": ("import re; re.match('(a*)*b', 'a' * 99)", "dagbag_import_timeout"),
        "exits": ("import sys; sys.exit(0)", "exits while it is imported"),
        "quits": ("import os; os._exit(3)", "exited with code 3"),
        "crashes": ("import ctypes; ctypes.string_at(0)", "SIGSEGV"),
    }
    for name, (line, _) in failures.items():
        server.write(f"dags/fail_{name}.py", f"{HEAD}\n{line}\n")
    server.add_dag("fail_not", described("fail_not"))
    assert "fail_hangs.py" not in server.import_errors(), "the good file had to wait for the one that hangs"
    until("all errors", lambda: {f"fail_{name}.py" for name in failures} <= server.import_errors().keys())
    errors = server.import_errors()
    for name, (_, message) in failures.items():
        assert f'File "{server.dags}/fail_{name}.py", line 3' in errors[f"fail_{name}.py"]
        assert message in errors[f"fail_{name}.py"]
        (server.dags / f"fail_{name}.py").unlink()
    until("the errors to go with their files", lambda: not any(n.startswith("fail_") for n in server.import_errors()))


def test_a_broken_dag_stays_listed_and_a_deleted_one_keeps_its_history(server):
    good = f"{HEAD}with DAG('mended'):\n    task(lambda: 1, task_id='a')()\n"
    run = server.run("mended", good)
    server.write("dags/mended.py", good + "oops")
    until("the error", lambda: server.api("GET", "/dags/mended")["has_import_errors"])
    assert server.status("POST", "/dags/mended/dagRuns", {"logical_date": None}) == 400
    assert listed(server, "mended") == ["mended"]
    (server.dags / "mended.py").unlink()
    until("it to go stale", lambda: not listed(server, "mended"))
    assert run.state == "success"
    server.write("dags/mended.py", good)
    until("it to come back", lambda: listed(server, "mended"))
    assert (server.trigger("mended").wait().state, versions(server, "mended")) == ("success", 1)


def test_of_two_files_with_one_id_the_second_is_reported_and_takes_over_when_the_first_goes(server):
    server.add_dag("twin", described("twin", "'first'"))
    server.write("dags/twin_copy.py", described("twin", "'second'"))
    error = until("the clash", lambda: server.import_errors().get("twin_copy.py"))
    assert f"already defined in {server.dags}/twin.py" in error
    assert server.api("GET", "/dags/twin")["description"] == "first"
    (server.dags / "twin.py").unlink()
    wait_for_description(server, "twin", "second")
    assert "twin_copy.py" not in server.import_errors()


def test_a_file_is_parsed_again_when_what_it_read_changes_and_only_then(server):
    server.write("dags/deps/helper.py", "WORD = 'one'")
    server.write("dags/deps/data/a.txt", "a")
    reads = "from deps.helper import WORD; from pathlib import Path; data = Path(__file__).parent / 'deps/data'"
    text = "WORD + ''.join(sorted(file.read_text() for file in data.glob('*.txt')))"
    server.add_dag("reader", described("reader", text, reads))
    server.add_dag("bystander", described("bystander"))
    parsed_at = server.api("GET", "/dags/bystander")["last_parsed_time"]
    for path, content, expected in [
        ("helper.py", "WORD = 'two'", "twoa"),
        ("data/a.txt", "x", "twox"),
        ("data/b.txt", "y", "twoxy"),
    ]:
        server.write(f"dags/deps/{path}", content)
        wait_for_description(server, "reader", expected)
    assert server.api("GET", "/dags/bystander")["last_parsed_time"] == parsed_at


def test_a_file_that_reads_a_variable_follows_it_and_the_clock_makes_no_new_version(server):
    first = "from airflow.sdk import Variable; from datetime import datetime"
    text = (
        "Variable.get('mood', 'none'), start_date=datetime.now(), tags={'a', 'b', 'c'}, params={'at': repr(object())}"
    )
    server.add_dag("moody", described("moody", text, first))
    server.api("POST", "/variables", {"key": "mood", "value": "calm"})
    wait_for_description(server, "moody", "calm")
    assert versions(server, "moody") == 1
    (server.dags / "moody.py").unlink()


def test_a_missing_helper_mends_its_user_by_appearing(server):
    server.write("dags/early.py", described("early", first="import late_helper"))
    until("the error", lambda: "early.py" in server.import_errors())
    server.write("dags/late_helper.py", "")
    until("the DAG", lambda: listed(server, "early"))


def test_ignore_files_apply_at_once_and_ignored_modules_stay_importable(server):
    server.write("dags/ignoring/.airflowignore", "drafts/\n*_old.py\n!keep_old.py\n")
    for name in ("drafts/a", "b_old", "keep_old"):
        server.write(f"dags/ignoring/{name}.py", described(f"ignoring_{name[-5:].replace('/', '_')}"))
    server.write("dags/ignoring/drafts/lib.py", "")
    server.add_dag("ignoring_z", described("ignoring_z", first="import ignoring.drafts.lib"))
    until("the kept file", lambda: listed(server, "ignoring") == ["ignoring_p_old", "ignoring_z"])
    server.write("dags/ignoring/.airflowignore", "keep*\ndrafts\n")
    until("the new rules", lambda: listed(server, "ignoring") == ["ignoring_b_old", "ignoring_z"])


def test_a_file_as_windows_saves_it(server):
    (server.dags / "windows.py").write_bytes(described("windows", "'café'").replace("\n", "\r\n").encode("utf-8-sig"))
    wait_for_description(server, "windows", "café")


def test_a_folder_swapped_by_a_link_is_followed(new_server):
    server = new_server()
    server.dags.rmdir()
    for release in ("v1", "v2"):
        server.write(f"{release}/linked.py", described("linked", repr(release)))
    server.dags.symlink_to("v1")
    server.start()
    wait_for_description(server, "linked", "v1")
    (server.home / "next").symlink_to("v2")
    os.replace(server.home / "next", server.dags)
    wait_for_description(server, "linked", "v2")
    server.write("v2/linked.py", described("linked", "'edited'"))
    wait_for_description(server, "linked", "edited")


def test_a_file_is_not_parsed_while_it_is_half_written(server):
    server.add_dag("slowly", described("slowly", "'old'"))
    with open(server.dags / "slowly.py", "w") as file:
        print(described("slowly", "'half'"), file=file, flush=True)
        server.add_dag("meanwhile", described("meanwhile"))
        file.write("DAG.__doc__")
    wait_for_description(server, "slowly", "half")
    assert versions(server, "slowly") == 2
