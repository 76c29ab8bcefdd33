import contextlib
import os
import shlex
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tradewind.cli.common.output import printable, progress_bar
from tradewind.cli.common.shared import Start, Yes, confirm, installation, me, moment
from tradewind.config import load_settings
from tradewind.model.errors import Conflict, Invalid, TradewindError

if TYPE_CHECKING:
    from tradewind.cutover.moving import Move
    from tradewind.cutover.records import Source

app = typer.Typer(name="airflow", help="Import from a running Airflow, compare, and move DAGs.", no_args_is_help=True)
_URL = "TRADEWIND_AIRFLOW_URL"
From = Annotated[
    str,
    typer.Option("--from", help="Airflow's web server, as https://[USER:PASSWORD@]HOST.", envvar=_URL, metavar="URL"),
]
Token = Annotated[
    str | None,
    typer.Option(envvar="TRADEWIND_AIRFLOW_TOKEN_COMMAND", help="Prints a token for the API, or a whole header."),
]
Patterns = Annotated[list[str] | None, typer.Argument(metavar="DAG", help="Ids or patterns. By default, all.")]
Dags = Annotated[list[str], typer.Argument(metavar="DAG", help="Ids, or patterns such as 'sales_*'.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what it would do, and change nothing.")]
Timeout = Annotated[float, typer.Option(min=0, help="Seconds after which to give up waiting.")]
Split = Annotated[bool, typer.Option("--split", help="Go on although sensors, triggers or assets would cross.")]


def _say(line: str) -> None:
    print(printable(line), flush=True)


@contextlib.contextmanager
def _source(url: str, token_command: str | None) -> Iterator[Any]:
    from tradewind.cutover.database import Database
    from tradewind.cutover.rest import Api

    if url.strip().lower().startswith("http"):
        yield Api(url, token_command)
    else:
        with contextlib.closing(Database(url.strip(), os.environ.get("TRADEWIND_AIRFLOW_FERNET_KEY"))) as database:
            yield database


def _list_left(*sources: "Source") -> None:
    for line in dict.fromkeys(line for source in sources for line in source.left.lines()):
        _say(f"Left behind: {line}")


@app.command("import")
def import_(
    url: Annotated[str, typer.Option("--from", help="Airflow's database or web server.", envvar=_URL, metavar="URL")],
    patterns: Patterns = None,
    start_date: Start = None,
    with_logs: Annotated[bool, typer.Option("--logs", help="Bring task logs through the API.")] = False,
    logs_folder: Annotated[Path | None, typer.Option(exists=True, file_okay=False, help="Or from this folder.")] = None,
    token_command: Token = None,
    dry_run: DryRun = False,
) -> None:
    """Bring Airflow's history, Connections, Variables and pools. Airflow is only read.

    Set TRADEWIND_AIRFLOW_FERNET_KEY to open the secrets in its database.
    """
    since = moment(start_date)
    with installation(with_dags=True) as store, _source(url, token_command) as source, progress_bar() as progress:
        from tradewind.cutover import logs, resources
        from tradewind.cutover.importing import Import
        from tradewind.cutover.rest import Api
        from tradewind.insights.report import summaries
        from tradewind.parsing.once import parse_again

        if with_logs and not (logs_folder or isinstance(source, Api)):
            raise Invalid("Airflow's database holds no logs: give --logs-folder, or import from its web server")
        brought = resources.bring(store, source, me(), dry_run)
        if brought.total() and not dry_run:  # Files may read them as they are parsed.
            parse_again(load_settings(), store)
        job = Import(store, source, me(), dry_run=dry_run, progress=progress)
        dag_ids = job.everything(patterns or [], since)
        for done, dag_id in enumerate(dag_ids if with_logs or logs_folder else (), 1):
            read = logs.from_folder(logs_folder) if logs_folder else logs.from_api(source)
            job.counts["logs"] += logs.bring(store, dag_id, read, source.left, dry_run)
            progress("DAGs' logs", done, len(dag_ids))
        if not dry_run:
            summaries.refresh(store, progress)
    counts = ", ".join(f"{what}: {count:,}" for what, count in (job.counts + brought).items())
    _say(f"{'Would import' if dry_run else 'Imported'} from Airflow {source.version}. {counts or 'Nothing'}")
    _list_left(source)


