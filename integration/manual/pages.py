"""What the manual's examples take for granted, and what of them cannot be run here. All else is run as it stands."""

from datetime import date
from typing import NamedTuple


class Given(NamedTuple):
    # Below the home, which is also the working directory.
    files: dict[str, str] = {}
    # For what a reader would fill in. <HOME> is the home.
    fill: dict[str, str] = {}

    # For one block: the file that it is a part of, at the word BLOCK.
    frame: str = "BLOCK"
    # Why its DAG is only loaded.
    not_run: str = ""

    # For a page's commands: what has happened before them, and whether `standalone` is up.
    before: str = ""
    server: bool = True
    # The beginnings of commands that are not run, with the reason. Those of `tradewind` are still parsed.
    stubs: dict[str, str] = {}
    # The beginnings of commands that show a failure, and exit with 1.
    failing: tuple[str, ...] = ()
    # Lines of output that depend on timing.
    maybe: tuple[str, ...] = ()


def dag(dag_id, arguments="", task="t", body="return 42", options=""):
    return f"""
from datetime import datetime
from tradewind import DAG, Asset, Variable, task
with DAG({dag_id!r}, is_paused_upon_creation=False, {arguments}):
    @task({options})
    def {task}():
        {body}
    {task}()
"""


IMPORTS = "from datetime import timedelta\nfrom tradewind import *\n"
IN_A_DAG = IMPORTS + "with DAG('d'):\n    BLOCK"
SHUTDOWN = {"dags/shutdown.txt": "2026-12-24\n"}
SHOP = """
import sqlite3
def load_orders():
    with sqlite3.connect("<HOME>/shop.db") as db:
        db.execute("CREATE TABLE orders AS SELECT 1 AS order_id")
def copy(source, table): ...
def export(table): ...
"""
# Every example's environment has these.
CONNECTIONS = {"AIRFLOW_CONN_SHOP": "shop.db", "AIRFLOW_CONN_WAREHOUSE": "warehouse.db"}

