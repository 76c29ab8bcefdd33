import typer

from tradewind.config import load_settings

app = typer.Typer()


@app.command()
def run_attempt() -> None:
    """Run one attempt and exit, as a pod of the KubernetesExecutor does."""
    from tradewind.fleet import workers

    workers.one_attempt(load_settings())
