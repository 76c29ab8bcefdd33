"""Outlets and schedules may refer to an asset by name or by its normalised URI; an empty task emits too."""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, AssetAlias, task

table = Asset("asset_references__table", uri="Depot://me:word@host/references/table/?b=2&a=1#part")
first, second = AssetAlias("asset_references__first"), AssetAlias("asset_references__second")
by_name, by_uri = Asset.ref(name=table.name), Asset.ref(uri=table.uri)
with DAG("asset_references"):

    @task(outlets=[by_name])
    def refer(outlet_events):
        outlet_events[by_name].extra = {"via": "name"}
        return table.uri

    @task(outlets=[first, second])
    def alias(outlet_events):
        outlet_events[first].add(table, extra={"via": "aliases"})
        outlet_events[second].add(table, extra={"via": "aliases"})
        outlet_events[Asset("asset_references__undeclared")].extra = {"via": "nothing"}

    @task(inlets=[by_uri, first])
    def read(inlet_events):
        latest = inlet_events[by_uri].ascending(False).limit(2)
        return [[event.extra for event in events] for events in (latest, inlet_events[first])]

    EmptyOperator(task_id="empty", outlets=[table]) >> refer() >> alias() >> read()
for name, schedule in {"name": by_name, "uri": by_uri, "alias": second}.items():
    with DAG(f"asset_references__on_{name}", schedule=schedule):

        @task
        def consume(triggering_asset_events):
            (event,) = triggering_asset_events[table]
            keys = sorted(key.name for key in triggering_asset_events)
            return [keys, event.extra, event.source_task_instance.xcom_pull(), event.source_dag_run.run_type]

        consume()
