from typing import Annotated, Literal

import typer

from tradewind.cli.common.sections import Limit, Output, print_sections
from tradewind.cli.common.shared import installation

app = typer.Typer()


@app.command()
def estate(
    dag_id: Annotated[str | None, typer.Argument(help="Show what is downstream of this DAG.")] = None,
    task_id: Annotated[str | None, typer.Argument(help="Or of this task in it.")] = None,
    section: Annotated[
        Literal["problems", "downstream", "edges", "tables", "dags"] | None,
        typer.Option(help="Print only this. CSV holds the edges by default."),
    ] = None,
    limit: Limit = None,
    output: Output = "table",
) -> None:
    """Show how DAGs depend on each other, what is wrong with that, and what the latest failures hold up."""
    with installation(with_dags=True) as store, store.read() as db:
        from tradewind.insights.estate import SECTIONS, survey

        found = survey(db, dag_id, task_id)
    if output == "table":
        counts = (f"{len(getattr(found, name)):,}" for name in ("dags", "edges", "tables", "problems"))
        print("DAGs: {}. Dependencies: {}. Tables: {}. Problems: {}.".format(*counts))
    usual = ["downstream"] if dag_id else ["edges"] if output == "csv" else ["problems", "downstream", "edges"]
    titles = SECTIONS | (
        {} if dag_id else {"downstream": ("Downstream of the latest failures", SECTIONS["downstream"][1])}
    )
    print_sections(found, titles, [section] if section else usual, output, None, limit)
