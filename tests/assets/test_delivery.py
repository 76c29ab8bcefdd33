"""Each consumer takes each event once."""

from tests.support.server import until
from tests.support.simulation import dag, task
from tradewind.model.assets import AssetDef, AssetRef, AssetsAll, AssetsAny, Emission
from tradewind.operations import dags
from tradewind.store import assets
from tradewind.store import tables as t

a, b, c = (AssetDef(name, name) for name in "abc")


def emit(sim, asset, *aliases):
    return sim.do(lambda db, _: assets.emit(db, Emission(asset, aliases=aliases), sim.now()))


def taken(sim, dag_id):
    with sim.store.read() as db:
        return [[event.id for event in assets.taken_by(db, run.id)] for run in sim.rows(t.dag_run, dag_id=dag_id)]


def test_events_wait_at_the_run_limit_and_across_a_restart(sim):
    options = {"asset_condition": AssetsAny((a, AssetRef("uri", "a"), AssetRef("alias", "x"))), "max_active_runs": 1}
    sim.add(dag("each", task("t"), **options), dag("all", task("t"), batch_asset_events=True, **options))
    one, two, three = emit(sim, a), emit(sim, a, "x"), emit(sim, b, "x")
    assert taken(sim, "each") == taken(sim, "all") == [[one]]
    sim.restart()
    sim.finish_all()
    assert (taken(sim, "each"), taken(sim, "all")) == ([[one], [two], [three]], [[one], [two, three]])


def test_a_paused_consumer_keeps_its_queue_and_only_catchup_brings_what_it_missed(sim):
    options = {"asset_condition": AssetsAll((a, b)), "batch_asset_events": True}
    sim.add(dag("plain", task("t"), **options), dag("catchup", task("t"), catchup=True, **options))
    before = emit(sim, a)
    sim.do(dags.set_paused, ["plain", "catchup"], True)
    missed = emit(sim, b)
    sim.do(dags.set_paused, ["plain", "catchup"], False)
    assert taken(sim, "plain") == taken(sim, "catchup") == []
    after = emit(sim, b)
    assert (taken(sim, "plain"), taken(sim, "catchup")) == ([[before, after]], [[before, missed, after]])


def test_a_new_schedule_keeps_the_queued_events_of_its_own_assets(sim):
    sim.add(dag("d", task("t"), asset_condition=AssetsAll((a, b, c)), batch_asset_events=True))
    emit(sim, a)
    kept = emit(sim, b)
    sim.add(dag("d", task("t"), asset_condition=AssetsAny((b, c))))
    assert taken(sim, "d") == [[kept]]


def test_events_are_emitted_and_consumed_once_across_power_cuts(new_server):
    server = new_server(settings={"core.parallelism": 3})
    server.write(
        "dags/feed.py",
        """
        import time
        from tradewind import DAG, Asset, Metadata, task

        feed = Asset("feed")
        with DAG("producer"):
            @task(outlets=[feed], max_active_tis_per_dag=1)
            def publish(n):
                time.sleep(0.01)
                yield Metadata(feed, {"n": n})
            publish.expand(n=range(30))
        for name in ("first", "second"):
            with DAG(name, schedule=feed, max_active_runs=1):
                @task
                def consume(triggering_asset_events):
                    return [event.extra["n"] for event in triggering_asset_events[feed]]
                consume()
        """,
    )
    server.start()
    server.wait_for_dag("second")
    producer = server.trigger("producer")
    for count in (3, 12):
        until("some runs", lambda count=count: len(server.runs("first")) >= count)
        server.kill()
        server.start()
    assert producer.wait().state == "success"
    events = server.collection("/assets/events", "asset_events")
    assert sorted(event["extra"]["n"] for event in events) == list(range(30))
    for name in ("first", "second"):
        until("every run", lambda name=name: len(server.runs(name)) >= 30)
        assert [run.wait().xcom("consume") for run in server.runs(name)] == [[n] for n in range(30)]


def test_a_watcher_turns_its_triggers_events_into_runs(server):
    server.write(
        "dags/queue_trigger.py",
        """
        import asyncio
        from tradewind import BaseEventTrigger, TriggerEvent

        class Messages(BaseEventTrigger):
            def serialize(self):
                return "queue_trigger.Messages", {}
            async def run(self):
                yield TriggerEvent({"body": "one"})
                yield TriggerEvent({"body": "two"})
                await asyncio.sleep(3600)
        """,
    )
    server.add_dag(
        "watched",
        """
        from queue_trigger import Messages
        from tradewind import DAG, Asset, AssetWatcher, task

        inbox = Asset("watched_inbox", watchers=[AssetWatcher("queue", Messages())])
        with DAG("watched", schedule=inbox):
            task(lambda triggering_asset_events: triggering_asset_events[inbox][0].extra["payload"], task_id="t")()
        """,
    )
    until("two runs", lambda: len(server.runs("watched")) >= 2)
    assert sorted(run.wait().xcom("t")["body"] for run in server.runs("watched")) == ["one", "two"]
    server.api("PATCH", "/dags/watched", {"is_paused": True})
