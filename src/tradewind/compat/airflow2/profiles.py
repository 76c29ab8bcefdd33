"""Decides whose rules a DAG follows. Dates are never guessed: a profile has its evidence, or says that it has none."""

import os
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from dateutil.relativedelta import relativedelta
from msgspec.structs import replace

from tradewind.compat.airflow2.markers import markers_of
from tradewind.config import author_settings
from tradewind.model.profile import AIRFLOW_2, AIRFLOW_3, UNSETTLED, Profile
from tradewind.model.requests import GetPastProfiles
from tradewind.sdk import link, scopes
from tradewind.sdk.dag import DAG

_VERSIONS = {2: AIRFLOW_2, 3: AIRFLOW_3}
# The keys of [scheduler] that set one rule for every DAG.
_SETTINGS = {
    "create_cron_data_intervals": "cron_intervals",
    "create_delta_data_intervals": "delta_intervals",
    "catchup_by_default": "catchup",
    "batch_asset_events": "batch_asset_events",
}
_EFFECTS = {
    "cron_intervals": "date each run one interval earlier",
    "delta_intervals": "date each run one interval earlier",
    "catchup": "catch up from its start_date",
    "batch_asset_events": "batch its asset events",
    "daily_if_omitted": "run it daily, as it names no schedule",
}


def settle(dags: Iterable[DAG]) -> None:
    """Give a file's DAGs their profiles, with one question about the past for all of them."""
    waiting = [dag for dag in dags if "profile" not in vars(dag)]
    past = _past(waiting)
    for dag in waiting:
        dag.profile = _resolve(dag, past.get(dag.dag_id))


def profile_of(dag: DAG) -> Profile:
    """For a DAG that needs it while its file is still being executed, or that no loader knows of."""
    return _resolve(dag, _past([] if scopes.registered is None else [dag]).get(dag.dag_id))


def _past(dags: list[DAG]) -> dict[str, Profile]:
    ids = tuple(dag.dag_id for dag in dags if dag.airflow_version is None)
    return link.ask(GetPastProfiles(ids)) if ids and link.is_linked() else {}


def _resolve(dag: DAG, past: Profile | None) -> Profile:
    found = _with_settings(_evidence(dag))
    old_names = found.airflow_version == 2 or found.basis is None
    if past and ((kept := _kept(past, found)) != found.rules or found.basis is None):
        reason = "it has already run under these rules, which only the DAG's argument airflow_version replaces"
        found = replace(kept, basis="history", reason=reason)
    return replace(found, old_names=old_names or found.airflow_version == 2)


def _kept(past: Profile, found: Profile) -> Profile:
    """A default that the runs never used is no part of their past: a migration may well drop `catchup=False`."""
    fresh = found.rules if found.basis else replace(_VERSIONS[past.airflow_version], daily_if_omitted=False)
    names = ("airflow_version", "dates_all_runs", "limits_tasks_over_runs", *past.relied_on)
    return _with_settings(replace(fresh, **{name: getattr(past, name) for name in names}))


def _with_settings(profile: Profile) -> Profile:
    settings = author_settings()
    given = [key for key in _SETTINGS if ("scheduler", key) in settings.given]
    return replace(profile, **{_SETTINGS[key]: getattr(settings.scheduler, key) for key in given})


def _evidence(dag: DAG) -> Profile:
    def decided(version: int, basis: Any, reason: str) -> Profile:
        return replace(_VERSIONS[version], basis=basis, reason=reason)

    if (version := dag.airflow_version) is not None:
        if version not in (2, 3):
            raise ValueError(f"DAG {dag.dag_id!r} has airflow_version={version!r}: give 2 or 3")
        return decided(version, "argument", f"the DAG has airflow_version={version}")
    new, old = _markers(dag)
    if bool(new) != bool(old):
        return decided(3 if new else 2, "file", new or old)
    if setting := author_settings().core.airflow_version:
        return decided(int(setting[0]), "setting", f"[core] airflow_version is {setting}")
    return replace(AIRFLOW_3, reason=f"{new}, but {old}" if new else "nothing in its file shows a version")


def _markers(dag: DAG) -> tuple[str, str]:
    """What speaks for Airflow 3, and what for 2. A helper counts only if the file that calls it is silent."""
    argument = f"the DAG has the argument {dag._old_arguments[0]}" if dag._old_arguments else ""
    for place, path in enumerate(dag._files):
        name, markers = os.path.basename(path), markers_of(path)
        if markers.new and not (argument and place):
            return f"{name} {markers.new}", argument
        keys = [f"uses {key}" for key in markers.keys if key not in (dag.user_defined_macros or ())]
        if argument or markers.old or keys:
            return "", argument or f"{name} {markers.old or keys[0]}"
    return "", argument


def judged(dag: DAG, has_start: bool) -> Profile:
    """The profile to store. If nothing decided it, it is unsettled where the two versions would give other runs."""
    profile = replace(dag.profile, relied_on=_relied_on(dag))
    if profile.basis:
        return profile
    if not (differences := _differences(dag, profile.relied_on, has_start)):
        return replace(profile, reason=f"{profile.reason}, and either would schedule the same runs")
    line = "give the DAG airflow_version=2 or airflow_version=3"
    if "_spec" in vars(dag):
        line = "add `airflow_version: 2` or `3` to the DAG or to defaults.yml, or set [core] airflow_version"
    elif not dag._old_arguments:
        line = (
            "add `from airflow.sdk import DAG` to its file for Airflow 3, or give the DAG airflow_version=2. To settle "
            "all such DAGs, set [core] airflow_version to 2 or 3"
        )
    text = f"{UNSETTLED}: {profile.reason}, and Airflow 2 would {' and '.join(differences)}. To settle it, {line}."
    return replace(profile, unsettled=text)


def _relied_on(dag: DAG) -> tuple[str, ...]:
    timetable, is_omitted = dag.timetable, dag.schedule is None and not dag._has_schedule
    uses = {
        "cron_intervals": timetable.periodic and isinstance(dag.schedule, str),
        "delta_intervals": timetable.periodic and (is_omitted or isinstance(dag.schedule, timedelta | relativedelta)),
        "catchup": timetable.periodic and dag._catchup is None,
        "batch_asset_events": timetable.asset_condition is not None and timetable.batch_asset_events is None,
        "daily_if_omitted": is_omitted,
    }
    return tuple(name for name, is_used in uses.items() if is_used)


def _differences(dag: DAG, relied_on: tuple[str, ...], has_start: bool) -> list[str]:
    old, new = _with_settings(AIRFLOW_2), _with_settings(AIRFLOW_3)
    found = ["give its asset-triggered runs a logical date"] * (dag.timetable.asset_condition is not None)
    if not has_start and (old.catchup if dag._catchup is None else dag._catchup):
        return found  # Airflow 2 would never have scheduled it by time.
    return found + [_EFFECTS[name] for name in relied_on if getattr(old, name) != getattr(new, name)]
