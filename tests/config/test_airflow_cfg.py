import os
import sys

import pytest

from tradewind.config import load_settings, raw_settings
from tradewind.model.errors import Invalid

# The values that matter here, as Airflow 2.11 writes them.
GENERATED = """
[core]
dags_folder = {AIRFLOW_HOME}/dags
default_timezone = utc
dagbag_import_timeout = 30.0
default_task_execution_timeout =
xcom_backend = airflow.models.xcom.BaseXCom
fernet_key = theirs
[database]
sql_alchemy_conn = sqlite:///{AIRFLOW_HOME}/airflow.db
[logging]
log_format = [%%(asctime)s] {%%(filename)s:%%(lineno)d}
[webserver]
base_url = http://localhost:8080
web_server_host = 0.0.0.0
web_server_port = 8090
[scheduler]
min_file_process_interval = 45
dag_dir_list_interval = 120
parsing_processes = 3
"""


@pytest.fixture
def environment(tmp_path):
    for name in ("ours", "theirs"):
        (tmp_path / name).mkdir()
    return {"TRADEWIND_HOME": f"{tmp_path}/ours", "AIRFLOW_HOME": f"{tmp_path}/theirs", "PATH": os.defpath}


@pytest.fixture
def load(tmp_path, environment):
    def load(text="", **more):
        (tmp_path / "theirs/airflow.cfg").write_text(text)
        return load_settings(environment | more)

    return load


def test_a_generated_file_gives_its_folders_and_moved_keys_but_not_its_database(load, tmp_path, environment):
    settings = load(GENERATED)
    assert settings.code_folders == {name: tmp_path / "theirs" / name for name in ("dags", "plugins", "config")}
    assert settings.database_url == f"sqlite:///{tmp_path}/ours/tradewind.db"
    processor = settings.dag_processor
    assert (processor.min_file_process_interval, processor.refresh_interval, processor.parsing_processes) == (
        45,
        120,
        3,
    )
    assert (settings.core.default_timezone, settings.core.xcom_backend, settings.core.fernet_key) == ("UTC", "", "")
    raw = raw_settings(environment)
    assert raw["logging", "log_format"].text == "[%(asctime)s] {%(filename)s:%(lineno)d}"
    assert ("database", "sql_alchemy_conn") not in raw


def test_a_generated_file_does_not_open_the_api_to_the_network_but_a_choice_does(load):
    assert load(GENERATED).base_url == "http://127.0.0.1:8090"
    assert load("[api]\nhost = 0.0.0.0").api.host == "127.0.0.1"
    assert load(AIRFLOW__WEBSERVER__WEB_SERVER_HOST="0.0.0.0").api.host == "0.0.0.0"


def test_a_new_name_beats_an_old_one_only_within_a_source(load):
    both = "[core]\ndag_concurrency = 3\nmax_active_tasks_per_dag = 4"
    assert load(both).core.max_active_tasks_per_dag == 4
    assert load(both, AIRFLOW__CORE__DAG_CONCURRENCY="5").core.max_active_tasks_per_dag == 5


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("parallelism = 0", 1_000_000),
        ("parallelism: 64  # was 32", 64),
        ("dagbag_import_timeout = -1", 365 * 86400),
        ("load_examples = False ; not in production", False),
        ("default_timezone = System", "system"),
        ("default_timezone = Europe/Oslo # head office", "Europe/Oslo"),
        ('dags_folder = "/srv/my dags"  # checked', "/srv/my dags"),
        ("load_examples = 'False'", False),
        ("default_task_execution_timeout = # none yet", None),
        ("dags_folder = ${CHECKOUT}/flows/", "/srv/repo/flows"),
    ],
)
def test_values_as_people_edit_them(load, line, expected):
    key = line.replace(":", " ").split()[0]
    assert getattr(load(f"[core]\n{line}", CHECKOUT="/srv/repo").core, key) == expected


def test_relative_folders(load, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load("[core]\ndags_folder = ./flows").code_folders["dags"] == tmp_path / "theirs/flows"
    assert load(AIRFLOW__CORE__DAGS_FOLDER="flows").code_folders["dags"] == tmp_path / "flows"
    assert load(TRADEWIND__CORE__DAGS_FOLDER="flows").code_folders["dags"] == tmp_path / "ours/flows"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[core]\ndefault_timezone = Oslo", "default_timezone in .* is 'Oslo': write utc, system, or an IANA name"),
        ("[logging]\nlogging_level = loud", "is 'loud': write DEBUG"),
        ("[core]\nparallelism = many", "parallelism in .* is 'many'"),
        ("[smtp]\n\nsmtp_password hunter22", "airflow.cfg, line 3: write `key = value`"),
        ("smtp_password = hunter22", "airflow.cfg, line 1"),
        ("[core]\na = 1\na = 2", "option 'a' in section 'core' already exists: keep one"),
        ("[secrets]\nbackend_kwargs_cmd = sh -c 'echo hunter22; echo denied >&2; exit 3'", "exit code 3: denied"),
        ("[secrets]\nbackend_kwargs_cmd = no-such-program hunter22", "cannot be run: No such file"),
        ("[core]\nparallelism_cmd = echo hunter22", "parallelism_cmd in .* gives a wrong value"),
    ],
)
def test_a_fault_is_named_without_quoting_a_secret(load, text, message):
    with pytest.raises(Invalid, match=message) as raised:
        load(text)
    assert "hunter22" not in str(raised.value)


def test_commands_give_values_and_only_those_that_are_needed_run(load, tmp_path):
    theirs = f"[database]\nsql_alchemy_conn_cmd = touch {tmp_path}/ran\n[core]\nfernet_key_cmd = touch {tmp_path}/ran"
    settings = load(f"{theirs}\n[secrets]\nbackend_kwargs =\nbackend_kwargs_cmd = echo '{{}}'")
    assert (settings.secrets.backend_kwargs, (tmp_path / "ran").exists()) == ("{}", False)
    (tmp_path / "ours/tradewind.cfg").write_text("[database]\nurl = sqlite:///from-file")
    assert load(TRADEWIND__DATABASE__URL_CMD="echo sqlite:///from-command").database_url == "sqlite:///from-command"


def test_a_command_that_prints_nothing_does_not_mean_a_new_database(load):
    with pytest.raises(Invalid, match="TRADEWIND__DATABASE__URL_CMD printed nothing"):
        load(TRADEWIND__DATABASE__URL_CMD="true")


def test_author_code_neither_sees_nor_runs_the_commands_of_our_own_keys(tmp_path, environment):
    (tmp_path / "ours/tradewind.cfg").write_text(f"[database]\nurl_cmd = touch {tmp_path}/ran")
    assert load_settings(environment, own_keys=False).database.url == ""
    assert (raw_settings(environment), (tmp_path / "ran").exists()) == ({}, False)


def test_a_secret_comes_from_the_backend_in_another_process(load, tmp_path):
    (tmp_path / "theirs/config").mkdir()
    (tmp_path / "theirs/config/team_vault.py").write_text(
        "from airflow.secrets import BaseSecretsBackend\n"
        "class Vault(BaseSecretsBackend):\n"
        "    def get_config(self, key):\n"
        "        print('chatter')\n"
        "        return {'db': 'postgresql://vault'}.get(key)\n"
    )
    backend = "[secrets]\nbackend = team_vault.Vault"
    assert load(backend, TRADEWIND__DATABASE__URL_SECRET="db").database_url == "postgresql://vault"
    assert "team_vault" not in sys.modules
    with pytest.raises(Invalid, match="the secrets backend has no setting named 'other'"):
        load(backend, TRADEWIND__DATABASE__URL_SECRET="other")
