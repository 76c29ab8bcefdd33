"""What a mapped task or group becomes when its input, or another task before it, fails or is skipped."""

from airflow.sdk import DAG, TaskGroup, task, task_group
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException


@task
def source(outcome):
    if outcome == "failed":
        raise AirflowFailException
    if outcome == "skipped":
        raise AirflowSkipException
    return [1, 2]


@task
def each(n):
    return n


@task_group
def lane(n):
    each.override(task_id="first")(n) >> each.override(task_id="second")(n)


with DAG("flow_expand_after_failure"):
    good = source.override(task_id="good")("success")
    for outcome in ["failed", "skipped"]:
        with TaskGroup(outcome):
            bad = source(outcome)
            for rule in ["all_success", "all_done", "none_failed"]:
                each.override(task_id=rule, trigger_rule=rule).expand(n=bad)
            bad >> each.override(task_id="literal").expand(n=[1, 2])
            bad >> each.override(task_id="other_input").expand(n=good)
            lane.expand(n=bad)
            each.override(task_id="over_mapped", trigger_rule="all_done").expand(
                n=source.override(task_id="sources").expand(outcome=[outcome, outcome])
            )
