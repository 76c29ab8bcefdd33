"""What the processes that a task starts find on their paths: `airflow.*` for Pythons, and an `airflow` command."""

import os
import sys
from collections.abc import Mapping

from tradewind.config import Settings

_HERE = os.path.dirname(__file__)


def environment(settings: Settings, given: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The variables to add. Folders are spelt in full, since commands run in working directories of their own."""

    def ahead(name: str, folder: str, default: str = "") -> str:
        rest = given.get(name, default)
        return os.pathsep.join([folder, *(one for one in rest.split(os.pathsep) if rest and one != folder)])

    added = {
        "PYTHONPATH": ahead("PYTHONPATH", f"{_HERE}/python"),
        "PATH": ahead("PATH", f"{_HERE}/bin", os.defpath),
        "TRADEWIND_PYTHON": sys.executable,
        "TRADEWIND_HOME": settings.home,
        "DAGS_FOLDER": given.get("DAGS_FOLDER") or str(settings.code_folders["dags"]),  # As on Composer.
    }
    full = {
        "AIRFLOW_HOME": settings.code_home,
        "AIRFLOW__CORE__DAGS_FOLDER": settings.code_folders["dags"],
        "AIRFLOW__CORE__PLUGINS_FOLDER": settings.code_folders["plugins"],
    }
    return added | {name: str(path) for name, path in full.items() if given.get(name)}
