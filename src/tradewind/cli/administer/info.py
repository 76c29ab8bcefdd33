import contextlib
import os
import sys
from typing import Annotated, Any

import typer

from tradewind.cli.common.output import Format, show
from tradewind.config import load_settings
from tradewind.version import __version__

app = typer.Typer()


@app.command()
def info(
    anonymize: Annotated[bool, typer.Option("--anonymize", help="Leave out paths, hosts and user names.")] = False,
    output: Format = "table",
) -> None:
    """Describe this installation, as for a bug report."""
    import platform
    from importlib import metadata

    from tradewind.store.database import Store, Unavailable

    settings = load_settings()
    store = Store.of(settings)
    server = "not yet created"
    if not store.is_sqlite or os.path.exists(store.url.database or ""):
        try:
            with contextlib.closing(store), store.read() as db:
                server = ".".join(map(str, db.dialect.server_version_info or ()))
        except Unavailable:
            server = "cannot be reached"
    paths = {"home": settings.home, "logs": settings.logs_folder, **settings.code_folders, "python": sys.executable}
    sections: dict[str, dict[str, Any]] = {
        "tradewind": {"version": __version__, "database": f"{store.url.get_backend_name()} {server}"},
        "system": {"OS": platform.platform(), "python_version": platform.python_version(), "cpus": os.cpu_count()},
        "paths": {} if anonymize else {"database": store.url.set(query={}), **paths},
        "providers": {
            each.name: each.version
            for each in sorted(metadata.distributions(), key=lambda each: each.name or "")
            if (each.name or "").replace("_", "-").startswith("apache-airflow-providers-")
        },
    }
    texts = {title: {name: str(value) for name, value in facts.items()} for title, facts in sections.items()}
    rows = [{"section": title, "name": name, "value": texts[title][name]} for title in texts for name in texts[title]]
    show([texts] if output in ("json", "yaml") else rows, output)
