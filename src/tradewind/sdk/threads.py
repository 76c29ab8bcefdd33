"""Lets coroutines use the blocking link without stalling their loop."""

from collections.abc import Callable
from typing import Any, TypeVar

R = TypeVar("R")


async def in_thread(function: Callable[..., R], *args: Any, **kwargs: Any) -> R:
    import asyncio  # Costly, and loaded by now if a coroutine is running.

    return await asyncio.to_thread(function, *args, **kwargs)
