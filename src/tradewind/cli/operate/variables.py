import json
import os
from typing import Annotated, Any, Literal

import typer

from tradewind.cli.common import files
from tradewind.cli.common.output import Format, show
from tradewind.cli.common.shared import HideSensitive, ShowValues, TakesAnyValue, installation, me
from tradewind.model.errors import Conflict, Invalid
from tradewind.model.secrets import MASK

app = typer.Typer(name="variables", help="Manage Variables.", no_args_is_help=True)


@app.command("list")
def list_variables(
    output: Format = "table", show_values: ShowValues = False, hide_sensitive: HideSensitive = False
) -> None:
    """List the Variables' keys."""
    from tradewind.operations import variables
    from tradewind.queries.resources import VARIABLES

    with installation() as store, store.read() as db:
        if show_values:
            rows = [{"key": each.key, "val": MASK if hide_sensitive else each.value} for each in VARIABLES.all(db)]
        else:
            rows = [{"key": key} for key in variables.keys(db)]
    show(rows, output)


@app.command()
def get(
    key: str,
    as_json: Annotated[bool, typer.Option("--json", "-j", help="Decode the value as JSON.")] = False,
    default: Annotated[str | None, typer.Option("--default", "-d", help="Print this if there is none.")] = None,
) -> None:
    """Print a Variable's value, from the environment or else from the database."""
    from tradewind.operations import variables

    if (value := os.environ.get(f"AIRFLOW_VAR_{key.upper()}")) is None:
        with installation() as store, store.read() as db:
            value = variables.get(db, key)
    if value is None and default is None:
        raise variables.unknown(key)
    try:
        print(default if value is None else json.loads(value) if as_json else value)
    except ValueError as error:
        raise Invalid(f"the Variable {key!r} is not JSON ({error}): leave out --json") from None


@app.command("set", cls=TakesAnyValue)
def set_variable(
    key: str,
    value: str,
    description: Annotated[str | None, typer.Option(help="What it is for.")] = None,
    as_json: Annotated[bool, typer.Option("--json", "-j", help="Store the value as a JSON string.")] = False,
) -> None:
    """Create or replace a Variable."""
    from tradewind.operations import variables

    with installation() as store, store.write() as db:
        variables.put(db, me(), key, json.dumps(value) if as_json else value, description)
    print(f"Variable {key} created")


@app.command()
def delete(key: str) -> None:
    """Delete a Variable."""
    from tradewind.operations import variables

    with installation() as store, store.write() as db:
        deleted = variables.delete(db, me(), key)
    print(f"Variable {key} deleted" if deleted else f"Variable {key} did not exist")


def _has_value(entry: Any) -> bool:
    return isinstance(entry, dict) and "value" in entry


def _parts(key: str, entry: Any) -> tuple[Any, str | None]:
    """A file's entry is a value with its description, or else a value, which may be an object."""
    if _has_value(entry) and entry.keys() > {"value", "description"}:
        raise Invalid(f'the Variable {key!r} has more than a value and a description: drop that, or wrap it in "value"')
    if not (_has_value(entry) and entry.keys() <= {"value", "description"}):
        return entry, None
    if not isinstance(entry.get("description"), str | None):
        raise Invalid(f"the description of the Variable {key!r} is not text: put it in quotes")
    return entry["value"], entry.get("description")


@app.command("import")
def import_variables(
    file: str,
    existing: Annotated[
        Literal["overwrite", "fail", "skip"],
        typer.Option("--action-on-existing-key", "-a", help="What to do with a key that exists."),
    ] = "overwrite",
) -> None:
    """Set all the Variables of a JSON, YAML or .env file, or none if one is refused."""
    from tradewind.operations import variables

    entries, by = files.read_entries(file), me()
    with installation() as store, store.write() as db:
        skipped = set() if existing == "overwrite" else entries.keys() & variables.keys(db)
        if skipped and existing == "fail":
            raise Conflict(f"these keys exist already: {', '.join(sorted(skipped))}. Use -a skip or -a overwrite")
        for key, entry in entries.items():
            value, description = _parts(key, entry)
            if key not in skipped:
                variables.put(db, by, key, value if isinstance(value, str) else json.dumps(value), description)
    print(f"{len(entries) - len(skipped)} of {len(entries)} variables successfully updated.")


def _exported(text: str) -> Any:
    """JSON is written as JSON, wherever importing it gives the very same text back."""
    try:
        value = json.loads(text)
        return value if not isinstance(value, str) and json.dumps(value, allow_nan=False) == text else text
    except (ValueError, RecursionError):
        return text


@app.command("export")
def export_variables(file: str) -> None:
    """Write all Variables as JSON, secrets included. FILE may be -."""
    from tradewind.queries.resources import VARIABLES

    if files.format_of(file) == "env":
        raise Invalid("Variables are exported as JSON: give the file a name that ends in .json")
    entries = {}
    with installation() as store, store.read() as db:
        for variable in VARIABLES.all(db):
            value = _exported(variable.value)
            described = variable.description is not None or _has_value(value)
            entries[variable.key] = {"description": variable.description, "value": value} if described else value
    files.write(file, json.dumps(entries, indent=4, ensure_ascii=False) + "\n", f"{len(entries)} Variables")
