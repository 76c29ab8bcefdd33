"""Printing rows as a table, JSON, YAML, CSV or plain columns."""

import json
import sys
from collections.abc import Sequence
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


def printable(text: str) -> str:
    return text.translate(_ESCAPES)


def as_yaml(data: Any) -> str:
    import io

    from ruamel.yaml import YAML

    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style = False
    yaml.version = (1, 1)  # So that "no" and "1:30" are quoted for readers of either version.
    yaml.dump(data, text)
    return text.getvalue().removeprefix("%YAML 1.1\n---").lstrip()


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
