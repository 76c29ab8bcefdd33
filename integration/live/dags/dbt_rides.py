import os
from pathlib import Path

from cosmos import DbtDag, ExecutionConfig, InvocationMode, ProfileConfig, ProjectConfig, RenderConfig
from cosmos.profiles import PostgresUserPasswordProfileMapping

DBT = {"dbt_executable_path": os.environ["DBT"], "invocation_mode": InvocationMode.SUBPROCESS}

# An Airflow DAG with a task for each of the project's seeds, models and tests.
dag = DbtDag(
    dag_id="dbt_rides",
    project_config=ProjectConfig(Path(__file__).parent / "dbt" / "rides"),
    profile_config=ProfileConfig(
        profile_name="rides",
        target_name="test",
        profile_mapping=PostgresUserPasswordProfileMapping(conn_id="warehouse", profile_args={"schema": "dbt"}),
    ),
    render_config=RenderConfig(**DBT),
    execution_config=ExecutionConfig(**DBT),
)
