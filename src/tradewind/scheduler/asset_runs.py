"""Creating the runs that queued asset events call for."""

from collections.abc import Iterator
from datetime import timedelta

import sqlalchemy as sa

from tradewind.model.states import RunType
from tradewind.operations import runs as run_operations
from tradewind.rules.assets import is_met
from tradewind.rules.state import Run, RunRecord
from tradewind.scheduler.context import Context
from tradewind.scheduler.dag_state import DagState
from tradewind.store import assets
from tradewind.store import tables as t


def due_runs(c: Context, dag: DagState) -> Iterator[Run]:
    """An event leaves the queue in the transaction that creates its run. The caller starts or queues each run."""
    definition = dag.version.dag
    batches = definition.batch_asset_events
    while dag.has_new_events and dag.has_room and definition.asset_condition and not definition.profile.unsettled:
        events = assets.queue_of(c.db, dag.dag_id, whole=False)
        # A condition that one event cannot meet always batches.
        if not events or (batches and not is_met(definition.asset_condition, assets.samples(c.db, dag.dag_id))):
            dag.has_new_events = False
            return
        if dag.may_have_missed_events:  # As in Airflow, catchup waits for an event that calls for a run.
            assets.queue_missed(c.db, definition)
        if batches or dag.may_have_missed_events:
            events = assets.queue_of(c.db, dag.dag_id, whole=batches)
        dag.may_have_missed_events = False
        run_after = max(event.timestamp for event in events)
        run_id = run_operations.default_run_id(RunType.ASSET_TRIGGERED, run_after, unique=True)
        record = RunRecord(
            dag_id=dag.dag_id,
            run_id=run_id,
            run_type=RunType.ASSET_TRIGGERED,
            run_after=run_after,
            triggered_by="asset",
        )
        if definition.profile.dates_all_runs:
            _date(c, record, events)
        if run := run_operations.begin(c.db, record, dag.version, c.now):
            assets.consume(c.db, dag.dag_id, events, record.id)
            yield run


def _date(c: Context, record: RunRecord, events: list[assets.Queued]) -> None:
    """As in Airflow 2: the date is the last event's, and the interval spans those of the runs that sent the events."""
    run, event, delivery = t.dag_run.c, t.asset_event.c, t.asset_delivery.c
    is_source = (run.dag_id == event.source_dag_id) & (run.run_id == event.source_run_id)
    query = sa.select(
        sa.func.min(sa.func.coalesce(run.data_interval_start, event.timestamp)),
        sa.func.max(sa.func.coalesce(run.data_interval_end, event.timestamp)),
    ).select_from(t.asset_event.join(t.asset_delivery).outerjoin(t.dag_run, is_source))
    taken = delivery.dag_id == record.dag_id, delivery.dag_run_id.is_(None), event.id <= max(e.id for e in events)
    record.data_interval_start, record.data_interval_end = c.db.execute(query.where(*taken)).one()
    date = record.run_after
    # Events that were committed together have the same time, and a logical date can be used only once.
    while c.db.scalar(sa.select(run.id).where(run.dag_id == record.dag_id, run.logical_date == date)):
        date += timedelta(microseconds=1)
    record.logical_date, record.run_id = date, f"dataset_triggered__{date.isoformat()}"
