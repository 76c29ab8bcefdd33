"""For `airflow compare`: rendering the templates of a run that another engine made, and probing outputs."""

import contextlib
import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.executors import reports
from tradewind.local import probes
from tradewind.local.engine import Engine
from tradewind.local.finding import Finder
from tradewind.model.errors import Invalid
from tradewind.model.requests import Started
from tradewind.operations import runs
from tradewind.rules import mapping
from tradewind.runtime import attempt, plugins
from tradewind.runtime.callbacks import context_for
from tradewind.store import dags
from tradewind.store import tables as t

Instance = tuple[str, int]


class Renderer:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._finder = settings, Finder(settings, None)

    @contextlib.contextmanager
    def _session(self) -> Iterator[Engine]:
        engine = Engine(self._settings, self._finder.find)
        quiet = contextlib.redirect_stdout(io.StringIO())
        with contextlib.closing(engine), engine.linked(), plugins.borrowed(), quiet:
            yield engine

    def render(
        self, dag_id: str, put: Callable[[Connection, dags.Version], None], wanted: dict[str, list[Instance]]
    ) -> dict[tuple[str, str, int], dict[str, Any] | str]:
        """`put` stores runs in a throwaway store. Gives masked fields, or an error, by run, task and map index."""
        found: dict[tuple[str, str, int], dict[str, Any] | str] = {}
        with self._session() as engine:
            engine.add(dag := self._finder.require(dag_id))
            with engine.throwaway.store.write() as db:
                put(db, dags.latest_version(db, dag_id))
                records = runs.lock(db, t.dag_run.c.run_id.in_(wanted))
                loaded = [runs.load(db, record) for record in records]
            for run in loaded:
                for task_id, index in wanted[run.record.run_id]:
                    if task_id not in dag.task_dict:
                        continue
                    try:
                        ti = context_for(dag, run.record.info(), run.info(run.by_task[task_id][index]))["ti"]
                        if index >= 0:
                            count, ti.lengths = mapping.expansion(run, task_id)
                            ti.context["expanded_ti_count"] = ti.expanded_ti_count = count
                        report: Any = reports.clean(Started(attempt.rendered_fields(ti)), engine.masker, 2**30)
                        result = report.rendered_fields
                    except Exception as error:
                        result = engine.masker.text(f"{type(error).__name__}: {error}")
                    found[run.record.run_id, task_id, index] = result
        return found

    def probe(self, queries: Sequence[Sequence[str]], folders: Sequence[Sequence[str]]) -> list[str]:
        """Each is a pair, Airflow's and ours. Returns how ours differ."""
        lines: list[str] = []
        pairs = [[probes.Probe.of([query], []) for query in pair] for pair in queries]
        pairs += [[probes.Probe(files=[folder]) for folder in pair] for pair in folders]
        with self._session() as engine:
            for pair in pairs:
                try:
                    sights = [_unplaced(probe) for probe in pair]
                except Invalid as error:
                    raise Invalid(engine.masker.text(str(error))) from None
                if not any(sights):
                    raise Invalid("a pair of probes sees no row and no file, which proves nothing: check it")
                lines += map(engine.masker.text, probes.differences(*sights))
        return lines


def _unplaced(probe: probes.Probe) -> probes.Sight:
    """Without the Connection or folder, in which the two engines' targets differ."""
    place = probe.queries[0][0] if probe.queries else probe.files[0]
    return probes.Sight(line.removeprefix(place).lstrip("/: ") for line in probe.look().elements())
