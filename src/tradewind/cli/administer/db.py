import contextlib
import os
import sys
import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from tradewind.cli.common import shared
from tradewind.cli.common.output import progress_bar
from tradewind.cli.common.shared import Yes, installation, me
from tradewind.config import load_settings
from tradewind.model.errors import Conflict, Invalid

app = typer.Typer(name="db", help="Check, clean, back up and restore the database.", no_args_is_help=True)

# Airflow's tables, in the order of cleaning: the method of `Cleaning`, and the table here.
_TABLES = {
    **dict.fromkeys(["asset_event", "dataset_event"], ("asset_events", "asset_event")),
    "dag_run": ("runs", "dag_run"),
    **dict.fromkeys(["xcom", "xcom_v1", "xcom_v2"], ("xcoms", "xcom")),
    "task_instance_history": ("tries", "attempt"),
    "log": ("audit_events", "audit_event"),
    "dag_version": ("code", "dag_version"),
}
# Rows like these go with their run, or do not pile up here.
_NO_TABLES = """_xcom_archive callback callback_request celery_taskmeta celery_tasksetmeta connection_test_request dag
deadline import_error job partitioned_asset_key_log revoked_token session sla_miss task_fail task_instance
task_reschedule task_state_store trigger"""
Tables = Annotated[str, typer.Option("--tables", "-t", help=f"With commas between: {', '.join(_TABLES)}.")]


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _table_names(text: str) -> list[str]:
    if wrong := set(names := _listed(text)) - {*_TABLES, *_NO_TABLES.split()}:
        raise Invalid(f"there is no table {min(wrong)!r} to clean: choose from {', '.join(_TABLES)}")
    return names


@app.command()
def check(
    retry: Annotated[int, typer.Option(min=0, help="How many more times to try.")] = 0,
    retry_delay: Annotated[float, typer.Option(min=0, max=86400, help="Seconds between tries.")] = 1,
) -> None:
    """Exit with 1 unless the database can be reached."""
    _wait_for_database(retry, retry_delay, migrated=False)
    print("Connection successful.")


@app.command()
def check_migrations(
    seconds: Annotated[int, typer.Option("--migration-wait-timeout", "-t", min=0, help="How long to wait.")] = 60,
) -> None:
    """Wait for someone else to bring the schema up to date."""
    _wait_for_database(seconds, 1, migrated=True)
    print("The schema is up to date.")


def _wait_for_database(retries: int, delay: float, *, migrated: bool) -> None:
    from tradewind.store.database import Store, Unavailable
    from tradewind.store.schema import is_current

    with contextlib.closing(Store.of(load_settings())) as store:
        for left in range(retries, -1, -1):
            try:
                is_new = store.is_sqlite and not os.path.exists(store.url.database or "")  # Looking would create it.
                if (is_new or not is_current(store)) and migrated:
                    raise Unavailable("the schema is not up to date: run `tradewind db migrate`")
                return
            except Unavailable:
                if not left:
                    raise
            time.sleep(delay)


@app.command()
@app.command("init", hidden=True)
@app.command("upgrade", hidden=True)
def migrate() -> None:
    """Create the schema, or bring it up to date. Every other command does that too."""
    with installation() as store:
        print(f"The schema of {store.url} is up to date.")


@app.command()
def reset(yes: Yes = False) -> None:
    """Delete all that the database holds: runs, users, Variables and Connections."""
    from tradewind.housekeeping import backup

    with installation() as store:
        shared.confirm(f"Delete everything in {store.url}?", yes)
        backup.reset(load_settings(), store)
    print("The database is empty.")


@app.command()
def shell() -> None:
    """Open sqlite3 or psql on the database."""
    with installation() as store:
        url, environment = store.direct_url, dict(os.environ)
    if url.password:  # Anyone can read a process's arguments.
        environment["PGPASSWORD"] = url.password
    address = url._replace(drivername="postgresql", password=None).render_as_string()
    command = ["sqlite3", str(url.database)] if store.is_sqlite else ["psql", address]
    try:
        os.execvpe(command[0], command, environment)
    except FileNotFoundError:
        raise Invalid(f"{command[0]} is not on the PATH: install it") from None


