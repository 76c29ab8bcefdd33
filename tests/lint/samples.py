"""A repository in which every line that must be reported ends with `! RULE`. Nothing else may be."""

HEAD = """
import datetime as dt
from datetime import date, datetime, timedelta
import pendulum
from airflow.sdk import DAG, Asset, BaseHook, Variable, dag, task
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import BranchPythonOperator, PythonOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.standard.sensors.filesystem import FileSensor
from team import SAFE, Sql
"""
FILES = {
    "dags/team.py": """
        from datetime import datetime, timedelta
        from tradewind import BaseOperator, Variable

        SAFE = {"owner": "ada", "execution_timeout": timedelta(hours=1), "retries": 2, "gcp_conn_id": "for others"}
        MOVING = {**SAFE, "start_date": datetime.today() - timedelta(days=1)}  # ! moving-start-date

        class Sql(BaseOperator):
            template_fields, template_ext = ("sql", "job"), (".sql",)
            def __init__(self, sql="", job=None, **kwargs):
                super().__init__(**kwargs)
                self.sql, self.job = sql, job

        def bucket():
            return Variable.get("bucket", "b")  # ! parse-time-variable

        def yesterday():
            return (datetime.now() - timedelta(days=1)).date()  # ! wall-clock
    """,
    "dags/broken.py": "import airflow  # A DAG.\n1 / 0  # ! import-error",
    "dags/start.py": HEAD + """
        import team
        START = pendulum.today("UTC").add(days=-2)  # ! moving-start-date
        with DAG("by_name", start_date=START): pass
        with DAG("by_defaults", default_args=team.MOVING): pass
        @dag(
            start_date=dt.datetime.now(),  # ! moving-start-date
        )
        def decorated(): pass
        decorated()
        def elsewhere():
            FIXED = datetime.now()
        FIXED = datetime(2026, 1, 1)
        with DAG("fixed", start_date=FIXED, default_args=SAFE):
            EmptyOperator(task_id="later", start_date=FIXED + timedelta(days=3))
    """,
    "dags/parsing.py": HEAD + """
        import socket, subprocess, team
        team.bucket()
        with socket.create_server(("127.0.0.1", 0)) as listener:
            socket.create_connection(listener.getsockname()).close()  # ! parse-time-network
        subprocess.run(["true"])  # ! parse-time-network
        HOST = BaseHook.get_connection("dwh").host  # ! parse-time-variable
        with DAG("parsing", default_args=SAFE):
            @task
            def fine():
                return Variable.get("bucket"), subprocess.run(["true"])
            fine() >> BashOperator(task_id="b", bash_command="echo {{ var.value.bucket }}")
    """,
    "site-packages/heavy.py": "import time\nend = time.process_time() + 0.12\nwhile time.process_time() < end: pass",
    "site-packages/light.py": "",
    "dags/imports.py": HEAD + """
        import heavy  # ! slow-import
        import light
        with DAG("imports", default_args=SAFE):
            PythonOperator(task_id="t", python_callable=lambda: (heavy, light))
    """,
    "dags/imports_needed.py": HEAD + """
        import heavy
        with DAG("imports_needed", default_args=SAFE, tags=[heavy.__name__]):
            PythonOperator(task_id="t", python_callable=lambda: heavy)
    """,
    "dags/defaults.py": HEAD + """
        args = {
            **SAFE,
            "retires": 3,  # ! unknown-default-arg
            "catchup": False,  # ! unknown-default-arg
            "provide_context": True,
            "poke_interval": 5,
            "emails": "read by us",
        }
        with DAG("defaults", default_args=args, tags=[args["emails"]]):
            BashOperator(task_id="t", bash_command="true")
    """,
    "dags/clock.py": HEAD + """
        import logging, team
        with DAG("clock", default_args=SAFE):
            @task
            def bad():
                day = date.today()  # ! wall-clock
                return day, team.yesterday(), "SELECT * FROM t WHERE day = CURRENT_DATE"  # ! sql-clock
            @task
            def good(ds):
                "SELECT * FROM t WHERE day = CURRENT_DATE"
                before = datetime.now()
                soon, stamp = datetime.now() + timedelta(hours=1), datetime.now().timestamp()
                logging.info("at %s", datetime.now())
                return {"day": ds, "loaded_at": datetime.now().isoformat(), "took": datetime.now() - before}
            @task
            def check_freshness(newest):
                assert newest > datetime.now() - timedelta(hours=1)
            bad(), check_freshness(good())
            BashOperator(
                task_id="shell",
                bash_command="load $(date +%Y-%m-%d)",  # ! wall-clock
            )
            BashOperator(task_id="dated", bash_command="load {{ ds }}")
    """,
    "dags/sql/daily.sql": """
        -- INSERT INTO notes, on CURRENT_DATE
        INSERT INTO sales  -- ! appending-write
        SELECT 'now()', CURRENT_TIMESTAMP() AS loaded_at FROM raw
        WHERE day = CURRENT_DATE()  -- ! sql-clock
        -- tradewind: ignore[sql-clock]
        AND seen < NOW()
    """,
    "dags/sql/included.sql": "SELECT 1 FROM t\nWHERE seen > now() - interval '1 day'  -- ! sql-clock",
    "dags/writes.py": HEAD + '''
        CREATE = """
            CREATE TABLE IF NOT EXISTS a (seen timestamp DEFAULT now());
            create table b (id int);  -- ! bare-create-table
        """
        with DAG("writes", default_args=SAFE):
            Sql(task_id="file", sql="sql/daily.sql")
            Sql(task_id="included", job={"query": "{% include 'sql/included.sql' %}"})
            Sql(task_id="create", sql=CREATE)
            Sql.partial(task_id="mapped", sql="INSERT INTO t VALUES (1)").expand(job=[1])  # ! appending-write
            Sql(task_id="job", job={
                "writeDisposition": "WRITE_APPEND",  # ! appending-write
            })
            Sql(task_id="no_retries", sql=["CREATE TABLE t (a int)", "INSERT INTO t VALUES (1)"], retries=0)
            Sql(task_id="replaces", sql=["DELETE FROM `d.t` WHERE day = '{{ ds }}'", "INSERT INTO d.t SELECT 1"])
            Sql(task_id="upserts", sql="INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING")
            Sql(task_id="merges", sql="MERGE INTO t USING s ON a = b WHEN NOT MATCHED THEN INSERT (a) VALUES (b)")
            Sql(task_id="anew", sql="DROP TABLE IF EXISTS t; CREATE TABLE t (a int); CREATE OR REPLACE TABLE u (a int)")
            @task
            def python(frame, hook, ds):
                frame.to_sql("t", None, if_exists="append")  # ! appending-write
                open(f"{ds}.csv", mode="a")  # ! appending-write
                open(f"{ds}.csv", mode="w")
                hook.run(f"INSERT INTO t_{ds} VALUES (1)")  # ! appending-write
            python(None, None)
    ''',
    "dags/sensors.py": HEAD + """
        with DAG("sensors", default_args={"owner": "ada"}):
            FileSensor(task_id="for_days", filepath="f")  # ! poking-sensor
            FileSensor(task_id="short", filepath="f", timeout=300)
            FileSensor(task_id="rescheduled", filepath="f", mode="reschedule")
            FileSensor(task_id="deferred", filepath="f", deferrable=True)
            FileSensor(task_id="excused", filepath="f")  # tradewind: ignore[poking-sensor]
            # tradewind: ignore[poking-sensor, poking-censor]  ! unknown-suppression
            FileSensor(
                task_id="excused_above", filepath="f",
                mode="poke",
            )
    """,
    "dags/joins.py": HEAD + """
        def arms(name, choose):
            ways = [EmptyOperator(task_id=f"{name}_{side}") for side in "ab"]
            BranchPythonOperator(task_id=name, python_callable=choose) >> ways
            return ways
        def either(ds):
            if ds:
                return "x_a"
            return ["x_b"]
        with DAG("joins", default_args=SAFE):
            ways = arms("x", either)
            join = EmptyOperator(task_id="join")  # ! skipped-join
            ways >> join >> EmptyOperator(task_id="after")
            ways >> EmptyOperator(task_id="tolerant", trigger_rule="none_failed_min_one_success")
            arms("y", lambda ds: ["y_a", "y_b"] if ds else "y_a") >> EmptyOperator(task_id="sometimes_both")
            arms("z", lambda params: params["ways"]) >> EmptyOperator(task_id="unknown")
    """,
    "dags/standards.py": HEAD + """
        with DAG("bare"):  # ! missing-owner missing-timeout
            BashOperator(task_id="t", bash_command="true")
        with DAG("limited", dagrun_timeout=timedelta(hours=1)):
            BashOperator(task_id="t", bash_command="true", owner="ada")
    """,
    "dags/excused.py": HEAD + """
        # tradewind: ignore-file[missing-owner, missing-timeout]
        with DAG("excused"):
            BashOperator(task_id="t", bash_command="true")
    """,
    "dags/outlets.py": HEAD + """
        with DAG("outlets", default_args=SAFE):
            early = Sql(
                task_id="load",
                outlets=[Asset("early")],  # ! outlet-before-checks
            )
            early >> Sql(task_id="check_counts") >> EmptyOperator(task_id="publish", outlets=[Asset("late")])
            Sql(task_id="raw", outlets=[Asset("raw")]) >> Sql(task_id="transform") >> Sql(task_id="validate")
    """,
    "dags/controller.py": HEAD + """
        with DAG("controller", default_args=SAFE):
            @task
            def due():
                return ["a", "b"]
            TriggerDagRunOperator.partial(task_id="mapped").expand(trigger_dag_id=due())  # ! controller-dag
            @task
            def dispatch(**context):
                for job in ["a", "b"]:
                    TriggerDagRunOperator(task_id=job, trigger_dag_id=job).execute(context)  # ! controller-dag
            dispatch()
            TriggerDagRunOperator(task_id="fixed", trigger_dag_id="a")
            TriggerDagRunOperator.partial(task_id="confs", trigger_dag_id="a").expand(conf=due())
    """,
    "dags/spec.dag.yaml": """
        default_args: {owner: ada, execution_timeout: 1h, retries: 1}
        tasks:
          - id: query
            uses: team.Sql
            with:
              sql: |
                SELECT * FROM t
                WHERE day = CURRENT_DATE  -- ! sql-clock
          - id: wait  # ! poking-sensor
            uses: airflow.providers.standard.sensors.filesystem.FileSensor
            with: {filepath: f}
    """,
    "dags/lint.toml": "[slow-import]\nmax_seconds = 0.1",
}  # fmt: skip
