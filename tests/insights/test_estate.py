"""The estate graph, from DAGs as authors write them."""

from datetime import UTC, datetime, timedelta

import pendulum
import pytest

from tradewind import DAG, Asset, BaseOperator, EmptyOperator, TaskGroup, mask_secret
from tradewind.insights.estate import survey
from tradewind.insights.estate.sql import tables_of
from tradewind.model.assets import AssetDef, Emission
from tradewind.operators.external_task import ExternalTaskSensor
from tradewind.operators.trigger_run import TriggerDagRunOperator
from tradewind.sdk import masking
from tradewind.sdk.serialize import serialize_dag
from tradewind.store import assets

START = datetime(2024, 1, 1, tzinfo=UTC)


class Sql(BaseOperator):
    template_fields, template_ext = ("sql",), (".sql",)

    def __init__(self, sql, conn_id=None, **options):
        super().__init__(**options)
        self.sql, self.conn_id = sql, conn_id


def sql_of(text, dag_options=None, **options):
    with DAG("d", **dag_options or {}) as dag:
        Sql(task_id="t", sql=text, **options)
    return serialize_dag(dag).tasks[0].sql


@pytest.mark.parametrize(
    ("text", "reads", "writes"),
    [
        (
            "INSERT INTO Mart.Sales (a) WITH x AS (SELECT * FROM raw.a) SELECT * FROM x JOIN raw.b USING (k)",
            "raw.a raw.b",
            "mart.sales",
        ),
        (
            "MERGE `my-p.d.t` t USING `my-p.d.s` s ON t.k = s.k WHEN MATCHED THEN UPDATE SET v = s.v",
            "my-p.d.s",
            "my-p.d.t",
        ),
        ("CREATE OR REPLACE TABLE a AS SELECT * FROM b, UNNEST(b.items)", "b", "a"),
        (["TRUNCATE TABLE a", "DROP TABLE IF EXISTS b;", "DELETE FROM c WHERE k IN (SELECT k FROM d)"], "d", "a b c"),
        ("CREATE TEMP TABLE x AS SELECT * FROM a; INSERT INTO b SELECT * FROM x; DROP TABLE x", "a", "b"),
        ("CREATE OR REPLACE TABLE d.a PARTITION BY day CLUSTER BY k AS SELECT * FROM d.b", "d.b", "d.a"),
        ("BEGIN; CALL tidy(); INSERT INTO a SELECT * FROM b; COMMIT; VACUUM a", "b", "a"),
        ("CREATE TABLE IF NOT EXISTS audit (k INT)", "", ""),
        ("UPDATE a SET v = b.v FROM b WHERE day = '{{ ds }}' AND n > {{ params.n }} -- it's FROM c", "b", "a"),
        (
            "INSERT INTO {{ params.schema }}.t_{{ ds_nodash }} SELECT 'it''s', '\\' FROM {{ params.unknown }}, s",
            "s",
            "shop.t___ds_nodash__",
        ),
        (
            "SELECT 1 FROM a {% if params.n %} JOIN b ON true {% endif %} WHERE k = %(k)s AND j = %s AND i = :i",
            "a b",
            "",
        ),
        ("COPY a FROM 's3://b/k' CSV; COPY b TO '/out'", "b", "a"),
        ("INSERT OVERWRITE TABLE a PARTITION (d = '{{ ds }}') SELECT * FROM b", "b", "a"),
        ("SELECT TOP 5 * INTO [dbo].[a] FROM [dbo].[b]", "dbo.b", "dbo.a"),
    ],
)
def test_tables(text, reads, writes):
    assert tables_of(sql_of(text, {"params": {"schema": "shop", "n": 1}})) == (set(reads.split()), set(writes.split()))


def test_sql_comes_from_files_and_is_stored_without_secrets(tmp_path, monkeypatch):
    monkeypatch.setattr(masking, "known", set())
    mask_secret("hunter22")
    text = "\ufeffCOPY a FROM 'x' CREDENTIALS 'k3y';\r\n/* t0ken */ SELECT * FROM b WHERE p = \"hunter22\""
    (tmp_path / "load.sql").write_text(text)
    sql = sql_of("load.sql", {"template_searchpath": str(tmp_path)}, conn_id="dwh")
    assert not any(secret in sql.text for secret in ("k3y", "t0ken", "hunter22"))
    assert tables_of(sql) == ({"dwh:b"}, {"dwh:a"})
    assert tables_of(sql_of("SELEC ) oops (")) is None


