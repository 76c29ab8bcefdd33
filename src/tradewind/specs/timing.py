"""A spec's `schedule`, calendars and `deadline`."""

import inspect
import os
from typing import Any

from tradewind.model.durations import parse_duration
from tradewind.sdk.calendars import CalendarSchedule
from tradewind.specs.documents import Map, Seq, only_document
from tradewind.specs.model import Call, Import
from tradewind.specs.problems import Place, SpecError, shown, suggest
from tradewind.specs.values import Values, duration, entries, items, made_by, marker_of, python_name, text

RULE_WORDS = tuple(name for name in inspect.signature(CalendarSchedule).parameters if name != "folder")
CALENDAR_WORDS = ("base", "weekend", "all_open", "any_open", "open", "closed")
DEADLINE_WORDS = ("after", "from", "callback", "with", "name")
REFERENCES = {"queued_at": "DAGRUN_QUEUED_AT", "logical_date": "DAGRUN_LOGICAL_DATE", "average_runtime": ""}


def schedule(values: Values, value: Any, at: Place) -> Any:
    if isinstance(value, str):
        if value.lower() in ("none", "manual", "never"):
            raise SpecError(f"{shown(value)} is not a schedule", at, "For none, write null or leave `schedule` out")
        if parse_duration(value) is not None or value.startswith("P"):
            return duration(value, at)
        return [values.asset(value, at)] if "://" in value else str(value)
    if isinstance(value, Seq):
        return [_assets(values, *each) for each in items(value, at)]
    if value is None or marker_of(value) in ("$new", "$import", "$duration"):
        return values.value(value, at)
    if not isinstance(value, Map):
        raise SpecError(f"{shown(value)} is not a schedule", at, 'Write a cron such as "0 2 * * *", or 15m')
    if "uses" in value:
        entries(value, at, "a timetable", ("uses", "with"))
        return Call(python_name(value["uses"], value.places["uses"]), (), values.given_with(value))
    if value.keys() & {"all", "any"}:
        return _assets(values, value, at)
    entries(value, at, "a schedule", ("cron", "assets") if "cron" in value else (*RULE_WORDS, "cron", "assets", "uses"))
    timed: Any = None
    if "cron" in value:
        timed = schedule(values, text(value["cron"], value.places["cron"], "cron"), value.places["cron"])
    elif value.keys() - {"assets"}:
        if "calendar" not in value:
            raise SpecError("The schedule names no calendar", at, "Add one, as in `calendar: weekdays`")
        words = {f"{word}": values.plain(value[word], at) for word in value if word not in ("assets", "calendar")}
        days = calendar(values, value["calendar"], value.places["calendar"])
        timed = made_by("CalendarSchedule", at, **words, calendar=days, folder=os.path.dirname(at.file))
    if "assets" not in value:
        return timed
    assets = _assets(values, value["assets"], value.places["assets"])
    if timed is None:
        return assets
    zone = made_by("sdk.timezone.parse_timezone", at, values.zone.key) if values.zone else None
    timetable = made_by("sdk.timetables.timetable_for", at, timed, zone or made_by("sdk.timezone.default_timezone", at))
    return made_by("AssetOrTimeSchedule", at, timetable=timetable, assets=assets)


def _assets(values: Values, value: Any, at: Place) -> Any:
    if isinstance(value, Seq):
        return made_by("AssetAll", at, *(_assets(values, *each) for each in items(value, at)))
    for word in ("all", "any") if isinstance(value, Map) else ():
        if word in value:
            entries(value, at, f"a condition with `{word}`", [word])
            return made_by(f"Asset{word.title()}", at, *(_assets(values, *each) for each in items(value[word], at)))
    return values.asset(value, at)


def calendar(values: Values, value: Any, at: Place, through: tuple[str, ...] = ()) -> Any:
    """As `Calendar` takes it, with named calendars written out."""
    values.count(at, 10)
    if isinstance(value, str):
        if (file := values.file.find(str(value), "calendar", at)) is None:
            close = suggest(value, values.file.names_of("calendar"), "-")
            if close != "-" and not value.isupper() and value != "weekdays":
                raise SpecError(f"There is no calendar {shown(value)}", at, close)
            return str(value)
        if file.path in through or len(through) > 20:
            raise SpecError(f"The calendar {shown(value)} is defined by itself", at, "Build it on another calendar")
        return calendar(values, only_document(file.text, file.path), Place(file.path), (*through, file.path))
    found: dict[str, Any] = {"folder": os.path.dirname(at.file)}
    for word, each in entries(value, at, "a calendar", (*CALENDAR_WORDS, "$schema")).items():
        if word == "base":
            found["base"] = calendar(values, each, value.places[word], through)
        elif word.endswith("_open"):
            found[f"{word}"] = [calendar(values, *part, through) for part in items(each, at)]
        elif word != "$schema":
            found[f"{word}"] = values.plain(each, at)
    return found


def deadline(values: Values, value: Any, at: Place) -> Any:
    if isinstance(value, Seq):
        return [deadline(values, *each) for each in items(value, at)]
    if value is None or marker_of(value):
        return values.value(value, at)
    if not isinstance(value, Map) or {"after", "callback"} - entries(value, at, "a deadline", DEADLINE_WORDS).keys():
        raise SpecError("A deadline needs `after` and `callback`", at, "Write {after: 2h, callback: module.function}")
    start, place = value.get("from", "queued_at"), value.places.get("from", at)
    reference: Any
    if start == "average_runtime":
        reference = made_by("DeadlineReference.AVERAGE_RUNTIME", at)
    elif isinstance(start, str) and start in REFERENCES:
        reference = Import(f"tradewind.DeadlineReference.{REFERENCES[start]}", at)
    elif str(start)[:1].isdigit():
        reference = made_by("DeadlineReference.FIXED_DATETIME", at, values.moment(start, place))
    else:
        raise SpecError(f"A deadline cannot count from {shown(start)}", place, suggest(start, REFERENCES))
    target = python_name(value["callback"], value.places["callback"])
    callback = made_by("specs.build.deadline_callback", at, target, values.given_with(value))
    name = text(value["name"], at, "A deadline's name") if "name" in value else None
    return made_by("DeadlineAlert", at, reference, duration(value["after"], value.places["after"]), callback, name)
