"""Each instance of a mapped sensor or deferring task waits, times out and resumes on its own."""

from datetime import timedelta

from airflow.providers.standard.sensors.python import PythonSensor
from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
from airflow.sdk import DAG, BaseOperator, PokeReturnValue, task


def second_time(number, task_reschedule_count):
    return PokeReturnValue(task_reschedule_count > 0, xcom_value=number)


class Doubling(BaseOperator):
    def __init__(self, number, **kwargs):
        super().__init__(**kwargs)
        self.number = number

    def execute(self, context):
        trigger = TimeDeltaTrigger(timedelta(seconds=0.2))
        self.defer(trigger=trigger, method_name="resume", kwargs={"double": 2 * self.number})

    def resume(self, context, event, double):
        return [self.number, double]


with DAG("wait_mapped"):

    @task
    def collect(values):
        return list(values)

    @task.sensor(timeout=0.3, poke_interval=0.1, soft_fail=True)
    def is_even(number):
        return number % 2 == 0

    sensor = PythonSensor.partial(task_id="sensor", python_callable=second_time, mode="reschedule", poke_interval=0.2)
    collect(sensor.expand(op_args=[[1], [2]]).output)
    collect(Doubling.partial(task_id="doubling").expand(number=[3, 4]).output)
    is_even.expand(number=[1, 2])
