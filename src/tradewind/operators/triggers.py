"""What the standard triggers and deferrable sensors share."""

from typing import Any, ClassVar

from tradewind.config import author_settings
from tradewind.sdk.triggers import BaseTrigger

DEFERRABLE = author_settings().operators.default_deferrable


class StandardTrigger(BaseTrigger):
    # The attributes from which the class that lists them is made anew.
    _arguments: ClassVar[tuple[str, ...]]

    def serialize(self) -> tuple[str, dict[str, Any]]:
        kind = next(kind for kind in type(self).__mro__ if "_arguments" in vars(kind) or "run" in vars(kind))
        return f"{kind.__module__}.{kind.__qualname__}", {name: getattr(self, name) for name in self._arguments}


async def sleep(seconds: float) -> None:
    import asyncio  # Only the trigger host pays for it, not the attempts that defer.

    await asyncio.sleep(seconds)
