"""Following a run, or a task's log, as it happens. Interrupting either leaves the run going."""

import sys
import time
from typing import TYPE_CHECKING

import typer

from tradewind.cli.common.output import printable, progress_bar
from tradewind.config import load_settings
from tradewind.model.errors import NotFound
from tradewind.model.states import FINISHED, UNFINISHED_RUNS, RunState

if TYPE_CHECKING:
    from tradewind.store.database import Store

_EXPLAIN_AFTER_SECONDS = 2


def run(store: "Store", run_pk: int, timeout: float | None) -> RunState:
    """Tell each change of an instance's state, and what needs a person, on standard error."""
    import sqlalchemy as sa

    from tradewind.cli.understand.why import as_text
    from tradewind.insights.why import Subject, explain
    from tradewind.store import runs
    from tradewind.store.tables import task_instance

    states: dict[int, str | None] = {}
    query = sa.select(*task_instance.c["serial", "task_id", "map_index", "state", "reason"]).filter_by(
        dag_run_id=run_pk
    )
    revision, told, began = None, None, time.monotonic()
    looked_at = began
    with progress_bar() as advance:
        while True:
            now = time.monotonic()
            with store.read() as db:
                if (record := runs.read_record(db, run_pk)) is None:
                    raise NotFound("the run was deleted")
                if record.revision != revision:
                    revision, looked_at = record.revision, now
                    for serial, task_id, index, state, reason in db.execute(query.order_by(task_instance.c.updated_at)):
                        if state != states.setdefault(serial, None) and state not in ("scheduled", "queued"):
                            name, why = f"{task_id}[{index}]" if index >= 0 else task_id, f": {reason}" * bool(reason)
                            print(printable(f"{time.strftime('%X')} {name} {state or 'cleared'}{why}"), file=sys.stderr)
                        states[serial] = state
                    advance("tasks", sum(state in FINISHED for state in states.values()), len(states))
                if record.state not in UNFINISHED_RUNS:
                    return record.state
                spent = time.monotonic() - now
                if now - looked_at > _EXPLAIN_AFTER_SECONDS:
                    looked_at, answer = now, explain(db, load_settings(), Subject(record.dag_id, record.run_id))
                    if answer.needs_action and (cause := answer.steps[-1].kind) != told:
                        told = cause
                        print(as_text(answer), file=sys.stderr)
            if timeout is not None and now - began >= timeout:
                print(f"Run {record.run_id} is still {record.state} after {timeout:g} s. It goes on.", file=sys.stderr)
                raise typer.Exit(124)
            time.sleep(0.1 + 10 * spent)


def log(store: "Store", instance: tuple[str, str, str, int], try_number: int | None, follow: bool) -> None:
    """With `follow` and no try named, it waits for the task to start, and goes on through its retries."""
    from tradewind.queries import instances, logs, runs

    settings, number, offset, was_over = load_settings(), try_number, 0, False
    while True:
        with store.read() as db:
            row = instances.locate(db, *instance)
            is_over = row.state in FINISHED or runs.get(db, *instance[:2]).state not in UNFINISHED_RUNS
        if number := number or row.try_number:
            found = logs.of_try(store, settings, *instance, number)
            for block in found.blocks(offset, found.size):
                safe = printable(block.decode(errors="replace"), lines=True).encode() if sys.stdout.isatty() else block
                sys.stdout.buffer.write(safe)
            sys.stdout.flush()
            grew, offset = found.size > offset, max(offset, found.size)
            if follow and try_number is None and number < row.try_number:
                number, offset = number + 1, 0
                continue
            is_over = not grew and (is_over or (try_number is not None and not found.growing))
        if not follow or (is_over and was_over):  # Callbacks may write after the task has ended.
            break
        was_over = is_over
        time.sleep(0.2)
    if not offset:
        print(f"There is no log. The task is {row.state or 'yet to start'}.", file=sys.stderr)
