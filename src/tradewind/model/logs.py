"""Where a log lives below the logs folder, and how its lines are laid out.

Each line is a UTC time, a space and the masked text. A record from `logging` has the text `LEVEL logger - message`.
"""

import re

RECORD_FORMAT = "%(levelname)s %(name)s - %(message)s"
RELAYED = "@"
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]")


def _hint(name: str) -> str:
    """For people who browse the folder. The rest of the path tells logs apart."""
    return _UNSAFE.sub("_", name)[:80]


def run_log(dag_id: str, run_uid: str, name: str) -> str:
    return f"{_hint(dag_id)}/{run_uid}/{name}.log"


def task_log(dag_id: str, run_uid: str, task_id: str, serial: int, try_number: int) -> str:
    return run_log(dag_id, run_uid, f"{_hint(task_id)}.{serial}.{try_number}")


def relayed(run: int, writer: str, log: str) -> str:
    """Given this in place of `log`, a supervisor writes no file, and passes the output on to be stored with the run."""
    return f"{RELAYED}{run}/{writer}/{log}"


def parts_of(relayed_log: str) -> tuple[int, str, str]:
    run, writer, log = relayed_log.removeprefix(RELAYED).split("/", 2)
    return int(run), writer, log


def watcher_log(asset_name: str) -> str:
    return f"asset.watchers/{_hint(asset_name)}.log"
