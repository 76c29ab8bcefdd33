"""Markup wherever an author can put text."""

from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import DAG, Asset, Param, TaskGroup, task

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><b id=injected>"
DOC = f"{MARKUP}\n\nInline {MARKUP}\n\n[a link](javascript:alert(3)) ![a picture](http://pictures.invalid/a.png)"

with DAG(
    "markup",
    dag_display_name=MARKUP,
    description=MARKUP,
    doc_md=DOC,
    tags=[MARKUP],
    default_args={"owner": MARKUP},
    params={"text": Param(MARKUP, type="string", title=MARKUP, description=MARKUP)},
):

    @task(task_display_name=MARKUP, doc_md=DOC, outlets=[Asset(MARKUP, "markup", extra={MARKUP: MARKUP})])
    def speak(text):
        print(text)
        return text

    @task
    def fail():
        raise ValueError(MARKUP)

    with TaskGroup("group", group_display_name=MARKUP, tooltip=MARKUP):
        ApprovalOperator(task_id="ask", subject=MARKUP, body=DOC)
    speak("{{ params.text }}") >> fail()
