import typer

from tradewind.cli.common.shared import installation, me
from tradewind.config import load_settings
from tradewind.model.errors import Invalid

app = typer.Typer()


@app.command("rotate-jwt-key")
def rotate_jwt_key() -> None:
    """Replace the key that signs logins, which ends them all."""
    from tradewind.config import keys
    from tradewind.operations.audit import record

    settings = load_settings()
    if settings.api_auth.jwt_secret:
        raise Invalid("[api_auth] jwt_secret gives the key: change it there, and restart the API servers")
    with installation() as store, store.write() as db:
        record(db, me(), "rotate_jwt_key")
        keys.put_secret(settings, "jwt.key", keys.new_secret())
    print("Replaced the key. Everyone has to log in again; API keys go on working.")
