"""Every setting, with its type and its default."""

from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Positive = Annotated[int, Meta(gt=0)]
Count = Annotated[int, Meta(ge=0)]
Seconds = Annotated[float, Meta(gt=0)]
Days = Annotated[float, Meta(gt=0, le=100_000)]


class Core(Struct, frozen=True):
    dags_folder: str = ""
    plugins_folder: str = ""
    load_examples: bool | None = None
    parallelism: Positive = 32
    dags_are_paused_at_creation: bool = True
    max_active_runs_per_dag: Positive = 16
    max_active_tasks_per_dag: Positive = 16
    max_consecutive_failed_dag_runs_per_dag: Count = 0
    max_map_length: Positive = 1024
    default_pool_task_slot_count: int = 128
    default_task_retries: Count = 0
    default_task_retry_delay: Annotated[float, Meta(ge=0)] = 300
    max_task_retry_delay: Seconds = 86400
    default_task_execution_timeout: Seconds | None = None
    default_task_weight_rule: str = "downstream"
    default_timezone: str = "UTC"
    # For the DAGs whose files do not show which Airflow they were written for.
    airflow_version: Annotated[str, Meta(pattern=r"^[23](\.\d+)*$")] = ""
    killed_task_cleanup_time: Seconds = 60
    dagbag_import_timeout: Seconds = 30
    dag_discovery_safe_mode: bool = True
    dag_ignore_file_syntax: Literal["glob", "regexp"] = "glob"
    max_templated_field_length: Positive = 4096
    sensitive_var_conn_names: str = ""
    xcom_backend: str = ""
    # "Enabled" lets users make the server contact a host of their choice. Anything else does not.
    test_connection: str = "Disabled"
    # Limits callbacks, listeners, timetables, priority strategies and secrets backends.
    extension_timeout: Seconds = 300
    fernet_key: str = ""
    executor: str = "LocalExecutor"
    execution_api_server_url: str = ""

    @property
    def tests_connections(self) -> bool:
        return self.test_connection.lower() == "enabled"

    @property
    def sensitive_words(self) -> tuple[str, ...]:
        return tuple(word.strip().lower() for word in self.sensitive_var_conn_names.split(",") if word.strip())


class Database(Struct, frozen=True):
    url: str = ""
    # The same database without a pooler in between, for the one connection on which a component listens.
    direct_url: str = ""


class Api(Struct, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(gt=0, lt=65536)] = 8080
    base_url: str = ""
    maximum_page_limit: Positive = 100
    fallback_page_limit: Positive = 50
    ssl_cert: str = ""
    ssl_key: str = ""
    # Addresses and networks, separated by commas, whose X-Forwarded-For and X-Forwarded-Proto are believed.
    trusted_proxies: str = ""
    expose_config: bool = False


class ApiAuth(Struct, frozen=True):
    jwt_expiration_time: Positive = 86400
    jwt_secret: str = ""
    password_login: bool = True


class Oidc(Struct, frozen=True):
    issuer: str = ""
    client_id: str = ""
    client_secret: str = ""
    scopes: str = "openid profile email"
    username_claim: str = "preferred_username"
    groups_claim: str = "groups"
    role_mapping: str = ""


class Metrics(Struct, frozen=True):
    statsd_on: bool = False
    statsd_host: str = "localhost"
    statsd_port: Annotated[int, Meta(gt=0, lt=65536)] = 8125
    statsd_prefix: str = "airflow"
    metrics_allow_list: str = ""
    metrics_block_list: str = ""


class Traces(Struct, frozen=True):
    otel_on: bool = False


class Scheduler(Struct, frozen=True):
    batch_asset_events: bool = False
    catchup_by_default: bool = False
    create_cron_data_intervals: bool = False
    create_delta_data_intervals: bool = False
    task_queued_timeout: Seconds = 600
    # A worker's lease.
    task_instance_heartbeat_timeout: Annotated[float, Meta(ge=5)] = 180


class DagProcessor(Struct, frozen=True):
    min_file_process_interval: Seconds = 30
    refresh_interval: Seconds = 300
    parsing_processes: Positive = 2
    dag_bundle_config_list: str = ""


class Logging(Struct, frozen=True):
    logging_level: str = "INFO"
    json_logs: bool = False
    remote_logging: bool = False
    remote_base_log_folder: str = ""
    remote_log_conn_id: str = ""


class KubernetesExecutor(Struct, frozen=True):
    namespace: str = "default"
    multi_namespace_mode_namespace_list: str = ""
    pod_template_file: str = ""
    worker_container_repository: str = ""
    worker_container_tag: str = ""
    in_cluster: bool = True
    config_file: str = ""
    cluster_context: str = ""
    delete_worker_pods: bool = True
    delete_worker_pods_on_failure: bool = False


class Celery(Struct, frozen=True):
    broker_url: str = ""
    worker_concurrency: Positive = 16
    operation_timeout: Seconds = 5
    ssl_active: bool = False
    ssl_key: str = ""
    ssl_cert: str = ""
    ssl_cacert: str = ""


