import json
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.specs.test_patterns import INGEST
from tests.specs.test_twins import EVERYTHING
from tradewind import dag_from_spec
from tradewind.sdk.serialize import serialize_dag
from tradewind.specs import checking, timing, words
from tradewind.specs.documents import only_document, read_documents
from tradewind.specs.problems import SpecError
from tradewind.specs.values import MARKERS

SPEC = {"description": "Café ☕ \U0001f600", "schedule": "@daily", "tasks": [{"id": "a", "bash": "echo a\necho b\n"}]}
AS_YAML = (
    f"description: {SPEC['description']}\nschedule: '@daily'\ntasks:\n- id: a\n  bash: |\n    echo a\n    echo b\n"
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("job.dag.yaml", f"---\n# A job.\n{AS_YAML}...\n"),
        ("job.dag.yml", json.dumps(SPEC, ensure_ascii=False)),
        ("job.dag.json", json.dumps(SPEC, indent="\t")),
    ],
)
def test_files_as_they_are_saved(folder, name, text, newline, encoding):
    dag = folder.dag(text.replace("\n", newline).encode(encoding), name)
    assert serialize_dag(dag) == serialize_dag(folder.dag(AS_YAML))
    assert dag["a"].bash_command == "echo a\necho b\n"


def doubling(first, step):
    return "\n".join([first, *(step.format(n=n + 1, m=n) for n in range(40))])


TOO_MUCH = {
    "large.dag.yaml": "a: " + "x" * 2**24,
    "many.dag.yaml": "a: [" + "1," * 500_000 + "]",
    "many.dag.json": "[" + "{}," * 340_000 + "1]",
    "deep.dag.yaml": "[" * 500_000,
    "indented.dag.yaml": "- " * 500_000,
    "deep.dag.json": "[" * 500_000,
    "aliases.dag.yaml": doubling("a0: &a0 [x]", "a{n}: &a{n} [*a{m}, *a{m}]"),
    "merges.dag.yaml": doubling("a0: &a0 {x: 1}", "a{n}: &a{n} {{<<: [*a{m}, *a{m}]}}"),
    "texts.dag.yaml": f"a: &a {'x' * 500_000}\nb: [{'*a,' * 50_000}]",
    "extends.dag.yaml": doubling(
        "tasks: [{id: a, extends: t19}]\ntemplates:\n t0: {}", " t{n}: {{extends: [t{m}, t{m}]}}"
    ),
    "square.dag.yaml": f"pattern: square\nitems: [{'1,' * 5000}]",
}
MEASURE = """
import json, resource, sys, time
from tradewind.local.specs import validate
for path in sys.argv[1:]:
    began = time.process_time()
    problems = validate([path]).problems
    print(json.dumps([path, problems[0].message, time.process_time() - began]))
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def test_too_much_is_refused_within_a_second_and_200_mib(folder):
    square = "{id: a, for_each: <<items>>, params: {all: <<items>>}}"
    folder.write("square.pattern.yaml", f"inputs: {{items: array}}\ndag: {{tasks: [{square}]}}")
    paths = [folder.write(name, text.encode()) for name, text in TOO_MUCH.items()]
    *lines, kib = subprocess.check_output([sys.executable, "-c", MEASURE, *paths], text=True).splitlines()
    assert len(lines) == len(paths)
    for path, message, cpu_seconds in map(json.loads, lines):
        assert any(limit in message for limit in ("1 MiB", "100,000 values", "50 deep")), path
        assert cpu_seconds < 1, path
    assert int(kib) < 200 * 1024


WORDS = [
    *words.DAG_WORDS, *words.DAG_ARGUMENTS, *words.TASK_WORDS, *words.TASK_ARGUMENTS, *words.CHECK_WORDS, *MARKERS,
    *timing.RULE_WORDS, *timing.DEADLINE_WORDS, "cron", "assets", "any", "key", "map", "for_each", "type", "default",
    "items", "properties", "$copy_of",
]  # fmt: skip
# No text may name something to call, since a spec does call what it names.
TEXTS = st.sampled_from([*WORDS[:20], "", "5m", "weekdays", "a://b", "{{", "<<item>>", "<<tables>>", "open", "each"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS | st.text("a .-/{}<>$\0\né1", max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3),
    max_leaves=5,
)
shares_a_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def collections_in(value):
    if isinstance(value, dict | list):
        yield value
        for each in value.values() if isinstance(value, dict) else value:
            yield from collections_in(each)


def damaged(text, data):
    document = json.loads(json.dumps(only_document(text.replace(" jobs.", " tests.specs.jobs."), "a.yaml")))
    part = data.draw(st.sampled_from(list(collections_in(document))))
    if isinstance(part, dict):
        part[data.draw(st.sampled_from(list(part) or WORDS) | st.sampled_from(WORDS))] = data.draw(VALUES)
    else:
        part.append(data.draw(VALUES))
    return json.dumps(document).encode()


def loads_or_is_refused(path):
    try:
        assert checking.serialize(dag_from_spec(path)).tasks is not None
    except SpecError as error:
        assert all(problem.message and problem.at.line >= 1 for problem in error.problems)


@shares_a_folder
@given(st.data())
def test_no_change_to_a_spec_gives_a_traceback(folder, data):
    folder.write("query.sql", "SELECT 1")
    loads_or_is_refused(folder.write("job.dag.json", damaged(EVERYTHING, data)))


@shares_a_folder
@given(st.data(), st.booleans())
def test_no_change_to_a_pattern_or_its_job_gives_a_traceback(folder, data, in_pattern):
    job = '{"pattern": "ingest", "source": "pos", "tables": [{"name": "a"}]}'
    folder.write("ingest.pattern.yaml", damaged(INGEST, data) if in_pattern else INGEST)
    loads_or_is_refused(folder.write("job.dag.json", job if in_pattern else damaged(job, data)))


PIECES = [
    *"-:,[]{}&*!|>'\"#%@`?\\\n\r\t \0\x85a1.",
    "- ",
    ": ",
    "<<: ",
    "&a ",
    "*a",
    "---\n",
    "!!int ",
    "\\ud800",
    "0x_",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["a.yaml", "a.json"]), st.sampled_from("12"))
def test_no_text_gives_a_traceback(text, name, minor):
    try:
        assert isinstance(read_documents(text, name, f"1.{minor}"), list)
    except SpecError as error:
        assert error.problems[0].suggestion
