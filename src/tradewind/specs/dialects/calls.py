"""What the dialects' models call as a DAG is built. Attempts import it, so it imports none of the readers."""

import functools
import json
import operator
import re
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from typing import Any

from tradewind.sdk import timezone
from tradewind.sdk.assets import Asset


def moment(value: date | timedelta, zone: str) -> datetime:
    """A wall time in the zone. A duration counts back from the start of today."""
    local = timezone.parse_timezone(zone)
    if isinstance(value, timedelta):
        return datetime.combine(datetime.now(local), time(), local) - value
    return value.replace(tzinfo=local) if isinstance(value, datetime) else datetime.combine(value, time(), local)


def assets(given: Any) -> Any:
    items = given if isinstance(given, list | tuple) else [given]
    return [Asset(each) if isinstance(each, str) else each for each in items]


def condition(given: Any, uris: Mapping[str, str] | None) -> Any:
    """From a list, or from text such as "(a & b) | c". With `uris`, these are names to look up in it."""
    if not isinstance(given, str | list):
        return given

    def asset(name: Any) -> Any:
        if uris is not None and name not in uris:
            raise ValueError(f"The file lists no dataset {name!r}: add it there, or use one of {', '.join(uris)}")
        return assets(name if uris is None else uris[name])[0]

    if isinstance(given, list):
        return functools.reduce(operator.and_, map(asset, given)) if given else None
    # Only brackets and the two operators are left to be evaluated.
    expression = re.sub(r"[^\s&|()]+", lambda found: f"asset({found[0]!r})", given)
    try:
        return eval(f"({expression})", {"asset": asset})
    except (SyntaxError, TypeError):
        raise ValueError(f"{given!r} is not a condition: write it as in (a & b) | c") from None


def joined(parts: Any) -> str:
    return "".join(map(str, parts))


def as_json(data: Any) -> Any:
    """As the result of a call, which is not rendered."""
    text = data if isinstance(data, str) else json.dumps(data, default=lambda value: value.isoformat())
    return lambda **_: text


def evaluated(source: str) -> Callable[..., Any]:
    function: Callable[..., Any] = eval(source, {})
    return function


def _stub(**arguments: Any) -> None:
    pass
