import json
import os
from typing import Annotated, Any, Literal

import msgspec
import typer

from tradewind.cli.common import files
from tradewind.cli.common.output import Format, as_yaml, show
from tradewind.cli.common.shared import HideSensitive, ShowValues, installation, me
from tradewind.config import load_settings
from tradewind.model import connection_uri
from tradewind.model.errors import Invalid
from tradewind.model.secrets import MASK, ConnectionData

app = typer.Typer(name="connections", help="Manage Connections.", no_args_is_help=True)


def _fields(connection: ConnectionData) -> dict[str, Any]:
    return {name: value for name, value in msgspec.structs.asdict(connection).items() if name != "conn_id"}


def _row(connection: ConnectionData) -> dict[str, Any]:
    fields = _fields(connection)
    extra = fields.pop("extra")
    return {
        "conn_id": connection.conn_id,
        **fields,
        "is_encrypted": bool(connection.password),
        "is_extra_encrypted": bool(extra),
        "extra_dejson": json.loads(extra or "{}"),
        "get_uri": connection_uri.to_uri(connection),
    }


@app.command("list")
def list_connections(
    output: Format = "table",
    show_values: ShowValues = False,
    hide_sensitive: HideSensitive = False,
    conn_id: Annotated[str | None, typer.Option(help="Only this one.")] = None,
) -> None:
    """List the Connections' ids and types."""
    from tradewind.queries.masking import masked_connection
    from tradewind.queries.resources import CONNECTIONS

    with installation() as store, store.read() as db:
        found = [each for each in CONNECTIONS.all(db) if conn_id in (None, each.conn_id)]
    if not show_values:
        show([{"conn_id": each.conn_id, "conn_type": each.conn_type} for each in found], output)
    elif hide_sensitive:
        words = load_settings().core.sensitive_words
        show([_row(masked_connection(each, words)) | {"get_uri": MASK} for each in found], output)
    else:
        show([_row(each) for each in found], output)


@app.command()
def get(conn_id: str, output: Format = "table") -> None:
    """Show a Connection with its password, from the environment or else from the database."""
    from tradewind.operations import connections

    connection: ConnectionData | None
    if text := os.environ.get(f"AIRFLOW_CONN_{conn_id.upper()}"):
        connection = connection_uri.from_text(conn_id, text)
        connections.check_extra(conn_id, connection.extra)
    else:
        with installation() as store, store.read() as db:
            connection = connections.get(db, conn_id)
    if connection is None:
        raise connections.unknown(conn_id)
    show([_row(connection)], output)


@app.command()
def add(
    conn_id: str,
    conn_uri: Annotated[str | None, typer.Option(help="type://login:password@host:port/schema?extras")] = None,
    conn_json: Annotated[str | None, typer.Option(help="The fields as a JSON object.")] = None,
    conn_type: Annotated[str | None, typer.Option(help="Such as postgres, aws or http.")] = None,
    conn_description: str | None = None,
    conn_host: str | None = None,
    conn_login: str | None = None,
    conn_password: str | None = None,
    conn_schema: Annotated[str | None, typer.Option(help="For most databases, the database's name.")] = None,
    conn_port: int | None = None,
    conn_extra: Annotated[str | None, typer.Option(help="A JSON object.")] = None,
) -> None:
    """Create a Connection from a URI, from JSON or from its fields."""
    from tradewind.operations import connections

    fields = {"uri": conn_uri, "conn_type": conn_type, "host": conn_host, "login": conn_login, "port": conn_port}
    fields |= {"password": conn_password, "schema": conn_schema, "extra": conn_extra}
    if conn_json is None:
        connection = connection_uri.from_fields(conn_id, fields)
    elif any(value is not None for value in fields.values()):
        raise Invalid("--conn-json gives every field: leave out the other options")
    else:
        connection = connection_uri.from_text(conn_id, conn_json)
    if not connection.conn_type:
        raise Invalid("a Connection needs a type: give --conn-type, --conn-uri, or conn_type in --conn-json")
    connection = msgspec.structs.replace(connection, description=conn_description or connection.description)
    with installation() as store, store.write() as db:
        connections.create(db, me(), connection)
    print(f"Successfully added `conn_id`={conn_id}")


@app.command()
def create_default_connections() -> None:
    """Create the default Connections for AWS, Azure, Google Cloud, Kubernetes and files, unless they exist."""
    from tradewind.operations import connections

    with installation() as store, store.write() as db:
        connections.create_defaults(db, me())


@app.command()
def delete(conn_id: str) -> None:
    """Delete a Connection."""
    from tradewind.operations import connections

    with installation() as store, store.write() as db:
        connections.delete(db, me(), conn_id)
    print(f"Successfully deleted connection with `conn_id`={conn_id}")


@app.command()
def test(conn_id: str) -> None:
    """Try a Connection with its provider's hook."""
    from tradewind.executors.connection_trial import DISABLED, try_connection

    if not (settings := load_settings()).core.tests_connections:
        raise Invalid(DISABLED)
    with installation() as store:
        works, message = try_connection(settings, store, me(), conn_id)
    print("Connection success!" if works else f"Connection failed!\n{message}")
    raise typer.Exit(0 if works else 1)


@app.command("import")
def import_connections(
    file: str, overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace those that exist.")] = False
) -> None:
    """Add all the Connections of a JSON, YAML or .env file, or none if one is refused."""
    from tradewind.operations import connections

    found, by, report = [], me(), []
    for conn_id, entry in files.read_entries(file, text_depth=2).items():
        if not isinstance(entry, str | dict):
            raise Invalid(f"the Connection {conn_id!r} in {file} must be a URI or an object of fields")
        read = connection_uri.from_text if isinstance(entry, str) else connection_uri.from_fields
        found.append(read(conn_id, entry))  # type: ignore[arg-type]
    with installation() as store, store.write() as db:
        for connection in found:
            if overwrite or connections.get(db, connection.conn_id) is None:
                connections.put(db, by, connection)
                report.append(f"Imported connection {connection.conn_id}")
            else:
                report.append(f"Skipped connection {connection.conn_id}: it exists, and --overwrite was not given")
    print("\n".join(report) or f"{file} holds no Connections")


@app.command("export")
def export_connections(
    file: str,
    file_format: Annotated[
        Literal["json", "yaml", "env"] | None,
        typer.Option("--file-format", "--format", help="By default, as the file's name says."),
    ] = None,
    serialization_format: Annotated[
        Literal["json", "uri"] | None, typer.Option(help="How a .env file holds each Connection. By default, uri.")
    ] = None,
) -> None:
    """Write all Connections, passwords included. FILE may be -."""
    from tradewind.queries.resources import CONNECTIONS

    kind = file_format or files.format_of(file)
    if serialization_format and kind != "env":
        raise Invalid("--serialization-format is for .env files: leave it out, or add --file-format env")
    with installation() as store, store.read() as db:
        found = CONNECTIONS.all(db)
    entries = {each.conn_id: _fields(each) for each in found}
    if kind != "env":
        text = as_yaml(entries) if kind == "yaml" else json.dumps(entries, indent=2) + "\n"
    elif serialization_format == "json":
        text = "".join(f"{conn_id}={json.dumps(fields)}\n" for conn_id, fields in entries.items())
    else:
        text = "".join(f"{each.conn_id}={connection_uri.to_uri(each)}\n" for each in found)
    files.write(file, text, f"{len(found)} Connections")
