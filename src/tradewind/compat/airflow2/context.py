"""The entries of the context that Airflow 3 removed."""

from datetime import timedelta
from typing import Any

from pendulum import DateTime

from tradewind.compat.airflow2.reads import WITH_INTERVALS, OldDag, is_external, old_run_type
from tradewind.sdk import scopes
from tradewind.sdk.asset_events import TriggeringEvents
from tradewind.sdk.configuration import conf
from tradewind.sdk.context import ASKED, KNOWN_KEYS, Context, Factory
from tradewind.sdk.jinja import FILTERS
from tradewind.sdk.timetables import DataInterval, TimeRestriction
from tradewind.sdk.timezone import convert_to_utc

_DAY = timedelta(days=1)


def _date(context: Context) -> DateTime:
    date: DateTime = context.run.logical_date
    return date


def _next(context: Context) -> DateTime | None:
    """A run that was started by hand has no neighbours: it is its own next and previous."""
    run = context.run
    if is_external(run):
        return _date(context)
    if run.info.data_interval_end and isinstance(context.definition.timetable, WITH_INTERVALS):
        return convert_to_utc(run.info.data_interval_end)
    last = DataInterval(run.data_interval_start or _date(context), run.data_interval_end or _date(context))
    following = context.definition.timetable.next_dagrun_info(
        last_automated_data_interval=last, restriction=TimeRestriction(None, None, True)
    )
    return following.logical_date if following else None


def _previous(context: Context) -> DateTime | None:
    date = _date(context)
    return date if is_external(context.run) else OldDag(context.definition).previous_schedule(date)


def _last_success(context: Context) -> DateTime | None:
    return getattr(context.run.previous_success, "logical_date", None)


def _dataset_events(context: Context) -> dict[str, list[Any]]:
    by_uri: dict[str, list[Any]] = {}
    for asset, events in TriggeringEvents(context.run.info).items():
        for event in events if hasattr(asset, "uri") else ():
            vars(event).update(dataset=event.asset, uri=asset.uri, dataset_uri=asset.uri)
            by_uri.setdefault(asset.uri, []).append(event)
    return _EventsByUri(by_uri)


class _EventsByUri(dict[str, list[Any]]):
    def __missing__(self, uri: str) -> list[Any]:
        return []


def _formatted(form: str, date: Factory) -> Factory:
    return lambda context: FILTERS[form](date(context))


_NEIGHBOURS: dict[str, Factory] = {
    "next": _next,
    "prev": _previous,
    "yesterday": lambda context: _date(context) - _DAY,
    "tomorrow": lambda context: _date(context) + _DAY,
}
_OF_DATE: dict[str, Factory] = {
    "execution_date": _date,
    "next_execution_date": _next,
    "prev_execution_date": _previous,
    "prev_execution_date_success": _last_success,
    **{f"{name}_{form}": _formatted(form, date) for name, date in _NEIGHBOURS.items() for form in ("ds", "ds_nodash")},
}
_OF_RUN: dict[str, Factory] = {
    "conf": lambda _: conf,
    "test_mode": lambda _: False,
    "expanded_ti_count": lambda _: None,
    "triggering_dataset_events": _dataset_events,
}
DATE_KEYS = tuple(name for name in _OF_DATE if name != "prev_execution_date_success")
_COSTLY = {*ASKED, "prev_execution_date_success"}
# Evaluating a cron expression would cost each `**kwargs` function 10 ms. Airflow 2 gave it stand-ins for these too.
_COSTLY_BY_CRON = {*_COSTLY, "prev_execution_date", "prev_ds", "prev_ds_nodash"}


def add_old_names(context: Context) -> None:
    run = context.run
    context.pending |= _OF_RUN | _OF_DATE if run.info.logical_date else _OF_RUN
    context.costly = _COSTLY if is_external(run) else _COSTLY_BY_CRON
    if context.definition.profile.airflow_version == 2:
        vars(run)["run_type"] = old_run_type(run)
    if "ti" in context:
        context.instance.old_names = True


class _Filled:
    """The parameters of a `@task` that the context will fill, in the DAG that is being built."""

    def __contains__(self, name: object) -> bool:
        if name in KNOWN_KEYS:
            return True
        return (name in _OF_DATE or name in _OF_RUN) and (not scopes.dags or scopes.dags[-1].profile.old_names)


FILLED = _Filled()
