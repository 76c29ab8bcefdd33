import importlib.metadata
import importlib.util
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Annotated

import typer

from tradewind.cli.common.output import Format, show
from tradewind.model.errors import Invalid
from tradewind.version import AIRFLOW_VERSION

app = typer.Typer(name="providers", help="Install and list Airflow's provider packages.", no_args_is_help=True)

_PREFIX = "apache-airflow-providers-"
_OTHERS = {
    "cosmos": "astronomer-cosmos",
    "astronomer-cosmos": "astronomer-cosmos",
    "dag-factory": "dag-factory",
    "kubernetes": f"{_PREFIX}cncf-kubernetes",
}
_REQUIREMENT = re.compile(r"([a-z0-9][a-z0-9._-]*)(\[[\w ,.-]+\])?( *[<>=!~][\w<>=!~ ,.*+]+)?", re.IGNORECASE)


@app.command("list")
def list_providers(output: Format = "table") -> None:
    """List the installed providers."""
    found = {
        one.dist.name: one.dist for one in importlib.metadata.entry_points(group="apache_airflow_provider") if one.dist
    }
    rows = [
        {"package_name": name, "description": package.metadata["Summary"], "version": package.version}
        for name, package in sorted(found.items())
    ]
    show(rows, output)


@app.command()
def install(
    names: Annotated[
        list[str], typer.Argument(help="Such as google, cncf.kubernetes, 'amazon[s3fs]==9.39.0', cosmos.")
    ],
) -> None:
    """Install providers beside Tradewind, without Airflow."""
    wanted = [*map(_requirement, names), *_own_requirements()]
    add, remove = _installer()
    with tempfile.TemporaryDirectory() as folder:
        # Every provider requires Airflow. An empty package satisfies the installer, and is removed afterwards.
        empty = [] if any(importlib.metadata.distributions(name="apache-airflow")) else [_empty_airflow(folder)]
        try:
            failed = subprocess.run([*add, *empty, *wanted]).returncode
            # Older Google providers hold NumPy at 1. Newer pyarrow refuses that on import, but does not declare so.
            if not failed and _major("numpy") == 1 and _major("pyarrow") >= 26:
                failed = subprocess.run([*add, "pyarrow<26"]).returncode
        finally:
            if empty:
                subprocess.run([*remove, "apache-airflow"], capture_output=True)
    if failed:
        raise Invalid(f"could not install {', '.join(names)}: check the names and versions in the message above")
    if empty:
        print("The apache-airflow above was an empty stand-in, and is removed again.")
    print(f"Installed {', '.join(names)}. Restart Tradewind if it is running.")


def _installer() -> tuple[list[str], list[str]]:
    """The commands that add and remove packages. pip comes first, since its settings may name the team's index."""
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"], [sys.executable, "-m", "pip", "uninstall", "--yes"]
    if uv := shutil.which("uv"):
        here = ["--python", sys.executable]
        return [uv, "pip", "install", "--compile-bytecode", *here], [uv, "pip", "uninstall", *here]
    raise Invalid(f"this environment has neither pip nor uv: run `{sys.executable} -m ensurepip` first")


def _major(package: str) -> int:
    """0 if it is not installed."""
    return next((int(one.version.partition(".")[0]) for one in importlib.metadata.distributions(name=package)), 0)


def _requirement(text: str) -> str:
    if not (match := _REQUIREMENT.fullmatch(text.strip())):
        raise Invalid(f"{text!r} is not a provider: write, for example, google, google==12.0.0 or 'amazon[s3fs]'")
    name = re.sub(r"[._]", "-", match[1].lower())
    return (_OTHERS.get(name) or _PREFIX + name.removeprefix(_PREFIX)) + text.strip()[match.end(1) :]


def _own_requirements() -> list[str]:
    """Tradewind's, so that no provider downgrades one, and those that providers expect Airflow to have brought."""
    every = importlib.metadata.requires("tradewind") or ()
    extra = [line.partition(";")[0] for line in every if re.search("extra == .providers.", line)]
    return [line for line in every if "extra ==" not in line] + extra


def _empty_airflow(folder: str) -> str:
    name = f"apache_airflow-{AIRFLOW_VERSION}"
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: apache-airflow\nVersion: {AIRFLOW_VERSION}\n",
        "WHEEL": "Wheel-Version: 1.0\nGenerator: tradewind\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "".join(f"{name}.dist-info/{file},,\n" for file in ("METADATA", "WHEEL", "RECORD")),
    }
    path = Path(folder, f"{name}-py3-none-any.whl")
    with zipfile.ZipFile(path, "w") as wheel:
        for file, text in files.items():
            wheel.writestr(f"{name}.dist-info/{file}", text)
    return str(path)
