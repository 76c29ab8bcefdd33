"""Printing rows as a table, JSON, YAML, CSV or plain columns."""

import contextlib
import functools
import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import Annotated, Any, Literal

import typer

Format = Annotated[
    Literal["table", "json", "yaml", "plain", "csv"], typer.Option("--output", "-o", help="How to print.")
]
# Stored text must not steer the terminal.
_ESCAPES = {code: repr(chr(code))[1:-1] for code in [*range(32), *range(127, 160)]}


def show(rows: Sequence[dict[str, Any]], output: str) -> None:
    if output == "csv":
        from tradewind.queries.spreadsheets import as_csv

        sys.stdout.write(as_csv(rows))
        return
    # As in Airflow, whose users' scripts compare with "True" and "128", a row's own scalars are text.
    rows = [{name: v if v is None or isinstance(v, list | dict) else str(v) for name, v in row.items()} for row in rows]
    if output == "json":
        print(json.dumps(rows))
    elif output == "yaml":
        sys.stdout.write(as_yaml(rows))
    elif not rows:
        print("No data found")
    else:
        print("\n".join(_columns(rows, framed=output == "table")))


def printable(text: str, *, lines: bool = False) -> str:
    return text.translate(_ESCAPES | {9: "\t", 10: "\n"} if lines else _ESCAPES)


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function to call with what is counted, how many are done, and of how many. Only a terminal sees it."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar_of = functools.cache(bars.add_task)
        yield lambda what, done, total: bars.update(bar_of(what), completed=done, total=total)


def as_yaml(data: Any) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        """Quotes what only YAML 1.2 takes for a number too, such as 1e3 and 0o7."""

    Dumper.add_implicit_resolver("!number", re.compile(r"[-+]?\.?[0-9][0-9a-fA-Fxo._+-]*$"), list("+-.0123456789"))
    return yaml.dump(data, Dumper=Dumper, allow_unicode=True)


def _columns(rows: Sequence[dict[str, Any]], *, framed: bool) -> list[str]:
    grid = [list(rows[0])]
    for row in rows:
        # Plain output keeps to one line for each row.
        cells = [_cell(value).rstrip("\n").split("\n") if framed else [_cell(value)] for value in row.values()]
        grid += [[text.translate(_ESCAPES) for text in line] for line in zip_longest(*cells, fillvalue="")]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    lines = [(" | " if framed else "  ").join(map(str.ljust, line, widths)).rstrip() for line in grid]
    if framed:
        lines.insert(1, "=+=".join("=" * width for width in widths))
    return lines


def _cell(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ",".join(value)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value)
