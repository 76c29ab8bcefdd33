"""The modules and names that only Airflow 2 has, in the notation of `compat.names`."""

_ORM, _HELPERS = "compat.airflow2.orm", "compat.airflow2.helpers"
_SESSIONS = {_ORM: "NEW_SESSION create_session provide_session"}
_EMAIL = {"compat.airflow2.operators": "EmailOperator"}
_SUBDAG = {"compat.airflow2.operators": "SubDagOperator"}

AIRFLOW_2: dict[str, dict[str, str]] = {
    "airflow": {"sdk.exceptions": "AirflowException"},
    "airflow.api.common.trigger_dag": {_HELPERS: "trigger_dag"},
    "airflow.config_templates.airflow_local_settings": {_HELPERS: "DEFAULT_LOGGING_CONFIG"},
    "airflow.configuration": {_HELPERS: "AIRFLOW_HOME"},
    "airflow.jobs": {_ORM: "BaseJob"},
    "airflow.jobs.base_job": {_ORM: "BaseJob"},
    "airflow.jobs.job": {_ORM: "Job"},
    "airflow.models": {
        _ORM: (
            "DagModel DagTag DagWarning ImportError Log Pool RenderedTaskInstanceFields SlaMiss TaskFail "
            "TaskReschedule Trigger clear_task_instances"
        )
    },
    "airflow.models.abstractoperator": {"sdk.operator": "AbstractOperator=BaseOperator"},
    "airflow.models.base": {_ORM: "ID_LEN"},
    "airflow.models.dag": {_ORM: "DagModel DagTag"},
    "airflow.models.errors": {_ORM: "ImportError ParseImportError"},
    "airflow.models.log": {_ORM: "Log"},
    "airflow.models.pool": {_ORM: "Pool"},
    "airflow.models.renderedtifields": {_ORM: "RenderedTaskInstanceFields"},
    "airflow.models.serialized_dag": {_ORM: "SerializedDagModel"},
    "airflow.models.slamiss": {_ORM: "SlaMiss"},
    "airflow.models.taskfail": {_ORM: "TaskFail"},
    "airflow.models.taskinstance": {_ORM: "clear_task_instances", "sdk.context": "Context"},
    "airflow.models.taskmixin": {"sdk.nodes": "DAGNode=Wirable DependencyMixin=Wirable TaskMixin=Wirable"},
    "airflow.models.taskreschedule": {_ORM: "TaskReschedule"},
    "airflow.operators.email": _EMAIL,
    "airflow.operators.email_operator": _EMAIL,
    "airflow.operators.subdag": _SUBDAG,
    "airflow.operators.subdag_operator": _SUBDAG,
    "airflow.sdk.bases.operator": {"sdk.mapping": "OperatorPartial"},
    "airflow.sdk.execution_time.comms": {"sdk.asset_events": "AssetEventDagRunReferenceResult=AssetEvent"},
    "airflow.sdk.execution_time.context": {"sdk.asset_events": "TriggeringAssetEventsAccessor=TriggeringEvents"},
    "airflow.settings": {
        _ORM: "Session engine",
        _HELPERS: "AIRFLOW_HOME DAGS_FOLDER PLUGINS_FOLDER TIMEZONE",
        "sdk.configuration": "conf",
    },
    "airflow.timetables.datasets": {"compat.airflow2.timetables": "DatasetOrTimeSchedule"},
    "airflow.utils": {_HELPERS: "apply_defaults"},
    "airflow.utils.dates": {_HELPERS: "days_ago"},
    "airflow.utils.db": _SESSIONS,
    "airflow.utils.decorators": {_HELPERS: "apply_defaults"},
    "airflow.utils.log.secrets_masker": {"sdk.masking": "mask_secret"},
    "airflow.utils.session": _SESSIONS,
    "airflow.utils.timeout": {_HELPERS: "timeout"},
    "airflow.utils.trigger_rule": {"compat.airflow2.enums": "TriggerRule"},
    "airflow.utils.types": {"compat.airflow2.enums": "DagRunType=RunType"},
    "airflow.www.fab_security.manager": {_HELPERS: "AUTH_DB"},
}
