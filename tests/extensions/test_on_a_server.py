"""Extension points on a real server."""

import contextlib
import sqlite3
import subprocess

import pytest

from tests.support.server import PROGRAM, Server, until

NOTE = """
    import os
    def note(journal, line):
        with open(os.path.join(os.environ["SCRATCH"], journal), "a") as file:
            file.write(f"{line}\\n")
"""
COMPANY = """
    import sys
    from airflow.listeners import hookimpl
    from airflow.plugins_manager import AirflowPlugin
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.sdk import BaseOperatorLink
    from airflow.secrets import BaseSecretsBackend
    from airflow.task.priority_strategy import PriorityWeightStrategy
    from airflow.timetables.base import DagRunInfo, DataInterval, Timetable
    from notes import note

    @hookimpl
    def on_task_instance_running(task_instance):
        note(task_instance.dag_id, f"running {task_instance.try_number}")
    @hookimpl
    def on_task_instance_failed(previous_state, task_instance, error):
        note(task_instance.dag_id, f"{previous_state} to {task_instance.state}: {type(error).__name__}")
    @hookimpl
    def on_task_instance_success(task_instance):
        note(task_instance.dag_id, "success")
        raise RuntimeError("harmless")

    class Runs:
        @hookimpl
        def on_dag_run_running(self, dag_run):
            note(f"{dag_run.dag_id} runs", "running")
        @hookimpl
        def on_dag_run_success(self, dag_run, msg):
            note(f"{dag_run.dag_id} runs", dag_run.state)

    class Wiki(BaseOperatorLink):
        name = "Wiki"
        operators = [BashOperator]
        def get_link(self, operator, *, ti_key):
            return f"https://wiki.example/{ti_key.task_id}"

    class ByName(PriorityWeightStrategy):
        def get_weight(self, ti):
            return int(ti.task_id[1:])

    class Vault(BaseSecretsBackend):
        def __init__(self, prefix):
            self.prefix = prefix
        def get_variable(self, key):
            assert key != "sealed", "the vault is sealed"
            return self.build_path(self.prefix, key) if key.startswith("vault") else None
        def get_conn_value(self, conn_id):
            return "postgres://ada:hunter22@host/shop"

    class EveryOtherDay(Timetable):
        def next_dagrun_info(self, *, last_automated_data_interval, restriction):
            start = last_automated_data_interval.end if last_automated_data_interval else restriction.earliest
            return DagRunInfo.interval(start, start.add(days=2)) if start <= restriction.latest else None
        def infer_manual_data_interval(self, *, run_after):
            return DataInterval(run_after.subtract(days=2), run_after)

    def edition():
        return "first"

    class Company(AirflowPlugin):
        name = "company"
        macros = [edition]
        listeners = [sys.modules[__name__], Runs()]
        operator_extra_links = [Wiki()]
        timetables = [EveryOtherDay]
        priority_weight_strategies = [ByName]
        flask_blueprints = [object()]
"""


@pytest.fixture(scope="module")
def site():
    settings = {"secrets.backend": "company.Vault", "secrets.backend_kwargs": '{"prefix": "kv"}'}
    with Server(settings=settings) as server:
        server.write("plugins/notes.py", NOTE)
        server.write("plugins/company.py", COMPANY)
        server.write("plugins/broken.py", "from airflow.plugins_manager import AirflowPlugin\n1 / 0")
        server.start()
        yield server


def test_listeners_links_and_a_broken_plugin_beside_them(site):
    run = site.run(
        "heard",
        """
        from tradewind import DAG, BashOperator
        with DAG("heard"):
            BashOperator(task_id="t", bash_command="test {{ ti.try_number }} = 2", retries=1, retry_delay=0)
        """,
    )
    until("the listeners", lambda: len(site.lines("heard")) == 4 and len(site.lines("heard runs")) == 2)
    assert site.lines("heard") == ["running 1", "running to up_for_retry: AirflowException", "running 2", "success"]
    assert (run.state, sorted(site.lines("heard runs"))) == ("success", ["running", "success"])
    assert run.get("/taskInstances/t/links")["extra_links"] == {"Wiki": "https://wiki.example/t"}
    ((file, error),) = site.import_errors().items()
    assert (file.endswith("broken.py"), 'plugins/broken.py", line 2' in error) == (True, True)
    assert site.output().count("Plugin 'company' has flask_blueprints") == 1
    site.write("plugins/broken.py", "from airflow.plugins_manager import AirflowPlugin")
    until("the error to go", lambda: not site.import_errors())


