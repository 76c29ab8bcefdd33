"""Parses every DAG file once, each in a process of its own, with no database: what `tradewind check` reports."""

import os
import re
from collections import deque
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from tradewind.config import Settings
from tradewind.executors.channel import Channel
from tradewind.executors.desk import Desk, reply
from tradewind.executors.reports import decode_asked
from tradewind.executors.spawn import installation_mark, spawn_supervisor
from tradewind.model import requests as r
from tradewind.model.code import path_of
from tradewind.model.errors import Invalid
from tradewind.model.findings import Finding
from tradewind.model.jobs import ParseFile
from tradewind.model.orders import Event, Exited, Order, Start
from tradewind.model.profile import UNSETTLED
from tradewind.model.secrets import ConnectionData
from tradewind.model.wire import encode
from tradewind.operations.requests import Asker
from tradewind.parsing.folders import Folders
from tradewind.parsing.libraries import Libraries
from tradewind.parsing.processor import explain_exit

# It reads as text, as a number and as JSON.
_STAND_IN = "1"


class Need(Struct):
    name: str
    # The file does not load without it, and it was not given.
    is_missing: bool = False


class DagReport(Struct):
    dag_id: str
    tasks: int
    schedule: str | None
    airflow_version: int | None
    dates_are_settled: bool
    dates: str


class FileReport(Struct):
    path: str
    loads: bool = False
    dags: list[DagReport] = []
    variables: list[Need] = []
    connections: list[Need] = []
    findings: list[Finding] = []
    traceback: str | None = None


def check_folders(settings: Settings) -> list[FileReport]:
    return Check(settings).run()