@app.command()
def compare(
    url: From,
    patterns: Patterns = None,
    runs: Annotated[int, typer.Option(min=0, max=1000, help="How many of each DAG's latest runs to check.")] = 3,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on, and report each run as it ends.")] = False,
    every: Annotated[float, typer.Option(min=1, help="With --follow, the seconds between two looks.")] = 60,
    outcomes: Annotated[bool, typer.Option("--outcomes", help="Both engines run the DAGs: compare states.")] = False,
    probe_sql: Annotated[
        list[str] | None, typer.Option(metavar="CONN_ID:QUERY", help="Rows to compare: Airflow's, then ours.")
    ] = None,
    probe_files: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Files or folders to compare: Airflow's, then ours.")
    ] = None,
    token_command: Token = None,
) -> None:
    """Say where the same DAGs differ between Airflow and here, and exit with 1 if they do. It runs no task."""
    probes = probe_sql or [], [os.path.expanduser(path) for path in probe_files or []]
    if any(len(given) % 2 for given in probes):
        raise Invalid("probes come in pairs: give the option for Airflow's target, and again for the one here")
    pairs = [list(zip(given[::2], given[1::2], strict=True)) for given in probes]
    with installation(with_dags=True) as store:
        from tradewind.cutover.compare import Comparison
        from tradewind.cutover.differences import Definitions
        from tradewind.cutover.importing import matching
        from tradewind.cutover.rest import Api
        from tradewind.executors.once import Timetables

        api, settings, differences, checked = Api(url, token_command), load_settings(), 0, 0

        def report(subject: str, lines: list[str]) -> None:
            nonlocal differences
            differences += len(lines)
            for line in lines or ["the same"] * follow:
                _say(f"{subject}: {line}")

        def look(dag_ids: list[str]) -> int:
            count = 0
            for dag_id in dag_ids:
                for run_id, lines in comparison.of_runs(dag_id, runs):
                    report(f"{dag_id} {run_id}", lines)
                    count += 1
            if any(pairs) and (count or not checked):
                report("outputs", comparison.renderer.probe(*pairs))
            return count

        with Timetables(settings, store) as timetables:
            comparison = Comparison(settings, store, api, Definitions(api, timetables), outcomes)
            found = {dag_id: comparison.of_dag(dag_id) for dag_id in matching(patterns or [], api.paused_flags())}
            for dag_id, lines in found.items():
                report(dag_id, [lines] if isinstance(lines, str) else lines)
            dag_ids = [dag_id for dag_id, lines in found.items() if not isinstance(lines, str)]
            checked = look(dag_ids)
            with contextlib.suppress(KeyboardInterrupt):
                while follow:
                    time.sleep(every)
                    try:
                        checked += look(dag_ids)
                    except TradewindError as error:
                        _say(f"Will try again: {error}")
    _say(f"Compared DAGs: {len(found)}, runs: {checked}, fields: {comparison.fields}. Differences: {differences}")
    raise typer.Exit(bool(differences))


def _check_ties(move: "Move", in_airflow: dict[str, bool], command: str) -> str | None:
    from tradewind.cutover.groups import Ties

    with move.store.read() as db:
        ties = Ties(db, move.dag_ids, in_airflow, back=command == "hand-back")
    if ties.unknown:
        _say(f"Check by hand which DAG is meant by {', '.join(ties.unknown)}")
    for line in (crossings := list(ties.crossings())):
        _say(f"Would cross between the engines: {line}")
    group = f"tradewind airflow {command} {shlex.join(ties.group())}"
    return f"these must move together: `{group}`. To part them all the same, add --split" if crossings else None


@contextlib.contextmanager
def _resumable(command: str, undo: str = "") -> Iterator[None]:
    advice = f"No DAG is scheduled by both engines, but some may be by neither. Run the same {command} again{undo}"
    try:
        yield
    except TradewindError as error:
        raise Conflict(f"{error}\n{advice}") from None
    except KeyboardInterrupt:
        raise Conflict(f"interrupted\n{advice}") from None


