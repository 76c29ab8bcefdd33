"""The typed settings, and the order in which their sources count."""

import configparser
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from tradewind.model.errors import Invalid

Positive = Annotated[int, Meta(gt=0)]
Count = Annotated[int, Meta(ge=0)]
Seconds = Annotated[float, Meta(gt=0)]

# Only Tradewind's own sources may set these, so that Airflow's database and keys are never used by accident.
_OWN_KEYS = {("database", "url"), ("core", "fernet_key"), ("api_auth", "jwt_secret")}
_BOOLEANS = {"true": True, "t": True, "1": True, "yes": True, "on": True}
_BOOLEANS |= {"false": False, "f": False, "0": False, "no": False, "off": False}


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
    killed_task_cleanup_time: Seconds = 60
    dagbag_import_timeout: Seconds = 30
    dag_discovery_safe_mode: bool = True
    dag_ignore_file_syntax: Literal["glob", "regexp"] = "glob"
    max_templated_field_length: Positive = 4096
    sensitive_var_conn_names: str = ""
    xcom_backend: str = ""
    # Limits callbacks, listeners, timetables, priority strategies and secrets backends.
    extension_timeout: Seconds = 300
    fernet_key: str = ""

    @property
    def sensitive_words(self) -> tuple[str, ...]:
        return tuple(word.strip().lower() for word in self.sensitive_var_conn_names.split(",") if word.strip())


class Database(Struct, frozen=True):
    url: str = ""


class Api(Struct, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(gt=0, lt=65536)] = 8080
    base_url: str = ""
    maximum_page_limit: Positive = 100
    fallback_page_limit: Positive = 50


class ApiAuth(Struct, frozen=True):
    jwt_expiration_time: Positive = 86400
    jwt_secret: str = ""


class Scheduler(Struct, frozen=True):
    batch_asset_events: bool = False
    catchup_by_default: bool = False
    create_cron_data_intervals: bool = False
    create_delta_data_intervals: bool = False


class DagProcessor(Struct, frozen=True):
    min_file_process_interval: Seconds = 30
    refresh_interval: Seconds = 300
    parsing_processes: Positive = 2


class Logging(Struct, frozen=True):
    logging_level: str = "INFO"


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


class Settings(Struct, frozen=True):
    home: str
    core: Core = field(default_factory=Core)
    database: Database = field(default_factory=Database)
    api: Api = field(default_factory=Api)
    api_auth: ApiAuth = field(default_factory=ApiAuth)
    scheduler: Scheduler = field(default_factory=Scheduler)
    dag_processor: DagProcessor = field(default_factory=DagProcessor)
    logging: Logging = field(default_factory=Logging)
    operators: Operators = field(default_factory=Operators)
    sensors: Sensors = field(default_factory=Sensors)
    triggerer: Triggerer = field(default_factory=Triggerer)
    secrets: Secrets = field(default_factory=Secrets)
    email: Email = field(default_factory=Email)
    smtp: Smtp = field(default_factory=Smtp)

    @property
    def logs_folder(self) -> Path:
        return Path(self.home, "logs")

    @property
    def database_url(self) -> str:
        return self.database.url or f"sqlite:///{Path(self.home, 'tradewind.db')}"

    @property
    def base_url(self) -> str:
        host = {"0.0.0.0": "localhost", "::": "localhost"}.get(self.api.host, self.api.host)
        return self.api.base_url.rstrip("/") or f"http://{f'[{host}]' if ':' in host else host}:{self.api.port}"

    @property
    def code_folders(self) -> dict[str, Path]:
        """The folders that hold authors' code, by the role that prefixes their files in a snapshot."""
        folders = {
            "dags": Path(self.home, os.path.expanduser(self.core.dags_folder or "dags")),
            "plugins": Path(self.home, os.path.expanduser(self.core.plugins_folder or "plugins")),
            "config": Path(self.home, "config"),
        }
        # Unless asked for or against, examples are shown to someone who has not named a DAGs folder.
        if self.core.load_examples or (self.core.load_examples is None and not self.core.dags_folder):
            folders["examples"] = Path(__file__).parent.parent / "example_dags"
        return folders


def home_folder(environ: Mapping[str, str]) -> Path:
    return Path(os.path.abspath(os.path.expanduser(environ.get("TRADEWIND_HOME") or "~/tradewind")))


def raw_settings(environ: Mapping[str, str] = os.environ) -> dict[tuple[str, str], tuple[str, str]]:
    """Every (section, key) that some source sets, known to Tradewind or not, with its text and where it was set."""
    home = home_folder(environ)
    airflow_home = Path(environ.get("AIRFLOW_HOME") or home).expanduser()
    found: dict[tuple[str, str], tuple[str, str]] = {}
    for own, values in [
        (False, _from_file(airflow_home / "airflow.cfg")),
        (True, _from_file(home / "tradewind.cfg")),
        (False, _from_environment(environ, "AIRFLOW__")),
        (True, _from_environment(environ, "TRADEWIND__")),
    ]:
        found |= {key: value for key, value in values.items() if own or key not in _OWN_KEYS}
    return found


def load_settings(environ: Mapping[str, str] = os.environ) -> Settings:
    raw = raw_settings(environ)
    sections: dict[str, Any] = {}
    for name, section in Settings.__annotations__.items():
        if keys := {key: raw[name, key] for key in getattr(section, "__struct_fields__", ()) if (name, key) in raw}:
            kinds = section.__annotations__
            sections[name] = section(**{key: _typed(*keys[key], kinds[key]) for key in keys if keys[key][0].strip()})
    return Settings(home=str(home_folder(environ)), **sections)


def _typed(text: str, origin: str, kind: Any) -> Any:
    text = text.strip()
    try:
        if kind in (bool, bool | None):
            return _BOOLEANS[text.lower()]
        return msgspec.convert(text, kind, strict=False)
    except KeyError:
        raise Invalid(f"{origin} is {text!r}: write true or false") from None
    except msgspec.ValidationError as error:
        raise Invalid(f"{origin} is {text!r}: {error}. See docs/settings.md") from None


def _from_environment(environ: Mapping[str, str], prefix: str) -> dict[tuple[str, str], tuple[str, str]]:
    found = {}
    for name, text in environ.items():
        if name.startswith(prefix):
            section, _, key = name.removeprefix(prefix).lower().partition("__")
            found[section, key] = (text, name)
    return found


def _from_file(path: Path) -> dict[tuple[str, str], tuple[str, str]]:
    parser = configparser.RawConfigParser()
    try:
        parser.read(path, encoding="utf-8-sig")
    except (configparser.Error, UnicodeDecodeError) as error:
        raise Invalid(f"{path} is not a valid UTF-8 settings file: {error}") from None
    return {
        (section.lower(), key): (text.replace("%%", "%"), f"[{section}] {key} in {path}")
        for section in parser.sections()
        for key, text in parser.items(section)
    }


@functools.cache
def author_settings() -> Settings:
    """The settings as author code may see them: read once, and without the database or any key."""
    settings = load_settings()
    core = msgspec.structs.replace(settings.core, fernet_key="")
    return msgspec.structs.replace(settings, core=core, database=Database(), api_auth=ApiAuth())
