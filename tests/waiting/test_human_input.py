"""Questions to people, answered through the REST API."""

import pytest

from tests.support.server import until
from tradewind.operators.human import ApprovalOperator, HITLBranchOperator, HITLOperator

DAG_FILE = """
import os
from datetime import timedelta
from airflow.sdk import DAG, BaseOperator, Param, task
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.hitl import *
from airflow.providers.standard.triggers.hitl import HITLTrigger

SOON = timedelta(seconds=0.1)

def notify(context):
    with open(os.environ["SCRATCH"] + "/asked", "a") as file:
        print(HITLOperator.generate_link_to_ui_from_context(context=context, options="Approve"), file=file)

class Own(BaseOperator):
    def execute(self, context):
        self.defer(trigger=HITLTrigger(options=["x"]), method_name="resume")

    def resume(self, context, event):
        return event["chosen_options"]

with DAG("questions", params={"of_the_dag": 1}):
    approval = ApprovalOperator(task_id="approval", subject="Publish {{ params.of_the_dag }}?", notifiers=notify)
    approval >> EmptyOperator(task_id="publish")
    HITLEntryOperator(task_id="form", subject="Who?", params={"name": Param(type="string"), "rows": 5})
    HITLBranchOperator(task_id="branch", subject="Where?", options=["Up", "down"], options_mapping={"Up": "up"}) >> [
        EmptyOperator(task_id=name) for name in ("up", "down")
    ]
    HITLOperator(task_id="lapsed", subject="?", options=["a", "b"], defaults="b", execution_timeout=SOON)
    HITLOperator(task_id="unanswered", subject="?", options=["a"], response_timeout=SOON)
    Own(task_id="own")

    @task
    def inline():
        first = request_input(subject="First?", options=["a", "b"], defaults="a", timeout=SOON)
        second = request_input(subject="Second?", options=["a", "b"])
        return [[one["chosen_options"], one["timedout"]] for one in (first, second)]

    inline()
"""


def test_questions_and_answers(server):
    server.add_dag("questions", DAG_FILE)
    run = server.trigger("questions", conf={"of_the_dag": 2})

    def answer(task, subject, option, **params):
        path = f"{run.path}/taskInstances/{task}/-1/hitlDetails"
        until(subject, lambda: server.status("GET", path) == 200 and server.api("GET", path)["subject"] == subject)
        server.api("PATCH", path, {"chosen_options": [option], "params_input": params})

    answer("approval", "Publish 2?", "Reject")
    answer("form", "Who?", "OK", name="Ada")
    answer("branch", "Where?", "Up")
    answer("own", "Input is needed", "x")
    answer("inline", "Second?", "b")
    unsuccessful = {name: state for name, state in run.wait().states().items() if state != "success"}
    assert unsuccessful == {"publish": "skipped", "down": "skipped", "unanswered": "failed"}
    assert run.xcom("form")["params_input"] == {"name": "Ada", "rows": 5}
    assert run.xcom("form")["responded_by_user"]["name"]
    assert (run.xcom("lapsed")["chosen_options"], run.xcom("lapsed")["responded_by_user"]) == (["b"], None)
    assert run.xcom("own") == ["x"]
    assert run.xcom("inline") == [[["a"], True], [["b"], False]]
    assert "HITLTimeoutError" in run.log("unanswered")
    (link,) = server.lines("asked")
    assert "/tasks/approval/required_actions?_options=" in link


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (HITLOperator, {"options": []}, "one or more"),
        (HITLOperator, {"options": ["a"], "defaults": "b"}, "The defaults are"),
        (HITLOperator, {"options": ["a", "b"], "defaults": ["a", "b"]}, "give one of"),
        (HITLBranchOperator, {"options": ["a"], "options_mapping": {"b": "t"}}, "options_mapping has 'b'"),
        (ApprovalOperator, {"options": ["a"]}, "use HITLOperator"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(kind, options, message):
    with pytest.raises(ValueError, match=message):
        kind(task_id="t", subject="?", **options)
