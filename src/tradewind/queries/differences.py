"""What differs between two versions of a DAG."""

import hashlib
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct

from tradewind.model.dag import DagDef, GroupDef, TaskDef
from tradewind.queries.masking import masked
from tradewind.store.dags import Version

# The category and the impact of a change, by the field that it is in.
_KINDS = {
    name: kind
    for kind, names in {
        ("dependency", "execution"): "upstream",
        ("asset", "execution"): "asset_condition batch_asset_events inlets outlets",
        ("schedule", "execution"): "schedule timezone start_date end_date catchup allowed_run_types max_active_runs "
        "max_active_tasks max_consecutive_failed_dag_runs dagrun_timeout fail_fast is_paused_upon_creation profile",
        ("param", "execution"): "params default_args template_searchpath render_template_as_native_obj",
        ("callback", "execution"): "events",
        ("deadline", "execution"): "deadlines",
        ("authorization", "authorization"): "access_control",
        ("provenance", "provenance"): "files",
        ("metadata", "metadata"): "display_name description doc_md tags owner owners owner_links labels tooltip "
        "ui_color ui_fgcolor",
    }.items()
    for name in names.split()
}


class Change(Struct, kw_only=True):
    path: str
    operation: Literal["added", "removed", "changed"]
    category: str
    impact: str
    occurrence_count: int = 1
    before_digest: str | None
    after_digest: str | None
    before_value: Any = UNSET
    after_value: Any = UNSET


class VersionDiff(Struct, kw_only=True):
    diff_schema_version: int = 1
    base_version_number: int
    target_version_number: int
    serializer_versions: dict[str, None] = msgspec.field(default_factory=lambda: {"base": None, "target": None})
    mode: str = "observed_state"
    unavailable_reason: str | None = None
    values_status: str = "available"
    truncated: bool
    total_changes: int
    changes: list[Change]


def between(base: Version, target: Version, most: int, words: tuple[str, ...]) -> VersionDiff:
    # A trigger's arguments may be secret.
    before, after = (masked(_outline(version), (*words, "kwargs")) for version in (base, target))
    changes = list(_changes((), before, after))
    return VersionDiff(
        base_version_number=base.number,
        target_version_number=target.number,
        truncated=len(changes) > most,
        total_changes=len(changes),
        changes=changes[:most],
    )


def _outline(version: Version) -> dict[str, Any]:
    dag = version.dag
    return _fields(dag) | {
        "tasks": {task.task_id: _fields(task) for task in dag.tasks},
        "groups": {group.group_id: _fields(group) for group in dag.groups},
        "files": version.source.modules,
    }


def _fields(definition: DagDef | TaskDef | GroupDef) -> dict[str, Any]:
    """With those that have their defaults, so that setting one is a change and not an addition."""
    return msgspec.json.decode(msgspec.json.encode(msgspec.structs.asdict(definition)), type=dict[str, Any])


def _changes(path: tuple[str, ...], before: Any, after: Any) -> Iterator[Change]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted(before.keys() | after.keys()):
            yield from _changes((*path, key), before.get(key, UNSET), after.get(key, UNSET))
    elif before != after:
        of_task = path[0] in ("tasks", "groups")
        field = "".join(path[2:3]) if of_task else path[0]
        category, impact = _KINDS.get(field) or (("task", "execution") if of_task else ("unknown", "unknown"))
        yield Change(
            path="".join("/" + part.replace("~", "~0").replace("/", "~1") for part in path),
            operation="added" if before is UNSET else "removed" if after is UNSET else "changed",
            category=category,
            impact=impact,
            before_digest=_digest(before),
            after_digest=_digest(after),
            before_value=before,
            after_value=after,
        )


def _digest(value: Any) -> str | None:
    return None if value is UNSET else hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()
