"""Removing runs' folders from this machine's logs folder."""

import contextlib
import re
import shutil
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from tradewind.config import Settings
from tradewind.housekeeping.needed import is_old
from tradewind.model.logs import run_log
from tradewind.store import tables as t
from tradewind.store.database import Store

# The folder may be shared, as with an Airflow in the same home, so only what is named like a run's is touched.
_RUN_FOLDER = re.compile(r"[0-9a-f]{20}")


def remove(settings: Settings, runs: Iterable[Sequence[str]]) -> None:
    """Of runs given by their `dag_id` and `uid`."""
    for dag_id, uid in runs:
        shutil.rmtree((settings.logs_folder / run_log(dag_id, uid, "any")).parent, ignore_errors=True)


def apply_retention(settings: Settings, store: Store) -> None:
    """It goes by the folders, so it also finds those of runs and DAGs that were deleted."""
    before = datetime.now(UTC) - timedelta(days=settings.retention.log_days or 100_000)
    with store.read() as db:
        kept = set(db.scalars(sa.select(t.dag_run.c.uid).where(~is_old(before))))
    for folder in settings.logs_folder.glob("*/*/"):
        if _RUN_FOLDER.fullmatch(folder.name) and folder.name not in kept:
            with contextlib.suppress(FileNotFoundError):  # Another server may share the folder.
                if folder.stat().st_mtime < before.timestamp():  # Else its run has just been cleared.
                    shutil.rmtree(folder)
