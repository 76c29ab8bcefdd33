"""No secret is stored or shown in clear."""

import json

from hypothesis import given
from hypothesis import strategies as st

from tradewind.executors import reports
from tradewind.executors.output import Output
from tradewind.model.masking import Masker
from tradewind.model.requests import Started
from tradewind.sdk.display import displayed

SECRET = "s3cr3t-p@ss/word"
DAG = """
import logging, os, subprocess, sys, time
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, Connection, Param, task

PASSWORD = "{{ conn.leaky.password }}"
AT_PARSE = Connection.get("leaky").password
SHOWN = {"doc_md": AT_PARSE, "params": {"p": Param(AT_PARSE, minLength=8)}}
with DAG("leaky", default_args={"api_key": "S3CR3T".lower()}, **SHOWN):
    @task
    def output():
        connection = Connection.get("leaky")
        password = connection.password
        print("print", password)
        logging.getLogger("library").warning("logging %s", password)
        subprocess.run(["sh", "-c", 'echo "child $0" >&2', password])
        for piece in ("split ", password[:7], password[7:], "\\n"):
            os.write(1, piece.encode())
            time.sleep(0.02)
        print("uri", connection.get_uri())
        print(connection.extra_dejson["private_key"])
        raise ValueError(f"error {password}")

    @task
    def templated(text, nested, long):
        pass

    output()
    templated(f"<{PASSWORD}>", {"deep": [{"down": PASSWORD}]}, "x" * 4085 + PASSWORD + "y" * 99)
    BashOperator(task_id="raises", bash_command="{{ macros.datetime.fromisoformat(conn.leaky.password) }}")
"""


def test_a_secret_reaches_no_log_reply_or_stored_file(new_server):
    server = new_server()
    server.start()
    extra = json.dumps({"private_key": "-----BEGIN KEY-----\ns3cr3t-first-line\ns3cr3t-second-line\n"})
    connection = {"connection_id": "leaky", "conn_type": "generic", "host": "h", "login": "u", "extra": extra}
    server.api("POST", "/connections", connection | {"password": SECRET})
    run = server.run("leaky", DAG)
    assert run.states() == {"output": "failed", "raises": "failed", "templated": "success"}
    for line in ("print ***", "logging ***", "child ***", "split ***", "u:***@h", "ValueError: error ***"):
        assert line in run.log("output")
    assert run.tasks()["output"]["reason"] == "ValueError: error ***"
    assert run.tasks()["templated"]["rendered_fields"]["op_args"].startswith("Truncated")
    replies = [run.tasks(), server.api("GET", "/eventLogs"), server.api("GET", "/connections")]
    assert "s3cr3t" not in json.dumps(replies)
    assert [path for path in server.home.rglob("*") if path.is_file() and b"s3cr3t" in path.read_bytes()] == []


@given(
    st.lists(
        st.text("abcé\n", min_size=5, max_size=9).filter(lambda text: "\n" not in text[:5]), min_size=1, max_size=3
    ),
    st.data(),
)
def test_output_is_masked_alike_however_it_is_cut_into_chunks(secrets, data):
    masker = Masker()
    masker.add(secrets)
    stream = "".join(data.draw(st.lists(st.sampled_from([*secrets, "a", " ", "\n"]), max_size=12))).encode()
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)), max_size=6)))
    output = Output(masker, None)
    for start, end in zip([0, *cuts], [*cuts, len(stream)], strict=True):
        output.feed(stream[start:end])
    output.close()
    assert not any(secret.split("\n")[0] in output.tail for secret in secrets)
    assert "\N{REPLACEMENT CHARACTER}" not in output.tail


def test_a_secret_is_masked_where_an_endless_line_is_broken():
    masker = Masker()
    masker.add([SECRET])
    output, written = Output(masker, None), []
    for n in range(len(SECRET)):
        for chunk in ("x" * 70_000 + SECRET + SECRET[:n], SECRET[n:]):
            output.feed(chunk.encode())
            written.append(output.tail[-100:])
    output.close()
    assert set("".join(written) + output.tail) == {"x", "*"}


_leaves = st.none() | st.integers(0, 99) | st.sampled_from(["", "a", SECRET]) | st.frozensets(st.integers(0, 9))
_keys = st.sampled_from(["a", "b", "c", "password"])


@given(st.recursive(_leaves, lambda inner: st.lists(inner) | st.dictionaries(_keys, inner)), st.integers(1, 20))
def test_a_field_that_is_cut_before_masking_is_stored_as_the_whole_would_be(value, limit):
    masker = Masker()
    masker.add([SECRET])
    whole, cut = (Started({"field": shown}) for shown in (displayed(value), displayed(value, limit + 1)))
    assert reports.clean(cut, masker, limit) == reports.clean(whole, masker, limit)


def test_a_long_field_is_not_walked_to_its_end():
    assert displayed([[{"n": n} for n in range(10_000)]], 5) == [[{"n": 0}, {"n": 1}]]
