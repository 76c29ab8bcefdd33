import sys
from typing import Annotated

import msgspec
import typer

from tradewind.cli.common.output import Format, show
from tradewind.cli.common.shared import installation, me, moment

app = typer.Typer(name="api-keys", help="Manage the keys with which scripts call the API.", no_args_is_help=True)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="What uses the key.")],
    username: Annotated[str, typer.Option("--username", "-u", help="The user that the key acts as.")],
    expires: Annotated[str | None, typer.Option(help="A date or a time. By default, never.")] = None,
) -> None:
    """Create a key and print it, this once."""
    from tradewind.operations import api_keys

    with installation() as store, store.write() as db:
        made = api_keys.create(db, me(), username, name, moment(expires))
    print(f"Created the key {made.key_id}. Send it as `Authorization: Bearer KEY`.", file=sys.stderr)
    print(made.key)


@app.command("list")
def list_keys(output: Format = "table") -> None:
    """List the keys, and when each was last used."""
    from tradewind.operations import api_keys

    with installation() as store, store.read() as db:
        show(msgspec.to_builtins(api_keys.listed(db)), output)


@app.command()
def revoke(key_id: str) -> None:
    """Revoke a key."""
    from tradewind.operations import api_keys

    with installation() as store, store.write() as db:
        api_keys.revoke(db, me(), key_id)
    print(f"Revoked the key {key_id}")
