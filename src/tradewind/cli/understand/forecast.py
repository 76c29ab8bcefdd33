import sys
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
import typer

from tradewind.cli.common.output import printable, show
from tradewind.cli.common.shared import installation
from tradewind.config import load_settings
from tradewind.model.errors import Invalid

app = typer.Typer()

_FIELDS = {
    "logical_date": "start",
    "data_interval.start": "start",
    "data_interval.end": "end",
    "run_after": "run_after",
}


@app.command()
def forecast(
    dag_ids: Annotated[
        list[str] | None, typer.Argument(metavar="DAG_ID", help="By default, all that are active.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", help="A local date or time. By default, now.")] = None,
    end: Annotated[
        str | None, typer.Option("--to", help="A date includes its whole day. By default, a week on.")
    ] = None,
    timezone: Annotated[str | None, typer.Option(help="Whose local time is meant. By default, each DAG's.")] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say why each day of a calendar has a run or none.")
    ] = False,
    on: Annotated[str | None, typer.Option(metavar="DATE", help="Explain this one day.")] = None,
    output: Annotated[
        Literal["table", "plain", "month", "json", "ical"], typer.Option("--output", "-o", help="How to print.")
    ] = "table",
) -> None:
    """Show the coming runs, in local time and UTC."""
    from tradewind.executors.once import Timetables
    from tradewind.insights import calendars
    from tradewind.insights import forecast as forecasts

    if on and (start or end):
        raise Invalid("--on stands for both --from and --to: leave those out, or use --explain with them")
    span, explain = forecasts.Span(on or start, on or end, timezone), explain or bool(on)
    with installation(with_dags=True) as store, Timetables(load_settings(), store) as timetables:
        found = forecasts.forecast(store, timetables, dag_ids or [], span, explain=explain)
    if output == "json":
        print(msgspec.json.encode(found).decode())
        return
    for note in found.notes:
        print(printable(f"{note.dag_id} {note.text}"), file=sys.stderr)
    if not (dag_ids or found.runs):
        print("Paused DAGs are left out unless they are named", file=sys.stderr)
    if output == "ical":
        sys.stdout.buffer.write(calendars.icalendar(found, datetime.now(UTC)))
        return
    if output == "month":
        print("\n".join(calendars.month_view(found)) or "No runs")
    elif not explain:
        has_calendar = any(run.business_date for run in found.runs)
        rows = [
            {
                "dag_id": run.dag_id,
                "local_time": f"{run.local_time:%a %Y-%m-%d %H:%M:%S %Z}",
                "utc": f"{run.run_after:%Y-%m-%d %H:%M:%S}",
                "logical_date": run.logical_date.isoformat(),
                "data_interval_end": run.data_interval_end.isoformat(),
                **({"business_date": run.business_date or ""} if has_calendar else {}),
                "status": run.status,
            }
            for run in found.runs
        ]
        show(rows, output)
    if explain:
        lines = [printable(f"{day.dag_id} {day.date:%a %Y-%m-%d}: {day.text}") for day in found.days]
        print("\n".join(lines) or "No DAG has a calendar schedule")


def next_execution(
    dag_id: str,
    count: Annotated[int, typer.Option("--num-executions", "-n", min=1, max=100_000, help="How many to show.")] = 1,
    field: Annotated[
        Literal["logical_date", "data_interval.start", "data_interval.end", "run_after"] | None,
        typer.Option(help="What to print of each. By default, the logical date."),
    ] = None,
    table: Annotated[bool, typer.Option("--table", help="Print every field.")] = False,
) -> None:
    """Print the logical date of a DAG's next run, or None."""
    from tradewind.executors.once import Timetables
    from tradewind.insights.forecast import next_slots

    if table and field:
        raise Invalid("--table shows every field: leave out --field")
    with installation(with_dags=True) as store, Timetables(load_settings(), store) as timetables:
        slots, notes = next_slots(store, timetables, dag_id, count)
    for note in notes:
        print(printable(f"{dag_id} {note}"), file=sys.stderr)
    if table:
        show([{name: getattr(slot, part) for name, part in _FIELDS.items()} for slot in slots], "table")
        return
    dates = [getattr(slot, _FIELDS[field or "logical_date"]).isoformat() for slot in slots]
    print("\n".join(dates + ["None"] * (len(slots) < count)))
