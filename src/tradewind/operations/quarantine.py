"""Setting aside a run or a DAG that the scheduler cannot handle, so that all the others go on."""

from datetime import UTC, datetime

from sqlalchemy import Connection

from tradewind.model.states import FINISHED, RunState, TaskState
from tradewind.store import tables as t


def quarantine(db: Connection, culprit: int | str, error: Exception) -> None:
    """It writes the rows directly, since it may be the rules that fail on them."""
    reason, now = f"the scheduler cannot handle it: {type(error).__name__}: {error}"[:500], datetime.now(UTC)
    if isinstance(culprit, str):
        warning = f"The DAG was paused, since {reason}"
        stop = {"is_paused": True, "has_import_errors": True, "warning": warning}
        db.execute(t.dag.update().filter_by(dag_id=culprit).values(stop))
        return
    run, instance = t.dag_run.c, t.task_instance.c
    ended = {"reason": reason, "end_date": now, "updated_at": now}
    db.execute(
        t.dag_run.update().filter_by(id=culprit).values(state=RunState.FAILED, revision=run.revision + 1, **ended)
    )
    unfinished = (instance.dag_run_id == culprit) & (instance.state.is_(None) | instance.state.not_in(FINISHED))
    fenced = {"state": TaskState.FAILED, "launch": instance.launch + 1, "suspension": None, "wake_at": None}
    db.execute(t.task_instance.update().where(unfinished).values(fenced | ended))
