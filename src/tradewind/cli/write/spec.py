import json
from typing import Annotated, Literal

import typer

from tradewind.cli.common.output import printable

app = typer.Typer(name="spec", help="Check and inspect jobs that are written as YAML or JSON.", no_args_is_help=True)
_FOLDER = "By default ./dags or, if there is none, the DAGs folder."


@app.command()
def validate(
    paths: Annotated[list[str] | None, typer.Argument(help=f"Specs or folders. {_FOLDER}")] = None,
    output: Annotated[Literal["text", "json"], typer.Option("--output", "-o", help="How to print.")] = "text",
) -> None:
    """Report every mistake, with no server. The exit code is 1 if there is one, or if there are no specs."""
    from tradewind.local import specs

    report = specs.validate(paths or [])
    if output == "json":
        rows = [
            each.at._asdict() | {"message": each.message, "suggestion": each.suggestion} for each in report.problems
        ]
        print(json.dumps({"dag_ids": report.dag_ids, "problems": rows, "warnings": report.warnings}))
    else:
        for line in (*(f"Warning: {warning}" for warning in report.warnings), *report.problems):
            print(printable(str(line)))
        counts = {"file": report.files, "DAG": len(report.dag_ids), "problem": len(report.problems)}
        summary = ", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
        print(summary if report.files else "There are no specs here. Name one NAME.dag.yaml")
    if report.problems or not report.files:
        raise typer.Exit(1)


@app.command()
def schema(folder: Annotated[str | None, typer.Argument(help=_FOLDER)] = None) -> None:
    """Print the JSON Schema of specs, with the inputs of the folder's patterns, for an editor."""
    from tradewind.local import specs

    print(json.dumps(specs.schema(folder), indent=2))


@app.command()
def render(path: str) -> None:
    """Print a spec with its pattern and defaults written out, and where each value came from."""
    from tradewind.local import specs

    print(specs.render(path))