class PairedExecutor(Struct, frozen=True):
    kubernetes_queue: str = "kubernetes"


class Operators(Struct, frozen=True):
    default_owner: str = "airflow"
    default_queue: str = "default"
    default_deferrable: bool = False


class Sensors(Struct, frozen=True):
    default_timeout: Seconds = 604800


class Triggerer(Struct, frozen=True):
    # For how long one trigger may keep the event loop from the others, before its task is failed.
    max_blocking_time: Seconds = 15


class Secrets(Struct, frozen=True):
    backend: str = ""
    backend_kwargs: str = ""


class Email(Struct, frozen=True):
    email_backend: str = ""
    email_conn_id: str = "smtp_default"
    from_email: str = ""
    default_email_on_failure: bool = True
    default_email_on_retry: bool = True


class Smtp(Struct, frozen=True):
    smtp_host: str = "localhost"
    smtp_port: Positive = 25
    smtp_starttls: bool = True
    smtp_ssl: bool = False
    smtp_mail_from: str = "tradewind@localhost"
    smtp_timeout: Seconds = 30
    smtp_retry_limit: Positive = 5


class Insights(Struct, frozen=True):
    # The local time at which owners get their digest, such as "07:30". Empty sends none.
    digest_at: Annotated[str, Meta(pattern=r"^([01]?\d|2[0-3]):[0-5]\d$")] = ""
    early_alert_interval: Seconds = 60


class Retention(Struct, frozen=True):
    """For how many days after its end each kind of history is kept. None keeps it for ever."""

    run_days: Days | None = None
    log_days: Days | None = None
    xcom_days: Days | None = None
    snapshot_days: Days | None = None
    audit_days: Days | None = None


class Settings(Struct, frozen=True):
    home: str
    # AIRFLOW_HOME, where that is another folder than the home: it has the code, and the home has the state.
    airflow_home: str = ""
    # Where a component that has no folders of its own keeps its copy of the latest snapshot.
    mirror: str = ""
    core: Core = field(default_factory=Core)
    database: Database = field(default_factory=Database)
    api: Api = field(default_factory=Api)
    api_auth: ApiAuth = field(default_factory=ApiAuth)
    oidc: Oidc = field(default_factory=Oidc)
    metrics: Metrics = field(default_factory=Metrics)
    traces: Traces = field(default_factory=Traces)
    scheduler: Scheduler = field(default_factory=Scheduler)
    dag_processor: DagProcessor = field(default_factory=DagProcessor)
    logging: Logging = field(default_factory=Logging)
    kubernetes_executor: KubernetesExecutor = field(default_factory=KubernetesExecutor)
    celery: Celery = field(default_factory=Celery)
    celery_kubernetes_executor: PairedExecutor = field(default_factory=PairedExecutor)
    local_kubernetes_executor: PairedExecutor = field(default_factory=PairedExecutor)
    operators: Operators = field(default_factory=Operators)
    sensors: Sensors = field(default_factory=Sensors)
    triggerer: Triggerer = field(default_factory=Triggerer)
    secrets: Secrets = field(default_factory=Secrets)
    email: Email = field(default_factory=Email)
    smtp: Smtp = field(default_factory=Smtp)
    insights: Insights = field(default_factory=Insights)
    retention: Retention = field(default_factory=Retention)
    # The (section, key) of each setting that some source sets, even if to its default.
    given: frozenset[tuple[str, str]] = frozenset()

    @property
    def logs_folder(self) -> Path:
        return Path(self.home, "logs")

    @property
    def database_url(self) -> str:
        return self.database.url or f"sqlite:///{Path(self.home, 'tradewind.db')}"

    @property
    def base_url(self) -> str:
        host = {"0.0.0.0": "localhost", "::": "localhost"}.get(self.api.host, self.api.host)
        scheme = "https" if self.api.ssl_cert else "http"
        return self.api.base_url.rstrip("/") or f"{scheme}://{f'[{host}]' if ':' in host else host}:{self.api.port}"

    @property
    def zone(self) -> tzinfo | None:
        """None is the system's."""
        from zoneinfo import ZoneInfo

        return None if self.core.default_timezone == "system" else ZoneInfo(self.core.default_timezone)

    @property
    def code_home(self) -> Path:
        return Path(self.airflow_home or self.home)

    @property
    def code_folders(self) -> dict[str, Path]:
        """The folders that hold authors' code, by the role that prefixes their files in a snapshot."""
        if self.mirror:
            return {role: Path(self.mirror, role) for role in ("dags", "plugins", "config", "examples")}
        folders = {
            "dags": self.code_home / (self.core.dags_folder or "dags"),
            "plugins": self.code_home / (self.core.plugins_folder or "plugins"),
            "config": self.code_home / "config",
        }
        # Unless asked for or against, examples are shown to someone who has not said where their DAGs are.
        has_own = self.core.dags_folder or self.airflow_home or "DagBundle" in self.dag_processor.dag_bundle_config_list
        if self.core.load_examples or (self.core.load_examples is None and not has_own):
            folders["examples"] = Path(__file__).parent.parent / "example_dags"
        return folders
