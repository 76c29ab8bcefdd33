import json
import sys
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import typer

from tradewind.cli.administer import jobs
from tradewind.cli.common import follow, idle_flags, shared
from tradewind.cli.common.output import Format, show
from tradewind.cli.common.shared import End, RunName, Start, Yes, installation, me, moment
from tradewind.cli.operate import backfill, tasks
from tradewind.cli.understand import forecast
from tradewind.config import load_settings
from tradewind.model.errors import Conflict, Invalid, NotFound
from tradewind.model.states import RunState, RunType

app = typer.Typer(name="dags", help="List, trigger, pause and test DAGs.", no_args_is_help=True)

Bundles = Annotated[list[str] | None, typer.Option("--bundle-name", "-B", help="Only those of this bundle.")]
Subdir = Annotated[str | None, typer.Option("--subdir", "-S", callback=idle_flags.subdir, help="Only those in here.")]
Save = Annotated[Path | None, typer.Option("--save", "-s", help="A .dot file, or with Graphviz a picture.")]
Conf = Annotated[str | None, typer.Option("--conf", "-c", help="The run's conf, as a JSON object.")]
AsRegex = Annotated[bool, typer.Option("--treat-dag-id-as-regex", help="DAG_ID is a regular expression.")]


def _fields(row: msgspec.Struct, names: list[str] | None = None) -> dict[str, Any]:
    plain = msgspec.to_builtins(row, builtin_types=[datetime])
    return {name: plain[name] for name in names or plain}


@app.command("list")
def list_dags(
    output: Format = "table",
    columns: Annotated[str, typer.Option(help="Fields of `dags details`, with commas between.")] = (
        "dag_id,fileloc,owners,is_paused,bundle_name,bundle_version"
    ),
    bundles: Bundles = None,
    subdir: Subdir = None,
) -> None:
    """List the DAGs."""
    from tradewind.queries.dags import DAGS, IMPORT_ERRORS, Dag

    names = [name.strip() for name in columns.split(",")]
    if wrong := set(names).difference(Dag.__struct_fields__):
        raise Invalid(f"there is no column {min(wrong)!r}: choose from {', '.join(Dag.__struct_fields__)}")
    with installation(with_dags=True) as store, store.read() as db:
        found, broken = DAGS.all(db, exclude_stale=True), IMPORT_ERRORS.count(db, {})
    if subdir:
        found = [dag for dag in found if Path(dag.fileloc).resolve().is_relative_to(subdir)]
    if broken:
        print(f"{broken} file(s) failed to import: see `tradewind dags list-import-errors`", file=sys.stderr)
    show([_fields(dag, names) for dag in found if not bundles or dag.bundle_name in bundles], output)


@app.command()
def list_import_errors(output: Format = "table", bundles: Bundles = None) -> None:
    """List the files that fail to import. Exits with 1 if there are any."""
    from tradewind.queries.dags import IMPORT_ERRORS

    with installation(with_dags=True) as store, store.read() as db:
        found = [each for each in IMPORT_ERRORS.all(db) if not bundles or each.bundle_name in bundles]
    show([{"bundle_name": e.bundle_name, "filepath": e.filename, "error": e.stack_trace} for e in found], output)
    raise typer.Exit(1 if found else 0)


@app.command()
def list_runs(
    named: Annotated[str | None, typer.Argument(metavar="DAG_ID")] = None,
    as_in_airflow_2: Annotated[str | None, typer.Option("--dag-id", "-d", hidden=True)] = None,
    no_backfill: Annotated[bool, typer.Option("--no-backfill", help="Leave out the runs of backfills.")] = False,
    state: Literal["queued", "running", "success", "failed"] | None = None,
    limit: Annotated[int | None, typer.Option(min=0, max=2**31, help="Only this many of the latest.")] = None,
    start: Start = None,
    end: End = None,
    output: Format = "table",
) -> None:
    """List a DAG's runs, latest first."""
    from tradewind.queries import dags
    from tradewind.queries.listing import NO_LIMIT, Search
    from tradewind.queries.runs import RUNS

    if not (dag_id := named or as_in_airflow_2):
        raise typer.BadParameter("name the DAG")
    search = Search(order_by=["-run_after"], limit=NO_LIMIT if limit is None else limit).within(
        dag_id=dag_id,
        state=state and [state],
        run_type=[kind for kind in RunType if no_backfill and kind is not RunType.BACKFILL_JOB],
        logical_date_gte=moment(start),
        logical_date_lte=moment(end),
    )
    with installation(with_dags=True) as store, store.read() as db:
        dags.require(db, dag_id)
        found = RUNS.items(db, search)
    dates = ("run_after", "logical_date", "start_date", "end_date")
    show(
        [
            {"dag_id": run.dag_id, "run_id": run.dag_run_id, "state": run.state, **shared.dates(run, *dates)}
            for run in found
        ],
        output,
    )


