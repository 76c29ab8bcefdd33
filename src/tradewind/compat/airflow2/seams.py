"""All that the SDK asks of the dialect, through `sdk.dialect`."""

from tradewind.compat.airflow2.arguments import take_arguments, trigger_rule
from tradewind.compat.airflow2.context import DATE_KEYS, FILLED, add_old_names
from tradewind.compat.airflow2.markers import calling_files
from tradewind.compat.airflow2.profiles import judged, profile_of, settle
from tradewind.compat.airflow2.reads import attribute, class_attribute, describe_instance
from tradewind.compat.airflow2.sla import sla_alerts
from tradewind.compat.airflow2.xcoms import xcom_pull

__all__ = [
    "DATE_KEYS", "FILLED", "add_old_names", "attribute", "calling_files", "class_attribute", "describe_instance",
    "judged", "profile_of", "settle", "sla_alerts", "take_arguments", "trigger_rule", "xcom_pull",
]  # fmt: skip
