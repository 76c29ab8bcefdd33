import typer

from tradewind.version import __version__

app = typer.Typer()


@app.command()
def version() -> None:
    """Show Tradewind's version."""
    print(__version__)
