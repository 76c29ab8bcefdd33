"""Which limit keeps a scheduled instance from its process, and who holds it."""

from collections.abc import Callable

import sqlalchemy as sa

from tradewind.insights.why.findings import Finding, Kind, Remedy, plural, remedy
from tradewind.insights.why.scene import Holder, Scene
from tradewind.model.states import PARKED
from tradewind.rules.admission import backfill_share
from tradewind.rules.reasons import when
from tradewind.rules.state import Instance, Run
from tradewind.store import tables as t

_NAMED_HOLDERS = 3


def shortage(scene: Scene, run: Run, instance: Instance) -> Finding | None:
    record, task = run.record, run.graph.tasks[instance.task_id]
    pool = scene.db.execute(sa.select(t.pool).where(t.pool.c.name == instance.pool)).first()
    name, needed = instance.pool, instance.pool_slots

    def resize(effect: str, slots: int) -> Remedy:
        deferred = True if pool and pool.include_deferred else None
        return remedy(effect, "pools set", name, slots, (pool and pool.description) or "", include_deferred=deferred)

    if pool is None:
        return Finding(
            "pool_missing", f"waits for pool {name}, which does not exist", resize("create it", needed), stuck=True
        )
    most = pool.slots if record.backfill_id is None else backfill_share(pool.slots)
    if pool.slots >= 0 and needed > most:
        share = f", of which backfills may take {most}" if most != pool.slots else ""
        text = f"needs {plural(needed, 'slot')} of pool {name}, which has {pool.slots}{share}"
        enough = needed if record.backfill_id is None else _whole_for(needed)
        return Finding("pool_too_small", text, resize("make it large enough", enough), stuck=True)

    active = [holder for holder in scene.holders if holder.state not in PARKED]
    in_run = [holder for holder in active if (holder.dag_id, holder.run_id) == (record.dag_id, record.run_id)]
    if _count(in_run) >= (most := run.graph.dag.max_active_tasks):
        return _full("run_task_limit", "its run's max_active_tasks", in_run, most, _task_of)
    in_dag = [holder for holder in active if holder.dag_id == record.dag_id]
    if run.graph.dag.profile.limits_tasks_over_runs and _count(in_dag) >= most:
        return _full("run_task_limit", "its DAG's max_active_tasks over all runs", in_dag, most, _owner)
    in_pool = [h for h in (scene.holders if pool.include_deferred else active) if h.pool == name]
    if 0 <= pool.slots < (wanted := _slots(in_pool) + needed):
        what = f"{needed} slots of pool {name}" if needed > 1 else f"pool {name}"
        enough = wanted if record.backfill_id is None else _whole_for(wanted)
        return _full("pool", what, in_pool, pool.slots, _owner, _slots, resize("enlarge the pool", enough))
    same = [holder for holder in scene.holders if (holder.dag_id, holder.task_id) == (record.dag_id, task.task_id)]
    for setting, holders in [("dag", same), ("dagrun", [holder for holder in same if holder.run_id == record.run_id])]:
        limit = getattr(task, f"max_active_tis_per_{setting}")
        if limit is not None and _count(holders) >= limit:
            return _full("task_limit", f"its max_active_tis_per_{setting}", holders, limit, _owner)

    # The server may have been started with other settings than this process has, and then its own word decides.
    workers, told = scene.settings.core.parallelism, instance.reason or ""
    if record.backfill_id is not None:
        backfills = [holder for holder in active if holder.backfill_id is not None]
        sharing = [holder for holder in backfills if holder.pool == name]
        if pool.slots >= 0 and (wanted := _count(sharing) + 1) > backfill_share(pool.slots):
            more = resize("enlarge the pool", _whole_for(wanted))
            return _full(
                "backfill_share",
                f"the backfills' share of pool {name}",
                sharing,
                backfill_share(pool.slots),
                _owner,
                fix=more,
            )
        if backfills and (_count(backfills) >= backfill_share(workers) or "share of the workers" in told):
            return _full("backfill_share", "the backfills' share of the workers", backfills, _count(backfills), _owner)
    if active and (_count(active) >= workers or told.startswith("all workers")):
        hogs = [holder.backfill_id for holder in active if holder.backfill_id is not None]
        fewer = remedy(f"start no more runs of backfill {hogs[0]}", "backfill pause", hogs[0]) if hogs else None
        return _full("workers", "a worker ([core] parallelism)", active, _count(active), _owner, fix=fewer)
    return None


def _whole_for(share: int) -> int:
    """The fewest slots of which backfills may take this many."""
    return share + (share - 1) // 3


def _count(holders: list[Holder]) -> int:
    return sum(holder.instances for holder in holders)


def _slots(holders: list[Holder]) -> int:
    return sum(holder.slots for holder in holders)


def _owner(holder: Holder) -> str:
    owner = f"run {holder.run_id}" if holder.backfill_id is None else f"backfill {holder.backfill_id}"
    return f"{owner} of {holder.dag_id}"


def _task_of(holder: Holder) -> str:
    return holder.task_id


def _full(
    kind: Kind,
    what: str,
    holders: list[Holder],
    capacity: int,
    named: Callable[[Holder], str],
    measure: Callable[[list[Holder]], int] = _count,
    fix: Remedy | None = None,
) -> Finding:
    if not holders:
        return Finding(kind, f"waits for {what}, which is {capacity}: raise it in the DAG's file", stuck=True)
    groups: dict[str, list[Holder]] = {}
    for holder in holders:
        groups.setdefault(named(holder), []).append(holder)
    largest = sorted(groups.items(), key=lambda group: -measure(group[1]))
    parts = [
        f"{name}{f' ({measure(group)})' * (len(groups) > 1)} since {when(group[0].since)}"
        for name, group in largest[:_NAMED_HOLDERS]
    ]
    parts += [f"and {len(groups) - len(parts)} more"] * (len(groups) > len(parts))
    text = f"waits for {what}, {measure(holders)} of {capacity} held by {', '.join(parts)}"
    # One that runs will free its place, so the parked ones matter only if there is none.
    leads = [holder.subject for holder in sorted(holders, key=lambda holder: holder.state in PARKED)]
    return Finding(kind, text, fix, leads, any_lead=True)
