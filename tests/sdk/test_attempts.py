"""An attempt from its context to its callbacks."""

import os
import signal
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.sdk.fake_link import CODE, DATE, FakeLink, run_info
from tradewind import (
    DAG,
    AirflowFailException,
    AirflowSkipException,
    BaseNotifier,
    BaseOperator,
    BaseTrigger,
    ChainRetryPolicy,
    ExceptionRetryPolicy,
    Param,
    PythonOperator,
    RetryAction,
    RetryRule,
    TriggerEvent,
    literal,
    task,
)
from tradewind.model import requests as r
from tradewind.model.assets import TriggerDef
from tradewind.model.jobs import RunCallback
from tradewind.model.runs import Failed, InstanceInfo, Rescheduled, Resumption, Skipped
from tradewind.model.states import RunState
from tradewind.runtime.attempt import prepare
from tradewind.runtime.callbacks import run_callback
from tradewind.sdk import files, jinja
from tradewind.sdk.exceptions import AirflowRescheduleException


@pytest.fixture
def link():
    with FakeLink() as fake:
        yield fake


@task
def echo(value):
    return value


def alone(function, dag_options=None, **options):
    with DAG("d", **dag_options or {}) as dag:
        PythonOperator(task_id="t", python_callable=function, **options)
    return dag


def raising(error):
    def function():
        raise error

    return function


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (KeyError("k"), Failed(error="KeyError: 'k'")),
        (SystemExit(0), Failed(error="SystemExit: 0")),
        (OSError("\udcff"), Failed(error="OSError: \\udcff")),
        (AirflowFailException("no"), Failed(error="AirflowFailException: no", retry=False)),
        (AirflowSkipException("idle"), Skipped(reason="idle")),
        (AirflowRescheduleException(datetime(2030, 1, 1)), Rescheduled(at=datetime(2030, 1, 1, tzinfo=UTC))),
    ],
)
def test_exceptions_become_outcomes(link, error, outcome):
    assert link.attempt(alone(raising(error)), "t") == outcome


def test_a_plain_task_asks_for_nothing_and_leaves_no_trace(link):
    before = dict(os.environ), signal.getsignal(signal.SIGTERM)
    dag = alone(lambda day, **context: [day, os.environ["AIRFLOW_CTX_TASK_ID"]], op_args=["{{ ds }}"])
    assert link.run(dag) == {"t": ["2024-03-05", "t"]}
    assert [type(request) for request in link.requests] == [r.Started, r.Finish, r.CallbacksDone]
    assert link.requests[0].rendered_fields["op_args"] == ["2024-03-05"]
    assert (dict(os.environ), signal.getsignal(signal.SIGTERM)) == before
    assert dag.get_task("t").op_args == ["{{ ds }}"]


def test_a_task_that_has_gone_fails(link):
    assert "no longer has the task 'gone'" in link.attempt(DAG("d"), "gone").error


def test_hooks_and_callbacks_run_in_order(link):
    seen = []

    class Noting(BaseOperator):
        def pre_execute(self, context):
            seen.append("pre method")

        def execute(self, context):
            return 3

        def post_execute(self, context, result=None):
            seen.append(f"post method {result}")

    with DAG("d") as dag:
        Noting(
            task_id="t",
            pre_execute=lambda context: seen.append("pre"),
            post_execute=lambda context, result: seen.append(f"post {result}"),
            on_execute_callback=lambda context: seen.append("execute"),
            on_success_callback=[lambda context: sys.exit(1), lambda context: seen.append(context["ti"].state)],
        )
    link.run(dag)
    assert seen == ["pre", "pre method", "execute", "post 3", "post method 3", "success"]
    assert link.requests[-1] == r.CallbacksDone()


class Note(BaseNotifier):
    template_fields = ("text",)

    def __init__(self, text, seen):
        self.text, self.seen = text, seen

    def notify(self, context):
        self.seen.append(self.text)


def test_callbacks_get_the_exception_in_the_attempt_and_the_reason_from_the_record(link):
    seen = []
    dag = alone(
        raising(OSError("full")),
        {"on_failure_callback": Note("{{ run_id }} {{ reason }}", seen)},
        on_failure_callback=Note("{{ ti.task_id }} {{ exception }}", seen),
    )
    link.run(dag)
    job = {"code": CODE, "run": run_info("d"), "event": "failure"}
    run_callback(dag, RunCallback(**job, reason="killed", instance=InstanceInfo(dag_id="d", run_id="run", task_id="t")))
    run_callback(dag, RunCallback(**job, reason="task_failure"))
    run_callback(dag, RunCallback(**job, listeners_only=True))
    assert seen == ["t full", "t killed", "run task_failure"]


