"""Deciding which files to parse and when, and seeing each parse through."""

import itertools
import logging
import math
import re
import time
from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec.structs import replace
from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.config.spec_files import has_suffix, is_looked_for
from tradewind.executors.desk import Desk
from tradewind.executors.reports import decode_asked
from tradewind.model.code import Source, digest_of, name_in_snapshot, path_of, with_format
from tradewind.model.jobs import ParseFile
from tradewind.model.orders import Event, Exited, Order, Start, Stop
from tradewind.model.requests import Parsed
from tradewind.model.wire import encode
from tradewind.operations.requests import Asker
from tradewind.parsing import record
from tradewind.parsing.announcer import Announcer
from tradewind.parsing.catalog import Catalog
from tradewind.parsing.folders import Folders, OnFolder
from tradewind.parsing.libraries import Libraries
from tradewind.parsing.specs import PARSER
from tradewind.store import installation, notices
from tradewind.store.database import Store, Unavailable

# After this long a parse no longer counts against `parsing_processes`, so a file that hangs delays no other.
_SLOW_SECONDS = 1
_MOST_SLOW_PARSES = 16
# While more files wait, results share a commit for this long.
_BATCH_SECONDS = 0.05
# Specs come in thousands and hide little from the watcher, so each sweep takes only a share of them.
_SWEEPS_PER_SPEC = 12
_FRAME = re.compile(r'^  File "(.+)", line (\d+) in (.+)$', re.MULTILINE)


