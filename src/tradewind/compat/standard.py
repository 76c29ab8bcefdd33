"""Airflow's standard library and the base classes of waiting, in the notation of `compat.names`."""

_SENSOR_BASE = {"sdk.sensors": "BaseSensorOperator PokeReturnValue poke_mode_only"}
_ENVIRONMENTS = "operators.isolated.environments"

# Served below `airflow.providers.standard` and, as before Airflow 3, below `airflow`.
_BOTH = {
    "decorators.bash": {"operators.decorators": "bash_task _BashDecoratedOperator"},
    "decorators.branch_external_python": {"operators.decorators": "branch_external_python_task"},
    "decorators.branch_python": {"operators.decorators": "branch_task"},
    "decorators.branch_virtualenv": {"operators.decorators": "branch_virtualenv_task"},
    "decorators.external_python": {"operators.decorators": "external_python_task"},
    "decorators.python": {"operators.decorators": "python_task _PythonDecoratedOperator"},
    "decorators.python_virtualenv": {"operators.decorators": "virtualenv_task"},
    "decorators.sensor": {"operators.decorators": "sensor_task", "operators.sensors": "DecoratedSensorOperator"},
    "decorators.short_circuit": {"operators.decorators": "short_circuit_task"},
    "decorators.stub": {"operators.decorators": "stub"},
    "hooks.filesystem": {"operators.files": "FSHook"},
    "hooks.package_index": {_ENVIRONMENTS: "PackageIndexHook"},
    "hooks.subprocess": {"operators.shell": "SubprocessHook SubprocessResult working_directory"},
    "operators.bash": {"operators.bash": "BashOperator"},
    "operators.branch": {"sdk.branching": "BaseBranchOperator BranchMixIn SkipMixin"},
    "operators.datetime": {"operators.days": "BranchDateTimeOperator"},
    "operators.empty": {"operators.empty": "EmptyOperator"},
    "operators.hitl": {
        "operators.human": "ApprovalOperator HITLBranchOperator HITLEntryOperator HITLOperator",
        "operators.questions": "request_input",
    },
    "operators.latest_only": {"operators.latest_only": "LatestOnlyOperator"},
    "operators.python": {
        "operators.isolated.operators": (
            "BranchExternalPythonOperator BranchPythonVirtualenvOperator "
            "ExternalPythonOperator PythonVirtualenvOperator"
        ),
        "operators.isolated.script": "_SERIALIZERS=SERIALIZERS",
        "operators.python": "PythonOperator BranchPythonOperator ShortCircuitOperator",
        "sdk.context": "get_current_context",
    },
    "operators.smooth": {"operators.empty": "SmoothOperator"},
    "operators.trigger_dagrun": {
        "operators.exceptions": "DagIsPaused",
        "operators.trigger_run": "TriggerDagRunLink TriggerDagRunOperator XCOM_RUN_ID=RUN_ID_KEY",
    },
    "operators.weekday": {"operators.days": "BranchDayOfWeekOperator"},
    "sensors.bash": {"operators.sensors": "BashSensor"},
    "sensors.date_time": {"operators.clock": "DateTimeSensor DateTimeSensorAsync"},
    "sensors.external_task": {"operators.external_task": "ExternalDagLink ExternalTaskMarker ExternalTaskSensor"},
    "sensors.filesystem": {"operators.files": "FileSensor"},
    "sensors.python": {"operators.sensors": "PythonSensor"},
    "sensors.time": {"operators.clock": "TimeSensor TimeSensorAsync"},
    "sensors.time_delta": {"operators.clock": "TimeDeltaSensor TimeDeltaSensorAsync WaitSensor"},
    "sensors.weekday": {"operators.days": "DayOfWeekSensor"},
    "triggers.external_task": {"operators.watches": "DagStateTrigger WorkflowTrigger"},
    "triggers.file": {"operators.files": "DirectoryFileDeleteTrigger FileDeleteTrigger FileTrigger"},
    "triggers.hitl": {"operators.questions": "HITLTrigger HITLTriggerEventSuccessPayload=InputResponse"},
    "triggers.temporal": {"operators.clock": "DateTimeTrigger TimeDeltaTrigger"},
    "utils.hitl": {"operators.questions": "InputResponse"},
    "utils.python_virtualenv": {
        _ENVIRONMENTS: "prepare_virtualenv",
        "operators.isolated.script": "write_python_script",
    },
    "utils.weekday": {"operators.days": "WeekDay"},
}
# Modules that Airflow 2 had under other names.
_RENAMED = {
    "operators.bash_operator": "operators.bash",
    "operators.branch_operator": "operators.branch",
    "operators.dagrun_operator": "operators.trigger_dagrun",
    "operators.latest_only_operator": "operators.latest_only",
    "operators.python_operator": "operators.python",
    "sensors.date_time_sensor": "sensors.date_time",
    "sensors.external_task_sensor": "sensors.external_task",
    "sensors.time_delta_sensor": "sensors.time_delta",
    "sensors.time_sensor": "sensors.time",
}
_DUMMY = {"operators.empty": "DummyOperator=EmptyOperator EmptyOperator"}
_ROOTS = ("airflow", "airflow.providers.standard")

STANDARD: dict[str, dict[str, str]] = {
    "airflow.hooks.base": {"sdk.hooks": "BaseHook"},
    "airflow.hooks.base_hook": {"sdk.hooks": "BaseHook"},
    "airflow.operators.dummy": _DUMMY,
    "airflow.operators.dummy_operator": _DUMMY,
    "airflow.providers.standard.exceptions": {"operators.exceptions": "*"},
    "airflow.providers.standard.utils.skipmixin": {"sdk.branching": "SkipMixin"},
    "airflow.sdk.bases.sensor": _SENSOR_BASE,
    "airflow.sensors.base": _SENSOR_BASE,
    "airflow.sensors.base_sensor_operator": _SENSOR_BASE,
    "airflow.triggers.base": {"sdk.triggers": "*"},
    **{f"{root}.{name}": sources for root in _ROOTS for name, sources in _BOTH.items()},
    **{f"airflow.{old}": _BOTH[new] for old, new in _RENAMED.items()},
}

# What `preload` imports: the modules that are common, and that bring no costly import with them.
_COMMON = (
    "hooks.subprocess", "operators.bash", "operators.branch", "operators.empty", "operators.latest_only",
    "operators.python", "operators.trigger_dagrun", "sensors.external_task", "sensors.filesystem", "sensors.python",
    "sensors.time_delta", "triggers.temporal",
)  # fmt: skip
COMMON_STANDARD = (
    "airflow.sensors.base",
    "airflow.triggers.base",
    *(f"{r}.{name}" for r in _ROOTS for name in _COMMON),
)