class Check:
    """`only` has the paths of files and folders to keep to. A `desk` gives the real Variables and Connections."""

    def __init__(self, settings: Settings, only: Sequence[str] = (), desk: Desk | None = None) -> None:
        folders, libraries = Folders(settings), Libraries()
        contents = folders.scan(("dags", "plugins", "config")).contents
        for name, file in folders.files.items():
            if file.digest and name.endswith(".py"):
                libraries.read(name, contents[file.digest])
        self._settings, self._folders, self._libraries, self._desk = settings, folders, libraries, desk
        self._timeout, self._only = settings.core.dagbag_import_timeout, tuple(f"{path}/" for path in only) or ("",)
        self._queue = deque(name for name in folders.files if folders.is_dag_file(name) and self._is_wanted(name))
        self._reports = {name: FileReport(path_of(name, folders.roots)) for name in self._queue}
        self._running: dict[int, str] = {}
        self._jobs = 0
        # The files that change what libraries see when they are imported, so that none may come first.
        self._cold: set[str] = set()

    def run(self) -> list[FileReport]:
        for name in filter(self._is_wanted, self._folders.problems):
            if problem := self._folders.problem_with(name):
                self._fail(self._reports.setdefault(name, FileReport(path_of(name, self._folders.roots))), problem)
        if not self._queue:
            return [self._reports[name] for name in sorted(self._reports)]
        # A mark of its own, since a new supervisor ends every process that carries its mark.
        mark = installation_mark(self._settings, f"check {os.urandom(8).hex()}")
        supervisor, (sock,) = spawn_supervisor(self._settings, mark, clients=1)
        with supervisor, sock:
            channel = Channel(sock)
            while self._queue or self._running:
                while self._queue and len(self._running) < self._settings.dag_processor.parsing_processes:
                    channel.send([self._start(self._queue.popleft())])
                for event in channel.wait(60)[0]:
                    channel.send(self._on_event(event))
        reports, owners = [self._reports[name] for name in sorted(self._reports)], dict[str, str]()
        for report in reports:
            for dag in report.dags:
                if (owner := owners.setdefault(dag.dag_id, report.path)) != report.path:
                    message = f"DAG id {dag.dag_id!r} is already defined in {owner}"
                    report.findings.append(Finding("import_error", message, "Rename one of them.", report.path))
        return reports

    def _is_wanted(self, name: str) -> bool:
        return f"{path_of(name, self._folders.roots)}/".startswith(self._only)

    def _job(self, file: str) -> ParseFile:
        return ParseFile(file=file, shared=self._folders.specs.shared, inspect=True)

    def _take_result(self, report: FileReport, result: r.Result) -> None:
        report.findings = msgspec.msgpack.decode(result.value, type=list[Finding])

    def _start(self, file: str) -> Start:
        self._jobs += 1
        self._running[self._jobs], self._reports[file].findings = file, []
        imports = () if file in self._cold else self._libraries.guess(file)
        return Start(id=self._jobs, job=encode(self._job(file)), timeout=self._timeout, imports=imports)

    def _on_event(self, event: Event) -> list[Order]:
        if self._desk and event.id < 0:
            return self._desk.on_event(event)
        if (file := self._running.get(event.id)) is None:
            return []
        report = self._reports[file]
        if isinstance(event, Exited):
            self._fail(report, explain_exit(report.path, event))
        else:
            try:
                asked = decode_asked(event.message)
                if self._desk and isinstance(asked.request, r.GetVariable | r.GetConnection):
                    return self._desk.serve(event.id, Asker("author code"), asked)
                if not isinstance(asked.request, r.Parsed):
                    return reply(event.id, asked, self._answer(report, asked.request))
                self._take(file, asked.request)
            except Invalid as error:
                return reply(event.id, asked, error=error)
            except msgspec.ValidationError as error:
                self._fail(report, f"A DAG has an argument of the wrong type: {error}")
        del self._running[event.id]
        return []

    def _answer(self, report: FileReport, request: r.Request[Any]) -> Any:
        """As an empty installation would, but with stand-ins for what the file has been seen to fail without."""
        match request:
            case r.Result():
                self._take_result(report, request)
                return None
            case r.GetVariable():
                return r.Secret(_STAND_IN if _noted(report.variables, request.key).is_missing else None)
            case r.GetConnection():
                stand_in = ConnectionData(conn_id=request.conn_id, host="stand-in.invalid", login="", password="")
                return r.Secret(stand_in if _noted(report.connections, request.conn_id).is_missing else None)
            case r.SetVariable() | r.DeleteVariable() | r.GetDag() | r.GetXCom() | r.FindXCom() | r.GetAsset():
                return None
            case r.ListVariables() | r.FindRuns() | r.FindInstances():
                return []
            case r.GetPastProfiles():
                return {}
        raise Invalid(f"{type(request).__name__} needs an installation, and `tradewind check` uses none")

    def _take(self, file: str, parsed: r.Parsed) -> None:
        report = self._reports[file]
        self._libraries.learn(parsed.source.imports)
        if parsed.source.exact_imports and file not in self._cold:
            self._cold.add(file)
            self._queue.appendleft(file)
            return
        for name, error in (parsed.plugin_errors or {}).items():
            if name not in self._reports:
                path = path_of(name, self._folders.roots) if name.startswith("plugins/") else name
                self._fail(self._reports.setdefault(name, FileReport(path)), error)
        if parsed.error is not None:
            lacking = [need for need in report.variables if f"Variable {need.name!r} does not exist" in parsed.error]
            lacking += [need for need in report.connections if f"conn_id `{need.name}` isn't" in parsed.error]
            if new := [need for need in lacking if not need.is_missing]:
                new[-1].is_missing = True
                self._queue.appendleft(file)
            else:
                self._fail(report, parsed.error)
            return
        report.loads = True
        report.findings += [Finding("warning", text, file=report.path, is_error=False) for text in parsed.warnings]
        for dag in parsed.dags:
            profile = dag.profile
            version = profile.airflow_version if profile.basis else None
            schedule = dag.schedule.summary or ("assets" if dag.asset_condition else None)
            report.dags.append(
                DagReport(dag.dag_id, len(dag.tasks), schedule, version, not profile.unsettled, str(profile))
            )
            if profile.unsettled:
                why, lead, remedy = profile.unsettled.removeprefix(f"{UNSETTLED}: ").partition(" To settle it")
                message = f"the dates of {dag.dag_id} are not settled: {why}"
                report.findings.append(Finding("dates", message, (lead + remedy).strip(), report.path))

    def _fail(self, report: FileReport, error: str) -> None:
        report.traceback = error
        # The exception follows the last frame, and the lines that are indented below that.
        tail = error[error.rfind('\n  File "') + 1 :].splitlines() or [error]
        message = "\n".join(line for line in tail if not line.startswith((" ", 'File "'))) or tail[-1]
        if message.startswith(("ModuleNotFoundError", "ImportError")) and any(
            one.is_error and one.kind in ("missing_package", "unsupported") and str(one.line) in _lines(error, one.file)
            for one in report.findings
        ):
            return  # That finding says it better.
        remedy = ""
        if any(need.is_missing for need in (*report.variables, *report.connections)):
            remedy = "This may be due to a stand-in: give the real value, as AIRFLOW_VAR_NAME or AIRFLOW_CONN_NAME."
        line = int(lines[-1]) if (lines := _lines(error, report.path)) else None
        report.findings.insert(0, Finding("import_error", message, remedy, report.path, line))


def _lines(traceback: str, path: str) -> list[str]:
    return re.findall(rf'File "{re.escape(path)}", line (\d+)', traceback)


def _noted(needs: list[Need], name: str) -> Need:
    if not any(need.name == name for need in needs):
        needs.append(Need(name))
    return next(need for need in needs if need.name == name)
