from airflow.providers.common.sql.operators.generic_transfer import GenericTransfer
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import Context, timezone

__all__ = ["Context", "EmptyOperator", "GenericTransfer", "timezone"]
