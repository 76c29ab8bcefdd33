"""Clearing a deferred task starts a new try from `execute`; marking one ends its wait."""

from airflow.providers.standard.triggers.file import FileTrigger
from airflow.sdk import DAG, BaseOperator
from casekit import Scratch

scratch = Scratch("wait_clear_deferred")


class AwaitGate(BaseOperator):
    def execute(self, context):
        number = context["ti"].try_number
        context["ti"].xcom_push(key=f"try_{number}", value=True)
        scratch.note(f"{self.task_id} {number}")
        trigger = FileTrigger(str(scratch.path / "gate"), poke_interval=0.1)
        self.defer(trigger=trigger, method_name="resume", kwargs={"deferred_in": number})

    def resume(self, context, event, deferred_in):
        return [event, deferred_in]


with DAG("wait_clear_deferred"):
    AwaitGate(task_id="cleared")
    AwaitGate(task_id="marked")
