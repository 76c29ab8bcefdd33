"""What provider packages need of Tradewind, shown on a small one. Real ones run in integration/."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

from tradewind import DAG, AirflowException, BaseOperator, Connection
from tradewind.cli.write.providers import _requirement
from tradewind.compat.providers import helpers, lineage, server, tasks
from tradewind.model.errors import Invalid
from tradewind.sdk import masking
from tradewind.sdk.resumable import ResumableJobMixin

INFO = {
    "package-name": "acme",
    "connection-types": [{"connection-type": "acme", "hook-class-name": "airflow.providers.acme.parts.Hook"}],
    "task-decorators": [{"name": "acme", "class-name": "airflow.providers.acme.parts.acme_task"}],
    "asset-uris": [{"schemes": ["acme"], "handler": "airflow.providers.acme.parts.with_port"}],
    "config": {"acme": {"options": {"size": {"default": "7"}, "unset": {"default": None}}}},
}
PARTS = """
from airflow.sdk import BaseHook, task

class Hook(BaseHook):
    conn_name_attr = "acme_conn_id"

    def __init__(self, acme_conn_id, mode=None):
        self.given = acme_conn_id, mode

acme_task = task.bash

def with_port(parts):
    return parts._replace(netloc=f"{parts.hostname}:{parts.port or 99}")
