import os
from typing import Annotated, Literal

import typer

from tradewind.cli.common import follow, shared
from tradewind.cli.common.output import Format, show
from tradewind.cli.common.shared import End, RunName, Start, Yes, installation, me, moment
from tradewind.cli.understand import why
from tradewind.config import load_settings
from tradewind.model.errors import Invalid, NotFound
from tradewind.model.runs import label_of

app = typer.Typer(name="tasks", help="List, test and clear tasks.", no_args_is_help=True)

MapIndex = Annotated[int, typer.Option(min=-1, max=2**31 - 1, help="Which instance of a mapped task.")]
OneOrAll = Annotated[int | None, typer.Option(min=-1, max=2**31 - 1, help="Only this instance of a mapped task.")]
OnlyFailed = Annotated[bool, typer.Option("--only-failed", "-f", help="Only failed instances.")]
OnlyRunning = Annotated[bool, typer.Option("--only-running", "-r", help="Only running instances.")]
DagFile = Annotated[
    str | None, typer.Option("--dagfile-path", "-f", "--subdir", "-S", help="The DAG's file or folder.")
]
_NAMED_IN_A_QUESTION = 50


@app.command("list")
def list_tasks(dag_id: str) -> None:
    """List a DAG's tasks."""
    from tradewind.store.dags import latest_version

    with installation(with_dags=True) as store, store.read() as db:
        print("\n".join(sorted(latest_version(db, dag_id).graph.tasks)))


@app.command()
def state(dag_id: str, task_id: str, run: RunName, map_index: MapIndex = -1) -> None:
    """Print a task instance's state."""
    from tradewind.queries import instances

    with installation(with_dags=True) as store, store.read() as db:
        print(instances.locate(db, dag_id, shared.find_run(db, dag_id, run).dag_run_id, task_id, map_index).state)


@app.command()
def states_for_dag_run(dag_id: str, run: RunName, output: Format = "table") -> None:
    """List the states of a run's task instances."""
    from tradewind.queries.instances import INSTANCES
    from tradewind.queries.listing import Search

    with installation(with_dags=True) as store, store.read() as db:
        scope = {"dag_id": dag_id, "dag_run_id": shared.find_run(db, dag_id, run).dag_run_id}
        found = INSTANCES.items(db, Search(scope, ["task_id", "map_index"]))
    mapped = any(each.map_index >= 0 for each in found)
    rows = [
        {"dag_id": dag_id, **shared.dates(each, "logical_date"), "task_id": each.task_id, "state": each.state}
        | shared.dates(each, "start_date", "end_date")
        | ({"map_index": each.map_index if each.map_index >= 0 else ""} if mapped else {})
        for each in found
    ]
    show(rows, output)


@app.command()
def test(
    dag_id: str,
    task_id: str,
    run: Annotated[str | None, typer.Argument(metavar="LOGICAL_DATE_OR_RUN_ID")] = None,
    task_params: Annotated[str | None, typer.Option("--task-params", "-t", help="A JSON object of params.")] = None,
    env_vars: Annotated[str | None, typer.Option(help="A JSON object of environment variables.")] = None,
    map_index: MapIndex = -1,
    dagfile_path: DagFile = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only print its rendered templates.")] = False,
    post_mortem: Annotated[bool, typer.Option("--post-mortem", "-m", help="Open pdb if it raises.")] = False,
) -> None:
    """Run one task in this process, whatever its dependencies, leaving no record. Exits with 1 if it fails."""
    from tradewind.local import test_task

    run_id, conf = None, {}
    try:
        date = moment(run)
    except Invalid:
        with installation(with_dags=True) as store, store.read() as db:
            found = shared.find_run(db, dag_id, str(run))
        date, run_id, conf = found.logical_date, found.dag_run_id, found.conf
    for name, value in (shared.json_object("--env-vars", env_vars) or {}).items():
        if not (name and isinstance(value, str)) or "=" in name:
            raise Invalid(f"--env-vars cannot set {name!r}: give a name without =, and its value in quotes")
        os.environ[name] = value
    succeeded = test_task(
        load_settings(),
        dag_id,
        task_id,
        logical_date=date,
        run_id=run_id,
        map_index=map_index,
        task_params=conf | (shared.json_object("--task-params", task_params) or {}),
        dagfile_path=dagfile_path,
        render_only=dry_run,
        post_mortem=post_mortem,
    )
    raise typer.Exit(0 if succeeded else 1)


@app.command()
def render(dag_id: str, task_id: str, run: RunName, map_index: MapIndex = -1, dagfile_path: DagFile = None) -> None:
    """Print a task's templates as they would be rendered, without running it."""
    test(dag_id, task_id, run, map_index=map_index, dagfile_path=dagfile_path, dry_run=True)


@app.command()
def failed_deps(dag_id: str, task_id: str, run: RunName, map_index: OneOrAll = None) -> None:
    """Say what a task instance waits for, as `why` does."""
    why.why(dag_id, run, task_id, map_index)


