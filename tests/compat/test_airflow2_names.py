"""Airflow 2's names in files and tasks. What was recorded from Airflow 2 itself is in the conformance cases."""

import importlib
import sys
import time
from datetime import UTC, datetime, timedelta
from types import ModuleType

import pytest
import sqlalchemy as sa

from tests.support.local_runs import pulled, states
from tests.support.server import until
from tradewind import DAG, compat, task
from tradewind.model.errors import Invalid
from tradewind.sdk import mail
from tradewind.sdk.exceptions import AirflowTaskTimeout

DATE = datetime(2024, 3, 5, tzinfo=UTC)
NO_DATABASE = "needs Airflow's own database.*DagRun.find.*REST API"


@pytest.fixture(autouse=True)
def names():
    compat.install()


def test_the_database_imports_and_fails_on_the_first_query():
    from airflow import settings
    from airflow.models import DagModel, DagRun, TaskInstance, XCom
    from airflow.utils.session import create_session, provide_session

    # As clean-up DAGs have it at their top level.
    assert len([DagRun.external_trigger.is_(False), TaskInstance.state == "failed", XCom.timestamp, DagModel.x]) == 4

    @provide_session
    def maybe_query(wanted, session=None):
        return session.query(DagRun) if wanted else session

    assert maybe_query(False) and maybe_query(False, "mine") == "mine"
    with create_session() as session:
        session.commit()
    for query in [
        lambda: maybe_query(True),
        lambda: settings.Session().execute("select 1"),
        lambda: settings.engine.connect(),
        lambda: DagModel.get_dagmodel("d"),
        lambda: sa.select(DagRun),
        lambda: DAG("d").clear(),
    ]:
        with pytest.raises(RuntimeError, match=NO_DATABASE):
            query()


def test_a_subdag_names_its_alternatives():
    from airflow.operators.subdag import SubDagOperator

    with pytest.raises(Invalid, match=r"'part' is a SubDAG.*TaskGroup"):
        SubDagOperator(task_id="part", subdag=DAG("d.part"))


def test_moved_modules_lead_to_their_providers(monkeypatch):
    provider = ModuleType("lambda_function")
    provider.LambdaHook = type("LambdaHook", (), {})
    monkeypatch.setitem(sys.modules, "airflow.providers.amazon.aws.hooks.lambda_function", provider)
    old = importlib.import_module("airflow.contrib.hooks.aws_lambda_hook")
    del sys.modules[old.__name__]
    assert old.AwsLambdaHook is provider.LambdaHook
    with pytest.raises(ImportError, match="apache-airflow-providers-google"):
        from airflow.contrib.operators import dataproc_operator  # noqa: F401


@pytest.mark.parametrize(("version", "state"), [(2, "success"), (3, "failed")])
def test_old_names_are_for_old_dags_alone(version, state):
    with DAG("d", schedule=None, airflow_version=version) as dag:
        for name in ("execution_date", "ti.execution_date", "dag_run.execution_date", "dag.schedule_interval"):
            task(lambda text: text, task_id=name)(f"{{{{ {name} }}}}")
        if version == 3:
            with pytest.raises(TypeError, match="missing a required argument: 'next_ds'"):
                task(lambda next_ds: None, task_id="parameter")()
    assert set(states(dag.test(logical_date=DATE)).values()) == {state}


def test_a_pull_without_a_task_prefers_the_tasks_own_and_one_without_a_key_takes_any():
    with DAG("d", schedule=None, airflow_version=2) as dag:

        @task
        def push(ti):
            ti.xcom_push("k", "theirs")

        @task
        def pull(ti):
            before = ti.xcom_pull(key="k")
            ti.xcom_push("k", "own")
            return [before, ti.xcom_pull(key="k"), ti.xcom_pull("push", key=None), ti.xcom_pull(["absent"])]

        push() >> pull()
    assert pulled(dag.test(logical_date=DATE), "pull") == ["theirs", "own", "theirs", []]


def test_an_operator_of_ones_own_may_push_pull_and_skip_the_old_way():
    from airflow.models import BaseOperator, SkipMixin

    class Gate(BaseOperator, SkipMixin):
        def execute(self, context):
            self.xcom_push(context, key="k", value=1)
            self.skip(context["dag_run"], context["execution_date"], self.downstream_list)
            return self.xcom_pull(context, key="k")

    with DAG("d", schedule=None, airflow_version=2) as dag:
        Gate(task_id="gate") >> Gate(task_id="later")
    run = dag.test(logical_date=DATE)
    assert (states(run), pulled(run, "gate")) == ({"gate": "success", "later": "skipped"}, 1)


