from typing import Annotated, Literal

import typer

from tradewind.cli.common.output import printable
from tradewind.cli.common.sections import Limit, Output, Timezone, print_sections
from tradewind.cli.common.shared import installation
from tradewind.config import load_settings

app = typer.Typer()


@app.command("critical-path")
def critical_path(
    dag_id: Annotated[str | None, typer.Argument(help="With none, the expected finish of each run in flight.")] = None,
    task_id: Annotated[str | None, typer.Argument(help="By default, the whole run.")] = None,
    asset: Annotated[str | None, typer.Option(help="The name or URI of an asset, in place of a DAG.")] = None,
    run_id: Annotated[str | None, typer.Option("--run-id", "-r", help="By default, the latest run.")] = None,
    on: Annotated[str | None, typer.Option(metavar="DATE", help="The last finish on this local date.")] = None,
    shorten: Annotated[
        list[str] | None,
        typer.Option(metavar="DAG.TASK=SECONDS", help="Predict the finish with this task shorter. May be repeated."),
    ] = None,
    section: Annotated[
        Literal["steps", "parts", "slack", "in_flight"] | None,
        typer.Option(help="Print only this. CSV holds the steps by default."),
    ] = None,
    limit: Limit = None,
    timezone: Timezone = None,
    output: Output = "table",
) -> None:
    """Show the chain, across DAGs, that decided when a run, a task or an asset was done."""
    with installation() as store, store.read() as db:
        from tradewind.insights import path, sheets

        zone = sheets.zone_of(load_settings(), timezone)
        found = path.critical_path(db, path.Goal(dag_id, task_id, asset, run_id, on, shorten or ()), zone)
    if output == "table" and found.start and found.finish:
        name, took = ".".join(filter(None, (found.dag_id, found.task_id))), (found.finish - found.start).total_seconds()
        at = sheets.readable("", found.finish, zone)
        print(printable(f"{name} ({found.run_id}) finished at {at}, after a chain of {sheets.span(took)}."))
        if found.predicted_finish:
            gain = sheets.span((found.finish - found.predicted_finish).total_seconds())
            at = sheets.readable("", found.predicted_finish, zone)
            print(f"Shortened, it would have finished at {at}: {gain} earlier.")
    usual = list(path.SECTIONS) if output == "json" else ["steps", "parts", "slack"] if found.finish else ["in_flight"]
    print_sections(found, path.SECTIONS, [section] if section else usual, output, zone, limit)
