"""Lengths of time as people type them."""

import re
from datetime import timedelta

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]+)?) *([wdhms]) *")
_LONGEST = timedelta(days=365_000).total_seconds()


def parse_duration(text: str) -> timedelta | None:
    """Such as 90s, 1.5h or "1d 12h". None if it is anything else."""
    if not 0 < len(text := text.strip()) < 60 or _PART.sub("", text):
        return None
    seconds = sum(float(count) * _SECONDS[unit] for count, unit in _PART.findall(text))
    return timedelta(seconds=seconds) if seconds <= _LONGEST else None
