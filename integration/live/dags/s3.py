from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.amazon.aws.operators.s3 import S3CreateBucketOperator, S3CreateObjectOperator, S3ListOperator
from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.providers.common.io.operators.file_transfer import FileTransferOperator
from airflow.sdk import DAG, ObjectStoragePath, task

DEPOT = ObjectStoragePath("s3://aws_default@depot/")

with DAG("s3"):
    bucket = S3CreateBucketOperator(task_id="bucket", bucket_name="depot")
    put = S3CreateObjectOperator(task_id="put", s3_bucket="depot", s3_key="in/{{ ds }}.csv", data="1,2")
    wait = S3KeySensor(
        task_id="wait", bucket_key="s3://depot/in/{{ ds }}.csv", deferrable=True, poke_interval=0.5, timeout=90
    )
    copy = FileTransferOperator(task_id="copy", src=DEPOT / "in/{{ ds }}.csv", dst=DEPOT / "out/copy.csv")

    @task
    def append():
        (path := DEPOT / "out" / "more.csv").write_text((DEPOT / "out/copy.csv").read_text() + ",3")
        return path

    @task
    def read(path):
        return [path.read_text(), path.conn_id, path.stat().st_size, S3Hook().read_key(path.key, path.bucket)]

    # The object comes only once the sensor has missed it and has been deferred.
    @task.sensor(poke_interval=0.2, timeout=90)
    def deferral(ti):
        states = ti.get_task_states(dag_id="s3", task_ids=["wait"], run_ids=[ti.run_id])
        return states[ti.run_id]["wait"] == "deferred"

    bucket >> deferral() >> put
    bucket >> wait >> copy >> (path := append())
    read(path) >> S3ListOperator(task_id="keys", bucket="depot")