def test_listeners_hear_of_assets_and_import_errors_even_from_before_a_start(new_server):
    server = new_server()
    server.write("plugins/notes.py", NOTE)
    server.write(
        "plugins/ears.py",
        """
        import os, sys
        from notes import note
        from tradewind import AirflowPlugin, Variable, listener_hook
        @listener_hook
        def on_asset_created(asset):
            note("heard", f"{Variable.get('word', 'new')} {asset.name}")
            os._exit(3)
        @listener_hook
        def on_asset_alias_created(asset_alias):
            note("heard", f"alias {asset_alias.name}")
        @listener_hook
        def on_dataset_changed(dataset):
            note("heard", f"changed {dataset.uri}")
        @listener_hook
        def on_asset_event_emitted(asset_event):
            note("heard", f"event {asset_event.extra} from {asset_event.source_task_id}")
        @listener_hook
        def on_new_dag_import_error(filename, stacktrace):
            note("errors", f"new {os.path.basename(filename)} {stacktrace.splitlines()[-1]}")
        @listener_hook
        def on_existing_dag_import_error(stacktrace):
            note("errors", f"again {stacktrace.splitlines()[-1]}")
        class Ears(AirflowPlugin):
            name, listeners = "ears", [sys.modules[__name__]]
        """,
    )
    server.write("dags/bad.py", "from tradewind import DAG\nraise KeyError('access_control')")
    subprocess.run([PROGRAM, "dags", "list"], env=server.env, check=True, capture_output=True)
    server.start()
    server.run(
        "emits",
        """
        from tradewind import DAG, Asset, AssetAlias, Metadata, task
        with DAG("emits"):
            @task(outlets=[Asset("orders"), AssetAlias("any")])
            def export():
                yield Metadata(Asset("orders"), {"rows": 2})
            export()
        """,
    )
    server.api("POST", "/assets/events", {"asset_id": server.api("GET", "/assets")["assets"][0]["id"]})
    until("the listeners", lambda: len(server.lines("heard")) == 6)
    events = ["changed orders", "event {'rows': 2} from export", "changed orders", "event {} from None"]
    assert server.lines("heard") == ["new orders", "alias any", *events]
    first, *later = server.lines("errors")
    assert (first, set(later)) == ("new bad.py KeyError: 'access_control'", {"again KeyError: 'access_control'"})
    assert "A listener's process exited with code 3" in server.output()
    with contextlib.closing(sqlite3.connect(server.home / "tradewind.db")) as db:
        assert db.execute("SELECT may_restrict FROM import_error").fetchall() == [(1,)]


def test_a_run_marked_by_hand_tells_listeners_but_not_callbacks(site):
    site.add_dag(
        "marked",
        """
        from notes import note
        from tradewind import DAG, BashOperator
        with DAG("marked", on_success_callback=lambda context: note("marked runs", "callback")):
            BashOperator(task_id="t", bash_command="sleep 60")
        """,
    )
    site.api("PATCH", site.trigger("marked").wait_task("t", "running").path, {"state": "success"})
    until("the listener", lambda: "success" in site.lines("marked runs"))
    assert "callback" not in site.lines("marked runs")


def test_a_priority_strategy_orders_tasks(site):
    run = site.run(
        "weighed",
        """
        from company import ByName
        from tradewind import DAG, BashOperator
        with DAG("weighed", max_active_tasks=1):
            for name, rule in {"t2": ByName(), "t9": "company.ByName", "t5": ByName()}.items():
                BashOperator(task_id=name, bash_command="true", weight_rule=rule)
        """,
    )
    started = sorted(run.tasks().values(), key=lambda row: row["start_date"])
    assert [(row["task_id"], row["priority_weight"]) for row in started] == [("t9", 9), ("t5", 5), ("t2", 2)]


