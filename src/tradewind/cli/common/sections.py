"""Printing a result that is made of several tables."""

import sys
from collections.abc import Mapping
from datetime import tzinfo
from typing import Annotated, Any, Literal

import msgspec
import typer

from tradewind.cli.common.output import printable, show

Output = Annotated[Literal["table", "json", "csv"], typer.Option("--output", "-o", help="How to print.")]
Limit = Annotated[
    int | None,
    typer.Option(min=1, help="Rows of each section. By default all, or 15 where several tables are printed."),
]
Timezone = Annotated[str | None, typer.Option(help="Whose local time is meant. By default, [core] default_timezone.")]
SHORT = 15
# These are sentences, which a table folds to the terminal's width.
_PROSE = ("evidence", "remedy", "error", "text", "detail", "tasks", "dags", "writers", "readers", "remaining")


def print_sections(
    result: Any,
    sections: Mapping[str, tuple[str, str]],
    chosen: list[str],
    output: str,
    zone: tzinfo | None,
    limit: int | None,
) -> None:
    """CSV holds the first of the chosen sections."""
    from tradewind.insights import sheets

    for note in getattr(result, "notes", ()):
        print(printable(note), file=sys.stderr)
    if output == "csv":
        show(sheets.exact(getattr(result, chosen[0])[:limit]), "csv")
    elif output == "json":
        print(msgspec.json.encode(result if len(chosen) > 1 else getattr(result, chosen[0])[:limit]).decode())
    for name in chosen if output == "table" else ():
        items, (title, columns) = getattr(result, name), sections[name]
        shown = items[: limit or (SHORT if len(chosen) > 1 and name != "steps" else None)]
        if items or len(chosen) == 1:
            more = f" ({len(shown)} of {len(items):,}: --section {name} has all)" * (len(shown) < len(items))
            print(f"\n{title}{more}\n")
            show(_folded(sheets.rounded(shown, columns.split(), zone)), "table")


def _folded(rows: list[dict[str, str]]) -> list[dict[str, str]]:
    import shutil
    import textwrap

    if not (prose := [name for name in _PROSE if rows and name in rows[0]]):
        return rows
    taken = sum(max(len(name), *(len(row[name]) for row in rows)) + 3 for name in rows[0] if name not in prose)
    width = max(30, (shutil.get_terminal_size((180, 0)).columns - taken) // len(prose) - 3)
    return [
        row | {name: textwrap.fill(row[name], width, break_on_hyphens=False, break_long_words=False) for name in prose}
        for row in rows
    ]
