from airflow.sdk import task


@task(trigger_rule="one_failed", retries=0)
def watcher():
    raise RuntimeError("An upstream task failed")
