"""Trigger rules and run types, with the members that Airflow 3 renamed."""

from tradewind.compat.airflow2.arguments import TRIGGER_RULES
from tradewind.compat.airflow2.reads import OldRunType
from tradewind.model.states import RunType, TriggerRule

__all__ = ["RunType", "TriggerRule"]

for _name, _rule in TRIGGER_RULES.items():
    setattr(TriggerRule, _name.upper(), _rule)
for _kind in OldRunType:
    setattr(RunType, _kind.name, _kind)
