from typing import Annotated, Literal

import typer

from tradewind.cli.common.output import printable, show
from tradewind.cli.common.sections import Limit, Timezone, print_sections
from tradewind.cli.common.shared import installation
from tradewind.config import load_settings

app = typer.Typer()
Section = Literal["findings", "rows", "failures", "slower", "pools", "assets", "parsing", "days"]
_ROWS_IN_A_PAGE = 500


@app.command()
def report(
    dag_ids: Annotated[list[str] | None, typer.Argument(metavar="DAG_ID", help="By default, all.")] = None,
    start: Annotated[str | None, typer.Option("--from", help="A local date or time.")] = None,
    end: Annotated[str | None, typer.Option("--to", help="A date includes its whole day. By default, now.")] = None,
    days: Annotated[float | None, typer.Option(help="The length of the period. By default, 30.")] = None,
    by: Annotated[Literal["dag", "task", "owner", "tag"], typer.Option(help="What each row of figures is.")] = "dag",
    owner: Annotated[list[str] | None, typer.Option(help="Only the DAGs of this owner. May be repeated.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only the DAGs with this tag. May be repeated.")] = None,
    compare: Annotated[bool, typer.Option("--compare", help="Compare with as long a period just before.")] = False,
    compare_from: Annotated[str | None, typer.Option(help="Compare with the period that starts here.")] = None,
    compare_to: Annotated[str | None, typer.Option(help="Compare with the period that ends here.")] = None,
    sort: Annotated[str, typer.Option(help="The field by which figures are sorted, highest first.")] = "failure_rate",
    section: Annotated[Section | None, typer.Option(help="Print only this. CSV holds the rows by default.")] = None,
    limit: Limit = None,
    timezone: Timezone = None,
    output: Annotated[
        Literal["table", "json", "csv", "html"], typer.Option("--output", "-o", help="HTML is one self-contained file.")
    ] = "table",
    mail: Annotated[
        bool, typer.Option("--mail-owners", help="Instead, mail each owner the last day's failures and retries.")
    ] = False,
) -> None:
    """Show how DAGs fared over a period, and what to fix first."""
    settings = load_settings()
    with installation() as store:
        from tradewind.insights import apart, sheets
        from tradewind.insights import report as reports
        from tradewind.insights.report.page import HEADLINES, page, title
        from tradewind.insights.report.results import SECTIONS

        apart.stand_back()
        question = reports.Question(
            start,
            end,
            days,
            by,
            dag_ids or (),
            owner or (),
            tag or (),
            compare,
            compare_from,
            compare_to,
            timezone,
            sort,
        )
        if mail:
            from tradewind.insights.report.digest import send_digests

            if question != reports.Question():
                raise typer.BadParameter("--mail-owners covers every DAG's last day: leave out the other options")
            sent = send_digests(settings, store)
            show([each._asdict() | {"to": list(each.to), "error": each.error or ""} for each in sent], output)
            raise typer.Exit(any(each.to and each.error for each in sent))
        most = limit or _ROWS_IN_A_PAGE if output == "html" else limit if output == "json" else None
        found, zone = reports.report(store, settings, question._replace(limit=most)), sheets.zone_of(settings, timezone)
    if output == "html":
        typer.echo(page(found, zone).encode(), nl=False)
        return
    if output == "table":
        print(printable(title(found, zone)))
    if output == "table" and not section:
        print()
        show(sheets.rounded([found.totals], HEADLINES.split(), zone) if found.totals.instances else [], "table")
    usual = ["rows"] if output == "csv" else [name for name in SECTIONS if name != "days"]
    titles = SECTIONS | {"rows": (f"Figures by {by}", SECTIONS["rows"][1])}
    print_sections(found, titles, [section] if section else usual, output, zone, limit)
