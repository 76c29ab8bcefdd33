import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import typer

from tradewind.cli.common.output import printable, show
from tradewind.cli.write.check import point_at, short
from tradewind.config import load_settings
from tradewind.model.errors import Invalid, TradewindError
from tradewind.model.lint import RULES

if TYPE_CHECKING:
    from tradewind.lint import LintReport

app = typer.Typer()
_FAILING = ["never", "error", "warning", "note"]


@app.command()
def lint(
    paths: Annotated[list[Path] | None, typer.Argument(help="A repository that has dags/, folders or files.")] = None,
    output: Annotated[
        Literal["table", "json", "csv", "sarif"], typer.Option("--output", "-o", help="How to print.")
    ] = "table",
    fail_on: Annotated[
        Literal["error", "warning", "note", "never"], typer.Option(help="The lowest level that gives exit code 1.")
    ] = "warning",
    select: Annotated[str, typer.Option(help="Only these rules, with commas between them.")] = "",
    ignore: Annotated[str, typer.Option(help="Not these rules.")] = "",
    config: Annotated[Path | None, typer.Option(help="The rules' settings, in place of dags/lint.toml.")] = None,
    rules: Annotated[bool, typer.Option("--rules", help="List the rules.")] = False,
) -> None:
    """Find what makes DAGs slow, fragile or unsafe to run again. It needs no server."""
    from tradewind import lint as linting
    from tradewind.lint import formats

    if rules:
        show([{"rule": name, "level": rule.level, "finds": rule.summary} for name, rule in RULES.items()], output)
        return
    try:
        selected, ignored = (linting.known(names.replace(",", " ").split()) for names in (select, ignore))
        only = _point_at(paths) if paths else []
        settings = load_settings(own_keys=False)
        report = linting.lint(settings, linting.read_options(config) if config else None, only)
        if not report.files and not any(map(os.path.isfile, only)):
            raise Invalid(
                f"there is no DAG file in {only[0] if only else settings.code_folders['dags']}: name their folder"
            )
    except TradewindError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None
    # A file that does not load must not pass for clean.
    wanted = {"import-error", *(selected or RULES)} - set(ignored)
    report.findings = [msgspec.structs.replace(f, file=short(f.file)) for f in report.findings if f.rule in wanted]
    if output == "table":
        _print(report)
    elif output == "csv":
        show(formats.rows(report.findings), output)
    else:
        print(msgspec.json.encode(formats.sarif(report.findings) if output == "sarif" else report).decode())
    raise typer.Exit(any(_FAILING.index(one.level) <= _FAILING.index(fail_on) for one in report.findings))


def _point_at(paths: list[Path]) -> list[str]:
    """A path below a DAGs folder is linted as a part of that."""
    if missing := [path for path in paths if not path.exists()]:
        raise Invalid(f"there is no {missing[0]}: name a repository that has dags/, folders or files")
    only = [os.path.abspath(path) for path in paths]
    top = Path(os.path.commonpath([path if os.path.isdir(path) else os.path.dirname(path) for path in only]))
    own = load_settings(own_keys=False).code_folders["dags"]
    above = (folder for folder in top.parents if folder == own or folder.name == "dags")
    point_at(top if top.name == "dags" or (top / "dags").is_dir() else next(above, top))
    return only


def _print(report: "LintReport") -> None:
    from tradewind.lint.formats import concerned

    for one in report.findings:
        lines = [*f"{one.file}:{one.line}: {one.level} [{one.rule}] {one.message}".splitlines(), f"    {one.fix}"]
        print("\n".join(map(printable, lines + [f"    in {concerned(one, 3)}"] * bool(one.dags))))
    counts = ", ".join(f"{sum(one.level == level for one in report.findings)} {level}(s)" for level in _FAILING[1:])
    print(f"{report.files} file(s): {counts}, {report.suppressed} suppressed")
