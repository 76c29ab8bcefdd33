"""Why a DAG, a run or a task instance is where it is, followed to the root.

A stored `reason` is the scheduler's word at the time. This works out the present picture from the store.
"""

from datetime import UTC, datetime
from itertools import groupby
from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.insights.liveness import scheduler_silence
from tradewind.insights.why import dags, instances, runs
from tradewind.insights.why.findings import Finding, Kind, Remedy, Subject, ask_why, remedy
from tradewind.insights.why.scene import Scene

__all__ = ["Answer", "Subject", "explain"]

# So many DAGs, runs and instances are looked at for one answer, and so many leads of each.
_MOST_LOOKS = 200
_MOST_LEADS = 20
_MOST_ALIKE = 4
# After these, nothing is waiting that a scheduler could start.
_AT_REST: set[Kind] = {
    "run_failed", "run_succeeded", "succeeded", "failed", "skipped", "removed", "passed_on", "branch", "trigger_rule",
    "outside_dates",
}  # fmt: skip


class Step(Struct, kw_only=True):
    kind: Kind
    text: str
    dag_id: str
    dag_run_id: str | None
    task_id: str | None
    map_index: int | None


class Answer(Struct, kw_only=True):
    # From what was asked about, to the root.
    steps: list[Step]
    # Nothing will change until a person acts.
    needs_action: bool
    remedies: list[Remedy]


class _Link(NamedTuple):
    subject: Subject
    finding: Finding


def explain(db: Connection, settings: Settings, subject: Subject, now: datetime | None = None) -> Answer:
    scene = Scene(db, settings, now or datetime.now(UTC))
    trail = _Search(scene).follow(subject)
    is_stuck = trail[-1].finding.stuck
    # The remedy nearest the root treats the cause.
    remedies = [link.finding.remedy for link in trail if link.finding.remedy][-1:]
    if not is_stuck and trail[-1].finding.kind not in {*_AT_REST, "more"}:
        remedies = [Remedy(f"{each.effect}, though the wait may end by itself", each.command) for each in remedies]
    steps = _steps(_shortened(trail))
    if trail[0].finding.kind not in _AT_REST and (silence := scheduler_silence(db, scene.now)):
        steps.append(Step(kind="no_scheduler", text=silence, **_ids(subject)))
        remedies = [*remedies * is_stuck, remedy("start the scheduler", "standalone")]
        is_stuck = True
    return Answer(steps=steps, needs_action=is_stuck, remedies=remedies)


class _Search:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._path: list[str] = []
        self._looks = 0

    def follow(self, subject: Subject) -> list[_Link]:
        if str(subject) in self._path:
            return [_Link(subject, Finding("deadlock", "is where this began: they wait for each other", stuck=True))]
        if self._looks >= _MOST_LOOKS:
            return [_Link(subject, Finding("more", "is where the trail goes on", ask_why(subject)))]
        self._looks += 1
        findings = self._examine(subject)
        self._path.append(str(subject))
        rest = self._best(findings[-1])
        self._path.pop()
        # What comes before the last finding is background, and its remedy would be beside the point.
        background = [finding._replace(remedy=None) for finding in findings[:-1]]
        return [_Link(subject, finding) for finding in [*background, findings[-1]]] + rest

    def _examine(self, subject: Subject) -> list[Finding]:
        if subject.run_id is None:
            return dags.examine(self._scene, subject.dag_id, with_runs=not self._path)
        if subject.task_id is None:
            return [runs.examine(self._scene, self._scene.record(subject.dag_id, subject.run_id))]
        return [instances.examine(self._scene, subject)]

    def _best(self, finding: Finding) -> list[_Link]:
        """Where all must get on, one that is stuck is the cause. Where any will do, one that is not is the way out."""
        first: list[_Link] = []
        for lead in [each for each in finding.leads if self._scene.shows(each.dag_id)][:_MOST_LEADS]:
            trail = self.follow(lead)
            if first and trail[-1].finding.kind == "more":
                break
            if trail[-1].finding.stuck != finding.any_lead:
                return trail
            first = first or trail
        return first


def _shortened(trail: list[_Link]) -> list[_Link]:
    """A hundred runs that each wait for the one before are one fact."""
    links: list[_Link] = []
    for _, group in groupby(trail, key=lambda link: link.finding.kind):
        alike = list(group)
        if len(alike) > _MOST_ALIKE:
            subject, finding = alike[1]
            text = f"waits in the same way, as do {len(alike) - 3} more"
            alike[1:-1] = [_Link(subject, finding._replace(text=text))]
        links += alike
    return links


def _steps(trail: list[_Link]) -> list[Step]:
    steps, before = [], None
    for subject, finding in trail:
        name = str(subject)
        if subject == before:
            name = "it"
        elif before and subject.task_id and subject[:2] == before[:2]:
            name = f"task {subject.label}"
        steps.append(Step(kind=finding.kind, text=f"{name[0].upper()}{name[1:]} {finding.text}", **_ids(subject)))
        before = subject
    return steps


def _ids(subject: Subject) -> dict[str, Any]:
    return dict(zip(["dag_id", "dag_run_id", "task_id", "map_index"], subject, strict=True))
