"""dag-factory 1.x files. What the package does unexpectedly is kept, since running jobs rely on it, and warned of."""

import contextlib
import os
from typing import Any

from tradewind.specs.dialects.dag_factory.tasks import Nodes
from tradewind.specs.dialects.dag_factory.values import Forms, called
from tradewind.specs.documents import Map, Seq, layered
from tradewind.specs.files import SpecFile
from tradewind.specs.model import Call, DagSpec
from tradewind.specs.problems import Place, SpecError, shown, suggest
from tradewind.specs.values import TooLarge, entries, items, made_by, mapping_in
from tradewind.specs.words import DAG_ARGUMENTS

# The keys of a DAG: those that go to its constructor as they are, and the others.
_PASSED = (
    "catchup", "params", "description", "dag_display_name", "max_active_runs", "max_active_tasks", "dagrun_timeout",
    "render_template_as_native_obj", "access_control", "is_paused_upon_creation", "doc_md", "airflow_version",
)  # fmt: skip
_CALLBACKS = ("on_success_callback", "on_failure_callback")
_WORDS = (
    "schedule", "timetable", "start_date", "end_date", "timezone", "default_args", "tags", "concurrency", "tasks",
    "task_groups", "template_searchpath", "user_defined_macros", "doc_md_file_path", "doc_md_python_callable_file",
    "doc_md_python_callable_name", "doc_md_python_arguments", "default_view", "orientation",
    *(f"{name}{ending}" for name in _CALLBACKS for ending in ("", "_name", "_file")),
)  # fmt: skip


def read(file: SpecFile) -> list[DagSpec]:
    forms = Forms(file)
    specs = []
    with contextlib.suppress(TooLarge):
        document = forms.document(file)
        file.dag_ids = [name for name in document if name not in ("default", "task_groups")]
        folders, block = _defaults(forms), mapping_in(document, "default")
        for key in (folders.keys() & block) - {"default_args"}:
            if folders[key] != block[key]:
                hint = "Remove one of the two, or set it in each DAG"
                forms.warn(f"This is overridden by `{key}` in {folders.key_places[key].file}", block.places[key], hint)
        shared = _over(block, Map(block.at))
        shared.put(
            "default_args", _over(mapping_in(folders, "default_args"), mapping_in(block, "default_args")), block.at
        )
        folders.pop("default_args", None)
        for name in file.dag_ids:
            with forms.problems:
                forms.count(document.places[name], len(folders))
                given = _merged(forms, shared, _over(folders, mapping_in(document, name)))
                specs.append(_dag(forms, name, given, document.key_places[name]))
    forms.problems.check()
    # A cached model is on disk, so it may hold a folder's path but nothing that could be a secret.
    is_public = not forms.uses_variables and all(os.path.isdir(each or "/") for each in forms.environment.values())
    for spec in specs:
        spec.environment = forms.environment if is_public else None
    if specs:
        specs[0].warnings = list(dict.fromkeys(forms.warnings))
    return specs


def _over(under: Map, over: Map) -> Map:
    return layered(over.at, under, over)


def _merged(forms: Forms, under: Map, over: Map) -> Map:
    """Mappings are merged at any depth. Objects are not."""
    forms.count(over.at, len(under))
    whole = layered(over.at, over)
    for key, value in under.items():
        if key not in over:
            whole.take(under, key)
        elif isinstance(value, Map) and isinstance(over[key], Map) and "__type__" not in over[key]:
            whole[key] = _merged(forms, value, over[key])
    return whole


def _defaults(forms: Forms) -> Map:
    """Those of the folders, of which the nearest wins. Their default_args are merged, and their tags add up."""
    whole, seen = Map(Place(forms.file.path)), set()
    for file in forms.file.defaults():
        if os.path.dirname(file.path) in seen or "$schema" in (nearer := forms.document(file)):
            continue
        seen.add(os.path.dirname(file.path))
        merged, tags = _over(whole, nearer), Seq(nearer.at)
        merged.put(
            "default_args", _over(mapping_in(whole, "default_args"), mapping_in(nearer, "default_args")), nearer.at
        )
        if "tags" in whole and "tags" in nearer:
            for tag in [tag for each in (whole, nearer) for tag in items(each["tags"], each.places["tags"])]:
                tags.put(*tag)
            merged["tags"] = tags
        whole = merged
    return whole


def _dag(forms: Forms, dag_id: str, given: Map, at: Place) -> DagSpec:
    spec = DagSpec(dag_id=dag_id, at=at, places=dict(given.places), wires_in_order=True)
    _check_keys(forms, given)
    for read in (_settings, _schedule, _documentation, _default_args):
        with forms.problems:
            spec.arguments |= read(forms, given)
    if "airflow_version" not in given:
        spec.arguments["airflow_version"] = _airflow_version(forms, given)
    spec.nodes = Nodes(forms, given).read()
    return spec


