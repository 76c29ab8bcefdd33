import json
import stat
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tradewind.model.connection_uri import from_uri, to_uri
from tradewind.model.errors import Invalid
from tradewind.model.secrets import ConnectionData

VALUES = [
    "text",
    "007",
    "1.10",
    "null",
    '"quoted"',
    '{"a": 1}',
    '{"a":1}',
    '{"value": 1}',
    "",
    "é\n",
    "-1",
    "-jar h",
    "NaN",
]


def test_variables(cli, monkeypatch):
    cli("variables", "set", "k", '{"a": 1}', "--description", "d")
    assert cli("variables", "get", "k", "--json").out == "{'a': 1}\n"
    assert json.loads(cli("variables", "list", "-o", "json").out) == [{"key": "k"}]
    assert cli("variables", "list", "--show-values", "--hide-sensitive", "-o", "plain").out == "key  val\nk    ***\n"
    cli("variables", "delete", "k")
    assert (
        cli("variables", "get", "k", code=1).err == "Error: there is no Variable 'k': see `tradewind variables list`\n"
    )
    assert cli("variables", "get", "k", "-d", "none").out == "none\n"
    monkeypatch.setenv("AIRFLOW_VAR_K", "outside")
    assert cli("variables", "get", "k").out == "outside\n"


def test_exported_variables_come_back_unchanged(cli, monkeypatch, tmp_path):
    for n, value in enumerate(VALUES):
        cli("variables", "set", f"k{n:02}", value, *(["--description", "d"] if n % 2 else []))
    cli("variables", "export", "out.json")
    assert stat.S_IMODE(Path("out.json").stat().st_mode) == 0o600
    monkeypatch.setenv("TRADEWIND_HOME", str(tmp_path / "other"))
    cli("variables", "import", "out.json")
    assert [row["val"] for row in json.loads(cli("variables", "list", "--show-values", "-o", "json").out)] == VALUES
    assert cli("variables", "export", "-").out == Path("out.json").read_text()


def test_files_as_people_save_them(cli):
    for name, text in {
        "v.json": '\ufeff{"zip": "007",\r\n"v": "1.10", "day": "2024-01-02", "on": "é"}\r\n',
        "v.YAML": "\ufeffzip: 007\r\nv: 1.10\r\nday: 2024-01-02\r\non: é\r\n",
        "v.env": '\ufeff# note\r\nzip=007\r\n\r\nexport v = "1.10"\r\nday=2024-01-02\r\non=é',
    }.items():
        Path(name).write_bytes(text.encode())
        cli("variables", "import", name)
        rows = json.loads(cli("variables", "list", "--show-values", "-o", "json").out)
        assert {row["key"]: row["val"] for row in rows} == {"zip": "007", "v": "1.10", "day": "2024-01-02", "on": "é"}


def test_a_refused_import_names_its_cause_and_changes_nothing(cli):
    cli("variables", "set", "a", "old")

    def everything():
        return [cli(group, "export", "-").out for group in ("variables", "connections", "pools")]

    before = everything()
    for group, name, content, cause in [
        ("variables", "f.json", b'{"a": "new", " ": 1}', "1 to 250 characters"),
        ("variables", "f.json", b'{"a": 1, "a": 2}', "given twice"),
        ("variables", "f.yaml", b"a: s3cr3t\na: s3cr3t", "given twice"),
        ("variables", "f.json", '{"a": 1}'.encode("utf-16"), "not UTF-8"),
        ("variables", "f.json", b'{"a": "new"', "line 1"),
        ("variables", "f.json", b"[]", "map names to values"),
        ("variables", "f.env", b"a=1\ns3cr3t", "line 2"),
        ("connections", "f.json", b'{"a": "t://h", "b": {"conn_type": "t", "port": 70000}}', "0 to 65535"),
        ("connections", "f.json", b'{"a": {"pasword": "s3cr3t"}}', "'pasword'"),
        ("connections", "f.env", b"a=t://u:s3cr3t/x@h", "percent-encode"),
        ("pools", "f.json", b'{"a": {"slots": 1}, "b": {"slots": -2}}', "-1 for no limit"),
        ("pools", "f.json", b'{"a": {"slots": 1}, "b": {}}', "slots"),
    ]:
        Path(name).write_bytes(content)
        error = cli(group, "import", name, code=1).err
        assert cause in error
        assert "s3cr3t" not in error
        assert error.count("\n") == 1
    Path("f.json").write_text('{"b": 1, "a": 2}')
    assert "exist already: a." in cli("variables", "import", "f.json", "-a", "fail", code=1).err
    assert "No such file" in cli("pools", "import", "absent.json", code=1).err
    assert everything() == before
    assert cli("variables", "import", "f.json", "-a", "skip").out.startswith("1 of 2")
    assert cli("variables", "get", "a").out == "old\n"


