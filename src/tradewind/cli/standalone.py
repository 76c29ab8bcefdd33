import typer

from tradewind.config import load_settings

app = typer.Typer()


@app.command()
def standalone() -> None:
    """Run everything on this machine, until Ctrl-C."""
    from tradewind.standalone import run

    run(load_settings())
