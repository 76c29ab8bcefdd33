"""The cases of a dialect, and a description of DAGs that reads the same from Airflow's objects as from Tradewind's.

A file of cases holds `=== name` before each case, and `--- path` before each of its files. The last is the one to read.
"""

import datetime as dt
import enum
import functools
import json
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

CASES = Path(__file__).with_name("cases")
# Beside CASE, which is the case's folder.
ENVIRONMENT = {"REGION": "eu", "RETRIES": "4", "AIRFLOW_VAR_BUCKET": "lake", "AIRFLOW_VAR_ROWS": "[1, 2]"}
_OF_DAGS = """description dag_display_name tags start_date end_date max_active_runs max_active_tasks
    max_consecutive_failed_dag_runs dagrun_timeout template_searchpath render_template_as_native_obj fail_fast
    user_defined_macros user_defined_filters on_success_callback on_failure_callback params
    owner_links jinja_environment_kwargs"""
_OF_TASKS = """owner email email_on_failure retries retry_delay retry_exponential_backoff max_retry_delay start_date
    end_date depends_on_past priority_weight queue pool pool_slots execution_timeout trigger_rule
    multiple_outputs inlets outlets doc_md params max_active_tis_per_dag map_index_template executor_config
    on_execute_callback on_success_callback on_failure_callback on_retry_callback on_skipped_callback"""
_OF_OPERATORS = """option python_callable poke_interval timeout mode soft_fail execution_delta execution_date_fn
    response_check success failure method append_env delta"""
_OF_TIMETABLES = "expression timezone delta interval timetable event_dates asset_condition dataset_condition"


def cases(name):
    """Each case's files, by their paths."""

    def sections(mark, text):
        parts = re.split(rf"(?m)^{mark} (\S+)\n", text)[1:]
        return dict(zip(parts[::2], parts[1::2], strict=True))

    return {case: sections("---", text) for case, text in sections("===", (CASES / f"{name}.txt").read_text()).items()}


