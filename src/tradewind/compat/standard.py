"""Airflow's standard library and the base classes of waiting, in the notation of `compat.names`."""

_BRANCHING = {"sdk.branching": "BaseBranchOperator BranchMixIn SkipMixin"}
_SENSOR_BASE = {"sdk.sensors": "BaseSensorOperator PokeReturnValue poke_mode_only"}

# Served below `airflow.providers.standard` and, as before Airflow 3, below `airflow`.
_BOTH = {
    "hooks.subprocess": {"operators.shell": "SubprocessHook SubprocessResult working_directory"},
    "operators.bash": {"operators.bash": "BashOperator"},
    "operators.branch": _BRANCHING,
    "operators.empty": {"operators.empty": "EmptyOperator"},
    "operators.latest_only": {"operators.latest_only": "LatestOnlyOperator"},
    "operators.python": {
        "operators.python": "PythonOperator BranchPythonOperator ShortCircuitOperator",
        "sdk.context": "get_current_context",
    },
}
_ROOTS = ("airflow", "airflow.providers.standard")

STANDARD: dict[str, dict[str, str]] = {
    "airflow.hooks.base": {"sdk.hooks": "BaseHook"},
    "airflow.providers.standard.utils.skipmixin": {"sdk.branching": "SkipMixin"},
    "airflow.sdk.bases.sensor": _SENSOR_BASE,
    "airflow.sensors.base": _SENSOR_BASE,
    "airflow.triggers.base": {"sdk.triggers": "*"},
    **{f"{root}.{name}": sources for root in _ROOTS for name, sources in _BOTH.items()},
}

# What `preload` imports.
COMMON_STANDARD = tuple(f"{root}.{name}" for root in _ROOTS for name in _BOTH)
