"""Takes from Tradewind all that would make two runs of one seed differ. It is for a process that does nothing else."""

import os
import random
import secrets
import sys
from datetime import UTC, datetime, timedelta

from tradewind.rules.state import Instance, Run

START = datetime(2024, 5, 1, tzinfo=UTC)
_CONTROL = tuple(f"tradewind.{name}." for name in ("operations", "remote", "scheduler", "store"))


class Clock:
    """Stands in for the module `time` as well."""

    def __init__(self):
        self.reset()

    def reset(self):
        # `skew` is how far the wall clock has been set forward.
        self.seconds = self.skew = 0.0

    def monotonic(self):
        return self.seconds

    def now(self, zone=UTC):
        return START + timedelta(seconds=self.seconds + self.skew)

    def sleep(self, seconds):
        """Whoever would sleep tries again at once."""


clock, entropy = Clock(), random.Random()


class _LikeDatetime(type):
    def __instancecheck__(cls, value):
        return isinstance(value, datetime)

    def __getattr__(cls, name):
        return clock.now if name == "now" else getattr(datetime, name)


def pin():
    assert not sys.flags.hash_randomization, "the order of sets must be fixed: use scripts/simulate"
    pinned = _LikeDatetime("datetime", (), {})
    for name, module in list(sys.modules.items()):
        if name.startswith(_CONTROL) and vars(module).get("datetime") is datetime:
            module.datetime = pinned
    os.urandom = secrets.token_bytes = entropy.randbytes
    # They would hash by their addresses.
    Run.__hash__, Instance.__hash__ = lambda run: run.record.id, lambda instance: instance.serial