class Stubborn(BaseOperator):
    kills = None

    def execute(self, context):
        try:
            if not self.execution_timeout:
                signal.raise_signal(signal.SIGTERM)
            time.sleep(30)
        except Exception:
            return "swallowed"

    def on_kill(self):
        self.kills.append(1)


@pytest.mark.parametrize(
    ("timeout", "ago", "error"), [(0.05, 0, "AirflowTaskTimeout"), (60, 61, "AirflowTaskTimeout"), (0, 0, "SIGTERM")]
)
def test_a_timeout_or_sigterm_calls_on_kill_once(link, timeout, ago, error):
    with DAG("d") as dag:
        stubborn = Stubborn(task_id="t", execution_timeout=timedelta(seconds=timeout))
    stubborn.kills = []
    assert error in link.attempt(dag, "t", start_date=datetime.now(UTC) - timedelta(seconds=ago)).error
    assert stubborn.kills == [1]


def test_retry_policies(link):
    rules = [
        RetryRule("builtins.KeyError", RetryAction.FAIL),
        RetryRule([OSError], retry_delay=timedelta(seconds=9)),
        RetryRule(ValueError, RetryAction.RESCHEDULE, max_reschedules=1),
    ]

    def end(error, **job):
        policy = ChainRetryPolicy([ExceptionRetryPolicy([]), ExceptionRetryPolicy(rules)])
        return link.attempt(alone(raising(error), retry_policy=policy), "t", **job)

    assert not end(KeyError()).retry
    assert end(TimeoutError()).retry_delay == 9
    assert isinstance(end(ValueError()), Rescheduled)
    assert end(ValueError(), reschedule_count=1) == Failed(error="ValueError")


class Bell(BaseTrigger):
    def __init__(self, at=None):
        self.at = at

    def serialize(self):
        return "bells.Bell", {"at": self.at}

    async def run(self):
        yield TriggerEvent("ring")

    def native_wait(self):
        return self.at and (self.at, "on time")


class Waits(BaseOperator):
    at = None

    def execute(self, context):
        self.defer(trigger=Bell(self.at), method_name="done", kwargs={"pair": (1, 2)}, timeout=60)

    def done(self, context, event, pair):
        return f"{event} {pair}"


def test_deferring_and_resuming(link):
    with DAG("d") as dag:
        waits = Waits(task_id="t", execution_timeout=timedelta(seconds=5))

    def resumed(deferral, **how):
        return link.attempt(dag, "t", resume=Resumption(method=deferral.method, kwargs=deferral.kwargs, **how))

    started = datetime.now(UTC)
    deferral = link.attempt(dag, "t", start_date=started)
    assert (deferral.until, deferral.timeout_at) == (
        TriggerDef("bells.Bell", '{"at":null}'),
        started + timedelta(seconds=5),
    )
    assert resumed(deferral, event='"ring"').xcoms == {"return_value": '"ring (1, 2)"'}
    assert resumed(deferral, timed_out=True).error.startswith("TaskDeferralTimeout")
    assert resumed(deferral, error="broke").error == "TaskDeferralError: broke"
    waits.at = DATE
    deferral = link.attempt(dag, "t")
    assert (deferral.until, resumed(deferral).xcoms) == (DATE, {"return_value": '"on time (1, 2)"'})


def test_a_run_without_a_date_has_no_date_entries(link):
    assert link.run(alone(lambda ds, **context: [ds, "ts" in context]), date=None) == {"t": [None, False]}
    assert "'ds' is undefined" in link.run(alone(str, op_args=["{{ ds }}"]), date=None)["t"].error


def test_the_previous_success_is_fetched_once_and_only_if_used(link):
    earlier = DATE - timedelta(days=1)
    link.runs = [run_info("d", earlier, run_id="old", state=RunState.SUCCESS, start_date=earlier)]
    link.instances = [InstanceInfo(dag_id="d", run_id="old", task_id="t", try_number=4)]

    def read(prev_data_interval_end_success, **context):
        start = context["prev_start_date_success"]
        return [(DATE - start).days, isinstance(start, datetime), prev_data_interval_end_success.day]

    assert link.run(alone(read)) == {"t": [1, True, 4]}
    assert len(link.sent(r.FindRuns)) == 1
    assert link.run(alone(lambda ti: ti.get_previous_ti().try_number)) == {"t": 4}


