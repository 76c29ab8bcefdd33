import os
import re
import sys
from typing import Annotated, Any

import msgspec
import typer

from tradewind.cli.common.output import printable
from tradewind.cli.common.shared import HideSensitive, ShowValues
from tradewind.config import load_settings
from tradewind.config.airflow_keys import MOVED, Key
from tradewind.config.settings import Settings
from tradewind.config.shown import HIDDEN, shown_settings
from tradewind.config.sources import FORMS, Sources
from tradewind.model.errors import NotFound

app = typer.Typer(name="config", help="Show the settings.", no_args_is_help=True)
Some = Annotated[str, typer.Option(help="With commas between.")]


def _known(settings: Settings) -> dict[Key, str]:
    """Every key that the engine reads, with the value that it uses."""
    sections = {
        name: each for name, each in msgspec.structs.asdict(settings).items() if isinstance(each, msgspec.Struct)
    }
    values: dict[Key, Any] = {
        (name, key): value for name, each in sections.items() for key, value in msgspec.structs.asdict(each).items()
    }
    values |= {("core", f"{role}_folder"): settings.code_folders[role] for role in ("dags", "plugins")}
    values |= {("core", "load_examples"): "examples" in settings.code_folders}
    values |= {("database", "url"): settings.database_url, ("api", "base_url"): settings.base_url}
    whole = {key: int(value) for key, value in values.items() if isinstance(value, float) and value.is_integer()}
    return {key: "" if value is None else str(value) for key, value in (values | whole).items()}


@app.command()
def get_value(section: str, option: str) -> None:
    """Print one setting, even a secret one."""
    key, settings = (section.lower(), option.lower()), load_settings()
    known = _known(settings) | {("logging", "base_log_folder"): str(settings.logs_folder)}
    if (key := MOVED.get(key, key)) in known:
        print(known[key])
    elif value := Sources(os.environ).get(*key):
        print(value.text)
    else:
        raise NotFound(f"nothing sets [{section}] {option}, and it has no default here: see `tradewind config list`")


@app.command("list")
def list_settings(
    section: Annotated[str | None, typer.Option(help="Only this section.")] = None,
    show_values: ShowValues = False,
    hide_sensitive: HideSensitive = False,
    sources: Annotated[bool, typer.Option("--include-sources", "-s", help="Say where each comes from.")] = False,
    variables: Annotated[bool, typer.Option("--include-env-vars", "-V", help="Name each one's variable.")] = False,
    commented: Annotated[bool, typer.Option("--comment-out-everything", "-c", help="Begin each with #.")] = False,
    defaults: Annotated[bool, typer.Option("--defaults", "-a", help="The defaults, as a file to fill in.")] = False,
) -> None:
    """Print the settings as a tradewind.cfg."""
    settings, written = load_settings(), {} if defaults else Sources(os.environ).written()
    values = {key: value.text for key, value in written.items()} | _known(
        Settings(settings.home) if defaults else settings
    )
    if not (names := list(dict.fromkeys(name for name, _ in values if section in (None, name)))):
        raise NotFound(f"there is no section {section!r}: see `tradewind config list`")
    if not (shown := show_values or defaults):
        print("Values are hidden: add --show-values.", file=sys.stderr)
    safe = shown_settings(settings)
    for name in names:
        print(f"[{name}]")
        for key, value in ((key, value) for (each, key), value in values.items() if each == name):
            origin = next((written[name, key + form] for form in FORMS if (name, key + form) in written), None)
            if sources:
                print(f"# Source: {origin.origin if origin else 'default'}")
            if variables:
                print(f"# Variable: TRADEWIND__{name.upper()}__{key.upper()}")
            is_secret = safe.get((name, key), HIDDEN) == HIDDEN  # Nothing is known of a provider's keys.
            value = "" if not shown else HIDDEN if hide_sensitive and value and is_secret else value
            mark = "# " if commented or defaults or not shown else ""
            print(f"{mark}{key} = " + f"\n{mark}    ".join(map(printable, value.replace("%", "%%").split("\n"))))
        print()


@app.command()
def lint(section: Some = "", option: Some = "", ignore_section: Some = "", ignore_option: Some = "") -> None:
    """Check every value, and name the keys that are set but have no effect on the engine."""
    import difflib

    known, found = _known(load_settings()), 0
    for (name, key), value in Sources(os.environ).written().items():
        filters = ((name, section, ignore_section), (key, option, ignore_option))
        chosen = all(
            (not only or each in only.split(",")) and each not in but.split(",") for each, only, but in filters
        )
        if chosen and not {(name, key), (name, re.sub(r"_(cmd|secret)$", "", key))} & {*known, *MOVED}:
            like = difflib.get_close_matches(f"[{name}] {key}", [f"[{s}] {k}" for s, k in known], 1, 0.9)
            print(printable(f"{value.origin} has no effect" + "".join(f": did you mean {k}?" for k in like)))
            found += 1
    print(f"{found} key(s) have no effect on the engine. Providers and `conf.get` may still read them.")
