"""Percentiles, times of day, and steps in a series."""

import functools
import math
from collections.abc import Sequence
from datetime import datetime, tzinfo
from itertools import accumulate

_DAY = 86400
# Clocks change only on these.
_QUARTER_HOUR = 900
# A task counts as slower from this factor and this many seconds, once that has held for some days.
_FACTOR, _SECONDS, _DAYS_BEFORE, _DAYS_AFTER = 1.3, 5, 4, 3


def percentile(ordered: Sequence[float], share: float) -> float:
    """As SQL's PERCENTILE_CONT."""
    low = int(place := share * (len(ordered) - 1))
    return ordered[low] + (ordered[min(low + 1, len(ordered) - 1)] - ordered[low]) * (place - low)


def median(values: Sequence[float]) -> float:
    return percentile(sorted(values), 0.5)


def _around_the_clock(times: list[float]) -> list[float]:
    """In order from the end of their longest gap, so that 00:10 follows 23:50."""
    times = sorted(times)
    if times[-1] - times[0] <= _DAY / 2:
        return times
    first = max(range(len(times)), key=lambda n: (times[n] - times[n - 1]) % _DAY)
    return times[first:] + [time + _DAY for time in times[:first]]


def usual_finish(moments: Sequence[float], zone: tzinfo | None) -> tuple[float, float]:
    """The p50 and p95 of their times of day, in seconds."""
    # A zone's offset is asked for only if it changed in between.
    first, last = _offset(moments[0], zone), _offset(moments[-1], zone)
    is_steady = first == last and moments[-1] - moments[0] < 100 * _DAY
    times = _around_the_clock([(moment + (first if is_steady else _offset(moment, zone))) % _DAY for moment in moments])
    return percentile(times, 0.5) % _DAY, percentile(times, 0.95) % _DAY


def _offset(moment: float, zone: tzinfo | None) -> float:
    return _offset_from(moment - moment % _QUARTER_HOUR, zone)


@functools.lru_cache(8192)
def _offset_from(quarter: float, zone: tzinfo | None) -> float:
    offset = datetime.fromtimestamp(quarter, zone).astimezone(zone).utcoffset()
    return offset.total_seconds() if offset else 0


def latest_finish(finishes: Sequence[tuple[float, float]]) -> tuple[float, float]:
    last = _around_the_clock([usual for usual, _ in finishes])[-1]
    return min(finishes, key=lambda finish: abs(finish[0] - last % _DAY))


def clock(seconds: float) -> str:
    return "{:02}:{:02}".format(*divmod(int(seconds // 60), 60))


def step_up(series: Sequence[float]) -> int | None:
    """Where the values became clearly higher and stayed so, if they did."""
    if (count := len(series)) < _DAYS_BEFORE + _DAYS_AFTER:
        return None
    if min(series[-_DAYS_AFTER:]) < 1.15 * median(series[: count // 2]) or max(series[-_DAYS_AFTER:]) < _SECONDS:
        return None
    mean = sum(logs := [math.log(value) for value in series]) / count
    drifts = [0, *accumulate(value - mean for value in logs)]
    at = min(range(_DAYS_BEFORE, count - _DAYS_AFTER + 1), key=lambda n: drifts[n] / math.sqrt(n * (count - n)))
    before, after = sorted(series[:at]), sorted(series[at:])
    was, has_become = percentile(before, 0.5), percentile(after, 0.5)
    # The fewer days there are, the less they may overlap with the earlier ones.
    is_clear = (
        percentile(after, 0.25) > percentile(before, 0.8)
        if len(after) > 6
        else after[0] > 1.1 * percentile(before, 0.9)
    )
    return at if is_clear and has_become >= max(_FACTOR * was, was + _SECONDS) else None
