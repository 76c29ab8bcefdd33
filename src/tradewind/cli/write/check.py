import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import typer

from tradewind.cli.common.output import printable
from tradewind.config import load_settings
from tradewind.model.errors import Invalid, TradewindError

if TYPE_CHECKING:
    from tradewind.parsing.check import FileReport

app = typer.Typer()


@app.command()
def check(
    folder: Annotated[Path | None, typer.Argument(help="A DAGs folder, or a repository that has dags/.")] = None,
    output: Annotated[Literal["text", "json"], typer.Option("--output", "-o", help="How to print.")] = "text",
    strict: Annotated[bool, typer.Option("--strict", help="Let warnings fail the check too.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show tracebacks, and each DAG's dates.")] = False,
) -> None:
    """Say whether each DAG file would work here, without a server. Exits with 1 if one would not."""
    from tradewind.parsing.check import check_folders

    try:
        if folder:
            point_at(folder)
        settings = load_settings(own_keys=False)
        if not (reports := check_folders(settings)):
            raise Invalid(f"there is no DAG file in {settings.code_folders['dags']}: name the folder that has them")
    except TradewindError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None
    failing = [report for report in reports if any(one.is_error or strict for one in report.findings)]
    dags = sum(len(report.dags) for report in reports)
    if output == "json":
        print(
            msgspec.json.encode({"ok": not failing, "failing": len(failing), "dags": dags, "files": reports}).decode()
        )
    else:
        for report in reports:
            print("\n".join(map(printable, _lines(report, report in failing, verbose))))
        for remedy in {one.remedy: None for report in reports for one in report.findings if one.kind == "dates"}:
            print(f"\nA DAG whose dates are not settled starts no scheduled run. {remedy}")
        print(f"\n{len(reports)} file(s) with {dags} DAG(s): {len(failing)} failed the check")
    raise typer.Exit(1 if failing else 0)


def point_at(folder: Path) -> None:
    """By the environment, which the parsing processes inherit."""
    top = Path(os.path.abspath(folder))
    if not top.is_dir():
        raise Invalid(f"{folder} is no folder: name a DAGs folder, or a repository that has dags/")
    dags = top / "dags" if (top / "dags").is_dir() else top
    os.environ["TRADEWIND__CORE__DAGS_FOLDER"] = str(dags)
    if dags.name == "dags":  # What lies beside it counts, whichever paths its airflow.cfg has for a container.
        os.environ["AIRFLOW_HOME"] = str(dags.parent)
        os.environ.setdefault("TRADEWIND__CORE__PLUGINS_FOLDER", str(dags.with_name("plugins")))


def _lines(report: "FileReport", fails: bool, verbose: bool) -> list[str]:
    verdict = "FAIL" if fails else "warn" if report.findings else "ok"
    names = [dag.dag_id for dag in report.dags]
    held = ", ".join(names) if len(names) <= 3 else f"{len(names)} DAGs"
    lines = [f"{verdict:4}  {short(report.path)}: " + ((held or "no DAGs") if report.loads else "does not load")]
    for finding in report.findings:
        place = [short(finding.file)] * (finding.file != report.path) + [f"line {finding.line}"] * bool(finding.line)
        said = [", ".join(place), "" if finding.is_error else "warning", finding.message]
        lines += [
            *(f"      {line}" for line in ": ".join(filter(None, said)).splitlines()),
            *[f"        {finding.remedy}"] * (finding.kind != "dates" and bool(finding.remedy)),
        ]
    for kind, needs in (("Variables", report.variables), ("Connections", report.connections)):
        if needs:
            named = [need.name + " (required; a stand-in was used)" * need.is_missing for need in needs]
            lines.append(f"      reads {kind} while it is parsed: {', '.join(named)}")
    if verbose:
        lines += [f"      {dag.dag_id}: dates as in {dag.dates}" for dag in report.dags if dag.dates_are_settled]
        lines += [f"      | {line}" for line in (report.traceback or "").splitlines()]
    return lines


def short(path: str) -> str:
    return path.removeprefix(f"{os.getcwd()}/")
