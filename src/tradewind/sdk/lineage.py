"""What a task says of other DAGs and of tables, as far as that is known without running or rendering it."""

import os
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from tradewind.model.dag import DagLink, SqlDef
from tradewind.sdk import files, masking
from tradewind.sdk.mapping import MappedOperator
from tradewind.sdk.operator import BaseOperator, as_list

_LONGEST_SQL = 200_000
_JINJA = r"(?s)\{\{-?(.*?)-?\}\}|\{%.*?%\}|\{#.*?#\}"
# Names are matched so that a quote or a dash inside one begins nothing.
_TEXT = (
    r"""(?s)("[\w.$ -]*"|`[^`]*`)|(--[^\n]*|/\*.*?\*/)|\$\$.*?\$\$|'(?:\\'(?![\s,;)])|[^'])*'(?:'[^']*')*|"[^"]*\""""
)


def describe(task: BaseOperator) -> dict[str, Any]:
    """Fields of its `TaskDef`. Operators are told by their arguments, which subclasses and providers share."""
    is_mapped = isinstance(task, MappedOperator)
    given: Mapping[str, Any] = task.partial_kwargs if isinstance(task, MappedOperator) else vars(task)
    found: dict[str, Any] = {}
    if getattr(task.operator_class, "_is_sensor", False):
        found["sensor"] = "deferred" if given.get("deferrable") else str(given.get("mode", "poke"))
        if "external_dag_id" in task.template_fields:
            found["link"] = _awaited(task, given, is_mapped)
    elif "trigger_dag_id" in task.template_fields:
        waits = given.get("wait_for_completion") is True
        found["link"] = DagLink(kind="triggers", dag_id=_fixed(given.get("trigger_dag_id")), waits=waits)
    if sql := _sql(task, given):
        found["sql"] = sql
    return found


def _fixed(value: object) -> str | None:
    return str(value) if isinstance(value, str) and "{" not in value else None


def _awaited(task: BaseOperator, given: Mapping[str, Any], is_mapped: bool) -> DagLink:
    tasks = given.get("external_task_ids") or given.get("external_task_id") or ()
    names = [_fixed(name) for name in (tasks if isinstance(tasks, list | tuple | set | frozenset) else [tasks])]
    delta = given.get("execution_delta") or timedelta()
    own_dates = sum("_get_dttm_filter" in vars(kind) for kind in task.operator_class.__mro__) > 1
    is_known = isinstance(delta, timedelta) and not (given.get("execution_date_fn") or own_dates or is_mapped)
    return DagLink(
        kind="waits",
        dag_id=_fixed(given.get("external_dag_id")),
        task_ids=tuple(sorted(filter(None, names))),
        group_id=_fixed(given.get("external_task_group_id")),
        delta=delta.total_seconds() if is_known else None,
        waits=True,
    )


def _sql(task: BaseOperator, given: Mapping[str, Any]) -> SqlDef | None:
    target = given.get("destination_dataset_table")
    if "sql" in task.template_fields:
        source = given.get("sql")
    elif "query" in given and task.template_fields_renderers.get("query") == "sql":
        source = given["query"]
    elif isinstance(job := given.get("configuration"), dict) and isinstance(query := job.get("query"), dict):
        source, table = query.get("query"), query.get("destinationTable")
        if isinstance(table, dict):
            target = ".".join(str(table[part]) for part in ("projectId", "datasetId", "tableId") if table.get(part))
    else:
        return None
    texts = [_content(task, text) for text in as_list(source) if isinstance(text, str)]
    if not any(texts):
        return None
    conn_ids = (value for name, value in given.items() if name.endswith("conn_id") and isinstance(value, str))
    text = ";\n".join(texts)
    return SqlDef(
        text=_outline(task, text) if len(text) <= _LONGEST_SQL else "",
        conn_id=next(conn_ids, None),
        target=_outline(task, target) if isinstance(target, str) else None,
    )


def _content(task: BaseOperator, text: str) -> str:
    if not text.endswith(tuple(task.template_ext)):
        return text
    for folder in (task.dag.folder, *(task.dag.template_searchpath or ())):
        try:
            return files.read_text(os.path.abspath(os.path.join(folder, text)))
        except (OSError, ValueError):  # The attempt will say what is wrong with it.
            continue
    return text


def _outline(task: BaseOperator, text: str) -> str:
    """The statements without their comments and strings, where secrets would be. An expression becomes a name."""

    def named(found: re.Match[str]) -> str:
        if found[1] is None:
            return " "
        if param := re.fullmatch(r"""params(?:\.|\[['"])(\w+)(?:['"]\])?""", found[1].strip()):
            for owner in (task._params, task.dag.params):
                if owner is not None and isinstance(value := getattr(owner.params.get(param[1]), "value", None), str):
                    return value
        return f"__{'_'.join(re.findall(r'[A-Za-z0-9_]+', found[1]))}__"

    text = re.sub(_JINJA, named, text) if "{" in text else text
    text = re.sub(_TEXT, lambda found: found[1] or (" " if found[2] else "''"), text)
    for secret in masking.known:
        text = text.replace(secret, "__secret__") if len(secret) > 4 else text
    return " ".join(text.encode(errors="replace").decode().split())
