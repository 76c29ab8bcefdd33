"""The arguments of DAGs and operators that Airflow 3 renamed or dropped."""

import difflib
from typing import Any

from tradewind.model.states import TriggerRule
from tradewind.sdk.dag import DAG
from tradewind.sdk.signatures import parameters_of

# Each old argument of a DAG, and the attribute that it sets. Those without one were for Airflow's web pages.
_DAG_ARGUMENTS = {
    "schedule_interval": "schedule",
    "timetable": "schedule",
    "concurrency": "max_active_tasks",
    "fail_stop": "fail_fast",
    "default_view": None,
    "orientation": None,
    "full_filepath": None,
}
TRIGGER_RULES = {"dummy": TriggerRule.ALWAYS, "none_failed_or_skipped": TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS}


def take_arguments(dag: DAG, given: dict[str, Any]) -> None:
    for name in sorted(given.keys() - _DAG_ARGUMENTS.keys()):
        close = difflib.get_close_matches(name, [*parameters_of(DAG.__init__).named, *_DAG_ARGUMENTS], 1)
        hint = f": did you mean {close[0]!r}?" if close else ""
        raise TypeError(f"DAG {dag.dag_id!r} got an unexpected keyword argument {name!r}{hint}")
    dag._old_arguments = tuple(given)
    for name, value in given.items():
        meant = _DAG_ARGUMENTS[name]
        if meant is None or (value is None and name != "schedule_interval"):
            continue
        if meant == "schedule":
            if dag._has_schedule:
                raise ValueError(f"DAG {dag.dag_id!r} takes one of schedule, schedule_interval and timetable: keep one")
            dag._has_schedule = True
        setattr(dag, meant, value)


def trigger_rule(task_id: str, name: str) -> TriggerRule:
    if name not in TRIGGER_RULES:
        raise ValueError(f"Task {task_id!r} has trigger_rule={name!r}: use one of {', '.join(TriggerRule)}")
    return TRIGGER_RULES[name]
