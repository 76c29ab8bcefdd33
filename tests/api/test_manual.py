import re
from pathlib import Path

from tradewind.api.app import all_routes

PAGE = Path(__file__).parents[2] / "docs" / "api-operations.md"
SHORT = {"TASK": "RUN/taskInstances/{}", "RUN": "DAG/dagRuns/{}", "DAG": "/dags/{}"}


def plain(path):
    return re.sub(r"\{.*?\}", "{}", path)


def listed_operations(prefix="/api/v2"):
    """Whether each is served."""
    table, found = PAGE.read_text().partition(f"under `{prefix}`")[2].partition("\n\n")[0], {}
    for path, methods, served in re.findall(r"^\| `(.+?)` \| (.+?) \| (Yes|No)", table, re.MULTILINE):
        for short, long in SHORT.items():
            path = path.replace(short, long)
        found |= {(method, plain(prefix + path)): served == "Yes" for method in methods.split(", ")}
    return found


def test_the_manual_says_which_operations_are_served():
    served = {(route.method, plain(route.path)): route.options.get("status", 200) < 400 for route in all_routes()}
    listed = listed_operations()
    assert (len(listed), sum(listed.values())) == (134, 132)
    assert listed == {operation: served.get(operation) for operation in listed}
    assert listed_operations("/api/v1") == {key: True for key in served if key[1].startswith("/api/v1/")}
