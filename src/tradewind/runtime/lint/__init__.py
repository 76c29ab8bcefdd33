"""The lint job: execute a DAG file under watch, and apply the rules to its DAGs and their source."""

import linecache
import re
from collections.abc import Iterator

from tradewind.model.jobs import ParseFile
from tradewind.model.lint import RULES, Violation
from tradewind.model.requests import Result
from tradewind.model.wire import encode
from tradewind.runtime.code import AuthorCode
from tradewind.runtime.lint import parse_time, reruns, structure
from tradewind.runtime.lint.sources import Spot
from tradewind.runtime.lint.subject import Found, Subject
from tradewind.runtime.parse import parse_file
from tradewind.runtime.tracebacks import describe
from tradewind.sdk import files, link

_COMMENT = re.compile(r"(?:#|--)\s*tradewind:\s*ignore(-file)?\[([^\]]*)\]")
_CHECKS = (*parse_time.CHECKS, *structure.CHECKS, *reruns.CHECKS)


def lint_file(job: ParseFile, code: AuthorCode, preloaded: frozenset[str]) -> None:
    files.spec_source.offered = job.shared
    subject = Subject(code, job.file, job.lint or {})
    parsed = parse_file(job.file, code, preloaded)
    subject.stop_watching([dag.dag_id for dag in parsed.dags])
    try:
        found = [one for check in _CHECKS for one in check(subject)]
        found += _unknown_suppressions({*subject.files, *(one.spot.file for one in found)})
        link.tell(Result(encode([_violation(one, subject) for one in found])))
    except Exception as error:
        link.tell(Result(error=describe(error, subject.path)))
    link.tell(parsed)


def _violation(found: Found, subject: Subject) -> Violation:
    spots = [found.spot, *(subject.site_of(owner).spot for owner in found.tasks[:1] or filter(None, [found.dag]))]
    is_suppressed = any(found.rule in subject.memo(_ignored_in, file) for file in (found.spot.file, subject.path))
    dags = [found.dag] if found.dag else [task.dag for task in found.tasks[:1]] or subject.dags
    return Violation(
        rule=found.rule,
        file=found.spot.file,
        line=found.spot.line,
        message=found.message,
        fix=found.fix,
        dags={dag.dag_id: [task.task_id for task in found.tasks] for dag in dags},
        is_suppressed=is_suppressed or any(found.rule in _ignored_at(spot) for spot in spots),
    )


def _named(text: str) -> Iterator[tuple[str, bool]]:
    """The rules that comments name, and for each whether that holds for the whole file."""
    for whole, names in _COMMENT.findall(text):
        yield from ((name.strip(), bool(whole)) for name in names.split(","))


def _ignored_in(file: str) -> set[str]:
    return {name for name, whole in _named("".join(linecache.getlines(file))) if whole}


def _ignored_at(spot: Spot) -> set[str]:
    above = linecache.getline(spot.file, spot.line - 1).lstrip()
    text = linecache.getline(spot.file, spot.line) + above * above.startswith(("#", "--"))
    return {name for name, _ in _named(text)}


def _unknown_suppressions(paths: set[str]) -> Iterator[Found]:
    for path in paths:
        for number, line in enumerate(linecache.getlines(path), 1):
            for name in (name for name, _ in _named(line) if name not in RULES):
                fix = "Name a rule that `tradewind lint --rules` lists."
                yield Found("unknown-suppression", Spot(path, number), f"There is no rule {name!r}", fix)