def test_connections(cli):
    cli(
        "connections",
        "add",
        "c",
        "--conn-uri",
        "postgresql://u:p%40ss@h:5/s?a=1&api_key=k3y",
        "--conn-description",
        "d",
    )
    (row,) = json.loads(cli("connections", "get", "c", "-o", "json").out)
    assert (row["conn_type"], row["password"], row["port"], row["description"]) == ("postgres", "p@ss", "5", "d")
    assert row["extra_dejson"] == {"a": 1, "api_key": "k3y"}
    for options in [[], ["--show-values", "--hide-sensitive"]]:
        listing = cli("connections", "list", *options).out
        assert "postgres" in listing
        assert not any(secret in listing for secret in ["p@ss", "p%40ss", "k3y"])
    assert "exists already" in cli("connections", "add", "c", "--conn-type", "t", code=1).err
    assert "keep one" in cli("connections", "add", "d", "--conn-uri", "t://h", "--conn-host", "h", code=1).err
    assert "needs a type" in cli("connections", "add", "d", code=1).err
    cli("connections", "delete", "c")
    cli("connections", "get", "c", code=1)


def test_exported_connections_come_back_unchanged(cli):
    fields = {"conn_type": "t", "host": "https://h", "schema": "no", "password": "007 #é", "extra": {"n": "1"}}
    cli("connections", "add", "c", "--conn-json", json.dumps(fields))
    before = cli("connections", "get", "c").out
    for name, *options in [["c.json"], ["c.yaml"], ["c.env"], ["c.env", "--serialization-format", "json"]]:
        cli("connections", "export", name, *options)
        assert "Skipped" in cli("connections", "import", name).out
        cli("connections", "delete", "c")
        cli("connections", "import", name)
        assert cli("connections", "get", "c").out == before


@pytest.mark.parametrize(
    ("uri", "fields"),
    [  # As Airflow 3.4.1 reads them.
        ("http://https://u:p@Host.com:8080/a%2Fb", ("http", "https://host.com", 8080, "a/b", "u", "p", None)),
        (
            "google-cloud-platform://?y=true&z=",
            ("google_cloud_platform", "", None, "", None, None, '{"y": true, "z": ""}'),
        ),
        ("sqlite:////tmp/a.db", ("sqlite", "", None, "/tmp/a.db", None, None, None)),
        ("a://u:@[::1]:5/?__extra__=%7B%22a%22%3A1%7D", ("a", "::1", 5, "", "u", None, '{"a":1}')),
    ],
)
def test_reading_a_uri(uri, fields):
    c = from_uri("c", uri)
    assert (c.conn_type, c.host, c.port, c.schema, c.login, c.password, c.extra) == fields


@pytest.mark.parametrize("uri", ["nothing", "t://u:pa#ss@h", "t://u:12/34@h", "t://u:p?x@h", "t://h:99999"])
def test_a_uri_that_would_be_misread_is_refused(uri):
    with pytest.raises(Invalid, match="percent-encode"):
        from_uri("c", uri)


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(st.text(min_size=1), st.text(), st.dictionaries(st.text(), st.text() | st.integers(), min_size=1, max_size=3))
def test_a_uri_keeps_any_password_schema_and_extras(password, schema, extras):
    fields = {"conn_type": "t", "host": "h", "password": password, "schema": schema}
    connection = ConnectionData(conn_id="c", extra=json.dumps(extras), **fields)
    assert from_uri("c", to_uri(connection)) == connection


def test_pools(cli):
    cli("pools", "set", "erp", "-1", "two\nlines \x1b[2J", "--include-deferred")
    assert cli("pools", "get", "erp").out.splitlines()[2:] == [
        "erp  | -1    | two           | True             | None",
        "     |       | lines \\x1b[2J |                  |",
    ]
    before = cli("pools", "list", "-o", "yaml").out
    cli("pools", "export", "p.json")
    cli("pools", "delete", "erp")
    cli("pools", "get", "erp", code=1)
    cli("pools", "import", "p.json")
    assert cli("pools", "list", "-o", "yaml").out == before
    assert "slots: '-1'" in before


def test_comments_in_env_files_and_doubtful_words_in_yaml(cli, tmp_path):
    (tmp_path / "a.env").write_text('A="x # y"  # checked\nB=x#y\nC={"n": "a #1"}\n')
    (tmp_path / "a.yaml").write_text("D: [no, 1:30, 010, true, 2.5, null]\n")
    (tmp_path / "b.env").write_text("A=other\nE=x # checked\n")
    cli("variables", "import", "a.env")
    cli("variables", "import", "a.yaml")
    assert "line 2" in cli("variables", "import", "b.env", code=1).err
    (tmp_path / "c.json").write_text('{"A": "other", "F": {"value": 1, "description": "d", "remarks": "r"}}')
    assert "wrap it" in cli("variables", "import", "c.json", code=1).err
    assert json.loads(cli("variables", "export", "-").out) == {
        "A": "x # y", "B": "x#y", "C": {"n": "a #1"}, "D": ["no", "1:30", "010", True, 2.5, None],
    }  # fmt: skip
