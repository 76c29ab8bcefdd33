"""Specs in a running server's folder."""

import json
import shutil
import time

import msgspec
import pytest
from msgspec.structs import replace

from tests.support import simulation
from tests.support.server import Server, until
from tradewind.parsing import folders
from tradewind.parsing.processor import Processor


@pytest.fixture(scope="module")
def server():
    with Server() as own:
        own.start()
        yield own


def dags(server, prefix):
    rows = server.collection("/dags", "dags", dag_id_pattern=prefix)
    return {row["dag_id"]: row for row in rows if row["dag_id"].startswith(prefix)}


def sound(server, prefix):
    return {name for name, row in dags(server, prefix).items() if not row["has_import_errors"]}


def test_breaking_one_of_200_changes_nothing_for_the_others(server):
    dag = {"dag_id": "many_<<n>>", "tasks": [{"id": "a", "bash": "echo <<n>>"}]}
    server.write(
        "dags/many.pattern.json", json.dumps({"claims": "many/*.json", "inputs": {"n": "integer"}, "dag": dag})
    )
    for n in range(200):
        server.write(f"dags/many/{n}.json", json.dumps({"n": n}))
    until("200 DAGs", lambda: len(sound(server, "many_")) == 200, 90)
    run, before = server.trigger("many_7").wait(), dags(server, "many_")
    server.write("dags/many/7.json", '{"n": 7,}')
    until("the error", lambda: len(sound(server, "many_")) == 199)
    after = dags(server, "many_")
    assert [name for name in before if before[name] != after[name]] == ["many_7"]
    assert "many/7.json:1:" in server.import_errors()["many/7.json"]
    assert run.state == "success"
    assert server.trigger("many_8").wait().xcom("a") == "8"
    server.write("dags/many/7.json", '{"n": 7}')
    until("the mending", lambda: len(sound(server, "many_")) == 200)
    shutil.rmtree(server.dags / "many")
    until("their removal", lambda: not dags(server, "many_"))


def test_a_spec_that_has_never_parsed_is_listed_as_broken(server):
    server.write("dags/never.pattern.yaml", "{inputs: {a: string, n: integer}, dag: {dag_id: never_<<a>>, tasks: []}}")
    server.write("dags/never/job.yaml", "pattern: never\na: job\nn: many")
    server.write("dags/never/named.dag.yaml", "dag_id: never_named\ntasks: [")
    server.write("dags/never/never_stem.dag.yaml", "tasks: [{id: a, call: no.such}]")
    until("the DAGs", lambda: dags(server, "never_").keys() == {"never_job", "never_named", "never_stem"})
    assert not sound(server, "never_")
    assert server.status("POST", "/dags/never_stem/dagRuns", {"logical_date": None}) == 400
    assert server.status("GET", "/dags/never_stem/details") == 200

    server.write("dags/never/never_stem.dag.yaml", "is_paused_upon_creation: true\ntasks: [{id: a}]")
    server.write("dags/never/rival.dag.yaml", "dag_id: never_named\ntasks: [{id: a}]")
    until("the sound ones", lambda: sound(server, "never_") == {"never_stem", "never_named"})
    assert dags(server, "never_")["never_stem"]["is_paused"]
    assert server.api("GET", "/dags/never_stem/dagVersions")["total_entries"] == 1


def test_a_file_that_gave_a_dag_stays_a_spec(server):
    server.write("dags/stays.yaml", "$schema: tradewind/v1\ndag_id: stays\ntasks: [{id: a}]")
    server.wait_for_dag("stays")
    server.write("dags/stays.yaml", "")
    until("the error", lambda: "stays.yaml" in server.import_errors())
    assert dags(server, "stays")["stays"]["has_import_errors"]


