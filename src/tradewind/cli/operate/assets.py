from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from tradewind.cli.common.output import Format, show
from tradewind.cli.common.shared import installation, json_object, me
from tradewind.config import load_settings
from tradewind.model.errors import Conflict, Invalid, NotFound
from tradewind.model.states import RunType

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from tradewind.queries.assets import Asset

app = typer.Typer(name="assets", help="List and materialize assets.", no_args_is_help=True)

Name = Annotated[str, typer.Option("--name", help="The asset's name.")]
Uri = Annotated[str, typer.Option("--uri", help="The asset's URI.")]
OfAliases = Annotated[bool, typer.Option("--alias", help="Aliases, not assets.")]


def _fields(rows: list[Any]) -> list[dict[str, Any]]:
    from tradewind.queries.masking import masked

    words, plain = load_settings().core.sensitive_words, msgspec.to_builtins(rows)
    return [row | {"extra": masked(row["extra"], words)} if "extra" in row else row for row in plain]


def _find(db: "Connection", name: str, uri: str) -> "Asset":
    from tradewind.queries.assets import ASSETS

    if not (name or uri):
        raise Invalid("say which asset, with --name or --uri")
    named: dict[str, Any] = {"name": name or None, "uri": [uri] if uri else None}
    found = ASSETS.all(db, **named, only_active=True) or ASSETS.all(db, **named)
    if not found:
        raise NotFound(
            f"there is no asset {' at '.join(map(repr, filter(None, [name, uri])))}: see `tradewind assets list`"
        )
    if len(found) > 1:
        raise Conflict(f"{len(found)} assets go by {name or uri!r}: give both --name and --uri")
    return found[0]


@app.command("list")
def list_assets(
    alias: OfAliases = False,
    columns: Annotated[str, typer.Option(help="Fields of `assets details`, with commas between.")] = (
        "name,uri,group,extra"
    ),
    output: Format = "table",
) -> None:
    """List the assets, or their aliases."""
    from tradewind.queries.assets import ALIASES, ASSETS, Asset
    from tradewind.queries.listing import Search

    names = [name.strip() for name in columns.split(",")]
    if wrong := set(names).difference(Asset.__struct_fields__):
        raise Invalid(f"there is no column {min(wrong)!r}: choose from {', '.join(Asset.__struct_fields__)}")
    with installation(with_dags=True) as store, store.read() as db:
        found: list[Any] = (ALIASES if alias else ASSETS).items(db, Search(order_by=["name"]))
    show([{name: row[name] for name in names if name in row} for row in _fields(found)], output)


@app.command()
def details(name: Name = "", uri: Uri = "", alias: OfAliases = False, output: Format = "table") -> None:
    """Show an asset, with what produces and consumes it."""
    from tradewind.queries.assets import ALIASES

    if alias and (uri or not name):
        raise Invalid("an alias has a name and no URI: give --name alone")
    with installation(with_dags=True) as store, store.read() as db:
        found = ALIASES.first(db, name=name) if alias else _find(db, name, uri)
    if found is None:
        raise NotFound(f"there is no asset alias {name!r}: see `tradewind assets list --alias`")
    rows = _fields([found])
    if output in ("table", "plain"):
        rows = [{"property_name": field, "property_value": value} for field, value in rows[0].items()]
    show(rows, output)


@app.command()
def post_event(
    name: Name = "", uri: Uri = "", extra: Annotated[str | None, typer.Option(help="A JSON object.")] = None
) -> None:
    """Declare an asset updated, which starts the DAGs that wait for it."""
    from tradewind.operations import assets

    values = json_object("--extra", extra) or {}
    with installation(with_dags=True) as store, store.write() as db:
        event_id = assets.post_event(db, me(), _find(db, name, uri).id, values)
    print(f"Posted event {event_id}")


@app.command()
def materialize(name: Name = "", uri: Uri = "", output: Format = "table") -> None:
    """Queue a run of the DAG that produces an asset."""
    from tradewind.operations import assets, runs
    from tradewind.queries.runs import RUNS

    with installation(with_dags=True) as store, store.write() as db:
        dag_id = assets.producer(db, _find(db, name, uri).id)
        found = RUNS.all(db, id=runs.trigger(db, me(), dag_id, run_type=RunType.ASSET_MATERIALIZATION))
    show(_fields(found), output)