def estate_of(sim, *dags, **options):
    sim.add(*map(serialize_dag, dags), paused=True)
    with sim.store.read() as db:
        return survey(db, **options)


def waiting(dag_id, schedule, target, hours=0, start=START, **options):
    with DAG(dag_id, schedule=schedule, start_date=start) as dag:
        options.setdefault("execution_delta", timedelta(hours=hours))
        ExternalTaskSensor(task_id="wait", external_dag_id=target, **options) >> EmptyOperator(task_id="work")
    return dag


def test_sensors_whose_target_or_dates_are_wrong(sim):
    with DAG("source", schedule="0 2 * * 1-5", start_date=START) as source, TaskGroup("g"):
        EmptyOperator(task_id="a")
    paris = pendulum.datetime(2024, 1, 1, tz="Europe/Paris")
    found = estate_of(
        sim,
        source,
        waiting("right", "0 5 * * 1-5", "source", 3, external_task_group_id="g"),
        waiting("by_code", "0 5 * * *", "source", execution_delta=None, execution_date_fn=lambda date: date),
        waiting("templated", "0 5 * * *", "{{ params.dag }}"),
        waiting("never", "0 5 * * 1-5", "source"),
        waiting("weekends", "0 5 * * *", "source", 3),
        waiting("summer", "0 5 * * 1-5", "source", 2, paris),
        waiting("no_task", "0 2 * * 1-5", "source", external_task_id="a"),
        waiting("on_assets", [Asset("x")], "source"),
    )
    assert {each.dag_id: each.kind for each in found.problems if each.task_id} == {
        "never": "dates_never_match",
        "weekends": "dates_sometimes_differ",
        "summer": "dates_sometimes_differ",
        "no_task": "missing_target",
        "on_assets": "dates_never_match",
    }
    assert "execution_delta of 3h 00m" in next(each.text for each in found.problems if each.dag_id == "never")
    assert [edge.source_task_id for edge in found.edges if edge.target_dag_id == "right"] == ["g.a"]
    assert "templated.wait" in found.notes[0]


def test_only_a_ring_of_tasks_in_one_night_is_a_cycle(sim):
    with DAG("ping") as ping:
        ask = TriggerDagRunOperator(task_id="ask", trigger_dag_id="pong", wait_for_completion=True)
        EmptyOperator(task_id="first") >> ask
    with DAG("loop", schedule=[Asset("again")]) as loop:
        EmptyOperator(task_id="t", outlets=[Asset.ref(name="again")])
    rings = [waiting("a", "@daily", "b"), waiting("b", "@daily", "a"), loop]
    others = [
        ping,
        waiting("pong", None, "ping", external_task_id="first"),
        waiting("yesterday", "@daily", "yesterday", 24),
    ]
    found = estate_of(sim, *rings, *others)
    assert [(each.kind, each.dag_ids) for each in found.problems] == [("cycle", ["a", "b"]), ("cycle", ["loop"])]


def test_downstream_follows_tasks_and_an_asset_from_outside_has_a_producer(sim):
    with DAG("source") as source:
        EmptyOperator(task_id="early", outlets=[Asset("early")]) >> Sql(task_id="late", sql="DELETE FROM t")
    with DAG("reader", schedule=Asset("posted") | Asset("orphan")) as reader:
        Sql(task_id="read", sql="SELECT * FROM t") >> TriggerDagRunOperator(task_id="go", trigger_dag_id="last")
    with sim.store.write() as db:
        assets.emit(db, Emission(AssetDef("posted", "posted")), START)
    found = estate_of(
        sim, source, reader, DAG("last"), DAG("eager", schedule=[Asset("early")]), dag_id="source", task_id="late"
    )
    assert [(each.dag_id, each.kind, each.hops) for each in found.downstream] == [
        ("reader", "table", 1),
        ("last", "trigger", 2),
    ]
    assert [each.text for each in found.problems] == ["is scheduled on orphan, which nothing produces"]
