"""When a DAG's runs fall: pure functions of a schedule, its bounds and the time."""

from tradewind.schedules.base import Bounds, Custom, Slot, Unscheduled

Schedule = Unscheduled | Custom

__all__ = ["Bounds", "Custom", "Schedule", "Slot", "Unscheduled"]
