"""Bugs to plant, one at a time, to show that the simulation can tell. No file is changed."""

import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path

import tradewind

# The file, what it says, and what it is to say instead.
BUGS = {
    "dropped-fence": (
        "scheduler/dispatch.py",
        " and instance.launch == job.id.launch and instance.state in ACTIVE:",
        ":",
    ),
    "unfenced-write": (
        "store/lookups.py",
        '_i.launch == sa.bindparam("launch")',
        '_i.launch >= sa.bindparam("launch")',
    ),
    "act-before-commit": (
        "scheduler/scheduler.py",
        "for undo in reversed(context.undo):",
        "self._orders += context.orders\n                for undo in reversed(context.undo):",
    ),
    "stale-overwrite": ("store/runs.py", "if _SET_RUN.run(db, rows) != len(rows):", "if _SET_RUN.run(db, rows) < 0:"),
    "overlapping-tries": (
        "scheduler/holds.py",
        "if instance.serial in self._dispatch.live.get(record.id, ()):",
        "if False:",
    ),
    "unrenewed-lease": ("remote/worker.py", "Renew(sent_at + self._lease", "Renew(sent_at + 9 * self._lease"),
    "skipped-slot": ("scheduler/dag_state.py", "dag.end_date, dag.catchup)", "dag.end_date, False)"),
    "stranded-event": ("store/assets.py", 'notices.post(db, "assets", consumers)', "pass"),
    "lost-wake-up": ("rules/admission.py", "            self.reopen(limit)\n", ""),
    "unshared-pool": ("scheduler/peers.py", 'used["pool", pool.name] += int(slots)\n', "pass\n"),
    "lost-callback": (
        "scheduler/cache.py",
        "self._callbacks.on_attempt_exit(job)",
        "self._callbacks.on_attempt_done(job)",
    ),
    "stopped-teardown": ("rules/attempts.py", "if not run.graph.tasks[instance.task_id].is_teardown:", "if True:"),
    "silent-wait": ("rules/progress.py", "run.explain(instance, held[1])", "run.explain(instance, None)"),
    "contagious-fault": (
        "scheduler/cache.py",
        "            c.working_on = run.record.id\n",
        "            c.working_on = min(c.runs)\n",
    ),
    "lost-result": (
        "scheduler/cache.py",
        "case AttemptJob(), Finish() if job.needs:",
        "case AttemptJob(), Finish() if job.needs and news.at > c.now - _SOON:",
    ),
    "hasty-takeover": ("scheduler/share.py", "for each in _PAST):", "for each in ()):"),
    "endless-handover": ("scheduler/share.py", "if self._held - due - busy or", "if self._held - due or"),
    "clear-secret": ("store/assignments.py", "return digest_of(credential.encode())", "return credential"),
}


def planted_in(bug):
    """The file's path, and its text with the bug."""
    name, right, wrong = BUGS[bug]
    path = Path(tradewind.__file__).parent / name
    text = path.read_text()
    assert text.count(right) == 1, f"{name} no longer says {right!r} once: adapt {bug} in tests/simulation/planted.py"
    return str(path), text.replace(right, wrong)


def plant(bug):
    (path, text), get_code = planted_in(bug), SourceFileLoader.get_code
    assert path not in [getattr(module, "__file__", None) for module in sys.modules.values()], "it is imported already"
    SourceFileLoader.get_code = lambda self, name: (
        compile(text, path, "exec") if self.path == path else get_code(self, name)
    )
