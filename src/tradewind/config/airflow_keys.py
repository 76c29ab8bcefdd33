"""Where Airflow's settings and ours part ways."""

Key = tuple[str, str]

# Keys under the names that earlier versions of Airflow gave them. Of two for one key, the first counts.
MOVED: dict[Key, Key] = {
    ("admin", "sensitive_variable_fields"): ("core", "sensitive_var_conn_names"),
    ("celery", "default_queue"): ("operators", "default_queue"),
    ("core", "dag_concurrency"): ("core", "max_active_tasks_per_dag"),
    ("core", "logging_level"): ("logging", "logging_level"),
    ("core", "non_pooled_task_slot_count"): ("core", "default_pool_task_slot_count"),
    ("scheduler", "dag_dir_list_interval"): ("dag_processor", "refresh_interval"),
    ("scheduler", "min_file_process_interval"): ("dag_processor", "min_file_process_interval"),
    ("scheduler", "parsing_processes"): ("dag_processor", "parsing_processes"),
    ("scheduler", "max_threads"): ("dag_processor", "parsing_processes"),
    ("webserver", "base_url"): ("api", "base_url"),
    ("webserver", "web_server_host"): ("api", "host"),
    ("webserver", "web_server_port"): ("api", "port"),
    ("webserver", "web_server_ssl_cert"): ("api", "ssl_cert"),
    ("webserver", "web_server_ssl_key"): ("api", "ssl_key"),
}

# What Airflow writes into every airflow.cfg that it generates. Nobody chose these, so our defaults stand: the API
# stays on loopback, and its links follow its port.
GENERATED: dict[Key, tuple[str, ...]] = {
    ("api", "host"): ("0.0.0.0",),
    ("api", "base_url"): ("http://localhost:8080",),
    ("core", "xcom_backend"): (
        "airflow.models.xcom.BaseXCom",
        "airflow.sdk.bases.xcom.BaseXCom",
        "airflow.sdk.execution_time.xcom.BaseXCom",
    ),
}

# What stands in for a value of 0 or less, by which Airflow means no limit, or as often as can be.
IN_PLACE_OF_ZERO: dict[Key, int] = {
    ("core", "parallelism"): 1_000_000,
    ("core", "dagbag_import_timeout"): 365 * 86400,
    ("dag_processor", "min_file_process_interval"): 1,
    ("dag_processor", "refresh_interval"): 1,
}

# DAGs that tidy Airflow's database ask `conf` for its address. They must not find it.
DATABASE: frozenset[Key] = frozenset(
    {("database", "sql_alchemy_conn"), ("database", "sql_alchemy_conn_async"), ("core", "sql_alchemy_conn")}
)
