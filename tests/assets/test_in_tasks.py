from datetime import timedelta

import pytest

from tradewind import DAG, Asset, AssetAlias, AssetEventSensor, BashOperator, Metadata, asset, task
from tradewind.operators.assets import RunAfter
from tradewind.sdk import scopes

orders, latest = Asset("orders", "db://shop/orders"), AssetAlias("latest")


def results(dag):
    return {ti.task_id: ti.xcom_pull() if ti.state == "success" else ti.state for ti in dag.test().get_task_instances()}


def test_history_can_be_narrowed_and_read_in_templates():
    with DAG("d") as dag:

        @task(outlets=[orders])
        def publish(n):
            yield Metadata(orders, {"n": n, "kind": "odd" if n % 2 else "even"})
            return n * 10

        @task(inlets=[orders])
        def read(inlet_events):
            first, second, _ = inlet_events[0]
            histories = [
                inlet_events[orders].ascending(False).limit(2),
                inlet_events[Asset.ref(name="orders")].extra("kind", "odd").ascending(False).limit(2),
                inlet_events.for_asset(uri=orders.uri).after(second.timestamp),
                inlet_events["orders"].before(first.timestamp.isoformat()),
            ]
            source = inlet_events[orders][-1].source_task_instance
            return [[event.extra["n"] for event in history] for history in histories], source.xcom_pull()

        shell = BashOperator(task_id="shell", inlets=orders, bash_command="echo {{ inlet_events[0][-1].extra.n }}")
        publish.expand(n=[1, 2, 3]) >> [read(), shell]
    found = results(dag)
    assert (found["read"], found["shell"]) == (([[3, 2], [3, 1], [2, 3], [1]], 30), "3")


def test_an_alias_creates_its_assets_and_a_failed_try_emits_nothing():
    with DAG("d") as dag:

        @task(outlets=[latest], retries=1, retry_delay=0)
        async def publish(ti):
            yield Metadata(Asset(f"s3://bucket/{ti.try_number}"), {"rows": 3}, latest)
            assert ti.try_number == 2

        @task(inlets=[latest])
        def read(inlet_events):
            return [(event.asset, event.extra) for event in inlet_events[latest]]

        publish() >> read()
    assert results(dag)["read"] == [(Asset("s3://bucket/2"), {"rows": 3})]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda event: event.extra.update(at=object()), "must be a dict of JSON values"),
        (lambda event: event.extra.update(n=10**30), "must be a dict of JSON values"),
        (lambda event: event.add_partitions("eu"), "asset partitions"),
    ],
)
def test_a_bad_event_fails_its_task(mistake, message, capsys):
    with DAG("d") as dag:
        task(lambda outlet_events: mistake(outlet_events[orders]), task_id="t", outlets=[orders])()
    assert results(dag) == {"t": "failed"}
    assert message in "".join(capsys.readouterr())


def test_asset_multi_emits_each_outlet_and_asks_for_all(monkeypatch):
    monkeypatch.setattr(scopes, "registered", [])
    left, right = Asset("left"), Asset("right")

    @asset.multi(schedule=None, outlets=[left, right])
    def split(outlet_events, left, size=2):
        outlet_events[left].extra = {"size": size}
        return left.uri

    (dag,) = scopes.registered
    with dag:
        (
            dag.get_task("split")
            >> task(lambda inlet_events: [inlet_events[one][-1].extra for one in (left, right)], task_id="read")()
        )
    assert results(dag) == {"split": "left", "read": [{"size": 2}, {}]}
    assert split == left & right


def test_the_sensor_counts_matching_events():
    with DAG("d", default_args={"timeout": 0, "soft_fail": True}) as dag:
        publish = task(lambda n: (yield Metadata(orders, {"n": str(n)})), task_id="publish", outlets=[orders])
        publish.expand(n=[1, 2]) >> [
            AssetEventSensor(task_id="one", asset=orders, extra={"n": "{{ 1 + 1 }}"}),
            AssetEventSensor(task_id="exact", asset=orders, after=RunAfter(), count_policy="exact"),
            AssetEventSensor(task_id="later", asset=orders, after=RunAfter(offset=timedelta(hours=1))),
        ]
    found = results(dag)
    assert [event["extra"] for event in found["one"]] == [{"n": "2"}]
    assert (found["exact"], found["later"]) == ("skipped", "skipped")
