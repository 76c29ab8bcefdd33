from airflow.providers.smtp.notifications.smtp import send_smtp_notification
from airflow.providers.smtp.operators.smtp import EmailOperator
from airflow.sdk import DAG, task

alert = send_smtp_notification(
    to="oncall@example.com", subject="{{ ti.task_id }} failed", html_content="{{ exception }}"
)

with DAG("mail"):
    EmailOperator(task_id="report", to="team@example.com", subject="Rides of {{ ds }}", html_content="<b>Grüße</b>")

    @task(on_failure_callback=alert)
    def breaks():
        raise ValueError("a flat tyre")

    breaks()