def write(files, folder):
    for path, text in files.items():
        (file := folder / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    shutil.copy(CASES / "jobs.py", folder / "beside.py")
    return file


def recorded(name):
    return json.loads((CASES / f"{name}.json").read_text())["cases"]


def described(dags, folder):
    text = json.dumps({dag.dag_id: _dag(dag) for dag in dags})
    return json.loads(text.replace(str(folder), "$CASE"))


def _dag(dag):
    from airflow import DAG
    from airflow.operators.empty import EmptyOperator

    plain_dag, plain_task = DAG(dag.dag_id, schedule=None), EmptyOperator(task_id="plain")
    found = _unusual(dag, plain_dag, _OF_DAGS) | {
        "timezone": getattr(dag, "timezone_name", None) or dag.timezone.name,
        "catchup": dag.catchup or None,
        "paused": dag.is_paused_upon_creation,
        "schedule": _timetable(dag.timetable),
    }
    # dag-factory adds its input to the documentation.
    found["doc_md"] = re.sub(r"(?s)\n?## YML DAG.*", "", dag.doc_md or "") or None
    found["tasks"] = {task.task_id: _task(task, plain_task) for task in dag.tasks}
    found["groups"] = {
        name: {"parent": group.parent_group.group_id, "tooltip": group.tooltip, "color": group.ui_color}
        for name, group in dag.task_group_dict.items()
    }
    return {name: value for name, value in found.items() if value not in ({}, None)}


def _kind(value):
    return type(value).__name__.replace("Dataset", "Asset")


def _unusual(one, plain, names):
    values = {name: _value(getattr(one, name, None)) for name in names.split()}
    usual = {name: _value(getattr(plain, name, None)) for name in values}
    return {name: value for name, value in values.items() if value not in (usual[name], None, [], {})}


def _timetable(timetable):
    if type(timetable).__name__ == "NullTimetable":
        return None
    vars_of = getattr(timetable, "__dict__", {})
    values = {name: getattr(timetable, name, None) or vars_of.get(f"_{name}") for name in _OF_TIMETABLES.split()}
    values["asset_condition"] = values.pop("dataset_condition") or values["asset_condition"]
    if values["timetable"]:
        values = {"timetable": _timetable(values["timetable"]), "asset_condition": values["asset_condition"]}
    shown = {name: _value(value) for name, value in values.items() if value}
    return {"kind": _kind(timetable)} | {name: value for name, value in shown.items() if value != "<_NullAsset>"}


def _task(task, plain):
    found = {
        "operator": task.operator_name,
        "upstream": sorted(task.upstream_task_ids),
        "group": task.task_group.group_id,
    }
    found = {name: value for name, value in found.items() if value} | _unusual(task, plain, _OF_TASKS)
    # Airflow's importer takes a field that holds no template off the task's own list.
    is_mapped = "Mapped" in type(task).__name__
    names = [*(task if is_mapped else type(task)).template_fields, *_OF_OPERATORS.split()]
    if not is_mapped:
        values = {name: getattr(task, name, None) for name in names}
    else:
        values = {name: task.partial_kwargs.get(name) for name in names}
        values["python_callable"] = getattr(task, "python_callable", None) or values["python_callable"]
        expansions = [getattr(task, name, None) for name in ("expansion", "op_kwargs_expand_input", "expand_input")]
        values["expand"] = next(one for one in expansions if one is not None).value
    for name, value in values.items():
        endings = tuple(task.template_ext) if name in task.template_fields else None
        if (shown := _value(value, endings)) not in (None, [], {}):
            found[name] = shown
    return found


def _value(value, endings=None):
    """`endings` are those of template files, and None in a field that is not rendered."""
    kind = _kind(value)
    if isinstance(value, str) and value.endswith("{##}"):  # An empty comment keeps it from naming a file.
        return _value(value.removesuffix("{##}"), ())
    if (
        isinstance(value, str)
        and endings is not None
        and (re.search("{[{%]", value) or value.endswith((*endings, "\n")))
    ):
        return {"<rendered>": value}
    if isinstance(value, enum.Enum):
        return value.value
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if kind == "ParamsDict":
        return {name: _value(value.get_param(name)) for name in value}
    if kind == "Param":
        return [_value(value.value), value.schema] if value.schema else _value(value.value)
    if isinstance(value, Mapping):
        return {str(key): _value(item, endings) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [_value(item, endings) for item in (sorted(value) if isinstance(value, set) else value)]
    if isinstance(value, dt.datetime):
        midnight = dt.datetime.combine(dt.datetime.now(dt.UTC), dt.time(), dt.UTC)
        if value.tzinfo and dt.timedelta(days=-1) < midnight - value < dt.timedelta(days=30):
            return f"<{(midnight - value).total_seconds() / 3600:g} hours before today>"
        return f"<{value.isoformat()}>"
    if isinstance(value, dt.timedelta):
        return f"<{value.total_seconds():g} s>"
    if isinstance(value, dt.tzinfo):
        return value.name
    if isinstance(value, dt.date | dt.time) or kind == "relativedelta":
        return f"<{value}>"
    if isinstance(value, functools.partial):
        return {"<call>": _value(value.func), "with": _value(value.keywords)}
    if kind == "LiteralValue":
        return _value(value.value)
    if kind == "PlainXComArg":
        return f"<{value.key} of {value.operator.task_id}>"
    if kind == "Asset":
        return {"<asset>": getattr(value, "name", value.uri), "uri": value.uri} | (
            {"extra": value.extra} if value.extra else {}
        )
    if kind in ("AssetAll", "AssetAny"):
        return {f"<{kind}>": _value(value.objects)}
    if kind == "Notifier":
        return f"<Notifier {value.channel}>"
    if callable(value) and endings is not None:  # It gives the field's value, which is not rendered again.
        return value(context={}, jinja_env=None)
    if getattr(value, "__name__", None) == "<lambda>":
        return {"<lambda of yes>": value("yes")}
    return f"<{getattr(value, '__name__', kind)}>"
