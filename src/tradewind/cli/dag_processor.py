import typer

from tradewind.config import load_settings

app = typer.Typer()


@app.command()
def dag_processor() -> None:
    """Parse the DAG files. Of several, one works and the others stand by."""
    from tradewind.fleet import servers

    servers.dag_processor(load_settings())
