"""Secrets Manager as the secrets backend, and S3 as the XCom backend."""

import json

import boto3
import pytest

from integration.live.conftest import PASSWORD, Live


@pytest.fixture(scope="module")
def aws(emulators):
    emulators.wait()
    return lambda service: boto3.client(service, endpoint_url=emulators.url("aws"))


@pytest.fixture(scope="module")
def server(emulators, aws, warehouse):
    endpoint = {"endpoint_url": emulators.url("aws")}
    aws("s3").create_bucket(Bucket="xcoms")
    for name, value in {
        "connections/vaulted": json.dumps(warehouse),
        "connections/shelf": json.dumps({"conn_type": "aws", "extra": endpoint}),
        "variables/city": "Turku",
    }.items():
        aws("secretsmanager").create_secret(Name=f"airflow/{name}", SecretString=value)
    settings = {
        "secrets.backend": "airflow.providers.amazon.aws.secrets.secrets_manager.SecretsManagerBackend",
        "secrets.backend_kwargs": json.dumps(endpoint),
        "core.xcom_backend": "airflow.providers.common.io.xcom.backend.XComObjectStorageBackend",
    }
    options = {"PATH": "s3://shelf@xcoms/held", "THRESHOLD": "200", "COMPRESSION": "gzip"}
    env = {f"AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_{name}": value for name, value in options.items()}
    with Live("backend_dags", settings, env) as started:
        started.start()
        yield started


def test_secrets_manager_gives_connections_and_variables(server):
    run = server.execute("secrets")
    assert "Turku" in str(run.xcom("query"))
    assert run.xcom("look_up") == "fallback"
    assert "The password is ***" in run.log("look_up")
    assert PASSWORD not in run.log("look_up") + server.output()


def test_large_xcoms_live_in_s3_and_a_retry_purges_the_old_ones(server, aws):
    run = server.execute("large_xcoms")
    assert run.xcom("total") == 3
    keys = [entry["Key"] for entry in aws("s3").list_objects_v2(Bucket="xcoms")["Contents"]]
    held = [run.xcom("large", key) for key in ("draft", "return_value")]
    assert sorted(f"s3://shelf@xcoms/{key}" for key in keys) == sorted(held)
