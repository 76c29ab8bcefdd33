"""Results as rows: exact for a spreadsheet, or rounded for a reader. The end of a field's name gives its unit."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from typing import Any

import msgspec
from msgspec import Struct

from tradewind.config import Settings
from tradewind.rules.reasons import some_of
from tradewind.schedules.ticks import zone_info

_HEADINGS = {"seconds": "took", "share_rate": "share", "is_overdue": "overdue", "is_paused": "paused"}


def zone_of(settings: Settings, name: str | None) -> tzinfo | None:
    return zone_info(name) if name else settings.zone


def span(seconds: float) -> str:
    if seconds < 0:
        return f"-{span(-seconds)}"
    if seconds < 59.5:
        return f"{seconds:.{2 if seconds < 1 else 1 if seconds < 10 else 0}f}s" if seconds else "0s"
    if round(seconds) < 3600:
        return "{}m {:02}s".format(*divmod(round(seconds), 60))
    if seconds < 72 * 3600:
        return "{}h {:02}m".format(*divmod(round(seconds / 60), 60))
    return f"{seconds / 86400:.1f} days"


def readable(name: str, value: Any, zone: tzinfo | None) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else ""
        case datetime():
            return f"{value.astimezone(zone):%Y-%m-%d %H:%M:%S}"
        case list():
            return some_of(value)
        case int() | float() if name.endswith("seconds"):
            return span(value)
        case int() | float() if name.endswith("rate"):
            return f"{value:.1%}"
        case int() if name == "bytes" and value >= 1000:
            power = min((len(str(value)) - 1) // 3, 5)
            return f"{value / 1000**power:.1f} {' kMGTP'[power]}B"
        case float():
            return f"{value:,.{1 if name.endswith('hours') else 2}f}"
        case int():
            return f"{value:,}"
    return str(value)


def heading(name: str) -> str:
    return _HEADINGS.get(name) or re.sub(r"_seconds$|_id(?=s?$)", "", name).replace("_", " ")


def exact(items: Iterable[Struct]) -> list[dict[str, Any]]:
    """A row that is compared has the earlier period's figures beside its own."""
    rows: list[dict[str, Any]] = msgspec.to_builtins(list(items))
    earlier = next((list(row["before"])[1:] for row in rows if row.get("before")), [])
    for row in rows:
        before = row.pop("before", None) or {}
        row |= {f"{name}_before": before.get(name) for name in earlier if name != "before"}
    return rows


def rounded(items: Sequence[Struct], names: Iterable[str], zone: tzinfo | None) -> list[dict[str, str]]:
    """Without the columns that have nothing to say."""

    def cell(item: Struct, name: str) -> str:
        text, before = readable(name, getattr(item, name), zone), getattr(item, "before", None)
        earlier = readable(name, getattr(before, name), zone) if before else text
        return text if earlier == text else f"{earlier or 'none'} → {text or 'none'}"

    sides = [side for item in items for side in (item, getattr(item, "before", None)) if side]
    names = [name for name in names if any(getattr(side, name) for side in sides)]
    return [{heading(name): cell(item, name) for name in names} for item in items]
