"""Importing the logs of imported runs, from Airflow's API or from its logs folder."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from tradewind.cutover.history import IS_COPY
from tradewind.cutover.records import LeftBehind, Row
from tradewind.cutover.rest import Api, moment, run_path
from tradewind.model.errors import NotFound
from tradewind.model.logs import task_log
from tradewind.store import logs
from tradewind.store import tables as t
from tradewind.store.database import Store

# Given a task instance and a try's number, its lines: text, or Airflow 3's records.
Reader = Callable[[Any, int], Iterator[str | Row]]
_TEXT = re.compile(r"\[(\d{4}-\d\d-\d\d[T ][\d:.,]+[+-]\d\d:?\d\d)\] \{([^\s:}]+):\d+\} ([A-Z]+) - (.*)")
_r, _i = t.dag_run.c, t.task_instance.c


def from_api(api: Api) -> Reader:
    def read(of: Any, number: int) -> Iterator[str | Row]:
        path = run_path(of.dag_id, of.run_id, "taskInstances", of.task_id, "logs", number)
        query = {"map_index": of.map_index, "full_content": "true"}
        yield from api.get(path, **query)["content"] if api.version == 3 else api.text(path, **query).splitlines()

    return read


def from_folder(folder: Path) -> Reader:
    """As Airflow's default `log_filename_template` lays it out."""

    def read(of: Any, number: int) -> Iterator[str | Row]:
        index = f"map_index={of.map_index}/" if of.map_index >= 0 else ""
        path = folder / f"dag_id={of.dag_id}/run_id={of.run_id}/task_id={of.task_id}/{index}attempt={number}.log"
        if not path.resolve().is_relative_to(folder.resolve()):
            raise FileNotFoundError
        with path.open(encoding="utf-8", errors="replace") as file:
            for line in file:
                record = None
                with contextlib.suppress(ValueError):
                    record = json.loads(line) if line.startswith('{"') else None
                yield record if record and "event" in record else line.rstrip("\n")

    return read


def _converted(lines: Iterator[str | Row], at: datetime) -> Iterator[bytes]:
    for line in lines:
        if isinstance(line, dict):
            at, text = moment(line.get("timestamp")) or at, str(line.get("event", ""))
            if line.get("level"):
                text = f"{line['level'].upper()} {line.get('logger') or 'task'} - {text}"
            for error in line.get("error_detail") or ():
                frames = (f'\n  File "{f["filename"]}", line {f["lineno"]}, in {f["name"]}' for f in error["frames"])
                text += f"{''.join(frames)}\n{error['exc_type']}: {error['exc_value']}"
        elif found := _TEXT.fullmatch(text := line):
            at, text = moment(found[1]), f"{found[3]} {found[2]} - {found[4]}"
        for part in text.split("\n"):
            yield f"{at:%Y-%m-%dT%H:%M:%S.%f}Z {part}\n".encode(errors="replace")


def bring(store: Store, dag_id: str, read: Reader, left: LeftBehind, dry_run: bool) -> int:
    """Returns how many were new."""
    count, after = 0, 0
    while True:
        with store.read() as db:
            runs = sa.select(_r.id, _r.uid).where(_r.dag_id == dag_id, _r.id > after, IS_COPY)
            if not (run := db.execute(runs.order_by(_r.id).limit(1)).first()):
                return count
            after = run.id
            instances = db.execute(t.task_instance.select().where(_i.dag_run_id == run.id)).all()
            have = set(db.scalars(sa.select(t.log_chunk.c.name).filter_by(dag_run_id=run.id)))
            have |= set(db.scalars(sa.select(t.log_object.c.name).filter_by(dag_run_id=run.id)))
        for of, number in ((each, n) for each in instances for n in range(1, each.try_number + 1)):
            if (name := task_log(dag_id, run.uid, of.task_id, of.serial, number)) in have:
                continue
            try:
                if not dry_run:
                    data = b"".join(_converted(read(of, number), of.start_date or datetime.now(UTC)))
                    with store.write() as db:
                        logs.append(db, run.id, name, "airflow", 0, data)
                count += 1
            except (NotFound, OSError):
                left.add("log", f"{dag_id}.{of.task_id} of {of.run_id}, try {number}", "not found, or not readable")