@app.command()
def details(dag_id: str, output: Format = "table") -> None:
    """Show what is known of a DAG."""
    from tradewind.queries import dags
    from tradewind.store.dags import latest_version

    with installation(with_dags=True) as store, store.read() as db:
        fields, profile = _fields(dags.get(db, dag_id)), latest_version(db, dag_id).dag.profile
    fields["profile"] = msgspec.structs.asdict(profile)
    if output in ("table", "plain"):
        fields["profile"] = str(profile)
        fields["tags"] = [tag["name"] for tag in fields["tags"]]
        show([{"property_name": name, "property_value": value} for name, value in fields.items()], output)
    else:
        show([fields], output)


@app.command()
def state(dag_id: str, run: RunName) -> None:
    """Print a run's state and its conf, if it has one."""
    with installation(with_dags=True) as store, store.read() as db:
        found = shared.find_run(db, dag_id, run)
    print(f"{found.state}, {json.dumps(found.conf)}" if found.conf else found.state)


@app.command()
def trigger(
    dag_id: str,
    run_id: Annotated[str | None, typer.Option("--run-id", "-r", help="By default, made from the time.")] = None,
    conf: Conf = None,
    logical_date: Annotated[
        str | None, typer.Option("--logical-date", "-l", "--exec-date", "-e", help="By default, none.")
    ] = None,
    keep_microseconds: Annotated[
        bool, typer.Option("--no-replace-microseconds", help="Keep the logical date's microseconds.")
    ] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Follow the run, and exit with 1 if it fails.")] = False,
    timeout: Annotated[float | None, typer.Option(min=0, help="Wait this many seconds, then exit with 124.")] = None,
    output: Format = "table",
) -> None:
    """Queue a run. It starts once the DAG is unpaused and a server is up."""
    from tradewind.operations import runs
    from tradewind.queries.runs import RUNS

    date, values = moment(logical_date), shared.json_object("--conf", conf)
    if date and not keep_microseconds:
        date = date.replace(microsecond=0)
    wait = wait or timeout is not None
    with installation(with_dags=True) as store:
        with store.write() as db:
            if wait and (obstacle := backfill.obstacle_to(db, dag_id)):
                raise Conflict(obstacle)
            run_pk = runs.trigger(db, me(), dag_id, run_id=run_id, logical_date=date, conf=values)
            (run,) = RUNS.all(db, id=run_pk)
        if wait:
            print(f"Following run {run.dag_run_id}. Ctrl-C leaves it going.", file=sys.stderr)
            follow.run(store, run_pk, timeout)
            with store.read() as db:
                (run,) = RUNS.all(db, id=run_pk)
    names = ["conf", "dag_id", "dag_run_id", "data_interval_start", "data_interval_end", "end_date"]
    names += ["last_scheduling_decision", "logical_date", "run_type", "start_date", "state", "triggering_user_name"]
    show([_fields(run, names)], output)
    if wait and run.state != RunState.SUCCESS:
        print(f"The run failed: see `tradewind why {dag_id} {run.dag_run_id}`", file=sys.stderr)
        raise typer.Exit(1)
    if run.reason and not wait:
        print(f"The run waits: {run.reason}", file=sys.stderr)


@app.command()
def mark_run(dag_id: str, run: RunName, state: Literal["success", "failed", "queued"]) -> None:
    """Give a run a state. Its running tasks are stopped, and its teardowns still run."""
    from tradewind.operations import runs

    with installation() as store, store.write() as db:
        run_id = shared.find_run(db, dag_id, run).dag_run_id
        runs.mark_run(db, me(), dag_id, run_id, RunState(state))
    print(f"Marked run {run_id} {state}")


app.command("backfill")(backfill.fill_and_wait)
app.command()(forecast.next_execution)
app.command()(jobs.list_jobs)


@app.command()
def clear(
    dag_id: str,
    run_id: Annotated[str, typer.Option(help="The run to clear.")],
    only_failed: tasks.OnlyFailed = False,
    only_running: tasks.OnlyRunning = False,
    yes: Yes = False,
) -> None:
    """Make a run's tasks run again."""
    tasks.clear(dag_id, run_id=run_id, only_failed=only_failed, only_running=only_running, yes=yes)


@app.command()
def report(output: Format = "table", bundles: Bundles = None) -> None:
    """List the DAG files, the slowest to parse first."""
    from tradewind.queries.dags import DAGS
    from tradewind.store.dags import latest_version

    files: dict[str, list[Any]] = {}
    with installation(with_dags=True) as store, store.read() as db:
        for dag in sorted(DAGS.all(db, exclude_stale=True), key=lambda dag: -(dag.last_parse_duration or 0)):
            if not bundles or dag.bundle_name in bundles:
                files.setdefault(dag.relative_fileloc, []).append(dag)
        rows = [
            {"file": file, "duration": timedelta(seconds=dags[0].last_parse_duration or 0), "dag_num": len(dags)}
            | {"task_num": sum(len(latest_version(db, dag.dag_id).dag.tasks) for dag in dags)}
            | {"dags": [dag.dag_id for dag in dags]}
            for file, dags in files.items()
        ]
    show(rows, output)


