import os
from pathlib import Path

from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.sdk import DAG, task
from kubernetes.client import models as k8s

with DAG("works"):
    override = k8s.V1Pod(
        spec=k8s.V1PodSpec(containers=[k8s.V1Container(name="base", env=[k8s.V1EnvVar(name="MINE", value="own")])])
    )

    @task(executor_config={"pod_override": override})
    def look():
        print("hello from a pod")
        return dict(os.environ)

    @task(executor_config={"pod_template_file": str(Path(__file__).with_name("template.yaml"))})
    def templated(seen):
        return [seen["MINE"], os.environ["FROM_TEMPLATE"]]

    templated(look())

with DAG("launches"):
    KubernetesPodOperator(
        task_id="pod",
        namespace="jobs",
        in_cluster=False,
        image="busybox",
        cmds=["sh", "-c"],
        arguments=["echo launched by {{ dag.dag_id }}"],
    )