# By page, and some words of the block.
FILES = {
    ("access.md", "access_control"): Given(frame=IMPORTS + "dag = BLOCK"),
    ("access.md", "[oidc]"): Given({"oidc": "secret"}, {"/run/secrets": "<HOME>"}),
    ("alerts.md", "oncall"): Given(frame=IMPORTS + "BLOCK"),
    ("assets.md", "@asset("): Given(frame=IMPORTS + "BLOCK"),
    ("calendars.md", "month_close"): Given(SHUTDOWN),
    ("extending.md", "AirflowPlugin"): Given(
        {
            "dags/d.py": IN_A_DAG.replace(
                "BLOCK",
                "BashOperator(task_id='t', bash_command='test {{ macros.company.fiscal_year(logical_date) }} = 2026')",
            )
        }
    ),
    ("insights.md", "record_usage"): Given(
        frame="""
from unittest.mock import Mock
from tradewind import DAG
SQL, PRICE, client = "", 1e-12, Mock(**{"query.return_value": Mock(num_dml_affected_rows=3, total_bytes_billed=10)})
BLOCK
with DAG("d"):
    load()
"""
    ),
    ("insights.md", "early="): Given(
        frame=IMPORTS + "def page(): ...\ndef warn(): ...\nlate = BLOCK\ndag = DAG('d', deadline=late)"
    ),
    ("kubernetes.md", "pod_override"): Given(frame=IN_A_DAG + "\n    train()"),
    ("object-storage.md", "LANDING"): Given(
        {"landing/rides/.keep": ""},
        {'("s3://aws_default@landing/")': '("file://<HOME>/landing/")'},
        frame="BLOCK\nfrom tradewind import DAG\nwith DAG('d'):\n    count(export())",
    ),
    ("quality-checks.md", "check_orders"): Given(
        fill={"sales.orders": "orders"},
        frame="""
import sqlite3
from tradewind import DAG
with sqlite3.connect("<HOME>/warehouse.db") as db:
    db.execute("CREATE TABLE orders (order_id, amount, day, loaded_at)")
    db.executemany("INSERT INTO orders VALUES (?, 1, '2026-03-06', datetime('now'))", [[n] for n in range(1000)])
with DAG("d"):
    BLOCK
""",
    ),
    ("specs.md", "month_close"): Given(
        {
            "dags/finance/close.py": """
def list_funds(): return ["a"]
def value_fund(fund, as_of): assert as_of == "2026-02-28"
"""
        },
        {"post-ledger": "echo posted"},
    ),
    ("specs.md", "shop.load_orders"): Given({"dags/shop.py": SHOP}, frame="tasks:\n  BLOCK"),
    ("specs.md", "ingest.pattern"): Given(
        {"dags/shop.py": SHOP, "dags/pos.yaml": "{pattern: ingest, source: pos, tables: [orders, refunds]}"}
    ),
    ("specs.md", "export.pattern"): Given(
        {"dags/shop.py": SHOP, "dags/orders.yaml": "{pattern: export, table: orders, regions: [eu, us]}"}
    ),
    ("standard-library.md", "polars"): Given(
        frame=IN_A_DAG + "\n    report(summarise('a.csv'))", not_run="It installs a package. See tests/operators."
    ),
    ("testing.md", "test_orders"): Given(
        {"dags/orders.py": dag("orders", task="extract", body="return [Variable.get('region')]")}
    ),
    ("waiting.md", "export_is_ready"): Given(
        frame="def count_rows(day): return 3\nBLOCK\nfrom tradewind import DAG\nwith DAG('d'):\n    export_is_ready()"
    ),
    ("waiting.md", "JobDone"): Given(
        {
            "dags/d.py": """
from jobs import JobDone
from tradewind import DAG, BaseOperator
class Waits(BaseOperator):
    def execute(self, context):
        self.defer(trigger=JobDone(7), method_name="finish")
    def finish(self, context, event):
        assert event == {"job_id": 7}
with DAG("d"):
    Waits(task_id="t")
"""
        },
        frame="BLOCK\nasync def is_done(job_id): return True",
    ),
    ("waiting.md", "ApprovalOperator"): Given(
        fill={"response_timeout=": "defaults='Approve', response_timeout="},  # Nobody is there to answer.
        frame="from tradewind import DAG, task\n@task\ndef publish(): ...\nwith DAG('d'):\n    BLOCK",
    ),
}

# Blocks that are neither commands nor files of Tradewind's. Each is a test in test_blocks.py, or else a picture.
OTHERS = {
    ("api.md", '"actions"'): "test_the_bulk_request",
    ("monitoring.md", '"timestamp"'): "test_the_log_line",
    ("monitoring.md", "scrape_configs"): "test_the_scrape",
    ("production.md", "databaseSecret"): "test_the_charts_values",
    ("architecture.md", "author: never"): "a diagram",
    ("architecture.md", "base template"): "a diagram",
    ("architecture.md", "courier"): "a diagram",
    ("concepts.md", "up_for_retry"): "a diagram",
    ("quality-checks.md", "2 of 6 checks"): "a message; tests/examples/test_estate.py compares one like it",
}

_STANDALONE = {"tradewind standalone": "It is how these tests start their servers."}
_NO_DOCKER = "There is no container engine or cluster. See scripts/test-kubernetes."
_INSTALLS = "It installs packages. See scripts/test-providers."

