"""A person picks branches, fills in a form or answers a running function; at a timeout the defaults answer."""

from datetime import timedelta

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.hitl import (
    ApprovalOperator,
    HITLBranchOperator,
    HITLEntryOperator,
    HITLOperator,
    request_input,
)
from airflow.sdk import DAG, Param, task

SOON = timedelta(seconds=1)
with DAG("wait_human_input", params={"of_the_dag": 1}):
    routes = {"North": "north", "South": "south", "West": "west"}
    branch = HITLBranchOperator(
        task_id="branch", subject="Where?", options=list(routes), options_mapping=routes, multiple=True
    )
    branch >> [EmptyOperator(task_id=name) for name in routes.values()]
    form = HITLEntryOperator(task_id="ask_form", subject="How many?", params={"rows": Param(1, type="integer")})
    lapsed = HITLOperator(
        task_id="ask_lapsed",
        subject="Which?",
        options=["a", "b"],
        defaults="b",
        params={"rows": 5},
        response_timeout=SOON,
    )
    HITLOperator(task_id="unanswered", subject="Which?", options=["a"], response_timeout=SOON)
    ApprovalOperator(task_id="rejected", subject="Go?", fail_on_reject=True)

    @task
    def given(answer):
        return [answer["chosen_options"], answer["params_input"], answer["responded_by_user"] is None, sorted(answer)]

    @task
    def twice():
        answers = [request_input(subject=subject, options=["yes", "no"]) for subject in ["First?", "Second?"]]
        return [[answer["chosen_options"], answer["timedout"]] for answer in answers]

    given(form.output)
    given(lapsed.output)
    twice()
