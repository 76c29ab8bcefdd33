"""`tradewind lint`: every DAG file is executed and judged in an author process, and the findings are gathered here."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tradewind.config import Settings
from tradewind.executors.desk import Desk
from tradewind.model.errors import Invalid
from tradewind.model.jobs import ParseFile
from tradewind.model.lint import RULES, Options, Violation
from tradewind.model.requests import Result
from tradewind.parsing.check import Check, FileReport
from tradewind.store.database import Store

CONFIG = "lint.toml"
# On top of the time that a file has to load: timing its imports takes fresh interpreters.
_RULES_SECONDS = 60


class LintReport(Struct):
    files: int
    suppressed: int
    findings: list[Violation]


def read_options(path: str | os.PathLike[str]) -> dict[str, Options]:
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            tables = tomllib.loads(file.read())
    except (OSError, ValueError) as error:
        raise Invalid(f"{path} cannot be read as TOML in UTF-8: {error}") from None
    options = {}
    for rule in known(tables, f"{path}: "):
        keys = ("level", "exclude", "exclude_dags", *RULES[rule].options)
        if not isinstance(tables[rule], dict) or tables[rule].keys() - set(keys):
            raise Invalid(f"{path}: write [{rule}], and below it any of {', '.join(keys)}")
        try:
            options[rule] = msgspec.convert(tables[rule], Options)
        except msgspec.ValidationError as error:
            raise Invalid(f"{path}: [{rule}]: {error}. See docs/lint.md") from None
    return options


def known(rules: Iterable[str], where: str = "") -> list[str]:
    for rule in (rules := list(rules)):
        if rule not in RULES:
            raise Invalid(f"{where}there is no rule {rule!r}: use one of {', '.join(RULES)}")
    return rules


def lint(
    settings: Settings,
    options: dict[str, Options] | None = None,
    only: Sequence[str] = (),
    store: Store | None = None,
) -> LintReport:
    """`only` names files and folders. With a store, files get its Variables and Connections, and else stand-ins."""
    top = settings.code_folders["dags"]
    if options is None:
        options = read_options(top / CONFIG) if (top / CONFIG).exists() else {}
    check = _Lint(settings, options, only, Desk(store, settings) if store else None)
    reports = check.run()
    merged: dict[tuple[Any, ...], Violation] = {}
    for found in (one for report in reports for one in (*_failures(report), *check.found.get(report.path, ()))):
        own = options.get(found.rule) or Options()
        level, name = own.level or RULES[found.rule].level, os.path.relpath(found.file, top)
        dags = {dag: tasks for dag, tasks in found.dags.items() if not _matches(dag, own.exclude_dags)}
        if level != "off" and not _matches(name, own.exclude) and (dags or not found.dags):
            key = found.file, found.line, found.rule, found.message, found.is_suppressed
            into = merged.setdefault(key, replace(found, level=level, dags={})).dags
            for dag, tasks in dags.items():
                into.setdefault(dag, []).extend(tasks)
    findings = [merged[key] for key in sorted(merged) if not merged[key].is_suppressed]
    for found in findings:
        found.dags.update({dag: sorted(set(tasks)) for dag, tasks in found.dags.items()})
    return LintReport(len(reports), len(merged) - len(findings), findings)


def _matches(name: str, globs: Collection[str]) -> bool:
    return any(fnmatchcase(name, glob) or fnmatchcase(name, f"{glob.rstrip('/')}/*") for glob in globs)


def _failures(report: FileReport) -> list[Violation]:
    return [
        Violation(
            rule="import-error",
            file=report.path,
            line=one.line or int([*re.findall(rf"{re.escape(report.path)}:(\d+):", one.message), 1][0]),
            message=one.message,
            fix=one.remedy or "Mend the file: `tradewind check -v` shows the traceback.",
        )
        for one in report.findings
        if one.kind == "import_error"
    ]


class _Lint(Check):
    def __init__(self, settings: Settings, options: dict[str, Options], only: Sequence[str], desk: Desk | None) -> None:
        super().__init__(settings, only, desk)
        self._options, self._timeout = options, self._timeout + _RULES_SECONDS
        self.found: dict[str, list[Violation]] = {}

    def _job(self, file: str) -> ParseFile:
        return replace(super()._job(file), inspect=False, lint=self._options)

    def _take_result(self, report: FileReport, result: Result) -> None:
        if result.error:
            self._fail(report, f"The rules could not be applied: {result.error}")
        self.found[report.path] = [] if result.error else msgspec.msgpack.decode(result.value, type=list[Violation])
