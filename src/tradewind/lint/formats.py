"""Findings as rows, and as SARIF 2.1.0 for code scanning."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tradewind.model.lint import RULES, Violation
from tradewind.rules.reasons import some_of
from tradewind.version import __version__


def concerned(found: Violation, most: int) -> str:
    names = [f"{dag}.{task}" if task else dag for dag, tasks in found.dags.items() for task in tasks or [""]]
    return some_of(names, most)


def rows(findings: Sequence[Violation]) -> list[dict[str, Any]]:
    fields = ("file", "line", "level", "rule", "message", "fix")
    return [{name: getattr(one, name) for name in fields} | {"concerns": concerned(one, 100)} for one in findings]


def sarif(findings: Sequence[Violation]) -> dict[str, Any]:
    rules = [
        {"id": name, "shortDescription": {"text": rule.summary}, "defaultConfiguration": {"level": rule.level}}
        for name, rule in RULES.items()
    ]
    driver = {"name": "Tradewind", "version": __version__, "rules": rules}
    return {"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": list(map(_result, findings))}]}


def _result(found: Violation) -> dict[str, Any]:
    path = Path(found.file)
    uri = path.as_uri() if path.is_absolute() else quote(found.file)
    text = f"{found.message}. {found.fix}" + (f" Concerns {concerned(found, 3)}." if found.dags else "")
    # SARIF takes braces for placeholders and brackets for links.
    for sign, escaped in (("{", "{{"), ("}", "}}"), ("\\", "\\\\"), ("[", "\\["), ("]", "\\]")):
        text = text.replace(sign, escaped)
    return {
        "ruleId": found.rule,
        "ruleIndex": list(RULES).index(found.rule),
        "level": found.level,
        "message": {"text": text},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": found.line}}}],
    }
