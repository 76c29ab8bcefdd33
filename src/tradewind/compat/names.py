"""Airflow's modules, and where in Tradewind each of their names lives.

A module maps our modules to the names that it takes from them. `theirs=ours` renames, `name=.` is the module itself,
and `*` is all that it defines.
"""

from typing import Any

from tradewind.compat.airflow2.names import AIRFLOW_2
from tradewind.compat.providers.names import PROVIDERS
from tradewind.compat.standard import COMMON_STANDARD, STANDARD
from tradewind.version import AIRFLOW_VERSION

_WIRING = {"sdk.nodes": "chain chain_linear cross_downstream"}
_OPERATOR = {"sdk.operator": "BaseOperator BaseAsyncOperator", "sdk.default_args": "BaseOperatorMeta"} | _WIRING
_DAG = {"sdk.dag": "DAG", "sdk.decorators": "dag"}
_DECORATORS = {"sdk.decorators": "dag task_group", "operators.decorators": "task setup teardown"}
_DECORATOR_BASE = {
    "sdk.decorators": "DecoratedOperator TaskDecorator _TaskDecorator=TaskDecorator task_decorator_factory"
}
_CONTEXT = {"sdk.context": "Context KNOWN_CONTEXT_KEYS=KNOWN_KEYS get_current_context get_parsing_context"}
_PARAMS = {"sdk.params": "Param ParamsDict DagParam"}
_GROUPS = {"sdk.groups": "TaskGroup MappedTaskGroup"}
_MAPPING = {"sdk.mapping": "MappedOperator OperatorPartial"}
_XCOM_ARG = {"sdk.xcom_arg": "XComArg PlainXComArg MapXComArg ZipXComArg ConcatXComArg"}
_LABELS = {"sdk.nodes": "EdgeModifier Label"}
_BRANCHING = {"sdk.branching": "BaseBranchOperator BranchMixIn SkipMixin"}
_STATES = {"model.states": "DagRunState=RunState TaskInstanceState=TaskState"}
_EXCEPTIONS = {"sdk.exceptions": "*"}
_TIMEZONE = {"sdk.timezone": "* utc"}
_MASKING = {"sdk.masking": "mask_secret"}
_UNSET = {"sdk.unset": "NOTSET ArgNotSet"}
_CONF = {"sdk.configuration": "conf", "sdk.exceptions": "AirflowConfigException"}
_DAGBAG = {"runtime.dagbag": "BundleDagBag=DagBag DagBag FileLoadStat"}
_LINKS = {"sdk.links": "BaseOperatorLink"}
_XCOM = {
    "sdk.xcom_backends": "BaseXCom XCom=BaseXCom XComCoordinate XComResult",
    "model.dag": "XCOM_RETURN_KEY=RETURN_KEY",
}
_SECRETS = {"sdk.secrets": "BaseSecretsBackend"}
_PLUGINS = {"sdk.plugins": "AirflowPlugin"}
_LISTENERS = {"sdk.plugins": "hookimpl=listener_hook"}
_TRIGGER_TIMETABLES = "CronTriggerTimetable DeltaTriggerTimetable MultipleCronTriggerTimetable CronPartitionTimetable"
_INTERVAL_TIMETABLES = "CronDataIntervalTimetable DeltaDataIntervalTimetable"
_ASSET_TIMETABLES = "AssetAndTimeSchedule AssetOrTimeSchedule PartitionedAssetTimetable PartitionedAtRuntime"
_TIMETABLES = {
    "assets": f"{_ASSET_TIMETABLES} AssetTriggeredTimetable",
    "events": "EventsTimetable",
    "interval": _INTERVAL_TIMETABLES,
    "simple": "NullTimetable OnceTimetable ContinuousTimetable AssetTriggeredTimetable PartitionedAssetTimetable",
    "trigger": _TRIGGER_TIMETABLES,
}

