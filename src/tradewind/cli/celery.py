from typing import Annotated

import typer

from tradewind.config import load_settings

app = typer.Typer(name="celery", help="Run tasks that arrive through Redis or RabbitMQ.", no_args_is_help=True)


@app.command()
def worker(
    queues: Annotated[str | None, typer.Option("--queues", "-q", help="Separated by commas.")] = None,
    concurrency: Annotated[int | None, typer.Option("--concurrency", "-c", min=1, help="Tasks at once.")] = None,
    hostname: Annotated[str | None, typer.Option("--celery-hostname", "-H", help="Its name to Celery.")] = None,
) -> None:
    """Run tasks until SIGTERM, and then finish those that have begun."""
    from tradewind.fleet import workers

    workers.celery_worker(load_settings(), queues, concurrency, hostname)
