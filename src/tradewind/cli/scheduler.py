import typer

from tradewind.config import load_settings

app = typer.Typer()


@app.command()
def scheduler() -> None:
    """Schedule runs and hand their tasks to executors. Several share the DAGs."""
    from tradewind.fleet import servers

    servers.scheduler(load_settings())
