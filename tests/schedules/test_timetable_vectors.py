import json
from datetime import datetime, timedelta
from pathlib import Path

import msgspec
import pytest
from dateutil.relativedelta import relativedelta

from tradewind.schedules import Bounds, Schedule, Slot
from tradewind.sdk import timetables

CASES = [json.loads(line) for line in (Path(__file__).parents[1] / "vectors/timetables.jsonl").read_text().splitlines()]


def moment(text):
    return text and datetime.fromisoformat(text)


def argument(value):
    if isinstance(value, dict):
        return timedelta(**value["timedelta"]) if "timedelta" in value else relativedelta(**value["relativedelta"])
    return value


def timetable(case):
    args = {name: argument(value) for name, value in case["args"].items()}
    match case["kind"]:
        case "cron_trigger":
            return timetables.CronTriggerTimetable(**args, timezone=case["timezone"])
        case "cron_interval":
            return timetables.CronDataIntervalTimetable(**args, timezone=case["timezone"])
        case "multiple_cron":
            return timetables.MultipleCronTriggerTimetable(*args.pop("crons"), **args, timezone=case["timezone"])
        case "delta_trigger":
            return timetables.DeltaTriggerTimetable(**args)
        case "delta_interval":
            return timetables.DeltaDataIntervalTimetable(**args)
        case "events":
            return timetables.EventsTimetable(map(moment, args["event_dates"]))
        case "once":
            return timetables.OnceTimetable()


def slots(case):
    built = timetable(case)
    rebuilt = type(built).deserialize(json.loads(json.dumps(built.serialize())))
    schedule = msgspec.json.decode(msgspec.json.encode(timetables.schedule_of(rebuilt)), type=Schedule)
    bounds = Bounds(moment(case["start_date"]), moment(case["end_date"]), case["catchup"])
    last = None
    if run := case["last_run"]:
        last = Slot(moment(run["interval_end"]), moment(run["interval_start"]), moment(run["interval_end"]))
    found = []
    while len(found) < 8 and (last := schedule.next_slot(last, bounds, moment(case["now"]))):
        found.append(last)
    return found


def recorded(case):
    assert all(run["logical_date"] == run["interval_start"] for run in case["runs"])
    return [
        Slot(*(moment(run[key]) for key in ("run_after", "interval_start", "interval_end"))) for run in case["runs"]
    ]


# Airflow 3.4.1 leaves these events unsorted and so never runs some of them. The recordings show that loss.
EVENTS_AIRFLOW_LOSES = {
    "events-unsorted-duplicates": ["2026-02-28T23:59:59Z", "2026-11-15T08:00:00Z"],
    "events-bounds-inclusive": ["2026-11-15T08:00:00Z"],
    "events-no-catchup": ["2026-11-15T08:00:00Z"],
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_runs_are_those_of_airflow_and_any_it_loses(case):
    lost = [Slot(*[moment(text)] * 3) for text in EVENTS_AIRFLOW_LOSES.get(case["id"], [])]
    assert slots(case) == sorted(recorded(case) + lost, key=lambda slot: slot.start)
