"""What people have placed on a task or a DAG."""

from tradewind.insights.why.findings import Finding, remedy
from tradewind.insights.why.scene import Scene
from tradewind.rules.holds import Hold, deciding
from tradewind.rules.reasons import when
from tradewind.rules.state import Run


def on_task(scene: Scene, run: Run, task_id: str) -> Hold | None:
    return deciding((hold for hold in scene.holds if hold.is_in_force(scene.now) and hold.covers(run)), task_id)


def finding(hold: Hold) -> Finding:
    return Finding("hold", f"is {hold}", remedy("release it", "holds release", hold.id), stuck=not hold.expires_at)


def on_dag(scene: Scene, dag_id: str, tags: tuple[str, ...]) -> list[Finding]:
    """As background: they keep no run from being made."""
    findings = []
    for hold in (hold for hold in scene.holds if hold.dag_id == dag_id or hold.tag in tags):
        what = (f"task {hold.task_id}" if hold.task_id else "its tasks") + (
            f" in run {hold.run_id}" * bool(hold.run_id)
        )
        later = f"from {when(hold.starts_at)} " if hold.starts_at and hold.starts_at > scene.now else ""
        findings.append(Finding("hold", f"has {what} {later}{hold}"))
    return findings
