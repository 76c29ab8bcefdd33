"""Changing many DAGs, runs or task instances in one request."""

from collections import defaultdict

from sqlalchemy import Connection

from tradewind.api import inputs
from tradewind.api.bulk import MAX_ENTITIES, Batch, Bulk, BulkResult
from tradewind.api.errors import Malformed, Problem
from tradewind.api.routes.dags import DagPatch, wanted_state
from tradewind.api.routes.instance_changes import Mark, named_instances, state_by_hand
from tradewind.api.routes.instances import Instances
from tradewind.api.routes.runs import NewTasks, RunClear, RunPatch, Runs, clear_run, patch_run, to_clear
from tradewind.api.routing import Call, Router
from tradewind.model.errors import Invalid
from tradewind.model.states import TaskState
from tradewind.operations import instances as operations
from tradewind.operations import runs as run_operations
from tradewind.operations.draining import set_state
from tradewind.operations.instances import Selection
from tradewind.queries import dags, runs
from tradewind.queries.filters import EVERY, Int32
from tradewind.rules.selection import Target

router = Router("/api/v2/dags")


class DagEntity(DagPatch, kw_only=True):
    dag_id: str


class RunEntity(RunPatch, kw_only=True):
    dag_run_id: str
    dag_id: str | None = None


class InstanceEntity(Mark, kw_only=True):
    task_id: str
    map_index: Int32 | None = None
    dag_id: str | None = None
    dag_run_id: str | None = None


class RunsClear(RunClear, kw_only=True):
    dag_runs: list[RunEntity] = []
    partition_key: str | None = None
    partition_date_start: str | None = None
    partition_date_end: str | None = None


def _run_of(call: Call, db: Connection, entity: RunEntity | InstanceEntity) -> tuple[str, str]:
    """What an entity leaves out comes from the path."""
    dag_id, run_id = (getattr(entity, name) or call.request.path_params.get(name) for name in ("dag_id", "dag_run_id"))
    if not dag_id or not run_id or EVERY in (dag_id, run_id):
        raise Invalid("with ~ in the path, each entity must name its own dag_id and dag_run_id")
    call.rights.require(db, "edit", [dag_id])
    return dag_id, run_id


class _Dags(Batch[DagEntity]):
    def find(self, db: Connection, entity: DagEntity | str) -> list[str]:
        dag_id = entity if isinstance(entity, str) else entity.dag_id
        self.call.rights.require(db, "edit", [dag_id])
        return [dags.get(db, dag_id).dag_id]

    def update(self, db: Connection, entities: list[DagEntity], mask: list[str] | None) -> None:
        for entity in entities:
            set_state(db, self.call.by, [entity.dag_id], wanted_state(entity, mask))


class _Runs(Batch[RunEntity]):
    def _ids(self, db: Connection, entity: RunEntity | str) -> tuple[str, str]:
        return _run_of(self.call, db, RunEntity(dag_run_id=entity) if isinstance(entity, str) else entity)

    def find(self, db: Connection, entity: RunEntity | str) -> list[str]:
        run = runs.get(db, *self._ids(db, entity))
        return [f"{run.dag_id}.{run.dag_run_id}"]

    def update(self, db: Connection, entities: list[RunEntity], mask: list[str] | None) -> None:
        for entity in entities:
            patch_run(self.call, db, *self._ids(db, entity), inputs.changes(entity, mask))

    def delete(self, db: Connection, entities: list[RunEntity | str]) -> None:
        for entity in entities:
            run_operations.delete_run(db, self.call.by, *self._ids(db, entity))


class _Instances(Batch[InstanceEntity]):
    """Entities that ask the same of one run are done together, since each operation loads the whole run."""

    def _place(self, db: Connection, entity: InstanceEntity | str) -> tuple[Selection, Target]:
        entity = InstanceEntity(task_id=entity) if isinstance(entity, str) else entity
        index = inputs.index_in_region(entity.map_index, entity.region_id, entity.region_index)
        return entity.applied_to(Selection(*_run_of(self.call, db, entity))), (entity.task_id, index)

    def find(self, db: Connection, entity: InstanceEntity | str) -> list[str]:
        run, target = self._place(db, entity)
        found = named_instances(db, run._replace(tasks=[target]))
        return [f"{each.dag_id}.{each.dag_run_id}.{each.task_id}[{each.map_index}]" for each in found]

    def update(self, db: Connection, entities: list[InstanceEntity], mask: list[str] | None) -> None:
        marks = defaultdict(list)
        for entity in entities:
            (run, target), sent = self._place(db, entity), inputs.changes(entity, mask)
            if state := state_by_hand(sent.get("new_state")):
                marks[run, state].append(target)
            if "note" in sent:
                operations.set_note(db, self.call.by, run.dag_id, str(run.run_id), *target, sent["note"] or None)
        # Failures come last, since a mark clears what has failed downstream.
        for (run, state), targets in sorted(marks.items(), key=lambda mark: mark[0][1] is TaskState.FAILED):
            operations.mark(db, self.call.by, run._replace(tasks=targets), state)

    def delete(self, db: Connection, entities: list[InstanceEntity | str]) -> None:
        by_run = defaultdict(list)
        for entity in entities:
            run, target = self._place(db, entity)
            by_run[run.dag_id, str(run.run_id)].append(target)
        for ids, targets in by_run.items():
            operations.delete(db, self.call.by, *ids, targets)


@router.route("PATCH", "/bulk")
def bulk_dags(call: Call, body: Bulk[DagEntity]) -> BulkResult:
    """Pause or unpause DAGs by their ids."""
    return _Dags(call).apply(body)


@router.route("PATCH", "/{dag_id}/dagRuns")
def bulk_dag_runs(call: Call, dag_id: str, body: Bulk[RunEntity]) -> BulkResult:
    """Mark, annotate or delete runs. With `~` for the DAG, each entity names its own."""
    return _Runs(call).apply(body)


@router.route("PATCH", "/{dag_id}/dagRuns/{dag_run_id}/taskInstances")
def bulk_task_instances(call: Call, dag_id: str, body: Bulk[InstanceEntity]) -> BulkResult:
    """Mark, annotate or delete task instances. An entity without a map index stands for all of its task's."""
    return _Instances(call).apply(body)


@router.route("POST", "/{dag_id}/clearDagRuns")
def clear_dag_runs(call: Call, dag_id: str, body: RunsClear) -> Runs | Instances | NewTasks:
    """Clear several runs, all or none. By default it is a dry run, which lists what would be cleared."""
    inputs.refuse_unsupported(body, "partition_key", "partition_date_start", "partition_date_end")
    if not 0 < len(body.dag_runs) <= MAX_ENTITIES:
        raise Malformed(("body", "dag_runs"), f"name from 1 to {MAX_ENTITIES} runs")
    with call.store.write() as db:
        named = dict.fromkeys(_run_of(call, db, entity) for entity in body.dag_runs)
        if dag_id != EVERY and any(own != dag_id for own, _ in named):
            raise Invalid(f"a run is not of the DAG {dag_id!r}: put ~ in the path to clear runs of several DAGs")
        found = [each for ids in named for each in clear_run(call, db, *ids, body)]
        if body.dry_run:
            return to_clear(body, found)
        return Runs([runs.get(db, *ids) for ids in named], total_entries=len(named))


@router.route("POST", "/{dag_id}/clearPartitions", status=501)
def clear_dag_run_partitions(call: Call, dag_id: str) -> Problem:
    """Not served: Tradewind has no asset partitions."""
    return Problem("Tradewind has no asset partitions: clear runs by their ids, or task instances by their dates")