def test_an_argument_that_is_named_after_an_old_key_disturbs_no_other():
    from airflow.operators.python import PythonOperator

    with DAG("d", schedule=None, airflow_version=2) as dag:
        given = {"next_execution_date": "text"}
        PythonOperator(task_id="a", python_callable=lambda **kwargs: kwargs["next_ds"], op_kwargs=given)
    assert pulled(dag.test(logical_date=DATE), "a") == "2024-03-05"


def test_the_email_operator_renders_and_sends(monkeypatch):
    from airflow.operators.email_operator import EmailOperator

    sent = []
    monkeypatch.setattr(mail, "send_email", lambda *message, **options: sent.append((*message, options["cc"])))
    with DAG("d", schedule_interval=None, airflow_version=2) as dag:
        EmailOperator(task_id="mail", to="a@example.org", cc="b@example.org", subject="{{ prev_ds }}", html_content="x")
    dag.test(logical_date=DATE)
    assert sent == [("a@example.org", "2024-03-05", "x", "b@example.org")]


def test_a_timeout_inside_a_task_leaves_the_tasks_own_in_force():
    from airflow.utils.timeout import timeout

    caught = []
    with DAG("d") as dag:

        @task(execution_timeout=timedelta(seconds=0.5))
        def slow():
            try:
                with timeout(0.001, "inner"):
                    time.sleep(20)
            except AirflowTaskTimeout as error:
                caught.append(str(error))
            time.sleep(20)

        slow()
    assert (states(dag.test()), caught) == ({"slow": "failed"}, ["inner"])


def test_a_missed_sla_calls_back_once_for_the_late_tasks_of_scheduled_runs(server):
    server.add_dag(
        "old_sla",
        """
        import os
        from datetime import datetime, timedelta
        from airflow import DAG
        from airflow.sensors.date_time import DateTimeSensorAsync
        from airflow.operators.dummy import DummyOperator

        def missed(dag, task_list, blocking_task_list, slas, blocking_tis):
            with open(os.environ["SCRATCH"] + "/old_sla", "a") as file:
                print(dag.dag_id, task_list, [sla.execution_date.day for sla in slas], file=file)

        dates = {"start_date": datetime(2024, 1, 2), "end_date": datetime(2024, 1, 2, 23)}
        with DAG("old_sla", schedule_interval="@daily", sla_miss_callback=missed, **dates):
            wait = DateTimeSensorAsync(task_id="wait", target_time="2999-01-01")
            wait >> DummyOperator(task_id="late", sla=timedelta(hours=1))
            wait >> DummyOperator(task_id="in_time", sla=timedelta(days=36000))
        """,
    )
    server.trigger("old_sla", "2024-01-02T12:00:00Z").wait("running")
    assert until("the callback", lambda: server.lines("old_sla")) == ["old_sla late on 2024-01-02T00:00:00+00:00 [2]"]
    for run in server.runs("old_sla"):
        server.api("PATCH", run.path, {"state": "failed"})


def test_a_server_says_what_is_unsettled_and_keeps_a_migrated_dags_dates(server):
    def profile():
        return server.api("GET", "/dags/old_dates/details")["profile"]

    text = """
        from datetime import datetime
        from airflow import DAG
        from airflow.operators.python import PythonOperator

        with DAG("old_dates", schedule="@daily", start_date=datetime(2024, 1, 1), end_date=datetime(2024, 1, 1)):
            PythonOperator(task_id="a", python_callable=lambda next_ds, **rest: [rest.get("prev_ds"), next_ds])
        """
    server.add_dag("old_dates", text)
    assert server.api("GET", "/dags/old_dates")["warning"] == profile()["unsettled"]
    assert "airflow_version=2" in server.cli("why", "old_dates").stdout
    backfill = {"dag_id": "old_dates", "from_date": "2024-01-01T00:00:00Z", "to_date": "2024-01-02T00:00:00Z"}
    with pytest.raises(RuntimeError, match="cannot be backfilled yet"):
        server.api("POST", "/backfills", backfill)
    assert server.runs("old_dates") == []

    server.write("dags/old_dates.py", text.replace("schedule=", "schedule_interval="))
    (run,) = until("a run", lambda: server.runs("old_dates"))
    assert run.wait().xcom("a") == ["2023-12-31", "2024-01-02"]

    server.write("dags/old_dates.py", text.replace("from airflow import", "from airflow.sdk import"))
    until("the migrated file", lambda: profile()["basis"] == "history")
    assert server.trigger("old_dates", "2024-01-01T00:00:00+01:00").wait().state == "success"
    assert "Airflow 2, because it has already run" in server.cli("dags", "details", "old_dates", "-o", "plain").stdout
