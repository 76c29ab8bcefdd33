"""Extension points under `dag.test()`."""

import importlib
import json
import os
import time
from datetime import timedelta

import pytest

from tradewind import (
    DAG,
    AsyncCallback,
    BaseOperator,
    BaseOperatorLink,
    BaseXCom,
    BashOperator,
    Connection,
    DeadlineAlert,
    DeadlineReference,
    EmptyOperator,
    StartTriggerArgs,
    SyncCallback,
    Variable,
    mask_secret,
    task,
)
from tradewind.model.errors import Invalid
from tradewind.runtime import plugins
from tradewind.sdk.deadlines import VariableInterval, deadline_reference
from tradewind.sdk.exceptions import AirflowClusterPolicyViolation
from tradewind.sdk.serialize import serialize_dag, warnings_about

MACRO_PLUGIN = """
    from airflow.plugins_manager import AirflowPlugin
    def double(n):
        return 2 * n
    class Plugin(AirflowPlugin):
        name = "maths"
        macros = [double]
"""


def results(dag, **options):
    instances = dag.test(**options).get_task_instances()
    return {ti.task_id: ti.xcom_pull() if ti.state == "success" else ti.state for ti in instances}


def shell(command, **options):
    return BashOperator(task_id="t", bash_command=command, dag=DAG("d"), **options).dag


@pytest.mark.parametrize("file", ["maths.py", "team/maths.py", "team/__init__.py", "json.py", "my-maths.py"])
def test_a_plugin_is_found_wherever_it_lies(home, file):
    home.write(f"plugins/{file}", MACRO_PLUGIN)
    home.write("plugins/helper.py", "raise SystemExit('not to be executed')")
    assert results(shell("echo {{ macros.maths.double(4) }}")) == {"t": "8"}


def test_an_ignored_plugin_is_not_loaded(home):
    home.write("plugins/old/maths.py", MACRO_PLUGIN)
    home.write("plugins/.airflowignore", "old/")
    assert results(shell("echo {{ macros.maths.double(4) }}")) == {"t": "failed"}


def test_entry_points_give_plugins_and_policies(home, monkeypatch, request):
    home.write("site/shipped.py", MACRO_PLUGIN)
    home.write(
        "site/rules.py",
        """
        from airflow.policies import hookimpl
        @hookimpl
        def task_policy(task):
            task.bash_command += " checked"
        """,
    )
    home.write("site/shipped-1.dist-info/METADATA", "Name: shipped\nVersion: 1")
    points = "[airflow.plugins]\na = shipped:Plugin\nb = missing:Plugin\n[airflow.policy]\nc = rules"
    home.write("site/shipped-1.dist-info/entry_points.txt", points)
    monkeypatch.syspath_prepend(home.path / "site")
    plugins.entry_points.cache_clear()
    request.addfinalizer(plugins.entry_points.cache_clear)
    assert results(shell("echo {{ macros.maths.double(4) }}")) == {"t": "8 checked"}


def test_policies_change_tasks_once_and_may_refuse(home):
    home.write(
        "config/airflow_local_settings.py",
        """
        from airflow.exceptions import AirflowClusterPolicyViolation
        def dag_policy(dag):
            if "bad" in dag.tags:
                raise AirflowClusterPolicyViolation("no bad DAGs")
        def task_policy(task):
            task.retries += 1
        def task_instance_mutation_hook(task_instance):
            if task_instance.task_id == "t":
                task_instance.queue = "heavy"
            elif task_instance.run_id:
                task_instance.queue = "unknowable"
        def get_airflow_context_vars(context):
            return {"cluster": "main"}
        """,
    )
    dag = shell("echo $AIRFLOW_CTX_CLUSTER {{ ti.queue }} {{ ti.max_tries }}")
    other = EmptyOperator(task_id="other", dag=dag)
    assert results(dag)["t"] == results(dag)["t"] == "main heavy 1"
    assert other.queue == "default"
    with pytest.raises(AirflowClusterPolicyViolation):
        DAG("d", tags=["bad"]).test()


def test_a_pod_policy_that_the_executor_cannot_apply_is_reported(home, caplog):
    home.write("config/airflow_local_settings.py", "def pod_mutation_hook(pod): ...")
    home.set(core__executor="KubernetesExecutor")
    DAG("d").test()
    assert "does not see the executor's pods" in caplog.text


class Page(BaseOperatorLink):
    name = "Page"

    def get_link(self, operator, *, ti_key):
        return f"https://jobs.example/{BaseXCom.get_value(ti_key=ti_key, key='return_value')}"


