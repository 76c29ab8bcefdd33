"""A report as one HTML file, with no script and nothing to fetch."""

from collections.abc import Sequence
from datetime import tzinfo
from html import escape

from tradewind.insights.report.results import SECTIONS, Report, Row
from tradewind.insights.sheets import heading, readable, rounded

HEADLINES = "runs failure_rate retry_rate reruns missed_deadlines finish_p50 wait_hours slot_hours poking_hours cost"
_CHARTS = ("failure_rate", "retry_rate", "wait_hours", "slot_hours", "poking_hours", "cost")
_PROSE = frozenset({"evidence", "remedy", "error", "tasks", "dags"})
_STYLE = """
:root { color-scheme: light dark; --ink: #2563b8; --line: #8884 }
body { font: 14px/1.45 system-ui, sans-serif; max-width: 1400px; margin: 2em auto; padding: 0 1.5em }
h2 { margin: 1.8em 0 .5em; font-size: 1.2em }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(var(--least), 1fr)); gap: .7em; margin: .7em 0 }
.tiles > * { border: 1px solid var(--line); border-radius: 8px; padding: .6em .8em; margin: 0 }
.tiles b { display: block; font-size: 1.25em }
small, th, figcaption { opacity: .75; font-weight: 500 }
figcaption { display: flex; justify-content: space-between }
svg { width: 100%; height: 70px; fill: var(--ink); margin-top: .4em }
section { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .35em .6em; border-bottom: 1px solid var(--line) }
td { white-space: nowrap } td.prose { white-space: normal; min-width: 16em; overflow-wrap: anywhere }
"""


def title(report: Report, zone: tzinfo | None) -> str:
    dates = (report.from_date, report.to_date, report.before_from_date, report.before_to_date)
    start, end, *other = (readable("", date, zone)[:16] for date in dates)
    return f"{start} to {end} ({report.timezone})" + (", compared with {} to {}".format(*other) if all(other) else "")


def page(report: Report, zone: tzinfo | None) -> str:
    (totals,) = rounded([report.totals], HEADLINES.split(), zone)
    tiles = "".join(f"<p><small>{name}</small><b>{escape(text)}</b></p>" for name, text in totals.items())
    charts = "".join(_chart(report.days, name) for name in _CHARTS if any(getattr(day, name) for day in report.days))
    parts = [
        f'<div class="tiles" style="--least: 17em">{tiles}</div><div class="tiles" style="--least: 26em">{charts}</div>'
    ]
    for name, (caption, columns) in SECTIONS.items():
        if name != "days" and (rows := rounded(getattr(report, name), columns.split(), zone)):
            share = f" <small>{len(rows)} of {report.counts[name]:,}</small>" * (len(rows) < report.counts[name])
            parts.append(f"<h2>{caption}{f' by {report.by}' * (name == 'rows')}{share}</h2>{_table(rows)}")
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        f"<title>Tradewind report</title><style>{_STYLE}</style>\n<h1>Tradewind report</h1>"
        f"<p>{escape(title(report, zone))}</p>\n" + "\n".join(parts) + "</html>\n"
    )


def _table(rows: Sequence[dict[str, str]]) -> str:
    def cell(name: str, text: str) -> str:
        return f'<td class="prose">{escape(text)}' if name in _PROSE else f"<td>{escape(text).replace(' → ', ' →<br>')}"

    body = "".join(f"\n<tr>{''.join(cell(*each) for each in row.items())}" for row in rows)
    return f"<section><table><tr>{''.join(f'<th>{name}' for name in rows[0])}{body}</table></section>"


def _chart(days: Sequence[Row], name: str) -> str:
    label = f"{heading(name)} by day"
    top = max(values := [getattr(day, name) for day in days])
    bars = "".join(
        f'<rect x="{n + 0.1}" y="{1 - value / top:.3f}" width=".8" height="{value / top:.3f}">'
        f"<title>{day.name}: {readable(name, value, None)}</title></rect>"
        for n, (day, value) in enumerate(zip(days, values, strict=True))
    )
    return (
        f"<figure><figcaption><span>{label}</span><span>at most {readable(name, top, None)}</span></figcaption>"
        f'<svg role="img" aria-label="{label}" viewBox="0 0 {len(days)} 1" preserveAspectRatio="none">{bars}</svg>'
        f"<figcaption><small>{days[0].name}</small><small>{days[-1].name}</small></figcaption></figure>"
    )