@app.command()
def take_over(
    url: From,
    patterns: Dags,
    database: Annotated[
        str | None,
        typer.Option(envvar="TRADEWIND_AIRFLOW_DATABASE", metavar="URL", help="Airflow's, for the latest secrets."),
    ] = None,
    patience: Annotated[
        float, typer.Option(min=0, help="Seconds for Airflow's runs to end, or else go on here.")
    ] = 600,
    timeout: Timeout = 3600,
    split: Split = False,
    despite_differences: Annotated[bool, typer.Option("--despite-differences", help="Of `compare`.")] = False,
    token_command: Token = None,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Pause DAGs in Airflow, and go on with them here."""
    with installation(with_dags=True) as store, contextlib.ExitStack() as stack:
        from tradewind.cutover.differences import Definitions
        from tradewind.cutover.importing import matching, unfit
        from tradewind.cutover.rest import Api
        from tradewind.cutover.take_over import TakeOver
        from tradewind.executors.once import Timetables
        from tradewind.store.dags import latest_version

        flags = (api := Api(url, token_command)).paused_flags()
        secrets = stack.enter_context(_source(database, token_command)) if database else api
        definitions = Definitions(api, stack.enter_context(Timetables(load_settings(), store)))
        move, objections = TakeOver(store, api, me(), matching(patterns, flags), _say, timeout), []
        for dag_id in move.dag_ids:
            with store.read() as db:
                if why := unfit(db, dag_id, api.version):
                    raise Invalid(f"{dag_id} cannot be taken over: {why}")
                graph, cutover = latest_version(db, dag_id).graph, move.cutover(dag_id)
            if cutover and cutover.step != "imported":
                if cutover.command == "hand-back" and not cutover.creates_runs:
                    raise Conflict(f"{dag_id} {cutover}: finish that first, with `tradewind airflow hand-back`")
                if cutover.creates_runs and not flags[dag_id]:
                    raise Conflict(f"{dag_id} {cutover}, but somebody has unpaused it in Airflow: pause it there")
                _say(f"{dag_id} {cutover}")
                continue
            plan = (
                "is paused in Airflow, and will be here" if flags[dag_id] else "will be paused in Airflow, and run here"
            )
            _say(f"{dag_id} {plan}. Unfinished runs: {len(api.unfinished(dag_id))}")
            for line in definitions.of_dag(graph):
                _say(f"  {line}")
                objections += ["the DAGs differ: mend that, or add --despite-differences"] * (not despite_differences)
        if (crossing := _check_ties(move, flags, "take-over")) and not split:
            objections.insert(0, crossing)
        if objections:
            raise Conflict(objections[0])
        if not dry_run:
            confirm("Take over?", yes)
            with _resumable("take-over", ", or hand-back to undo it"):
                move.run(secrets, patience)
            _list_left(api, secrets)
            _say(f"Taken over: {', '.join(move.dag_ids)}. Keep them paused in Airflow")


@app.command()
def hand_back(
    url: From,
    patterns: Dags,
    database: Annotated[
        str | None,
        typer.Option(
            envvar="TRADEWIND_AIRFLOW_DATABASE", metavar="URL", help="Airflow 2's, to write what its API cannot."
        ),
    ] = None,
    timeout: Timeout = 3600,
    split: Split = False,
    token_command: Token = None,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Give DAGs back to Airflow, which will not repeat the slots that ran here."""
    with installation(with_dags=True) as store, contextlib.ExitStack() as stack:
        from tradewind.cutover.database import Database
        from tradewind.cutover.hand_back import HandBack
        from tradewind.cutover.importing import matching
        from tradewind.cutover.rest import Api

        flags = (api := Api(url, token_command)).paused_flags()
        theirs = None
        if database and api.version == 2:
            theirs = stack.enter_context(contextlib.closing(Database(database.strip(), writable=True)))
        move = HandBack(store, api, me(), matching(patterns, flags), _say, timeout)
        for dag_id in move.dag_ids:
            if not (cutover := move.cutover(dag_id)):
                raise Invalid(f"{dag_id} has not been taken over, so there is nothing to hand back")
            _say(f"{dag_id} {cutover}" + ", and will go back to Airflow" * (cutover.step != "imported"))
        for line in move.plan(theirs):
            _say(line)
        if (crossing := _check_ties(move, flags, "hand-back")) and not split:
            raise Conflict(crossing)
        if not dry_run:
            confirm("Hand back?", yes)
            with _resumable("hand-back"):
                move.run(theirs)
            _say(f"Handed back: {', '.join(move.dag_ids)}")