"""


@pytest.fixture
def site(tmp_path):
    def add(name, source):
        (tmp_path / f"airflow/providers/{name}").mkdir(parents=True)
        (tmp_path / f"airflow/providers/{name}/info.py").write_text(source)
        (tmp_path / f"airflow/providers/{name}/parts.py").write_text(PARTS)
        (tmp_path / f"{name}-1.0.dist-info").mkdir()
        (tmp_path / f"{name}-1.0.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 1.0\nSummary: Anvils\n")
        points = f"[apache_airflow_provider]\nprovider_info=airflow.providers.{name}.info:info\n"
        (tmp_path / f"{name}-1.0.dist-info/entry_points.txt").write_text(points)

    def run(script):
        script = "from tradewind import compat\ncompat.install()\n" + textwrap.dedent(script)
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "TRADEWIND_HOME": str(tmp_path)}
        done = subprocess.run([sys.executable, "-Bc", script], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    add("acme", f"info = lambda: {INFO!r}")
    run.add = add
    return run


def test_a_provider_adds_hooks_decorators_settings_and_asset_rules(site):
    site.add("broken", "import absent")
    done = site("""
        from airflow.providers_manager import ProvidersManager
        from airflow.sdk import Asset, Connection, conf, task
        hooks = ProvidersManager().hooks
        assert Connection("c", "acme").get_hook(hook_params={"mode": 1}).given == ("c", 1)
        assert hooks["fs"].connection_id_attribute_name == "fs_conn_id"
        assert (hooks["acme"].package_name, hooks["acme"].connection_id_attribute_name) == ("acme", "acme_conn_id")
        assert ProvidersManager().providers["acme"].version == "1.0"
        assert task.acme is task.bash and not hasattr(task, "absent")
        assert (conf.getint("acme", "size", fallback=1), conf.get("acme", "unset", fallback="x")) == (7, "x")
        assert Asset("acme://h/t/").uri == "acme://h:99/t"
        assert Asset("acme://h:port/t").uri == "acme://h:port/t"
    """)
    assert "The provider broken is left out, since it fails to load: ModuleNotFoundError" in done.stderr


def test_a_template_knows_the_providers_without_importing_them_and_never_stale_ones(site, tmp_path):
    script = """
        import sys
        from tradewind.sdk import providers
        from tradewind.sdk.configuration import conf
        providers.preload()
        print(conf.get("acme", "size"), len(providers.installed()), "airflow.providers.acme" in sys.modules)
    """
    assert site(script).stdout.split() == ["7", "2", "False"]
    info = tmp_path / "airflow/providers/acme/info.py"
    info.write_text(info.read_text().replace("'7'", "'8'"))
    assert site(script).stdout.split() == ["8", "2", "False"]
    site.add("other", "info = dict")
    assert site(script).stdout.split() == ["8", "3", "False"]


def test_a_plain_interpreter_finds_hooks_too(site):
    script = "import sys, tradewind\ndel sys.meta_path[0]\nprint(tradewind.Connection('c', 'acme').get_hook().given)"
    assert site(script).stdout == "('c', None)\n"


def test_providers_are_listed(site):
    printed = site("from tradewind.cli import main\nmain(['providers', 'list', '-o', 'json'])").stdout
    assert json.loads(printed) == [{"package_name": "acme", "description": "Anvils", "version": "1.0"}]


def test_short_names_become_requirements_and_options_are_refused():
    assert [_requirement(text) for text in ("CNCF.kubernetes", "amazon[s3fs]>=9", "cosmos==1.15.1")] == [
        "apache-airflow-providers-cncf-kubernetes",
        "apache-airflow-providers-amazon[s3fs]>=9",
        "astronomer-cosmos==1.15.1",
    ]
    for text in ("--index-url=x", "a @ file:///b", ""):
        with pytest.raises(Invalid, match="is not a provider"):
            _requirement(text)


def test_a_type_without_a_hook_names_the_remedy():
    with pytest.raises(AirflowException, match="providers install"):
        Connection("c", "absent").get_hook()


@pytest.mark.parametrize(
    ("uri", "fields", "again"),
    [
        ("a://h/?n=1&b=true", {"extra": '{"n": "1", "b": "true"}'}, "a://h/?n=1&b=true"),
        ("//u:p@h", {"conn_type": "", "login": "u"}, "//u:p@h"),
        ("slack://:token@", {"login": "", "password": "token"}, "slack://:token@"),
        ("pg://u:p@h:/a@b", {"port": None, "schema": "a@b"}, "pg://u:p@h/a%40b"),
        ("http://http%3A%2F%2Fh", {"host": "http://h"}, "http://http%3A%2F%2Fh"),
    ],
)
def test_uris_are_read_as_airflows_tasks_read_them(uri, fields, again):
    connection = Connection.from_uri(uri, "c")
    assert ({name: getattr(connection, name) for name in fields}, connection.get_uri()) == (fields, again)


@pytest.mark.parametrize(
    ("status", "durable", "calls"),
    [
        ("running", True, "submit poll:1 poll:1"),
        ("done", True, "submit poll:1 result:1"),
        ("failed", True, "submit poll:1 submit poll:3 result:3"),
        ("running", False, "submit poll:1 submit poll:3 result:3"),
    ],
)
def test_a_retry_finds_the_job_of_the_try_before(status, durable, calls):
    seen = []

    class Job(ResumableJobMixin, BaseOperator):
        def execute(self, context):
            return self.execute_resumable(context)

        def submit_job(self, context):
            seen.append("submit")
            return len(seen)

        def poll_until_complete(self, external_id, context):
            seen.append(f"poll:{external_id}")
            if context["ti"].try_number == 1:
                raise ConnectionError

        def get_job_result(self, external_id, context):
            seen.append(f"result:{external_id}")

        def get_job_status(self, external_id, context):
            return status

        is_job_active, is_job_succeeded = "running".__eq__, "done".__eq__

    with DAG("resumed", default_args={"durable": durable}) as dag:
        Job(task_id="job", retries=1, retry_delay=0)
    assert (dag.test().state, " ".join(seen)) == ("success", calls)


def test_a_constructor_sees_the_merged_defaults_and_names_what_it_lacks():
    class Custom(BaseOperator):
        def __init__(self, *, table, **kwargs):
            self.seen = kwargs["default_args"]
            super().__init__(**kwargs)

    with DAG("defaults", default_args={"retries": 2}, params={"a": 1}):
        task = Custom(task_id="t", params={"a": 2}, default_args={"table": "x"})
        assert (task.seen, task.retries, task.params["a"]) == ({"retries": 2, "table": "x"}, 2, 2)
        with pytest.raises(TypeError, match="Custom is missing keyword argument 'table'"):
            Custom(task_id="u")


def test_lineage_counts_repeats_and_survives_a_bad_uri():
    collector = lineage.HookLineageCollector()
    for uri in ("x-a://b", "x-a://b", "airflow://reserved", *(f"x-n://{n}" for n in range(200))):
        collector.add_input_asset(collector, uri=uri)
    inputs = collector.collected_assets.inputs
    assert (inputs[0].asset.uri, inputs[0].count, inputs[1].asset.uri, len(inputs)) == ("x-a://b", 2, "x-n://0", 100)


def test_helpers(monkeypatch):
    nested = {"a": None, "b": [0, None, {"c": ""}]}
    assert (helpers.prune_dict(nested), helpers.prune_dict(nested, "truthy")) == ({"b": [0, {"c": ""}]}, {})
    assert helpers.merge_dicts({"a": {"b": 1}, "c": 1}, {"a": {"d": 2}, "c": 2}) == {"a": {"b": 1, "d": 2}, "c": 2}
    assert helpers.convert_camel_to_snake("maxNumWorkersID") == "max_num_workers_id"
    monkeypatch.setattr(masking, "known", {"hunter2"})
    assert tasks.redact({"url": "x hunter2", "password": "y"}) == {"url": "x ***", "password": "***"}


def test_a_part_of_airflows_server_can_be_subclassed_but_not_made():
    class Remote(server.FileTaskHandler):
        pass

    with pytest.raises(AirflowException, match=r"Remote works only in Airflow's server.*Tradewind stores the logs"):
        Remote("folder")
