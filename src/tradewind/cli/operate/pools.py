import json
from typing import Annotated, Any

import msgspec
import typer

from tradewind.cli.common import files
from tradewind.cli.common.output import Format, show
from tradewind.cli.common.shared import TakesAnyValue, installation, me
from tradewind.model.errors import Invalid

app = typer.Typer(name="pools", help="Manage pools.", no_args_is_help=True)


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    slots: int
    description: str | None = None
    include_deferred: bool = False
    team_name: None = None


def _rows(**filters: str) -> list[dict[str, Any]]:
    from tradewind.queries.resources import POOLS

    with installation() as store, store.read() as db:
        return [
            {"pool": pool.name, **{name: getattr(pool, name) for name in _Entry.__struct_fields__}}
            for pool in POOLS.all(db, **filters)
        ]


@app.command("list")
def list_pools(output: Format = "table") -> None:
    """List the pools."""
    show(_rows(), output)


@app.command()
def get(pool: str, output: Format = "table") -> None:
    """Show a pool."""
    from tradewind.operations import pools

    if not (rows := _rows(name=pool)):
        raise pools.unknown(pool)
    show(rows, output)


@app.command("set", cls=TakesAnyValue)
def set_pool(
    pool: str,
    slots: int,
    description: str,
    include_deferred: Annotated[bool, typer.Option("--include-deferred", help="Deferred tasks hold slots.")] = False,
) -> None:
    """Create or change a pool. -1 slots means no limit."""
    from tradewind.operations import pools

    with installation() as store, store.write() as db:
        pools.put(db, me(), pool, slots, description, include_deferred)
    print(f"Pool {pool} created")


@app.command()
def delete(pool: str) -> None:
    """Delete a pool."""
    from tradewind.operations import pools

    with installation() as store, store.write() as db:
        pools.delete(db, me(), pool)
    print(f"Pool {pool} deleted")


@app.command("import")
def import_pools(file: str) -> None:
    """Set all the pools of a JSON or YAML file, or none if one is refused."""
    from tradewind.operations import pools

    entries, by = files.read_entries(file, text_depth=2), me()
    with installation() as store, store.write() as db:
        for name, fields in entries.items():
            try:
                entry = msgspec.convert(fields, _Entry, strict=False)
            except msgspec.ValidationError as error:
                raise Invalid(f"the pool {name!r} takes slots, description and include_deferred: {error}") from None
            pools.put(db, by, name, entry.slots, entry.description, entry.include_deferred)
    print(f"Uploaded {len(entries)} pool(s)")


@app.command("export")
def export_pools(file: str) -> None:
    """Write all pools as JSON. FILE may be -."""
    entries = {row["pool"]: {key: row[key] for key in ("description", "include_deferred", "slots")} for row in _rows()}
    files.write(file, json.dumps(entries, indent=4) + "\n", f"{len(entries)} pools")
