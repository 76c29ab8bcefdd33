"""The commands that run a component until it is stopped."""

from typing import Annotated

import typer
from msgspec.structs import replace

from tradewind.config import load_settings

app = typer.Typer()
celery = typer.Typer(name="celery", help="Run tasks that arrive through Redis or RabbitMQ.", no_args_is_help=True)
app.add_typer(celery)


@app.command()
def standalone() -> None:
    """Run everything on this machine, until Ctrl-C."""
    from tradewind.standalone import run

    run(load_settings())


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


@app.command()
def scheduler() -> None:
    """Schedule runs and hand their tasks to executors. Several share the DAGs."""
    from tradewind.fleet import servers

    servers.scheduler(load_settings())


@app.command()
def dag_processor() -> None:
    """Parse the DAG files. Of several, one works and the others stand by."""
    from tradewind.fleet import servers

    servers.dag_processor(load_settings())


@app.command()
def triggerer() -> None:
    """Run the triggers of deferred tasks. Several share them."""
    from tradewind.fleet import servers

    servers.triggerer(load_settings())


@app.command()
def run_attempt() -> None:
    """Run one attempt and exit, as a pod of the KubernetesExecutor does."""
    from tradewind.fleet import workers

    workers.one_attempt(load_settings())


@celery.command()
def worker(
    queues: Annotated[str | None, typer.Option("--queues", "-q", help="Separated by commas.")] = None,
    concurrency: Annotated[int | None, typer.Option("--concurrency", "-c", min=1, help="Tasks at once.")] = None,
    hostname: Annotated[str | None, typer.Option("--celery-hostname", "-H", help="Its name to Celery.")] = None,
) -> None:
    """Run tasks until SIGTERM, and then finish those that have begun."""
    from tradewind.fleet import workers

    workers.celery_worker(load_settings(), queues, concurrency, hostname)
