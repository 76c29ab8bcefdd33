"""Running authors' triggers: one at a time for a local run, or thousands in the trigger host."""

from tradewind.runtime.triggers.host import host_triggers
from tradewind.runtime.triggers.running import run_trigger

__all__ = ["host_triggers", "run_trigger"]
