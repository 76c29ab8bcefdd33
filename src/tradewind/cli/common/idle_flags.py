"""Airflow's flags that have nothing to change here. Scripts pass them, so they are taken, and hidden from --help."""

import os
from typing import Any

import typer

from tradewind.model.errors import Invalid

# A flag that ends with = takes a value. DAGs are found by their ids, so no command needs to be told where one is.
_FLAGS = {
    "-S --subdir=": "dags list-import-errors, dags next-execution, dags pause, dags unpause, dags report, "
    "dags reserialize, dags show, dags show-dependencies, dags state, dags trigger, dags backfill, tasks clear, "
    "tasks failed-deps, tasks list, tasks state",
    "-B --bundle-name=": "dags reserialize, dags test, tasks clear, tasks failed-deps, tasks list, tasks render, "
    "tasks state, tasks test",
    "-l --local": "dags list, dags list-import-errors, dags backfill",
    "-x --donot-pickle --continue-on-failures -I --ignore-first-depends-on-past": "dags backfill",
    "--delay-on-limit=": "dags backfill",
    "--use-executor": "dags test",
    "-x --exclude-subdags -X --exclude-parentdag": "tasks clear",
    "-o --output=": "pools set, pools delete",
    "--color=": "connections get, connections delete, config list",
    "-d --include-descriptions -e --include-examples -p --exclude-providers": "config list",
    "--error-on-cleanup-failure": "db clean",
    "-m --use-migration-files --no-reserialize-dags": "db migrate, db upgrade, db reset",
}


def allow(name: str, command: Any) -> None:
    taken = {flag for each in command.params for flag in each.opts}
    found = [flags for flags, commands in _FLAGS.items() if name in commands.split(", ")]
    if taken.isdisjoint(["-v", "--verbose"]):
        found.append("--verbose" if name.endswith(" set") else "-v --verbose")  # There, -v may be the value.
    for number, flags in enumerate(found):
        (option,) = _parameters(flags)
        option.name, option.expose_value = f"idle_{number}", False
        command.params.append(option)


def subdir(path: str | None) -> str | None:
    """Airflow 2's -S. Passing over a folder that is not the installation's would answer for other DAGs."""
    from tradewind.config import load_settings

    if path is not None:
        folders = load_settings().code_folders
        path = os.path.realpath(os.path.expanduser(path.replace("DAGS_FOLDER", str(folders["dags"]))))
        if not any(f"{path}/".startswith(f"{folder.resolve()}/") for folder in folders.values()):
            raise Invalid(f"{path} is outside {folders['dags']}: set [core] dags_folder, or use `tradewind check`")
    return path


def _parameters(flags: str) -> list[Any]:
    """By way of a function, since that is all that Typer promises to keep."""

    check = subdir if "--subdir=" in flags else None
    option = typer.Option(None, *flags.rstrip("=").split(), hidden=True, callback=check)

    def sample(idle: Any = option) -> None: ...

    sample.__annotations__["idle"] = str if flags.endswith("=") else bool
    app = typer.Typer(add_completion=False)
    app.command()(sample)
    return typer.main.get_command(app).params
