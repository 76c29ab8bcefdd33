"""A task may begin in its trigger, with templated arguments, and a trigger may end its task or fail its try."""

from datetime import timedelta

from airflow.sdk import DAG, BaseOperator
from airflow.triggers.base import StartTriggerArgs


class Listen(BaseOperator):
    template_fields = ("word",)
    start_from_trigger = True

    def __init__(self, word, **kwargs):
        super().__init__(**kwargs)
        self.word = word
        self.start_trigger_args = StartTriggerArgs(
            trigger_cls="wait_start_from_trigger_triggers.Echo",
            trigger_kwargs={"word": word},
            next_method="resume",
            next_kwargs={"ticket": 7},
        )

    def execute(self, context):
        return "must not run"

    def resume(self, context, event, ticket=None):
        return [event, ticket]


with DAG("wait_start_from_trigger", default_args={"retries": 1, "retry_delay": timedelta(0)}):
    for word in ["hello", "succeed", "skip", "fail", "raise"]:
        Listen(task_id=word, word=word)
    Listen(task_id="templated", word="{{ ds }}")