class Broken(Page):
    name = "Broken"

    def get_link(self, operator, *, ti_key):
        raise OSError


class Job(BaseOperator):
    operator_extra_links = (Broken(), Page())

    def execute(self, context):
        return "42"


def test_a_link_sees_the_result_and_a_broken_one_harms_nothing():
    dag = Job(task_id="t", dag=DAG("d")).dag
    assert serialize_dag(dag).tasks[0].extra_links == {"Broken": "_link_Broken", "Page": "_link_Page"}
    ti = dag.test().get_task_instance("t")
    assert (ti.state, ti.xcom_pull(key="_link_Page")) == ("success", "https://jobs.example/42")


@pytest.mark.parametrize("backend", ["ByValue", "ByCoordinate"])
def test_an_xcom_backend_holds_the_values(home, backend):
    home.write(
        "plugins/shelf.py",
        """
        from airflow.sdk.bases.xcom import BaseXCom
        held = {}
        class ByValue(BaseXCom):
            @staticmethod
            def serialize_value(value, *, key=None, task_id=None, map_index=None):
                held[f"{task_id}/{map_index}/{key}"] = value
                return BaseXCom.serialize_value([f"{task_id}/{map_index}/{key}"])
            @staticmethod
            def deserialize_value(result):
                return held[BaseXCom.deserialize_value(result)[0]]
        class ByCoordinate(BaseXCom):
            @classmethod
            def store_value(cls, coordinate, key, value):
                held[path := coordinate.build_path("shelf", key)] = value
                return path
            @classmethod
            def load_value(cls, stored):
                return held[stored]
        """,
    )
    home.set(core__xcom_backend=f"shelf.{backend}")
    with DAG("d") as dag:
        numbers = task(lambda: [1j, 2j], task_id="numbers")()
        task(lambda values: str(sum(values)), task_id="total")(task(lambda n: n * 2, task_id="two").expand(n=numbers))
    assert results(dag)["total"] == "6j"
    assert list(importlib.import_module("shelf").held.values()) == [[1j, 2j], 2j, 4j, "6j"]


def test_a_retry_purges_what_the_backend_held_for_the_try_before(home):
    home.write(
        "plugins/shelf.py",
        """
        from airflow.sdk.bases.xcom import BaseXCom
        purged = []
        class Shelf(BaseXCom):
            purge = staticmethod(lambda xcom: purged.append((xcom.key, xcom.value)))
        """,
    )
    home.set(core__xcom_backend="shelf.Shelf")

    def push(ti):
        ti.xcom_push("draft", ti.try_number)
        assert ti.try_number == 3

    with DAG("d") as dag:
        task(push, retries=2, retry_delay=0)()
    results(dag)
    assert importlib.import_module("shelf").purged == [("draft", 1), ("draft", 2)]


def test_extensions_that_hang_are_cut_short(home, capsys):
    home.write(
        "plugins/shelf.py",
        """
        import time
        from airflow.models.xcom import BaseXCom
        class Slow(BaseXCom):
            serialize_value = staticmethod(lambda value: time.sleep(60))
        """,
    )
    home.write("plugins/stuck.py", "import time; time.sleep(60)  # Plugin")
    home.set(core__xcom_backend="shelf.Slow", core__extension_timeout=0.1)
    errors = []
    dag = shell("echo 1", on_failure_callback=[lambda _: time.sleep(60), lambda c: errors.append(c["exception"])])
    assert results(dag) == {"t": "failed"}
    assert "The XCom backend took over 0.1 s" in str(errors[0])
    assert "An on_failure_callback took over 0.1 s" in "".join(capsys.readouterr())


@pytest.mark.parametrize("limit", [0.05, 300])
def test_a_slow_callback_does_not_disarm_the_tasks_own_timeout(home, limit):
    home.set(core__extension_timeout=limit)
    options = {"execution_timeout": timedelta(seconds=0.3), "on_execute_callback": lambda _: time.sleep(60)}
    assert results(shell("sleep 5", **options)) == {"t": "failed"}


