"""What providers import from Airflow, in the notation of `compat.names`."""

_HELPERS, _PROCESSES, _TASKS = (f"compat.providers.{name}" for name in ("helpers", "processes", "tasks"))
_LOADING = {"compat.providers.loading": "import_string is_valid_dotpath iter_namespace qualname"}
_MANAGER = {
    "compat.providers.manager": "DialectInfo HookInfo ProvidersManager ProvidersManagerTaskRuntime=ProvidersManager",
    "sdk.providers": "ProviderInfo",
}
_LINEAGE = {"compat.providers.lineage": "*"}
_STORES = {"sdk.object_storage": "ObjectStoragePath ObjectStore Properties attach get_fs has_fs"}
_STATS = {"compat.providers.stats": "Stats"}
_MASKING = {_TASKS: "amask_secret redact", "sdk.masking": "mask_secret"}
_VARIABLES = "AIRFLOW_VAR_NAME_FORMAT_MAPPING context_to_airflow_vars"
_DECORATOR = {
    _TASKS: "KeywordParameters get_unique_task_id",
    "compat.providers.loading": "is_async_callable",
    "operators.python": "determine_kwargs",
    "sdk.mapping": "DecoratedMappedOperator=MappedOperator",
}
_UNSET = {_HELPERS: "SET_DURING_EXECUTION is_arg_set", "sdk.unset": "ArgNotSet NOTSET"}
_SERVER = {
    "api_fastapi.app": "AUTH_MANAGER_FASTAPI_APP_PREFIX",
    "api_fastapi.auth.managers.base_auth_manager": "BaseAuthManager",
    "api_fastapi.auth.managers.models.base_user": "BaseUser",
    "api_fastapi.auth.managers.models.resource_details": "AssetAliasDetails AssetDetails",
    "api_fastapi.core_api.base": "BaseModel",
    "cli.cli_config": " ".join(
        [f"ARG_{name}=ARG" for name in ("BUNDLE_NAME", "DAG_ID", "LOGICAL_DATE", "OUTPUT_PATH", "VERBOSE")]
        + [f"{name}=Declaration" for name in ("ActionCommand", "Arg", "CLICommand", "GroupCommand")]
        + ["lazy_load_command=Declaration", "positive_int=Declaration"]
    ),
    "dag_processing.bundles.base": "BaseDagBundle",
    "executors.base_executor": "BaseExecutor ExecutorConf",
    "executors.executor_loader": "ExecutorLoader",
    "executors.workloads": "ExecuteCallback ExecuteTask TestConnection",
    "executors.workloads.base": "WorkloadType",
    "executors.workloads.types": "TaskInstanceUuid",
    "models.asset": "expand_alias_to_assets",
    "models.callback": "CallbackKey",
    "models.connection_test": "ConnectionTestKey ConnectionTestState",
    "sdk.state": "AssetScope BaseStoreBackend TaskScope",
    "serialization.serialized_objects": "create_scheduler_operator",
    "utils.cli": "action_cli=unchanged get_bagged_dag",
    "utils.log.file_task_handler": "FileTaskHandler",
    "utils.log.logging_mixin": "remove_escape_codes",
    "utils.log.trigger_handler": "ctx_indiv_trigger",
    "utils.providers_configuration_loader": "providers_configuration_loaded=unchanged",
    "utils.state": "CallbackState",
}

