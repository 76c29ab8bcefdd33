import pytest

from tradewind import DAG, Asset, AssetAlias, AssetOrTimeSchedule, AssetWatcher, CronTriggerTimetable, EmptyOperator
from tradewind.config import author_settings
from tradewind.model.assets import AssetDef, AssetRef, AssetsAll, AssetsAny
from tradewind.model.errors import Invalid
from tradewind.sdk import timetables
from tradewind.sdk.serialize import serialize_dag

a, b, c = map(Asset, "abc")


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("orders", "orders"),
        ("/data/orders/", "/data/orders/"),
        ("S3://bucket/a/b/", "s3://bucket/a/b"),
        ("s3://bucket", "s3://bucket/"),
        ("db://host/t?b=2&a=1#part", "db://host/t?a=1&b=2"),
        ("db://me@host/t", "db://me@host/t"),
        ("x-own://Thing/?b=2&a=1#part", "x-own://Thing/?b=2&a=1#part"),
    ],
)
def test_uris_have_one_spelling(given, stored):
    assert Asset(given).uri == Asset("named", given).uri == stored
    assert Asset.ref(uri=given).definition() == AssetRef("uri", stored)


@pytest.mark.parametrize("scheme", ["db", "x-db"])
def test_a_password_is_kept_in_neither_uri_nor_name(scheme):
    with pytest.warns(UserWarning, match="password"):
        asset = Asset(f"{scheme}://me:hunter22@host/t")
    assert asset.name == asset.uri == f"{scheme}://host/t"


@pytest.mark.parametrize("name", ["", "  ", "x" * 1501, "self", "context", "airflow://x", "a\0b", 7])
def test_bad_names_are_refused(name):
    with pytest.raises(ValueError, match="asset"):
        Asset(name)


def test_conditions_stay_flat_and_keep_their_meaning():
    one, two, three = (AssetDef(name, name) for name in "abc")
    assert (a & b & c).definition() == AssetsAll((one, two, three))
    assert ((a | b) & c).definition() == AssetsAll((AssetsAny((one, two)), three))
    assert (a | AssetAlias("x")).definition() == AssetsAny((one, AssetRef("alias", "x")))


@pytest.mark.parametrize(
    ("schedule", "setting", "batches"),
    [
        (a, False, False),
        ([a], False, False),
        (a | b, False, False),
        (a | b, True, True),
        ([a, b], False, True),
        (a | (b & c), False, True),
        (timetables.AssetTriggeredTimetable(a, batch_asset_events=True), False, True),
        (timetables.AssetTriggeredTimetable(a, batch_asset_events=False), True, False),
        (AssetOrTimeSchedule(timetable=CronTriggerTimetable("@daily", timezone="UTC"), assets=[a, b]), False, True),
    ],
)
def test_batching(schedule, setting, batches, monkeypatch, request):
    monkeypatch.setenv("AIRFLOW__SCHEDULER__BATCH_ASSET_EVENTS", str(setting))
    author_settings.cache_clear()
    request.addfinalizer(author_settings.cache_clear)
    assert serialize_dag(DAG("d", schedule=schedule)).batch_asset_events is batches


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: DAG("d", schedule=timetables.AssetTriggeredTimetable(a & b, batch_asset_events=False)), "several"),
        (lambda: DAG("d", schedule=["s3://bucket"]), "is no asset"),
        (lambda: DAG("d", schedule=a, allowed_run_types=["manual"]), "asset_triggered"),
        (lambda: DAG("d", schedule=Asset("a", extra={"at": object()})), "JSON"),
        (lambda: EmptyOperator(task_id="t", outlets=[a & b], dag=DAG("d")).dag, "only a schedule"),
        (lambda: AssetWatcher("w", trigger=object()), "BaseEventTrigger"),
        (lambda: timetables.PartitionedAssetTimetable(assets=a), "partitions"),
        (lambda: timetables.AssetAndTimeSchedule(assets=a), "AssetAndTimeSchedule"),
    ],
)
def test_mistakes_are_import_errors(build, message):
    with pytest.raises((Invalid, TypeError, ValueError), match=message):
        build().validate()


def test_an_empty_task_with_outlets_gets_a_process_and_other_lineage_is_ignored():
    with DAG("d") as dag:
        EmptyOperator(task_id="t", outlets=[a, a, {"table": "for a lineage tool"}])
    (task,) = serialize_dag(dag).tasks
    assert (task.is_empty, task.outlets) == (False, (AssetDef("a", "a"),))