MODULES: dict[str, dict[str, str]] = {
    **STANDARD,
    "airflow": {"sdk.assets": "Asset Dataset", "sdk.dag": "DAG", "sdk.xcom_arg": "XComArg"},
    "airflow.sdk": {
        "sdk.nodes": "EdgeModifier Label chain chain_linear cross_downstream",
        **_BRANCHING,
        "model.states": "DagRunState=RunState TaskInstanceState=TaskState TriggerRule",
        "operators.assets": "asset",
        "operators.decorators": "result setup task teardown",
        "sdk.assets": "Asset AssetAlias AssetAll AssetAny AssetWatcher Metadata",
        "sdk.configuration": "conf",
        "sdk.connections": "Connection",
        "sdk.context": "Context get_current_context get_parsing_context",
        "sdk.dag": "DAG",
        "sdk.decorators": "dag task_group",
        "sdk.deadlines": "AsyncCallback DeadlineAlert DeadlineReference SyncCallback",
        "sdk.groups": "LoopDecision TaskGroup",
        "sdk.hooks": "BaseHook",
        "sdk.instance": "TaskInstance",
        "sdk.links": "BaseOperatorLink",
        "sdk.macros": "macros=.",
        "sdk.notifiers": "BaseNotifier",
        "sdk.operator": "BaseAsyncOperator BaseOperator WeightRule",
        "sdk.params": "Param ParamsDict",
        "sdk.retries": "ChainRetryPolicy ExceptionRetryPolicy RetryAction RetryDecision RetryPolicy RetryRule",
        "sdk.sensors": "BaseSensorOperator PokeReturnValue poke_mode_only",
        "sdk.templates": "literal",
        "sdk.timetables": f"{_TRIGGER_TIMETABLES} {_INTERVAL_TIMETABLES} {_ASSET_TIMETABLES} EventsTimetable",
        "sdk.triggers": "BaseEventTrigger BaseTrigger StartTriggerArgs TriggerEvent",
        "sdk.variables": "Variable",
        "sdk.xcom_arg": "XComArg",
        "sdk.xcom_backends": "BaseXCom",
    },
    "airflow.sdk.bases.branch": _BRANCHING,
    "airflow.sdk.bases.decorator": _DECORATOR_BASE,
    "airflow.sdk.bases.hook": {"sdk.hooks": "BaseHook"},
    "airflow.sdk.bases.notifier": {"sdk.notifiers": "BaseNotifier"},
    "airflow.sdk.bases.operator": _OPERATOR,
    "airflow.sdk.bases.operatorlink": _LINKS,
    "airflow.sdk.bases.secrets_backend": _SECRETS,
    "airflow.sdk.bases.xcom": _XCOM,
    "airflow.sdk.bases.skipmixin": {"sdk.branching": "SkipMixin"},
    "airflow.sdk.configuration": _CONF,
    "airflow.sdk.definitions._internal.types": _UNSET,
    "airflow.sdk.definitions.asset": {
        "sdk.assets": (
            "Asset AssetAlias AssetAll AssetAny AssetNameRef AssetRef AssetUriRef AssetWatcher BaseAsset Dataset Model"
        )
    },
    "airflow.sdk.definitions.asset.decorators": {"operators.assets": "asset"},
    "airflow.sdk.definitions.asset.metadata": {"sdk.assets": "Metadata"},
    "airflow.sdk.definitions.callback": {"sdk.deadlines": "AsyncCallback Callback SyncCallback"},
    "airflow.sdk.definitions.connection": {"sdk.connections": "Connection"},
    "airflow.sdk.definitions.context": _CONTEXT,
    "airflow.sdk.definitions.dag": _DAG,
    "airflow.sdk.definitions.deadline": {"sdk.deadlines": "* deadline_reference"},
    "airflow.sdk.definitions.decorators": _DECORATORS,
    "airflow.sdk.definitions.edges": _LABELS,
    "airflow.sdk.definitions.mappedoperator": _MAPPING,
    "airflow.sdk.definitions.param": _PARAMS,
    "airflow.sdk.definitions.retry_policy": {"sdk.retries": "*"},
    "airflow.sdk.definitions.taskgroup": _GROUPS,
    "airflow.sdk.definitions.template": {"sdk.templates": "literal"},
    "airflow.sdk.definitions.variable": {"sdk.variables": "Variable"},
    "airflow.sdk.definitions.xcom_arg": _XCOM_ARG,
    "airflow.sdk.exceptions": _EXCEPTIONS,
    "airflow.sdk.execution_time.lazy_sequence": {"sdk.xcom": "LazyXComSequence"},
    "airflow.sdk.execution_time.macros": {"sdk.macros": "*"},
    "airflow.sdk.execution_time.secrets_masker": _MASKING,
    "airflow.sdk.execution_time.task_runner": {"sdk.instance": "RuntimeTaskInstance=TaskInstance"},
    "airflow.sdk.execution_time.xcom": _XCOM,
    "airflow.sdk.listener": _LISTENERS,
    "airflow.sdk.log": _MASKING,
    "airflow.sdk.plugins_manager": _PLUGINS,
    "airflow.sdk.timezone": _TIMEZONE,
    "airflow.sdk.types": {
        "sdk.instance": "DagRunProtocol=DagRun RuntimeTaskInstanceProtocol=TaskInstance TaskInstanceKey",
        "sdk.operator": "Operator=BaseOperator",
    },
    "airflow.configuration": _CONF,
    "airflow.datasets": {"sdk.assets": "Dataset DatasetAlias=AssetAlias DatasetAll=AssetAll DatasetAny=AssetAny"},
    "airflow.datasets.metadata": {"sdk.assets": "Metadata"},
    "airflow.decorators": _DECORATORS,
    "airflow.decorators.base": _DECORATOR_BASE,
    "airflow.exceptions": _EXCEPTIONS,
    "airflow.listeners": _LISTENERS,
    "airflow.macros": {"sdk.macros": "*"},
    "airflow.models": {
        "runtime.dagbag": "DagBag",
        "sdk.branching": "SkipMixin",
        "sdk.connections": "Connection",
        "sdk.dag": "DAG",
        "sdk.instance": "DagRun TaskInstance",
        "sdk.links": "BaseOperatorLink",
        "sdk.mapping": "MappedOperator",
        "sdk.operator": "BaseOperator",
        "sdk.params": "Param",
        "sdk.variables": "Variable",
        "sdk.xcom_backends": "XCom=BaseXCom",
    },
    "airflow.models.baseoperator": _OPERATOR | _LINKS,
    "airflow.models.baseoperatorlink": _LINKS,
    "airflow.models.connection": {"sdk.connections": "Connection"},
    "airflow.models.dag": _DAG,
    "airflow.models.dagbag": _DAGBAG,
    "airflow.dag_processing.dagbag": _DAGBAG,
    "airflow.utils.db": {"local.session": "initdb=prepare_database merge_conn=add_connection resetdb=reset_database"},
    "airflow.utils.dag_cycle_tester": {"runtime.dagbag": "check_cycle test_cycle=check_cycle"},
    "airflow.models.dagrun": {"sdk.instance": "DagRun"},
    "airflow.models.mappedoperator": _MAPPING,
    "airflow.models.param": _PARAMS,
    "airflow.models.skipmixin": {"sdk.branching": "SkipMixin"},
    "airflow.models.taskinstance": {"sdk.instance": "TaskInstance TaskInstanceKey"},
    "airflow.models.taskinstancekey": {"sdk.instance": "TaskInstanceKey"},
    "airflow.models.variable": {"sdk.variables": "Variable"},
    "airflow.models.xcom": _XCOM,
    "airflow.models.xcom_arg": _XCOM_ARG,
    "airflow.notifications.basenotifier": {"sdk.notifiers": "BaseNotifier"},
    "airflow.plugins_manager": _PLUGINS,
    "airflow.policies": {"sdk.plugins": "hookimpl=policy_hook"},
    "airflow.providers.standard.sensors.asset": {
        "operators.assets": (
            "AssetEventSensor AssetEventTimeBound DataIntervalEnd DataIntervalStart LogicalDate RunAfter RunStart"
        )
    },
    "airflow.secrets": _SECRETS,
    "airflow.secrets.base_secrets": _SECRETS,
    "airflow.secrets.local_filesystem": {"sdk.secrets": "LocalFilesystemBackend"},
    "airflow.task.priority_strategy": {"sdk.plugins": "PriorityWeightStrategy"},
    "airflow.task.trigger_rule": {"model.states": "TriggerRule"},
    "airflow.task.weight_rule": {"sdk.operator": "WeightRule"},
    "airflow.timetables.base": {"sdk.timetables": "DagRunInfo DataInterval TimeRestriction Timetable"},
    "airflow.utils.context": _CONTEXT,
    "airflow.utils.dag_parsing_context": {"sdk.context": "get_parsing_context"},
    "airflow.utils.edgemodifier": _LABELS,
    "airflow.utils.email": {"sdk.mail": "*"},
    "airflow.utils.helpers": _WIRING,
    "airflow.utils.log.logging_mixin": {"sdk.logs": "LoggingMixin"},
    "airflow.utils.operator_helpers": {"operators.python": "determine_kwargs"},
    "airflow.utils.state": _STATES | {"compat.states": "State"},
    "airflow.utils.task_group": _GROUPS,
    "airflow.utils.timezone": _TIMEZONE,
    "airflow.utils.trigger_rule": {"model.states": "TriggerRule"},
    "airflow.utils.types": _UNSET | {"model.states": "DagRunType=RunType"},
    "airflow.utils.weight_rule": {"sdk.operator": "WeightRule"},
    "airflow.sdk.definitions.decorators.setup_teardown": {
        "operators.decorators": "setup_task=setup teardown_task=teardown",
        "sdk.setup_teardown": "context_wrapper",
    },
    "airflow.providers.standard.version_compat": {"sdk.operator": "BaseOperator"},
    "airflow.version": {},
}
for _name, _classes in _TIMETABLES.items():
    MODULES[f"airflow.timetables.{_name}"] = {"sdk.timetables": _classes}
    MODULES[f"airflow.sdk.definitions.timetables.{_name}"] = {"sdk.timetables": _classes}
# Of two homes for a name, the later one counts.
for _name, _sources in (*PROVIDERS.items(), *AIRFLOW_2.items()):
    _known = MODULES.get(_name, {})
    MODULES[_name] = _known | {home: f"{_known.get(home, '')} {names}" for home, names in _sources.items()}

VALUES: dict[str, dict[str, Any]] = {
    "airflow": {"__version__": AIRFLOW_VERSION},
    "airflow.version": {"version": AIRFLOW_VERSION},
    "airflow.providers.standard.version_compat": {
        f"AIRFLOW_V_3_{minor}_PLUS": True for minor in ("0", "1", "1_3", "2", "3", "4")
    },
}

# What `preload` imports.
COMMON = (
    "airflow", "airflow.sdk", "airflow.sdk.exceptions", "airflow.decorators", "airflow.exceptions", "airflow.models",
    "airflow.utils.task_group", "airflow.utils.trigger_rule",
    *COMMON_STANDARD,
)  # fmt: skip
