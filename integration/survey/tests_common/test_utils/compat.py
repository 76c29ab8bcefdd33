from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import Context, timezone

__all__ = ["Context", "EmptyOperator", "timezone"]