@pytest.mark.parametrize("keeps_cache", [True, False])
def test_a_run_in_flight_finishes_as_it_began(server, keeps_cache):
    name = f"flight_{keeps_cache}"
    files = {
        f"{name}.pattern.yaml": f"""
            claims: [{name}/*.json]
            inputs: {{word: string}}
            dag:
              dag_id: {name}
              tasks:
                - {{id: wait, bash: "until [ -e $SCRATCH/{name} ]; do sleep 0.02; done"}}
                - {{id: say, needs: wait, bash: {{$t: {{$f: say.sh}}}}, params: {{word: <<word>>}}}}
        """,
        "say.sh": "echo {{ params.word }} {{ task.owner }} {{ task.retries }}",
        "defaults.yaml": "default_args: {owner: before}",
        "job.json": '{"word": "hello"}',
    }
    for file, text in files.items():
        server.write(f"dags/{name}/{file}", text)
    until("the DAG", lambda: sound(server, name))
    run = server.trigger(name).wait_task("wait", "running")
    for file in files:
        server.write(f"dags/{name}/{file}", "{ broken")
    server.write(f"dags/{name}/defaults.yml", "default_args: {retries: 5}")
    until("the error", lambda: not sound(server, name))
    if not keeps_cache:
        shutil.rmtree(server.home / "cache")
    (server.scratch / name).touch()
    assert run.wait().xcom("say") == "hello before 0"


def test_a_shared_file_has_exactly_its_users_parsed_again(server):
    task = "tasks: [{id: a}]"
    files = {
        "shared/use.pattern.yaml": f"dag: {{dag_id: use_pattern, {task}}}",
        "shared/use.calendar.yaml": "{base: weekdays, closed: [{file: days.txt}]}",
        "shared/days.txt": "2027-03-01",
        "a/pattern.yaml": "pattern: use",
        "a/use_calendar.dag.yaml": f"schedule: {{business_day: every, calendar: use}}\n{task}",
        "b/use_sql.dag.yaml": f"doc_md: {{$f: query.sql}}\n{task}",
        "b/query.sql": "SELECT 1",
        "b/c/use_nothing.dag.yaml": task,
    }
    for file, text in files.items():
        server.write(f"dags/use/{file}", text)
    until("the DAGs", lambda: len(sound(server, "use_")) == 4)
    rounds = iter(range(100))

    def settled():
        """Parses go in order, so all that were due have been started by the time that a later one is stored."""
        for _ in range(2):
            marker = f"marker_{next(rounds)}"
            server.write("dags/marker.dag.yaml", f"dag_id: {marker}\n{task}")
            server.wait_for_dag(marker)
        return {name: row["last_parsed_time"] for name, row in dags(server, "use_").items()}

    def check(file, text, *users):
        before = settled()
        server.write(f"dags/use/{file}", text) if text else (server.dags / "use" / file).unlink()
        changed = lambda now: {name for name in now if now[name] != before[name]}  # noqa: E731
        until(f"the users of {file}", lambda: changed(settled()) >= set(users))
        assert changed(settled()) == set(users)

    check("shared/use.pattern.yaml", f"dag: {{dag_id: use_pattern, tags: [a], {task}}}", "use_pattern")
    check("a/use.pattern.yaml", f"dag: {{dag_id: use_pattern, tags: [near], {task}}}", "use_pattern")
    assert dags(server, "use_")["use_pattern"]["tags"][0]["name"] == "near"
    check("a/use.pattern.yaml", None, "use_pattern")
    check("shared/use.calendar.yaml", "{weekend: [sun], closed: [{file: days.txt}]}", "use_calendar")
    check("shared/days.txt", "2027-03-02", "use_calendar")
    check("b/query.sql", "SELECT 2", "use_sql")
    check("b/defaults.yaml", "tags: [b]", "use_sql", "use_nothing")
    check("b/defaults.yaml", "tags: [c]", "use_sql", "use_nothing")
    check("b/defaults.yaml", None, "use_sql", "use_nothing")


