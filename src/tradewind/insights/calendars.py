"""A forecast as a wall calendar, and as a file that calendar programs read."""

import calendar
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime

from tradewind.insights.forecast import Forecast, ForecastRun

_CELL = 8
# RFC 5545: a line has 75 octets at most (3.1), and text has these escapes and no control characters (3.3.11).
_LINE_OCTETS = 75
_TEXT = dict.fromkeys([*range(9), *range(11, 32), 127]) | str.maketrans(
    {"\\": "\\\\", ";": "\\;", ",": "\\,", "\n": "\\n"}
)


def month_view(forecast: Forecast) -> Iterator[str]:
    """For each DAG, the months in which it runs. Under each day stands its run's local time, or how many it has."""
    by_dag: dict[tuple[str, str], dict[date, list[ForecastRun]]] = defaultdict(lambda: defaultdict(list))
    for run in forecast.runs:
        by_dag[run.dag_id, run.timezone][run.local_time.date()].append(run)
    for (dag_id, zone), days in sorted(by_dag.items()):
        for year, month in sorted({(day.year, day.month) for day in days}):
            yield f"{dag_id}: {calendar.month_name[month]} {year} ({zone})"
            yield _row(list(calendar.day_abbr))
            for week in calendar.Calendar(calendar.MONDAY).monthdayscalendar(year, month):
                yield _row([str(day or "") for day in week])
                yield _row([_mark(days.get(date(year, month, day), []) if day else []) for day in week])
            yield ""


def _row(cells: list[str]) -> str:
    return " ".join(cell.rjust(_CELL) for cell in cells).rstrip()


def _mark(runs: list[ForecastRun]) -> str:
    return f"{len(runs)} runs" if len(runs) > 1 else f"{runs[0].local_time:%H:%M}" if runs else ""


def icalendar(forecast: Forecast, now: datetime) -> bytes:
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Tradewind//Forecast//EN"]
    for run in forecast.runs:
        about = [
            f"Logical date: {run.logical_date.isoformat()}",
            f"Data interval: {run.data_interval_start.isoformat()} to {run.data_interval_end.isoformat()}",
            f"Local time: {run.local_time.isoformat()}, {run.timezone}",
            *[f"Business date: {run.business_date}"] * bool(run.business_date),
        ]
        lines += [
            "BEGIN:VEVENT",
            # The same in every export, so that importing again updates an event and does not double it.
            f"UID:{_text(f'{run.dag_id}/{run.logical_date.isoformat()}')}@tradewind",
            f"DTSTAMP:{_utc(now)}",
            f"DTSTART:{_utc(run.run_after)}",
            f"SUMMARY:{_text(run.dag_id)}",
            "DESCRIPTION:" + _text("\n".join(about)),
            "TRANSP:TRANSPARENT",
            "END:VEVENT",
        ]
    if not forecast.runs:  # A calendar must have a component.
        offset = ["DTSTART:19700101T000000", "TZOFFSETFROM:+0000", "TZOFFSETTO:+0000"]
        lines += ["BEGIN:VTIMEZONE", "TZID:UTC", "BEGIN:STANDARD", *offset, "END:STANDARD", "END:VTIMEZONE"]
    return b"".join(map(_folded, [*lines, "END:VCALENDAR"]))


def _utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}".zfill(16)


def _text(text: str) -> str:
    return text.translate(_TEXT)


def _folded(line: str) -> bytes:
    rest, folded = line.encode(), b""
    while len(rest) > _LINE_OCTETS:
        cut = _LINE_OCTETS
        while rest[cut] & 0xC0 == 0x80:  # Never within a character.
            cut -= 1
        folded, rest = folded + rest[:cut] + b"\r\n", b" " + rest[cut:]
    return folded + rest + b"\r\n"