PROVIDERS: dict[str, dict[str, str]] = {
    **{f"airflow.{module}": {"compat.providers.server": names} for module, names in _SERVER.items()},
    "airflow.configuration": {"sdk.configuration": "AirflowConfigParser=Configuration"},
    "airflow.decorators": {"sdk.decorators": "TaskDecorator"},
    "airflow.decorators.base": _DECORATOR,
    "airflow.io": _STORES,
    "airflow.io.path": _STORES,
    "airflow.io.store": _STORES,
    "airflow.io.typedef": _STORES,
    "airflow.sdk.io": _STORES,
    "airflow.sdk.io.fs": _STORES,
    "airflow.sdk.io.path": _STORES,
    "airflow.sdk.io.store": _STORES,
    "airflow.sdk.io.typedef": _STORES,
    "airflow.utils.json": {"compat.providers.xcom_json": "*"},
    "airflow.exceptions": {"sdk.exceptions": "RemovedInAirflow3Warning=RemovedInAirflow4Warning"},
    "airflow.lineage.hook": _LINEAGE,
    "airflow.models.dag": {"sdk.exceptions": "AirflowException"},
    "airflow.models.xcom": {"compat.airflow2.orm": "XComModel", "model.requests": "MAX_XCOM_SIZE=MAX_XCOM_BYTES"},
    "airflow.providers_manager": _MANAGER,
    "airflow.sdk": {
        _TASKS: "AssetAccessControl NEVER_EXPIRE",
        "sdk.object_storage": "ObjectStoragePath",
        "sdk.resumable": "ResumableJobMixin",
    },
    "airflow.sdk._shared.configuration.exceptions": {"sdk.exceptions": "AirflowConfigException"},
    "airflow.sdk._shared.listeners": {"sdk.plugins": "hookimpl=listener_hook"},
    "airflow.sdk._shared.module_loading": _LOADING,
    "airflow.sdk._shared.secrets_masker": _MASKING,
    "airflow.sdk.bases.decorator": _DECORATOR,
    "airflow.sdk.bases.operator": {_TASKS: "TriggerFailureReason"},
    "airflow.sdk.bases.resumablejobmixin": {"sdk.resumable": "ResumableJobMixin"},
    "airflow.sdk.definitions._internal.abstractoperator": {_TASKS: "DEFAULT_QUEUE"},
    "airflow.sdk.definitions._internal.types": _UNSET,
    "airflow.sdk.definitions.context": {_TASKS: "context_merge"},
    "airflow.sdk.execution_time.comms": {"sdk.xcom_backends": "XComResult"},
    "airflow.sdk.execution_time.context": {_TASKS: f"NEVER_EXPIRE {_VARIABLES}"},
    "airflow.sdk.execution_time.secrets_masker": _MASKING,
    "airflow.sdk.execution_time.timeout": {"compat.airflow2.helpers": "timeout"},
    "airflow.sdk.lineage": _LINEAGE,
    "airflow.sdk.log": _MASKING,
    "airflow.sdk.module_loading": _LOADING,
    "airflow.sdk.observability.stats": _STATS,
    "airflow.sdk.providers_manager_runtime": _MANAGER,
    "airflow.sdk.serde": {"sdk.serde": "deserialize serialize"},
    "airflow.security.kerberos": {_PROCESSES: "get_kerberos_principal renew_from_kt"},
    "airflow.serialization.definitions.notset": _UNSET,
    "airflow.settings": {_TASKS: "pod_mutation_hook"},
    "airflow.stats": _STATS,
    "airflow.typing_compat": {"compat.providers.typing": "*"},
    "airflow.utils.context": {_TASKS: "context_merge"},
    "airflow.utils.hashlib_wrapper": {_HELPERS: "md5"},
    "airflow.utils.helpers": {
        _HELPERS: (
            "as_flattened_list at_most_one chunks convert_camel_to_snake exactly_one is_container merge_dicts "
            "prune_dict validate_key"
        )
    },
    "airflow.utils.log.secrets_masker": _MASKING,
    "airflow.utils.module_loading": _LOADING,
    "airflow.utils.operator_helpers": {_TASKS: f"KeywordParameters make_kwargs_callable {_VARIABLES}"},
    "airflow.utils.platform": {_PROCESSES: "getuser"},
    "airflow.utils.process_utils": {
        _PROCESSES: "execute_in_subprocess execute_in_subprocess_with_kwargs patch_environ"
    },
    "airflow.utils.strings": {_HELPERS: "get_random_string to_boolean"},
    "airflow.utils.yaml": {
        "compat.providers.yaml": "FullLoader SafeLoader YAMLError dump load safe_dump safe_load safe_load_all"
    },
}