def test_a_custom_timetable_and_a_calendar_make_runs(site):
    site.add_dag(
        "alternate",
        """
        from datetime import datetime
        from company import EveryOtherDay
        from tradewind import DAG, Calendar, CalendarSchedule, task
        span = {"start_date": datetime(2024, 7, 3), "end_date": datetime(2024, 7, 6), "catchup": True}
        with DAG("alternate", schedule=EveryOtherDay(), **span):
            task(lambda ds, data_interval_end: f"{ds} {data_interval_end.day}", task_id="t")()
        with DAG("trading", schedule=CalendarSchedule(business_day="every", calendar=Calendar("XNYS")), **span):
            task(lambda business_date: business_date.isoformat(), task_id="t")()
        """,
    )
    until("the runs", lambda: len(site.runs("alternate")) == len(site.runs("trading")) == 2)
    assert [run.wait().xcom("t") for run in site.runs("alternate")] == ["2024-07-03 5", "2024-07-05 7"]
    assert [run.wait().xcom("t") for run in site.runs("trading")] == ["2024-07-03", "2024-07-05"]


def test_a_secrets_backend_comes_first_and_its_failure_is_no_fallback(site):
    for key in ("vault_key", "plain", "sealed"):
        site.api("POST", "/variables", {"key": key, "value": "stored"})
    run = site.run(
        "secret",
        """
        from tradewind import DAG, BashOperator
        with DAG("secret"):
            BashOperator(task_id="t", bash_command="echo {{ conn.db.password }}; echo {{ var.value.vault_key }} {{ var.value.plain }}")
            BashOperator(task_id="sealed", bash_command="echo {{ var.value.sealed }}")
        """,  # noqa: E501
    )
    assert (run.xcom("t"), "hunter22" in run.log("t"), "***" in run.log("t")) == ("kv/vault_key stored", False, True)
    assert "the vault is sealed" in run.log("sealed")


def test_every_kind_of_deadline_and_callback(site):
    site.add_dag(
        "late",
        """
        import time
        from datetime import datetime, timedelta
        from notes import note
        from tradewind import *

        def plain(text):
            note("missed", text)
        async def waited(text, context):
            note("missed", f"{text} {context['dag_run']['dag_run_id']} {context['deadline']['deadline_time'].year}")
        class Notifier(BaseNotifier):
            template_fields = ["text"]
            def __init__(self, text):
                super().__init__()
                self.text = text
            def notify(self, context):
                note("missed", self.text)
            async def async_notify(self, context):
                note("missed", self.text)

        at, now = DeadlineReference, timedelta()
        alerts = [
            DeadlineAlert(at.DAGRUN_LOGICAL_DATE, now, AsyncCallback(waited, {"text": "logical"})),
            DeadlineAlert(at.FIXED_DATETIME(datetime(2020, 1, 1)), now, SyncCallback(Notifier, {"text": "fixed {{ dag_run.dag_run_id }}"})),
            DeadlineAlert(at.AVERAGE_RUNTIME(1), now, AsyncCallback(Notifier, {"text": "average {{ dag_run.dag_run_id }}"})),
            DeadlineAlert(at.DAGRUN_QUEUED_AT, timedelta(hours=1), SyncCallback(plain, {"text": "never"})),
        ]
        with DAG("late", deadline=alerts):
            task(lambda run_id: time.sleep(60 * (run_id == "slow")), task_id="t")()
        """,  # noqa: E501
    )
    site.trigger("late", dag_run_id="quick").wait()
    slow = site.trigger("late", "2024-03-05T00:00:00Z", dag_run_id="slow")
    until("three alerts", lambda: sum("slow" in line for line in site.lines("missed")) == 3)
    assert set(site.lines("missed")) - {"fixed quick"} == {"average slow", "fixed slow", "logical slow 2024"}
    assert slow.state == "running"
    slow.mark("t", "failed")


def test_a_run_keeps_its_plugins_and_a_broken_policy_stops_every_file(site):
    site.add_dag(
        "pinned",
        """
        from tradewind import DAG, BashOperator
        with DAG("pinned"):
            wait = BashOperator(task_id="wait", bash_command="until test -e $SCRATCH/go; do sleep 0.02; done")
            wait >> BashOperator(task_id="t", bash_command="echo {{ macros.company.edition() }}")
        """,
    )
    old = site.trigger("pinned").wait_task("wait", "running")
    site.write("plugins/company.py", COMPANY.replace('"first"', '"second"'))
    site.write("config/airflow_local_settings.py", "def dag_policy(dag:")
    until("the error", lambda: "airflow_local_settings.py" in site.import_errors().get("pinned.py", ""))
    (site.scratch / "go").touch()
    assert old.wait().xcom("t") == "first"
    site.write("config/airflow_local_settings.py", "")
    until("the errors to go", lambda: "pinned.py" not in site.import_errors())
    assert site.trigger("pinned").wait().xcom("t") == "second"


