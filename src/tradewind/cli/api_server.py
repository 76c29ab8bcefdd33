from typing import Annotated

import typer
from msgspec.structs import replace

from tradewind.config import load_settings

app = typer.Typer()


@app.command()
def api_server(
    host: Annotated[str | None, typer.Option("--host", "-H", help="Overrides [api] host.")] = None,
    port: Annotated[int | None, typer.Option("--port", "-p", min=1, max=65535, help="Overrides [api] port.")] = None,
) -> None:
    """Serve the UI, the REST API and the workers' execution API."""
    from tradewind.fleet import servers

    settings = load_settings()
    api = replace(settings.api, host=host or settings.api.host, port=port or settings.api.port)
    servers.api_server(replace(settings, api=api))
