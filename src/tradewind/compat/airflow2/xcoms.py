"""`xcom_pull` as Airflow 2 had it."""

from collections.abc import Iterable
from typing import Any

from tradewind.model.requests import FindXCom, GetXComPage, XComKey
from tradewind.sdk import link, xcom
from tradewind.sdk.instance import TaskInstance
from tradewind.sdk.unset import NOTSET


def xcom_pull(
    ti: TaskInstance, task_ids: Any, of: XComKey, include_prior_dates: bool, map_indexes: Any, default: Any
) -> Any:
    """Without `task_ids` any task may have pushed the value; a mapped task always gives a list; gaps are left out."""
    several = isinstance(map_indexes, Iterable)
    indexes = list(map_indexes) if several else [map_indexes] if isinstance(map_indexes, int) else None
    one_task = task_ids is None or isinstance(task_ids, str)
    found: list[tuple[int, Any]] = []
    for task_id in [task_ids] if one_task else task_ids:
        place: XComKey | None = XComKey(of.dag_id, of.run_id, task_id, of.key)
        if task_id is None and of.key and (own := _values(ti, of, indexes)):
            found += own
            continue
        if task_id is None or not of.key or include_prior_dates:
            place = link.ask(FindXCom(of.dag_id, of.run_id, task_id, of.key or None, include_prior_dates))
        found += _values(ti, place, indexes) if place else []
    if one_task and not several and (not found or indexes or found[0][0] < 0):
        return found[0][1] if found else default
    return [value for _, value in found]


def _values(ti: TaskInstance, of: XComKey, indexes: list[int] | None) -> list[tuple[int, Any]]:
    """Each with its map index."""
    task = getattr(ti, "task", None)
    producer = task.dag.task_dict.get(of.task_id) if task and of.dag_id == ti.dag_id else None
    if indexes is None and (producer is None or producer.get_needs_expansion()):
        found: list[tuple[int, Any]] = []
        while page := link.ask(GetXComPage(of, len(found), xcom.PAGE_SIZE)):
            found += [(index, xcom.decode(text)) for index, text in page]
        return found
    wanted = [-1] if indexes is None else indexes
    return [(index, value) for index in wanted if (value := xcom.read(of, index)) is not NOTSET]