@app.command()
def logs(
    dag_id: str,
    task_id: str,
    run: Annotated[str | None, typer.Argument(metavar="LOGICAL_DATE_OR_RUN_ID", help="By default, the latest.")] = None,
    try_number: Annotated[int | None, typer.Option("--try-number", "-n", min=1, help="By default, the latest.")] = None,
    map_index: MapIndex = -1,
    following: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the task has ended.")] = False,
) -> None:
    """Print a task's log."""
    from tradewind.queries import dags
    from tradewind.queries.listing import Search
    from tradewind.queries.runs import RUNS

    with installation() as store:
        with store.read() as db:
            dags.get(db, dag_id)
            found = (
                [shared.find_run(db, dag_id, run)] if run else RUNS.items(db, Search({"dag_id": dag_id}, ["-id"], 1))
            )
        if not found:
            raise NotFound(f"DAG {dag_id!r} has no run yet: see `tradewind why {dag_id}`")
        follow.log(store, (dag_id, found[0].dag_run_id, task_id, map_index), try_number, following)


@app.command()
def mark(
    dag_id: str,
    task_id: str,
    run: RunName,
    state: Literal["success", "failed", "skipped"],
    map_index: OneOrAll = None,
) -> None:
    """Give a task instance a final state. What had failed downstream of it is decided anew."""
    from tradewind.model.states import TaskState
    from tradewind.operations import instances as operations

    with installation() as store, store.write() as db:
        run_id = shared.find_run(db, dag_id, run).dag_run_id
        marked = operations.mark(
            db, me(), operations.Selection(dag_id, run_id, tasks=[(task_id, map_index)]), TaskState(state)
        )
    print(f"Marked {len(marked)} task instance(s) {state}")


@app.command()
def answer(
    dag_id: str,
    task_id: str,
    run: RunName,
    options: Annotated[list[str], typer.Option("--option", help="What you choose. Repeat it to choose several.")],
    params: Annotated[str | None, typer.Option(help="A JSON object of the params that the task asks for.")] = None,
    map_index: MapIndex = -1,
) -> None:
    """Give a task the approval or the input that it waits for."""
    from tradewind.operations import instances as operations

    values = shared.json_object("--params", params) or {}
    with installation() as store, store.write() as db:
        run_id = shared.find_run(db, dag_id, run).dag_run_id
        operations.answer(db, me(), dag_id, run_id, task_id, map_index, options, values)
    print(f"Answered {', '.join(options)}")


@app.command()
def clear(
    dag_id: str,
    task_regex: Annotated[str | None, typer.Option("--task-regex", "-t", help="Only tasks that match.")] = None,
    start: Start = None,
    end: End = None,
    run_id: Annotated[str | None, typer.Option(help="Only in this run.")] = None,
    map_index: OneOrAll = None,
    upstream: Annotated[bool, typer.Option("--upstream", "-u", help="And the tasks upstream.")] = False,
    downstream: Annotated[bool, typer.Option("--downstream", "-d", help="And the tasks downstream.")] = False,
    only_failed: OnlyFailed = False,
    only_running: OnlyRunning = False,
    dag_regex: Annotated[bool, typer.Option("--dag-regex", "-R", help="DAG_ID is a regular expression.")] = False,
    yes: Yes = False,
) -> None:
    """Make task instances run again."""
    from sqlalchemy import Connection

    from tradewind.operations import instances as operations
    from tradewind.queries import instances
    from tradewind.queries.dags import DAGS
    from tradewind.store.dags import latest_version

    if run_id is not None and (start or end):
        raise Invalid("--run-id names the run already: leave out the dates")
    if map_index is not None and task_regex is None:
        raise Invalid("--map-index chooses an instance of a task: name the task with --task-regex")
    scope = operations.Selection(dag_id, run_id, moment(start), moment(end), upstream=upstream, downstream=downstream)

    def run(db: Connection, dry_run: bool) -> list[operations.Key]:
        dag_ids = [dag_id]
        if dag_regex and not (dag_ids := shared.matching(dag_id, [dag.dag_id for dag in DAGS.all(db)])):
            raise NotFound(f"no DAG's id matches {dag_id!r}: see `tradewind dags list`")
        keys = []
        for each in dag_ids:
            selection = scope._replace(dag_id=each)
            if task_regex is not None:
                names = shared.matching(task_regex, list(latest_version(db, each).graph.tasks))
                selection = selection._replace(tasks=[(name, map_index) for name in names])
            if selection.tasks != []:
                states = {"only_failed": only_failed, "only_running": only_running}
                keys += operations.clear(db, me(), selection, dry_run=dry_run, **states)
        return keys

    with installation(with_dags=True) as store:
        if not yes:
            with store.write() as db:
                keys = run(db, True)
                named = instances.by_keys(db, keys[:_NAMED_IN_A_QUESTION])
            if not keys:
                print("Nothing to clear")
                return
            for each in named:
                label = label_of(each.task_id, each.map_index)
                typer.echo(f"{each.dag_id} {each.dag_run_id} {label}: {each.state}", err=True)
            shared.confirm(f"Clear {len(keys)} task instance(s)?", yes)
        with store.write() as db:
            keys = run(db, False)
    print(f"Cleared {len(keys)} task instance(s)")