@app.command()
def clean(
    before: Annotated[str, typer.Option("--clean-before-timestamp", help="Delete what ended before this.")],
    tables: Tables = "",
    dag_ids: Annotated[str, typer.Option(help="Only of these DAGs, with commas between.")] = "",
    exclude_dag_ids: Annotated[str, typer.Option(help="Not of these DAGs.")] = "",
    asset_ids: Annotated[str, typer.Option(help="With -t asset_event, only of these assets.")] = "",
    batch_size: Annotated[int, typer.Option(min=1, help="Rows in one transaction. A run goes whole.")] = 500,
    skip_archive: Annotated[bool, typer.Option("--skip-archive", help="Keep no copy, and no log files.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and change nothing.")] = False,
    yes: Yes = False,
) -> None:
    """Delete old history, apart from what schedules and waiting runs still need. A server may be running."""
    from tradewind.housekeeping.cleaning import Cleaning
    from tradewind.queries import dags

    moment, names = shared.moment(before), _table_names(tables) or ["asset_event", "dag_run", "log", "dag_version"]
    steps = list(dict.fromkeys(step for name, (step, _) in _TABLES.items() if name in names))
    if "task_instance" in names and "dag_run" not in names:
        raise Invalid("task instances go only with their runs: add dag_run to --tables")
    assets = [int(each) for each in _listed(asset_ids) if each.isdecimal() and len(each) < 19]
    if asset_ids and (len(assets) != len(_listed(asset_ids)) or steps != ["asset_events"]):
        raise Invalid("--asset-ids takes numbers with commas between, and needs --tables asset_event")
    with installation() as store:
        with store.read() as db:
            for dag_id in _listed(exclude_dag_ids):  # A misspelt one would protect nothing.
                dags.get(db, dag_id)
        fate = "for good, with the runs' log files" if skip_archive else "and keep a copy in archive tables"
        shared.confirm(f"Delete what ended before {moment} from {', '.join(names)}, {fate}?", yes or dry_run)
        with progress_bar() as advance:
            chosen = _listed(dag_ids), _listed(exclude_dag_ids), assets
            cleaning = Cleaning(load_settings(), store, *chosen, batch_size, dry_run, not skip_archive, advance)
            try:
                for step in steps:
                    getattr(cleaning, step)(moment)
            finally:
                cleaning.record(me(), before=str(moment))
    counts = ", ".join(f"{count} {what}" for what, count in (+cleaning.deleted).items()) or "nothing"
    print(f"{'Would delete' if dry_run else 'Deleted'} {counts}")
    if not (dry_run or skip_archive) and cleaning.deleted.total():
        print("The archive tables hold a copy. `tradewind db drop-archived` frees its space.", file=sys.stderr)


def _archives(tables: str) -> list[str]:
    from tradewind.housekeeping import archive

    with installation() as store, store.read() as db:
        return archive.names(db, [_TABLES[name][1] if name in _TABLES else name for name in _table_names(tables)])


@app.command()
def export_archived(
    output_path: Annotated[Path, typer.Option(exists=True, file_okay=False, help="The folder to write to.")],
    tables: Tables = "",
    export_format: Literal["csv"] = "csv",
    drop_archives: Annotated[bool, typer.Option("--drop-archives", help="Drop them afterwards.")] = False,
    yes: Yes = False,
) -> None:
    """Write each archive table of `db clean` to a CSV file."""
    from tradewind.cli.common import files
    from tradewind.housekeeping import archive

    names = _archives(tables)
    with installation() as store:
        for name in names:
            files.write(str(output_path / f"{name}.csv"), archive.as_text(store, name), name)
    print(f"Exported {len(names)} archive table(s)")
    if drop_archives:
        _drop(names, yes)


@app.command()
def drop_archived(tables: Tables = "", yes: Yes = False) -> None:
    """Drop the archive tables of `db clean`, and the log files of the runs in them."""
    _drop(_archives(tables), yes)


def _drop(names: list[str], yes: bool) -> None:
    from tradewind.housekeeping import archive

    shared.confirm(f"Drop {len(names)} archive table(s), and their runs' log files, for good?", yes or not names)
    with installation() as store:
        for name in names:
            archive.drop(load_settings(), store, name)
    print(f"Dropped {len(names)} archive table(s)")


@app.command()
def backup(
    file: Path,
    with_key: Annotated[bool, typer.Option("--with-key", help="Include the key that opens its secrets.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a consistent copy of the database to one file. A server may be running."""
    from tradewind.housekeeping.backup import back_up

    with installation() as store, progress_bar() as advance:
        if store.is_sqlite and str(file.resolve()).startswith(os.path.realpath(store.url.database or "")):
            raise Invalid(f"{file} is named like the database's own files: give the backup another name")
        if file.exists() and not (overwrite and file.is_file()):
            raise Conflict(f"{file} exists: give another name" + ", or add --overwrite" * file.is_file())
        back_up(load_settings(), store, file, with_key, advance)
    print(f"Backed up to {file}")
    if not with_key:
        key = "[core] fernet_key" if load_settings().core.fernet_key else Path(load_settings().home, "keys/fernet.key")
        print(f"Its secrets cannot be restored without {key}: keep that too, in another place.", file=sys.stderr)


@app.command()
def restore(
    file: Path,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a database that is in use.")] = False,
    yes: Yes = False,
) -> None:
    """Fill the database from a backup, of SQLite or PostgreSQL alike. No server may be running."""
    from tradewind.housekeeping import backup
    from tradewind.insights.report import summaries

    shared.confirm(f"Replace everything in the database with {file}?", yes or not overwrite)
    with progress_bar() as advance:
        backup.restore(load_settings(), file, me(), overwrite, advance)
        with installation() as store:  # Those in the backup may be old, or of the other kind of database.
            summaries.refresh(store, advance)
    print(f"Restored {file}")