def test_op_kwargs_may_shadow_the_context(link):
    dag = alone(lambda task, **context: [task, context["outlets"]], op_kwargs={"task": "mine"})
    assert link.run(dag) == {"t": ["mine", []]}


def test_params_merge_and_a_tasks_own_are_checked(link):
    dag = alone(
        lambda params, task: [params, task.params["a"]],
        {"params": {"a": 1, "b": 1, "c": 1}},
        params={"b": 2, "c": Param(2, type="integer")},
    )
    assert link.run(dag, conf={"a": 3})["t"] == [{"a": 3, "b": 2, "c": 2}, 3]
    assert "Invalid input for param c" in link.run(dag, conf={"c": "many"})["t"].error


def test_the_state_store_keeps_types(link):
    def remember(task_state_store):
        task_state_store.set("job", (1, 2))
        return [task_state_store.get("job") == (1, 2), task_state_store.get("other", "none")]

    assert link.run(alone(remember)) == {"t": [True, "none"]}


@pytest.mark.parametrize("text", ["", "a\n", "a\n\n", "a\r\nb\r", "{a}", "{# note #}b", "a\x0b\u2028", "}}"])
def test_skipping_jinja_changes_nothing(link, text):
    assert link.run(alone(lambda value: [value], op_args=[text]))["t"] == [
        jinja.new_environment().from_string(text).render()
    ]


def test_nested_objects_are_rendered_anew_for_each_attempt(link):
    class Query:
        template_fields = ("sql", "me")

        def __init__(self):
            self.sql, self.me = "{{ run_id }}", self

    dag = alone(lambda query, raw: [query.sql, raw], op_args=[Query(), literal("{{ ds }}")])
    prepare(dag)
    assert [link.run(dag, run_id=name)["t"] for name in "ab"] == [["a", "{{ ds }}"], ["b", "{{ ds }}"]]


def test_template_files_come_from_the_snapshot(link, monkeypatch, tmp_path):
    (tmp_path / "part.sql").write_text("{{ ds }}", encoding="utf-8-sig")
    monkeypatch.setattr(files, "pinned", {str(tmp_path / "main.sql"): b"day {% include 'part.sql' %}"}.get)
    dag = alone(str, {"template_searchpath": tmp_path}, op_args=["main.sql"], templates_exts=[".sql"])
    dag.get_task("t").python_callable = lambda sql: sql
    assert link.run(dag) == {"t": "day 2024-03-05"}


def test_templates_are_sandboxed(link):
    assert link.run(alone(print, op_args=["{{ dag.__class__ }}"]))["t"].error.startswith("SecurityError")


def test_a_task_can_choose_native_rendering(link):
    dag = alone(lambda *values: list(values), op_args=["{{ [1] }}", "2"], render_template_as_native_obj=True)
    assert link.run(dag) == {"t": [[1], 2]}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"task_ids": "plain"}, [1]),
        ({"task_ids": ["plain"]}, [[1]]),
        ({"task_ids": "single"}, 7),
        ({"task_ids": "many"}, [1, 3]),
        ({"task_ids": ["plain", "many", "absent"]}, [[1], 1, 3, None]),
        ({"task_ids": "absent", "default": 5}, 5),
        ({"task_ids": "many", "map_indexes": 2}, 3),
        ({"task_ids": "many", "map_indexes": [0, 1, 9], "default": 0}, [1, 0, 0]),
        ({"task_ids": "many", "map_indexes": None}, None),
        ({"key": "own"}, "mine"),
    ],
)
def test_the_forms_of_xcom_pull(link, arguments, expected):
    def pull(ti):
        ti.xcom_push("own", "mine")
        return [ti.xcom_pull(**arguments)]

    with DAG("d") as dag:
        plain = echo.override(task_id="plain")([1])
        single, many = (
            echo.override(task_id="single").expand(value=[7]),
            echo.override(task_id="many").expand(value=[1, None, 3]),
        )
        [plain, single, many] >> task(pull)()
    assert link.run(dag)["pull"] == [expected]
