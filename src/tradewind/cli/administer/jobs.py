import socket
from datetime import UTC, datetime
from typing import Annotated, Literal

import typer

from tradewind.cli.common.output import Format, show
from tradewind.cli.common.shared import installation
from tradewind.model.errors import Conflict, Invalid, NotFound

app = typer.Typer(name="jobs", help="Check that the components are alive.", no_args_is_help=True)
_KINDS = {"SchedulerJob": "scheduler", "TriggererJob": "triggerer", "DagProcessorJob": "dag_processor"}


@app.command()
def check(
    job_type: Literal["SchedulerJob", "TriggererJob", "DagProcessorJob"] | None = None,
    hostname: Annotated[str | None, typer.Option(help="Only on this host.")] = None,
    local: Annotated[bool, typer.Option("--local", help="Only on this machine.")] = False,
    limit: Annotated[int, typer.Option(min=0, help="How many to look at, the latest first. 0 is all.")] = 1,
    allow_multiple: Annotated[bool, typer.Option("--allow-multiple", help="More than one may be alive.")] = False,
) -> None:
    """Exit with 1 unless such a component has had a heartbeat in the last 30 seconds."""
    from tradewind.queries.health import SILENCE_LIMIT, serves_as
    from tradewind.store.tables import component

    if local and hostname:
        raise Invalid("--local names the host already: leave out --hostname")
    if allow_multiple and limit == 1:
        raise Invalid("--allow-multiple needs a --limit above 1, or 0")
    c, host = component.c, socket.gethostname() if local else hostname
    alive = component.select().where(c.ended_at.is_(None), c.seen_at > datetime.now(UTC) - SILENCE_LIMIT)
    if job_type:
        alive = alive.where(serves_as(_KINDS[job_type]))
    with installation() as store, store.read() as db:
        count = len([row for row in db.execute(alive) if host in (None, row.hostname)][: limit or None])
    if not count:
        raise NotFound("No alive jobs found. Start one, or see where they run with `tradewind dags list-jobs`.")
    if count > 1 and not allow_multiple:
        raise Conflict(f"Found {count} alive jobs. Expected only one.")
    print("Found one alive job." if count == 1 else f"Found {count} alive jobs.")


def list_jobs(
    dag_id: Annotated[str | None, typer.Option("--dag-id", "-d", help="No job belongs to a DAG.")] = None,
    state: Literal["running", "success", "restarting", "failed"] | None = None,
    limit: Annotated[int | None, typer.Option(min=0, help="Only this many of the latest.")] = None,
    output: Format = "table",
) -> None:
    """List the components that are up, or were in the last day."""
    from tradewind.queries.jobs import JOBS
    from tradewind.queries.listing import Search

    with installation() as store, store.read() as db:
        found = JOBS.items(db, Search({"dag_id": dag_id, "job_state": state}, ["-start_date"]))[:limit]
    names = ["dag_id", "state", "job_type", "start_date", "end_date", "hostname", "latest_heartbeat"]
    show([{name: getattr(job, name) for name in names} for job in found], output)