@pytest.mark.parametrize(
    ("suffix", "variables", "connections"),
    [
        ("env", "pin=007", "db=postgres://ada:hunter22@host:5432/shop"),
        ("json", '\ufeff{"pin": "007"}', '{"db": {"conn_type": "postgres", "password": "hunter22", "port": 5432}}'),
        ("yaml", "pin: 007", "db:\n  password: hunter22\n  port: 5432\n  extra_dejson: {a: 1}"),
    ],
)
def test_the_local_filesystem_backend(home, monkeypatch, suffix, variables, connections):
    files = {"variables_file_path": variables, "connections_file_path": connections}
    arguments = {name: str(home.write(f"{name}.{suffix}", text)) for name, text in files.items()}
    backend = "airflow.secrets.local_filesystem.LocalFilesystemBackend"
    home.set(secrets__backend=backend, secrets__backend_kwargs=json.dumps(arguments))
    monkeypatch.setenv("AIRFLOW_VAR_PIN", "overruled")
    monkeypatch.setenv("AIRFLOW_VAR_OTHER", "fallback")
    with DAG("d") as dag:

        @task
        def read():
            return [
                Variable.get("pin"),
                Variable.get("other"),
                Connection.get("db").password,
                Connection.get("db").port,
            ]

        read()
    assert results(dag) == {"read": ["007", "fallback", "hunter22", 5432]}


class Waiter(BaseOperator):
    start_from_trigger = True

    def __init__(self, text, **kwargs):
        super().__init__(**kwargs)
        self.start_trigger_args = StartTriggerArgs("echo.Echo", "done", {"text": text}, {"suffix": "!"})

    def done(self, context, event, suffix):
        return event + suffix


def test_the_scheduler_starts_the_trigger_unless_its_arguments_vary(home):
    home.write(
        "plugins/echo.py",
        """
        from tradewind import BaseTrigger, TriggerEvent
        class Echo(BaseTrigger):
            def __init__(self, text):
                self.text = text
            def serialize(self):
                return "echo.Echo", {"text": self.text}
            async def run(self):
                yield TriggerEvent(self.text)
        """,
    )
    with DAG("d") as dag:
        Waiter(task_id="plain", text="a")
        mask_secret("hunter22")
        Waiter(task_id="secret", text="hunter22")
        Waiter(task_id="templated", text="{{ ti.task_id }}")
        Waiter.partial(task_id="mapped").expand(text=["b"])
    assert [one.task_id for one in serialize_dag(dag).tasks if one.starts_deferred] == ["plain"]
    assert results(dag) == {"plain": "a!", "secret": "hunter22!", "templated": "templated!", "mapped": "b!"}


def test_deadlines_are_checked_when_the_file_is_parsed(monkeypatch):
    def definition(reference, interval=timedelta(), callback="os.getcwd"):
        return serialize_dag(DAG("d", deadline=DeadlineAlert(reference, interval, SyncCallback(callback)))).deadlines[0]

    monkeypatch.setenv("AIRFLOW_VAR_GRACE", "90")
    assert definition(DeadlineReference.DAGRUN_LOGICAL_DATE, VariableInterval("grace")).interval == 90
    assert definition(DeadlineReference.AVERAGE_RUNTIME(max_runs=3)).min_runs == 3
    with pytest.raises(Invalid, match="cannot be imported"):
        definition(DeadlineReference.DAGRUN_QUEUED_AT, callback="nowhere.alert")
    with pytest.raises(TypeError, match="wrap"):
        DeadlineAlert(DeadlineReference.DAGRUN_QUEUED_AT, timedelta(), os.getcwd)
    with pytest.raises(ValueError, match="context"):
        AsyncCallback(os.getcwd, {"context": 1})
    with pytest.raises(Invalid, match="custom deadline references"):
        deadline_reference(object)


def test_a_result_pushed_by_hand_can_be_mapped_over():
    with DAG("d") as dag:
        numbers = task(lambda ti: ti.xcom_push("return_value", [1, 2]), task_id="numbers")()
        task(lambda n: n + 1, task_id="next").expand(n=numbers)
    assert results(dag)["next"] == [2, 3]


def test_the_state_store_can_be_cleared():
    with DAG("d") as dag:

        @task
        def forget(task_state_store):
            task_state_store.set("a", 1)
            task_state_store.set("b", 2)
            before = task_state_store.get("a")
            task_state_store.clear()
            return [before, task_state_store.get("a"), task_state_store.get("b")]

        forget()
    assert results(dag) == {"forget": [1, None, None]}


@pytest.mark.parametrize(("backoff", "own", "longest"), [(0, None, None), (2, None, 600), (2, 60, 60), (2, 900, 600)])
def test_backoff_stops_at_the_installations_limit(home, backoff, own, longest):
    home.set(core__max_task_retry_delay=600)
    dag = shell("true", retry_exponential_backoff=backoff, max_retry_delay=own)
    assert serialize_dag(dag).tasks[0].max_retry_delay == longest


def test_an_sla_earns_a_warning():
    assert "DeadlineAlert" in warnings_about(shell("true", sla=timedelta(hours=1)))[0]
    assert warnings_about(shell("true")) == []
