from integration.faults.support import GATED
from tests.support.server import until

# A file that reads a Variable is parsed again and again, as long as the server runs.
RESTLESS = f"""{GATED}
from airflow.sdk import Variable
note("parsed", Variable.get("missing", default=""))
"""


def test_the_parses_of_hours_of_idleness_leave_nothing_behind(new_server):
    server = new_server(settings={"dag_processor.min_file_process_interval": 0.001})
    server.start()
    server.add_dag("gated", RESTLESS)

    def usage_after(parses):
        until(f"{parses} parses", lambda: len(server.lines("parsed")) >= parses, 120)
        parent, *others = server.processes()
        lasting = [each for each in parent.children() if each.name() != "tw-api"]
        lasting.append(next(each for each in others if each.name() == "tw-worker"))
        return len(others), sum(each.num_fds() for each in lasting), sum(each.memory_info().rss for each in lasting)

    before, after = usage_after(50), usage_after(290)  # Two hours' worth, at the usual interval.
    growth = [later - earlier for earlier, later in zip(before, after, strict=True)]
    assert growth[0] <= 5 and growth[1] <= 20 and growth[2] < 4 * 2**20, growth
