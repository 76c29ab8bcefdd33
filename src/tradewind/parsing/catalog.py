"""Which file owns which DAG id, and what each file's last parse depended on."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.config import Settings, spec_files
from tradewind.model.code import Source, digest_of, name_in_snapshot, path_of
from tradewind.model.jobs import Announce
from tradewind.model.requests import Parsed
from tradewind.parsing import record
from tradewind.parsing.folders import Folders
from tradewind.store import announcements
from tradewind.store import tables as t

_ID = re.compile(r"(?!.*\.\.)[\w.-]{1,250}")


class Catalog:
    def __init__(self, db: Connection, settings: Settings, folders: Folders) -> None:
        self._settings, self._folders = settings, folders
        self.reload(db)
        folders.specs.has_dags = lambda file: bool(self._owned.get(file, set()) - self._unproven)
        # Files that define an id which another file owns. They get it if that file lets go.
        self._rivals: dict[str, set[str]] = defaultdict(set)
        self._depends_on: dict[str, set[str]] = {}
        self._dependants: dict[str, set[str]] = defaultdict(set)

    def reload(self, db: Connection) -> None:
        self.owner: dict[str, str] = {}
        self._owned: dict[str, set[str]] = defaultdict(set)
        for dag_id, file in db.execute(sa.select(t.dag.c.dag_id, t.dag.c.file).where(~t.dag.c.is_stale)):
            self.owner[dag_id] = file
            self._owned[file].add(dag_id)
        # Ids that only a broken spec lays claim to. They are listed, but any sound file may take them.
        self._unproven = record.unproven_ids(db)
        self.heard = tuple(announcements.heard(db))
        self.broken: set[str] = set(db.scalars(sa.select(t.import_error.c.file)))
        if self._settings.dag_processor.dag_bundle_config_list:
            self.broken.discard(record.FAILED_FETCH)  # It is no file, and `bundles` looks after it.

    def known_files(self) -> set[str]:
        return {*self.owner.values(), *self.broken}

    def has(self, file: str) -> bool:
        return bool(self._owned.get(file)) or file in self.broken

    def affected_by(self, changed: Iterable[str], appeared_or_went: Iterable[str]) -> set[str]:
        affected = {file for name in changed for file in self._dependants.get(name, ())}
        for name in appeared_or_went:
            affected |= self._dependants.get(spec_files.shared_name(name) or "", set())
            while name := name.rpartition("/")[0]:  # Whoever listed a folder above it.
                affected |= self._dependants.get(name, set())
        return affected

    def accept(self, db: Connection, parsed: Parsed, now: datetime) -> set[str]:
        """Store a file's result, and name other files that should be parsed again because of it."""
        file, roots = parsed.source.file, self._folders.roots
        reads = {name for path in parsed.source.reads if (name := name_in_snapshot(path, roots))}
        self._note_dependencies(file, reads | parsed.source.modules.keys() | set(parsed.sought))
        taken, again = self._folders.specs.note_loader(parsed.source, reads, failed=bool(parsed.error))
        for spec in taken:
            again |= self.remove(db, spec, now)
        if parsed.plugin_errors is not None:
            self._set_plugin_errors(db, parsed.plugin_errors, now)
            if parsed.heard != self.heard:
                announcements.set_heard(db, parsed.heard, now)
                self.heard = parsed.heard
        if parsed.error:
            self.set_error(db, file, parsed.error, now)
            if not self._folders.specs.has_dags(file):
                again |= self._list_as_broken(db, file, parsed.broken_ids, now)
            record.flag_dags(db, self._owned.get(file, ()), has_import_errors=True)
            return again
        files = self._folders.files
        inputs = digest_of(repr(sorted((name, files[name].digest) for name in reads if name in files)).encode())
        origin = record.Origin(parsed.source, path_of(file, roots), inputs, parsed.seconds)
        problems, kept = [], set()
        for dag in parsed.dags:
            if dag.dag_id in self._unproven:
                self._unproven.remove(dag.dag_id)
                self._owned[self.owner.pop(dag.dag_id)].discard(dag.dag_id)
            if (owner := self.owner.setdefault(dag.dag_id, file)) != file:
                self._rivals[dag.dag_id].add(file)
                problems.append(f"DAG id {dag.dag_id!r} is already defined in {self._shown(owner)}: rename one of them")
            else:
                kept.add(dag.dag_id)
                record.store_dag(db, dag, origin, now, paused=self._settings.core.dags_are_paused_at_creation)
        self.set_error(db, file, "\n".join([f'File "{origin.path}"', *problems]) if problems else None, now)
        return again | self._keep_only(db, file, kept)

    def _list_as_broken(self, db: Connection, file: str, ids: Iterable[str], now: datetime) -> set[str]:
        kept = {dag_id for dag_id in ids if _ID.fullmatch(dag_id) and self.owner.setdefault(dag_id, file) == file}
        origin = record.Origin(Source(file=file, modules={}), path_of(file, self._folders.roots))
        for dag_id in kept - self._unproven:
            record.store_unproven(db, dag_id, origin, now, paused=self._settings.core.dags_are_paused_at_creation)
        self._unproven |= kept
        return self._keep_only(db, file, kept)

    def remove(self, db: Connection, file: str, now: datetime) -> set[str]:
        """The file is gone or ignored. Its DAGs become stale and keep their history."""
        self._note_dependencies(file, set())
        self.set_error(db, file, None, now)
        _, let_go = self._folders.specs.note_loader(Source(file=file, modules={}), (), failed=False)
        return let_go | self._keep_only(db, file, set())

    def set_error(self, db: Connection, file: str, error: str | None, now: datetime) -> None:
        if error or file in self.broken:
            known = self._folders.files.get(file)
            record.set_error(db, file, error, now, may_restrict=bool(known and known.may_restrict))
        if error and self._folders.is_dag_file(file):
            about = self._shown(file), error
            announcements.post(db, Announce(topic="same_error" if file in self.broken else "new_error", about=about))
        (self.broken.add if error else self.broken.discard)(file)

    def _set_plugin_errors(self, db: Connection, errors: dict[str, str], now: datetime) -> None:
        """Every parse loads the plugins, so the latest knows which are broken."""
        listed = {name for name in self.broken if name.startswith(("plugins/", "airflow.plugins="))}
        for name in errors.keys() | (listed - self._folders.problems.keys()):
            self.set_error(db, name, errors.get(name), now)

    def _keep_only(self, db: Connection, file: str, kept: set[str]) -> set[str]:
        dropped = self._owned.pop(file, set()) - kept
        if kept:
            self._owned[file] = kept
        record.flag_dags(db, dropped, is_stale=True, has_import_errors=False)
        self._unproven -= dropped
        for dag_id in dropped:
            del self.owner[dag_id]
        return {rival for dag_id in dropped for rival in self._rivals.pop(dag_id, ())}

    def _note_dependencies(self, file: str, names: set[str]) -> None:
        for name in self._depends_on.pop(file, ()):
            self._dependants[name].discard(file)
            if not self._dependants[name]:
                del self._dependants[name]
        if names := names - {file}:
            self._depends_on[file] = names
            for name in names:
                self._dependants[name].add(file)

    def _shown(self, file: str) -> str:
        return path_of(file, self._folders.roots) if file.partition("/")[0] in self._folders.roots else file