def test_alerts_that_are_due_survive_a_power_cut(new_server, new_mailbox):
    mailbox = new_mailbox()
    settings = {"smtp.smtp_host": "127.0.0.1", "smtp.smtp_port": mailbox.port, "smtp.smtp_starttls": False}
    server = new_server(settings=settings | {"smtp.smtp_retry_limit": 20})
    server.write("plugins/notes.py", NOTE)
    server.start()
    mailbox.replies = ["451 Later"] * 100
    run = server.run(
        "cut",
        """
        import os, time
        from datetime import timedelta
        from notes import note
        from tradewind import *

        def alert():
            note("deadline", "began")
            time.sleep(0 if os.path.exists(os.environ["SCRATCH"] + "/restarted") else 60)
            note("deadline", "sent")

        with DAG("cut", deadline=DeadlineAlert(DeadlineReference.DAGRUN_QUEUED_AT, timedelta(), SyncCallback(alert))):
            @task(email="oncall@example.com")
            def load():
                mask_secret("hunter22")
                raise ValueError("hunter22 is refused")
            load()
        """,
    )
    until("both alerts to be under way", lambda: server.lines("deadline") and len(mailbox.replies) < 100)
    server.kill()
    mailbox.replies = []
    (server.scratch / "restarted").touch()
    assert mailbox.mails == []
    server.start()
    until("both alerts", lambda: mailbox.mails and "sent" in server.lines("deadline"))
    (body,) = mailbox.bodies()
    assert (run.state, "ValueError: *** is refused" in body) == ("failed", True)


def test_a_callback_that_no_signal_reaches_cannot_hold_up_the_retry(new_server):
    server = new_server(settings={"core.extension_timeout": 0.4, "core.killed_task_cleanup_time": 0.2})
    server.start()
    run = server.run(
        "deaf",
        """
        import signal, time
        from tradewind import DAG, BashOperator

        def deaf(context):
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            time.sleep(600)

        with DAG("deaf", default_args={"retries": 1, "retry_delay": 0, "on_retry_callback": deaf}):
            BashOperator(task_id="t", bash_command="test {{ ti.try_number }} = 2")
        """,
    )
    assert (run.state, "in deaf" in run.log("t")) == ("success", True)


def test_a_clear_purges_the_backend_and_a_missed_sla_is_mailed(new_server, new_mailbox):
    mailbox = new_mailbox()
    smtp = {"smtp.smtp_host": "127.0.0.1", "smtp.smtp_port": mailbox.port, "smtp.smtp_starttls": False}
    server = new_server(settings=smtp | {"core.xcom_backend": "shelf.Shelf"})
    server.write("plugins/notes.py", NOTE)
    server.write(
        "plugins/shelf.py",
        """
        from airflow.sdk.bases.xcom import BaseXCom
        from notes import note
        class Shelf(BaseXCom):
            purge = staticmethod(lambda xcom: note("shelf", f"purge {xcom.value}"))
        """,
    )
    server.start()
    server.add_dag(
        "late",
        """
        from datetime import datetime, timedelta
        from airflow import DAG
        from airflow.decorators import task
        from notes import note

        day = {"start_date": datetime(2024, 1, 2), "end_date": datetime(2024, 1, 2, 23)}
        with DAG("late", schedule_interval="@daily", **day):
            @task(sla=timedelta(hours=1), email="oncall@example.com")
            def load(ti):
                note("shelf", f"push {ti.try_number}")
                return ti.try_number
            load()
        """,
    )
    (run,) = until("the run", lambda: server.runs("late"))
    until("the mail", lambda: mailbox.mails)
    assert (mailbox.recipients, mailbox.mails[0]["Subject"]) == ([["oncall@example.com"]], "SLA missed in DAG late")
    assert "load on 2024-01-02T00:00:00+00:00" in mailbox.bodies()[0]
    run.wait().clear()
    assert (run.wait().xcom("load"), server.lines("shelf")) == (2, ["push 1", "purge 1", "push 2"])