def _check_keys(forms: Forms, given: Map) -> None:
    for key in (key for key in given if key not in _PASSED and key not in _WORDS):
        at = given.key_places[key]
        if key == "schedule_interval":
            forms.problems.add("dag-factory 1 has no schedule_interval", at, "Write `schedule`")
        elif key in DAG_ARGUMENTS:
            forms.warn(f"dag-factory ignores {key}", at, "Remove it, or write the DAG in Tradewind's own format")
        else:
            forms.warn(f"{shown(key)} is ignored", at, suggest(key, (*_PASSED, *_WORDS), "Remove it"))
    if "timezone" in given and not given.get("start_date"):
        hint = "Put it beside a start_date"
        forms.warn(
            "Without a start_date beside it, timezone does not move the schedule", given.places["timezone"], hint
        )


def _airflow_version(forms: Forms, given: Map) -> int | None:
    """What only one version could have run. Otherwise the DAG's history or the installation's setting decides."""
    schedule = given.get("schedule")
    if given.get("timetable") or (isinstance(schedule, Map) and "datasets" in schedule):
        return 2
    return 3 if forms.names_the_sdk else None


def _settings(forms: Forms, given: Map) -> dict[str, Any]:
    places = given.places
    found = {key: forms.form(given[key], places[key]) for key in _PASSED if given.get(key) is not None}
    for key in found.keys() & {"catchup", "render_template_as_native_obj", "is_paused_upon_creation"}:
        if not isinstance(found[key], bool | int):
            raise SpecError(f"{key} cannot be {shown(given[key])}", places[key], "Write true or false, without quotes")
    if "concurrency" in given:
        found["max_active_tasks"] = forms.form(given["concurrency"], places["concurrency"])
    found["tags"] = [*(forms.form(*tag) for tag in items(given.get("tags"), given.at)), "dagfactory"]
    for name in _CALLBACKS:
        found[name] = forms.pair(given, name) or forms.callbacks(given.get(name), places.get(name, given.at))
    for folder, at in items(given.get("template_searchpath"), places.get("template_searchpath", given.at)):
        if not isinstance(folder := forms.form(folder, at), str) or not (
            os.path.isabs(folder) and os.path.isdir(folder)
        ):
            raise SpecError(f"There is no folder {shown(folder)}", at, "Give the absolute path of one")
        found.setdefault("template_searchpath", []).append(folder)
    return (
        found | forms.dates(given) | {"user_defined_macros": _macros(forms, mapping_in(given, "user_defined_macros"))}
    )


def _macros(forms: Forms, given: Map) -> dict[str, Any]:
    """Text in them names Python objects."""
    found: dict[str, Any] = {}
    for name, value in given.items():
        found[name] = forms.form(value, at := given.places[name])
        if isinstance(found[name], dict):
            found[name] = _macros(forms, value)
        elif isinstance(found[name], str):
            found[name] = forms.name(found[name], at)
    return found


def _default_args(forms: Forms, given: Map) -> dict[str, Any]:
    defaults = mapping_in(given, "default_args")
    for key in defaults.keys() & {"retry_delay_sec", "sla_secs", "execution_timeout_secs"}:
        hint = f"Write {key.rpartition('_')[0]}: {{__type__: datetime.timedelta, seconds: {shown(defaults[key])}}}"
        forms.warn(f"dag-factory 1 ignores {key}", defaults.key_places[key], hint)
    return {"default_args": forms.task_arguments(defaults, ("start_date", "end_date")) | forms.dates(defaults)}


def _documentation(forms: Forms, given: Map) -> dict[str, Any]:
    if function := forms.pair(given, "doc_md_python_callable"):
        return {"doc_md": Call(function, (), forms.form(mapping_in(given, "doc_md_python_arguments"), given.at))}
    if given.get(key := "doc_md_file_path"):
        return {"doc_md": forms.file.beside(forms.path(given, key), given.places[key]).text}
    return {}


def _schedule(forms: Forms, given: Map) -> dict[str, Any]:
    if given.get("timetable"):
        return {"schedule": _timetable(forms, given["timetable"], given.places["timetable"])}
    if "schedule" not in given:
        return {}
    value = forms.form(written := given["schedule"], at := given.places["schedule"])
    if isinstance(value, str) and value.strip().lower() == "none":
        value = None
    elif isinstance(value, list):
        value = called("assets", at, value)
    elif isinstance(value, dict):
        entries(written, at, "a schedule", ("datasets", "file", "timetable"))
        if "datasets" not in value:
            raise SpecError("The schedule has no `datasets`", at, "Add them, or write a cron")
        value = called("condition", at, value["datasets"], forms.uris(written) if "file" in value else None)
        if "timetable" in written:
            timetable = _timetable(forms, written["timetable"], written.places["timetable"])
            value = made_by("AssetOrTimeSchedule", at, timetable=timetable, assets=value)
    return {"schedule": value}


def _timetable(forms: Forms, given: Any, at: Place) -> Any:
    if isinstance(value := forms.form(given, at), Call):
        return value
    entries(given, at, "a timetable", ("callable", "params"))
    return Call(forms.name(given.get("callable"), at), (), forms.form(mapping_in(given, "params"), at))
