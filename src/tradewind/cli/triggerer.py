import typer

from tradewind.config import load_settings

app = typer.Typer()


@app.command()
def triggerer() -> None:
    """Run the triggers of deferred tasks. Several share them."""
    from tradewind.fleet import servers

    servers.triggerer(load_settings())