class Processor:
    """After `Unavailable` its memory may be ahead of the database: make a new one.

    Only one that `stays` calls listeners. What another finds is kept for it.
    """

    def __init__(
        self, store: Store, settings: Settings, on_folder: OnFolder | None = None, *, stays: bool = True
    ) -> None:
        self._store, self._settings = store, settings
        self.folders = Folders(settings, on_folder)
        with store.read() as db:
            self._catalog = Catalog(db, settings, self.folders)
        self._desk = Desk(store, settings)
        self._ids = itertools.count(time.monotonic_ns())  # Apart from those of a processor before it.
        self._announcer = Announcer(store, settings, self._ids) if stays else None
        self._sweeps = itertools.count()
        self._queue: dict[str, None] = {}
        self._running: dict[int, tuple[str, float]] = {}
        self._results: list[Parsed] = []
        self._commit_at = 0.0
        self._libraries = Libraries()
        # What each file's last parse says may be imported ahead of it, and the files whose parse began so.
        self._imports: dict[str, tuple[str, ...]] = {}
        self._warm: set[str] = set()
        # When to parse again the files that depend on something which cannot be watched.
        self._again_at: dict[str, float] = {}
        self._snapshot: str | None = None
        self._warned: set[str] = set()

    @property
    def is_idle(self) -> bool:
        return not (self._queue or self._running or self._results)

    def scan(self, names: Iterable[str] | None = None) -> None:
        """Snapshot what has changed, and queue the files that it affects."""
        is_first, before = self._snapshot is None, set(self.folders.files)
        is_restart = is_first and bool(self._catalog.owner)
        changed, contents = self.folders.scan(names)
        for name in (name for name in changed if name.endswith(".py")):
            file = self.folders.files.get(name)
            self._libraries.read(name, contents.get(file.digest or "", b"") if file else b"")
        if is_first:
            changed |= self._catalog.known_files()
        elif not changed:
            return
        manifest, now = with_format(self.folders.manifest()), datetime.now(UTC)
        self._snapshot = digest_of(manifest)
        affected = self._catalog.affected_by(changed, before ^ self.folders.files.keys())
        # The catalog does not yet know what the parses under way depend on.
        affected |= {
            p.source.file for p in self._results if not changed.isdisjoint(p.source.modules.keys() - {p.source.file})
        }
        if any(map(is_looked_for, before ^ self.folders.files.keys())):
            under_way = [*(file for file, _ in self._running.values()), *(each.source.file for each in self._results)]
            affected.update(filter(has_suffix, under_way))
        # A broken file may have lacked what has just appeared; plugins and policies bear on every file.
        if self.folders.files.keys() - before:
            affected |= self._catalog.broken
        if any(name.startswith(("plugins/", "config/")) and name.endswith(".py") for name in changed):
            affected |= self.folders.files.keys()
        with self._store.write() as db:
            record.store_code(db, contents | {self._snapshot: manifest}, now)
            installation.put(db, "snapshot", self._snapshot, now)
            notices.post(db, "code")
            for name in sorted(changed):
                if problem := self.folders.problem_with(name):
                    self._catalog.accept(db, Parsed(Source(file=name, modules={}), error=problem), now)
                elif not self.folders.is_dag_file(name) and self._catalog.has(name):
                    affected |= self._catalog.remove(db, name, now)
        # What was just edited goes ahead of a sweep that may be under way.
        edited = sorted(filter(self.folders.is_dag_file, changed))
        specs = list(filter(has_suffix, edited))
        if is_restart:  # All count as changed, but the newest may really be.
            specs.sort(key=lambda name: -(self.folders.files[name].signature or (0, 0, math.inf))[2])
        # Python goes first, since it may take specs over.
        self._queue = dict.fromkeys([*(name for name in edited if not has_suffix(name)), *specs]) | self._queue
        self.enqueue(sorted(affected))

    def enqueue(self, files: Iterable[str]) -> None:
        self._queue |= dict.fromkeys(file for file in files if self.folders.is_dag_file(file))

    def sweep(self) -> None:
        """Parse everything again, for what no watcher and no audit hook can see."""
        files, turn = self.folders.files.keys() - {file for file, _ in self._running.values()}, next(self._sweeps)
        self.enqueue(file for file in files if not has_suffix(file) or (hash(file) + turn) % _SWEEPS_PER_SPEC == 0)

    def step(self, events: list[Event]) -> list[Order]:
        orders = [order for event in events for order in self._on_event(event)]
        now = time.monotonic()
        for file in [file for file, due in self._again_at.items() if due <= now]:
            del self._again_at[file]
            self.enqueue([file])
        orders += self._start_parses(now)
        if self._announcer and self._catalog.heard:
            orders += self._announcer.step()
        return orders

    def commit(self) -> None:
        if self._results and (time.monotonic() >= self._commit_at or not (self._queue or self._running)):
            results, self._results = self._results, []
            try:
                self._store_results(results)
            except Unavailable:
                raise
            except Exception:
                self._store_apart(results)

    def _store_results(self, results: list[Parsed]) -> None:
        with self._store.write() as db:
            for parsed in results:
                self._accept(db, parsed)

    def _store_apart(self, results: list[Parsed]) -> None:
        """Something in the batch was refused. It must be the error of its own file alone."""
        for parsed in results:
            with self._store.read() as db:
                self._catalog.reload(db)
            try:
                self._store_results([parsed])
            except Unavailable:
                raise
            except Exception as error:
                self._store_results([replace(parsed, error=f"The file's DAGs cannot be stored: {error}"[:2000])])

    def _accept(self, db: Connection, parsed: Parsed) -> None:
        if self.folders.is_dag_file(parsed.source.file):
            self.enqueue(self._catalog.accept(db, parsed, datetime.now(UTC)))

    def next_wake(self) -> float:
        """By `time.monotonic`."""
        times = list(self._again_at.values())
        if self._results:
            times.append(self._commit_at)
        if self._announcer and self._catalog.heard:
            times.append(self._announcer.due_at)
        if self._queue:
            times += [due for _, began in self._running.values() if (due := began + _SLOW_SECONDS) > time.monotonic()]
        return min(times, default=float("inf"))

    def _start_parses(self, now: float) -> list[Order]:
        busy = {file for file, _ in self._running.values()}
        quick = sum(now - began < _SLOW_SECONDS for _, began in self._running.values())
        limit = self._settings.dag_processor.parsing_processes
        room = max(0, min(limit - quick, limit + _MOST_SLOW_PARSES - len(busy)))
        # A file that is edited while its parse drags on need not wait for the old text to time out.
        outdated = [job for job, (file, _) in self._running.items() if file in self._queue]
        orders: list[Order] = [Stop(job, "the file has changed") for job in outdated]
        for job in outdated:
            del self._running[job]
        for file in list(itertools.islice(self._queue, room)):
            del self._queue[file]
            job, imports = (
                next(self._ids),
                self._imports[file] if file in self._imports else self._libraries.guess(file),
            )
            (self._warm.add if imports else self._warm.discard)(file)
            self._running[job] = file, now
            if file in self.folders.specs:
                imports = (PARSER, *(name for name in imports if not name.startswith("tradewind.specs")))
            parse = encode(ParseFile(file=file, shared=self.folders.specs.shared))
            start = Start(id=job, job=parse, timeout=self._settings.core.dagbag_import_timeout)
            orders.append(replace(start, imports=imports))
        return orders

    def _on_event(self, event: Event) -> list[Order]:
        if event.id < 0:
            return self._desk.on_event(event)
        if self._announcer and event.id == self._announcer.job:
            if isinstance(event, Exited):
                self._announcer.on_exit(event)
                return []
            return self._desk.serve(event.id, Asker("a listener"), decode_asked(event.message))
        if event.id not in self._running:
            return []
        file = self._running[event.id][0]
        if isinstance(event, Exited):
            del self._running[event.id]
            if event.lost:
                self.enqueue([file])
            else:
                why = explain_exit(path_of(file, self.folders.roots), event)
                self._take(Parsed(Source(file=file, modules={}), error=why))
            return []
        asked = decode_asked(event.message)
        if not isinstance(asked.request, Parsed):
            return self._desk.serve(event.id, Asker(file), asked)
        del self._running[event.id]
        self._take(asked.request)
        return []

    def _take(self, parsed: Parsed) -> None:
        for warning in parsed.warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                logging.getLogger(__name__).warning("%s", warning)
        source, files = parsed.source, self.folders.files
        reads = (name_in_snapshot(path, self.folders.roots) or "" for path in source.reads)
        if any(map(self.folders.is_being_written, (source.file, *source.modules, *reads))):
            self._again_at[source.file] = time.monotonic() + _SLOW_SECONDS
            return
        modules = {name: digest for name, digest in source.modules.items() if name in files and files[name].digest}
        if outdated := [name for name, digest in modules.items() if files[name].digest != digest]:
            self.scan(outdated)  # The file changed under the parse, or before the watcher could say so.
            self.enqueue([source.file])
            return
        self._libraries.learn(source.imports, of_spec=source.file in self.folders.specs and not source.exact_imports)
        self._imports[source.file] = () if source.exact_imports else source.imports
        if source.exact_imports and source.file in self._warm:
            self.enqueue([source.file])  # It changes what libraries see when they are imported, so none may come first.
            return
        if not self._results:
            self._commit_at = time.monotonic() + _BATCH_SECONDS
        self._results.append(replace(parsed, source=replace(source, modules=modules)))
        self._again_at.pop(source.file, None)
        if parsed.volatile or parsed.error:
            self._again_at[source.file] = time.monotonic() + self._settings.dag_processor.min_file_process_interval


def explain_exit(path: str, event: Exited) -> str:
    frames = [frame for frame in _FRAME.findall(event.output) if not re.search("/tradewind/runtime/|<frozen", frame[0])]
    lines = [f'  File "{name}", line {line}, in {function}' for name, line, function in reversed(frames)]
    where = ["Traceback (most recent call last):", *lines] if lines else [f'File "{path}"', event.output[-2000:]]
    remedy = "Move that call into a task."
    if event.how.startswith("was stopped"):
        remedy = "Move slow work into a task, or raise [core] dagbag_import_timeout."
    return "\n".join([*filter(None, where), f"The process that imported the file {event.how}. {remedy}"])
