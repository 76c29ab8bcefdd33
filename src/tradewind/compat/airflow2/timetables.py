"""Timetables under Airflow 2's names."""

from typing import Any

from tradewind.sdk.timetables import AssetOrTimeSchedule, Timetable


def DatasetOrTimeSchedule(*, timetable: Timetable, datasets: Any) -> AssetOrTimeSchedule:
    return AssetOrTimeSchedule(timetable=timetable, assets=datasets)
