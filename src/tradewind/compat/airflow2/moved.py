"""Modules of Airflow 1.10 and 2 whose classes now live in providers."""

import importlib
import re
from importlib.machinery import ModuleSpec
from types import ModuleType

# Below `airflow`: the module below `airflow.providers`, and then any `old=new` names of its classes.
_MOVED = {
    "contrib.hooks.aws_dynamodb_hook": "amazon.aws.hooks.dynamodb AwsDynamoDBHook=DynamoDBHook",
    "contrib.hooks.aws_lambda_hook": "amazon.aws.hooks.lambda_function AwsLambdaHook=LambdaHook",
    "contrib.hooks.ssh_hook": "ssh.hooks.ssh",
    "contrib.operators.gcs_to_bq": (
        "google.cloud.transfers.gcs_to_bigquery GoogleCloudStorageToBigQueryOperator=GCSToBigQueryOperator"
    ),
    "contrib.operators.kubernetes_pod_operator": "cncf.kubernetes.operators.pod",
    "contrib.operators.ssh_operator": "ssh.operators.ssh",
    "hooks.S3_hook": "amazon.aws.hooks.s3",
    "hooks.dbapi": "common.sql.hooks.sql",
    "hooks.dbapi_hook": "common.sql.hooks.sql",
    "hooks.docker_hook": "docker.hooks.docker",
    "hooks.http_hook": "http.hooks.http",
    "hooks.jdbc_hook": "jdbc.hooks.jdbc",
    "hooks.mssql_hook": "microsoft.mssql.hooks.mssql",
    "hooks.mysql_hook": "mysql.hooks.mysql",
    "hooks.oracle_hook": "oracle.hooks.oracle",
    "hooks.postgres_hook": "postgres.hooks.postgres",
    "hooks.slack_hook": "slack.hooks.slack",
    "hooks.sqlite_hook": "sqlite.hooks.sqlite",
    "operators.docker_operator": "docker.operators.docker",
    "operators.generic_transfer": "common.sql.operators.generic_transfer",
    "operators.http_operator": "http.operators.http SimpleHttpOperator=HttpOperator",
    "operators.slack_operator": "slack.operators.slack",
    "operators.sql": "common.sql.operators.sql",
    "sensors.http_sensor": "http.sensors.http",
    "sensors.s3_key_sensor": "amazon.aws.sensors.s3",
    "sensors.sql": "common.sql.sensors.sql",
    "sensors.sql_sensor": "common.sql.sensors.sql",
}
_PACKAGES = ("contrib", "contrib.hooks", "contrib.operators", "contrib.sensors")
# The provider that took over the other modules, by a word in their names.
_HEIRS = {
    "amazon": "aws s3 emr ecs sagemaker redshift awsbatch",
    "google": "gcp gcs gcs2 bigquery bq dataflow dataproc datastore mlengine pubsub gdrive",
    "microsoft.azure": "azure wasb adls",
    "cncf.kubernetes": "kubernetes",
    "apache.spark": "spark",
    "apache.hive": "hive",
    "common.sql": "postgres mysql mssql sqlite oracle jdbc check",
    "smtp": "email",
    **{
        name: name
        for name in ("databricks", "datadog", "ftp", "imap", "jenkins", "mongo", "redis", "sftp", "slack", "snowflake")
    },
}


def find_spec(name: str) -> ModuleSpec | None:
    """None if the name is none of these modules."""
    below = name.removeprefix("airflow.")
    if below in _MOVED or below in _PACKAGES:
        return ModuleSpec(name, _Loader(), is_package=below in _PACKAGES)  # type: ignore[arg-type]
    if not re.fullmatch(r"contrib\..+|(operators|hooks|sensors)\.\w+_(operator|hook|sensor)", below):
        return None
    words = re.split("[._]", below.lower())
    heir = next((heir for word in words for heir, signs in _HEIRS.items() if word in signs.split()), None)
    home = f"airflow.providers.{heir} (the package {_package(heir)})" if heir else "a package of airflow.providers"
    raise ImportError(f"{name} is from Airflow 1.10: import what replaced it from {home}", name=name)


def _package(provider: str) -> str:
    return f"apache-airflow-providers-{provider.replace('.', '-')}"


class _Loader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if not (entry := _MOVED.get(module.__name__.removeprefix("airflow."))):
            return
        home, *renames = entry.split()
        source = importlib.import_module(f"airflow.providers.{home}")
        vars(module).update({name: value for name, value in vars(source).items() if not name.startswith("_")})
        for old, _, new in (rename.partition("=") for rename in renames):
            setattr(module, old, getattr(source, new))