def test_a_spec_that_a_stub_loads_is_left_to_it(server):
    server.write("dags/stub/kept.dag.yaml", "tasks: [{id: a, bash: echo kept}]")
    server.write(
        "dags/stub/reader.py",
        "import pathlib  # tradewind dag\npathlib.Path(__file__).with_name('kept.dag.yaml').read_text()",
    )
    server.wait_for_dag("kept")
    stub = server.write(
        "dags/stub/stub.py", "from tradewind import dag_from_spec\ndag = dag_from_spec('kept.dag.yaml')"
    )
    until("the stub", lambda: dags(server, "kept")["kept"]["fileloc"] == str(stub))
    assert server.trigger("kept").wait().xcom("a") == "kept"
    assert not [file for file in server.import_errors() if file.startswith("stub/")]
    stub.unlink()
    until("the spec", lambda: dags(server, "kept").get("kept", {}).get("fileloc", "").endswith(".yaml"))


def test_a_dag_factory_file_that_a_loader_reads_is_left_to_it(server):
    text = "factory_dag:\n  tasks:\n    a: {operator: tradewind.EmptyOperator}"
    loader = """
        import pathlib
        from tradewind import DAG
        dag = DAG(pathlib.Path(__file__).with_name("jobs.yml").read_text().partition(":")[0])
    """
    server.write("dags/factory/jobs.yml", text)
    until("the file", lambda: dags(server, "factory_"))
    path = server.write("dags/factory/loader.py", loader)
    until("the loader", lambda: dags(server, "factory_").get("factory_dag", {}).get("fileloc") == str(path))
    assert not [file for file in server.import_errors() if file.startswith("factory/")]


def test_jobs_follow_their_pattern_as_it_comes_and_goes(new_server):
    server = new_server()
    pattern = "claims: [jobs/*.json]\ninputs: {id: string}\ndag: {dag_id: <<id>>, tasks: [{id: a}]}"
    server.write("dags/jobs/a.json", '{"id": "job_claimed"}')
    server.write("dags/b.yaml", "pattern: p\nid: job_named")
    server.write("dags/job_large.dag.yaml", "#" * 2**21)
    server.start()
    until("the large one", lambda: dags(server, "job_"))
    assert list(server.import_errors()) == ["job_large.dag.yaml"]
    assert "over 1 MiB" in server.import_errors()["job_large.dag.yaml"]
    file = server.write("dags/p.pattern.yaml", pattern)
    until("the jobs", lambda: sound(server, "job_") == {"job_claimed", "job_named"})
    server.kill()
    file.unlink()
    server.start()
    until("their errors", lambda: len(server.import_errors()) == 3)
    assert (len(dags(server, "job_")), sound(server, "job_")) == (3, set())
    server.write("dags/elsewhere/p.pattern.yaml", pattern)
    until("the jobs again", lambda: sound(server, "job_") == {"job_claimed", "job_named"})


def test_after_a_restart_the_latest_edit_is_parsed_first(sim, store, settings, monkeypatch):
    monkeypatch.setattr(folders, "_SETTLED_NS", -(10**9))
    sim.add(simulation.dag("known", simulation.task("a")))
    settings.code_folders["dags"].mkdir()
    for name in "azm":
        time.sleep(0.02)
        (settings.code_folders["dags"] / f"{name}.dag.yaml").write_text("tasks: [{id: a}]")
    processor = Processor(store, replace(settings, core=replace(settings.core, load_examples=False)))
    processor.scan()
    assert [msgspec.msgpack.decode(start.job)["file"] for start in processor.step([])] == [
        "dags/m.dag.yaml",
        "dags/z.dag.yaml",
    ]


def test_an_attempt_neither_reads_yaml_nor_validates(server):
    server.write(
        "dags/probe.py", "import sys\ndef loaded():\n    return sorted({'yaml', 'jsonschema'} & sys.modules.keys())"
    )
    server.write("dags/probe.pattern.yaml", "dag: {dag_id: probe, tasks: [{id: a, call: probe.loaded}]}")
    server.write("dags/probe.yaml", "pattern: probe")
    until("the DAG", lambda: sound(server, "probe"))
    assert server.trigger("probe").wait().xcom("a") == []
