"""When a DAG's runs fall: pure functions of a schedule, its bounds and the time."""

from tradewind.schedules.base import Bounds, Custom, Slot, Unscheduled
from tradewind.schedules.business import BusinessSchedule
from tradewind.schedules.cron import CronInterval, CronTrigger, MultipleCron
from tradewind.schedules.delta import DeltaInterval, DeltaTrigger
from tradewind.schedules.irregular import Continuous, Events, Once
from tradewind.schedules.spans import Relative
from tradewind.schedules.walks import forecast, slots_between

Schedule = (
    Unscheduled
    | CronTrigger
    | CronInterval
    | MultipleCron
    | DeltaTrigger
    | DeltaInterval
    | Events
    | Once
    | Continuous
    | BusinessSchedule
    | Custom
)

__all__ = [
    "Bounds",
    "BusinessSchedule",
    "Continuous",
    "CronInterval",
    "CronTrigger",
    "Custom",
    "DeltaInterval",
    "DeltaTrigger",
    "Events",
    "MultipleCron",
    "Once",
    "Relative",
    "Schedule",
    "Slot",
    "Unscheduled",
    "forecast",
    "slots_between",
]