# By page, whose commands are run in order, in one shell.
COMMANDS = {
    "README.md": Given(stubs={"scripts/start": "It installs and builds.", "scripts/test": "CI runs it."}),
    "start.md": Given(stubs=_STANDALONE | {"pip install": "See scripts/check-packages."}),
    "api.md": Given(
        {"dags/shop.py": dag("shop", task="total")},
        before="tradewind dags trigger shop --run-id nightly",
        maybe=('{"state":"running"}',),
    ),
    "backfills.md": Given(
        {
            "dags/orders.py": dag("orders", "schedule='@weekly'"),
            "dags/slow.py": dag("slow", "schedule='@daily'", options="pool='none'"),
        },
        {"update 12": "update 1"},
        before="tradewind backfill create --dag-id slow --from-date 2024-01-01 --to-date 2024-01-02",
    ),
    "check.md": Given(
        {
            "dags/orders.py": dag("orders") + "Variable.get('team', 'data'), Variable.get('shards')",
            "dags/pods.py": "from airflow.sdk import DAG\nimport airflow.providers.cncf.kubernetes.operators.pod",
            "dags/tidy.py": dag("tidy", body="from airflow.settings import Session\n\n        Session()"),
        },
        server=False,
        failing=("tradewind check",),
    ),
    "cli.md": Given(
        {
            "dags/load_orders.py": dag(
                "load_orders",
                body="""import sqlite3
        with sqlite3.connect("<HOME>/warehouse.db") as db:
            db.execute("CREATE TABLE IF NOT EXISTS orders (day)")
            db.execute("INSERT INTO orders VALUES ('2026-03-01')")""",
            ),
            "out/a.csv": "1",
        },
        server=False,
        failing=("tradewind dags test",),
    ),
    "deployments.md": Given(
        {"old/dags/a.py": dag("a")}, {"/opt/airflow": "<HOME>/old"}, server=False, stubs=_STANDALONE
    ),
    "fleet.md": Given(server=False, stubs={"tradewind celery worker": "It needs a broker. See scripts/test-fleet."}),
    "forecast.md": Given(
        {"dags/month_close.dag.yaml": "{tasks: [{id: t}], schedule: {day: 3, roll: following, calendar: XNYS}}"},
        server=False,
    ),
    "holds.md": Given(
        {"dags/sales.dag.yaml": "{tags: [warehouse], tasks: [{id: load}, {id: wait_for_rates}]}"},
        {"release 12": "release 1", "2030": str(date.today().year + 2)},
        before="tradewind dags trigger sales --logical-date 2026-03-02",
        server=False,
    ),
    "housekeeping.md": Given(
        fill={"/backups": "<HOME>"},
        before="tradewind db migrate; tradewind db backup tradewind-2026-03-01.db",
        server=False,
    ),
    "insights.md": Given(
        {
            "dags/raw.py": dag("raw_orders", task="load"),
            "dags/orders.py": dag("orders", "tags=['sales']", "load", options="outlets=[Asset('mart_sales')]"),
            "dags/dashboard.py": dag("exec_dashboard"),
        },
        before="tradewind dags trigger orders --wait; tradewind dags trigger exec_dashboard --wait",
    ),
    "lint.md": Given(
        {
            "dags/sql/sales.sql": "SELECT *\nFROM sales\nWHERE\n  day = CURRENT_DATE",
            "dags/sales.py": """
from datetime import timedelta
from tradewind import DAG, BaseOperator
class Query(BaseOperator):
    template_fields, template_ext = ["sql"], [".sql"]
    def __init__(self, sql, **options):
        super().__init__(**options)
        self.sql = sql
with DAG("sales_daily", dagrun_timeout=timedelta(hours=1)):
    Query(task_id="build", sql="sql/sales.sql", owner="ada")
""",
            **{f"dags/other_{n}.py": "# An airflow DAG to come." for n in range(11)},
        },
        server=False,
        failing=("tradewind lint",),
    ),
    "migrating.md": Given(
        {"dags/a.py": dag("a"), "connections.json": '{"db": "postgres://db/shop"}'},
        {"/opt/airflow/logs": "/"},
        server=False,
        stubs={
            "tradewind airflow": "It needs a running Airflow. See scripts/test-cutover.",
            "airflow": "It is Airflow's.",
            "gcloud": "It needs Composer.",
        },
    ),
    "monitoring.md": Given(fill={"/etc/prometheus": "<HOME>"}, server=False),
    "production.md": Given(
        server=False,
        stubs=dict.fromkeys(["docker", "kubectl", "helm", "deploy/new-keys"], _NO_DOCKER)
        | {"tradewind providers install": _INSTALLS},
    ),
    "providers.md": Given(server=False, stubs={"tradewind providers install": _INSTALLS}),
    "why.md": Given(
        server=False, stubs={"tradewind why": "It needs a stuck estate. tests/insights/test_why.py has many."}
    ),
}