@app.command()
def reserialize() -> None:
    """Parse every DAG file again: now or, if a server is up, by asking it to."""
    from tradewind.parsing.once import parse_again

    with installation() as store:
        print("Parsed every file" if parse_again(load_settings(), store) else "The server will parse every file")


@app.command("show")
def show_graph(dag_id: str, save: Save = None) -> None:
    """Print a DAG's graph in the DOT language."""
    from tradewind.cli.common import diagrams
    from tradewind.store.dags import latest_version

    with installation(with_dags=True) as store, store.read() as db:
        diagrams.put_out(diagrams.of_dag(latest_version(db, dag_id).dag), save)


@app.command()
def show_dependencies(save: Save = None) -> None:
    """Print how DAGs depend on each other, in the DOT language."""
    from tradewind.cli.common import diagrams
    from tradewind.insights.estate import survey

    with installation(with_dags=True) as store, store.read() as db:
        edges = {(edge.source_dag_id, edge.target_dag_id, edge.via or edge.kind) for edge in survey(db).edges}
    diagrams.put_out(diagrams.digraph("dependencies", edges), save)


def _set_paused(name: str, paused: bool, as_regex: bool, yes: bool, output: str) -> None:
    from tradewind.operations import dags
    from tradewind.queries.dags import DAGS

    with installation(with_dags=True) as store:
        dag_ids = [name]
        if as_regex:
            with store.read() as db:
                dag_ids = shared.matching(name, [dag.dag_id for dag in DAGS.all(db, exclude_stale=True)])
            if not dag_ids:
                raise NotFound(f"no DAG's id matches {name!r}: see `tradewind dags list`")
            shared.confirm(f"{'Pause' if paused else 'Unpause'} {', '.join(dag_ids)}?", yes)
        with store.write() as db:
            dags.set_paused(db, me(), dag_ids, paused)
    show([{"dag_id": dag_id, "is_paused": paused} for dag_id in dag_ids], output)


@app.command()
def pause(dag_id: str, as_regex: AsRegex = False, yes: Yes = False, output: Format = "table") -> None:
    """Start no more runs or tasks of a DAG. Running tasks finish."""
    _set_paused(dag_id, True, as_regex, yes, output)


@app.command()
def unpause(dag_id: str, as_regex: AsRegex = False, yes: Yes = False, output: Format = "table") -> None:
    """Let a DAG run."""
    _set_paused(dag_id, False, as_regex, yes, output)


@app.command()
def delete(dag_id: str, yes: Yes = False) -> None:
    """Delete a DAG and all its runs. If its file is still there, it comes back without them."""
    from tradewind.operations import dags

    shared.confirm(f"Delete {dag_id} and the record of all its runs?", yes)
    with installation(with_dags=True) as store, store.write() as db:
        dags.delete_dag(db, me(), dag_id)
    print(f"Deleted {dag_id}")


@app.command()
def test(
    dag_id: str,
    logical_date: Annotated[str | None, typer.Argument(help="By default, now.")] = None,
    conf: Conf = None,
    dagfile_path: tasks.DagFile = None,
    mark_success_pattern: Annotated[str | None, typer.Option(help="Tasks that succeed without running.")] = None,
    show_dagrun: Annotated[bool, typer.Option("--show-dagrun", help="Print the run's graph afterwards.")] = False,
    save_dagrun: Annotated[Path | None, typer.Option(help="Save that graph, as `dags show` would.")] = None,
    twice: Annotated[bool, typer.Option("--twice", help="Run it again, and compare what the probes see.")] = False,
    probe_sql: Annotated[list[str] | None, typer.Option(metavar="CONN_ID:QUERY", help="Rows to compare.")] = None,
    probe_files: Annotated[list[str] | None, typer.Option(metavar="PATTERN", help="Files to compare.")] = None,
) -> None:
    """Run a DAG in this process, leaving no record. Exits with 1 if the run fails, or a second changes something."""
    from tradewind.cli.common import diagrams
    from tradewind.local import test_dag

    if twice != bool(probe_sql or probe_files):
        raise Invalid("--twice compares what --probe-sql or --probe-files sees: give it with one of them at least")
    tested = test_dag(
        load_settings(),
        dag_id,
        logical_date=moment(logical_date),
        conf=shared.json_object("--conf", conf),
        dagfile_path=dagfile_path,
        mark_success_pattern=mark_success_pattern,
        twice=(probe_sql or [], probe_files or []) if twice else None,
    )
    for place in [None] * show_dagrun + [save_dagrun] * bool(save_dagrun):
        diagrams.put_out(diagrams.of_dag(tested.dag, tested.states), place)
    raise typer.Exit(0 if tested.passed else 1)
