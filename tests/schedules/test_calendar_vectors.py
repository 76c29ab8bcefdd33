import json
from datetime import UTC, date, datetime
from pathlib import Path

import msgspec
import pytest

from tradewind.schedules import Schedule, slots_between
from tradewind.sdk.calendars import CalendarSchedule
from tradewind.sdk.timetables import schedule_of

CASES = [json.loads(line) for line in (Path(__file__).parents[1] / "vectors/calendars.jsonl").read_text().splitlines()]


def midnight(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_run_dates_and_business_dates(case, tmp_path):
    for name, content in case.get("files", {}).items():
        (tmp_path / name).write_text(content)
    timetable = CalendarSchedule(**case["rule"], calendar=case["calendar"], folder=tmp_path)
    schedule = msgspec.json.decode(msgspec.json.encode(schedule_of(timetable)), type=Schedule)

    slots = list(slots_between(schedule, midnight(case["from"]), midnight(case["to"])))

    assert [slot.start for slot in slots] == [midnight(day) for day in case["expected"]]
    moved = case.get("moved", {})
    for slot in slots:
        run = slot.start.date().isoformat()
        origins = [selected for selected, target in moved.items() if target == run]
        business_date = schedule.business_date(slot)
        # The vectors list only the dates that moved, and a run date may also be selected in its own right.
        merged = "roll" in case["rule"] and not case["rule"].get("offset") and business_date.isoformat() == run
        assert business_date == date.fromisoformat(max([*origins, run] if merged or not origins else origins))
        assert timetable.context(slot.start)["business_date"] == business_date
