"""The incremental rules must agree with a recount of everything, on any graph and in any order of events."""

import copy
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rules.naive import NaiveRun
from tests.support.simulation import dag, task
from tradewind.model.dag import FixedLength, GroupDef, OutputLength
from tradewind.model.runs import Failed, Skipped, Succeeded
from tradewind.model.states import RunState, RunType, TaskState, TriggerRule
from tradewind.rules import attempts, mapping, progress
from tradewind.rules.graph import Graph
from tradewind.rules.state import Run, RunRecord

NOW = datetime(2024, 1, 1, tzinfo=UTC)
RULES = [TriggerRule.ALL_SUCCESS] * 4 + [rule for rule in TriggerRule if rule != TriggerRule.ALL_DONE_SETUP_SUCCESS]


@st.composite
def dags(draw):
    names = [f"t{n}" for n in range(draw(st.integers(2, 8)))]
    first, size = draw(st.integers(0, len(names))), draw(st.integers(0, 4))
    grouped = names[first : first + size]

    def length(sources):
        return draw(st.sampled_from([*map(OutputLength, sources * 2), FixedLength(0), FixedLength(2), FixedLength(3)]))

    group = GroupDef(group_id="g", length=length(names[:first]))
    tasks = []
    for n, name in enumerate(names):
        upstream = draw(st.sets(st.sampled_from(names[:n]), max_size=3)) if n else set()
        role = draw(st.sampled_from(["work"] * 4 + ["setup"] + ["teardown"] * bool(n)))
        options = {"is_setup": role == "setup", "trigger_rule": draw(st.sampled_from(RULES))}
        if role == "teardown":
            upstream |= {other.task_id for other in tasks if other.is_setup and draw(st.booleans())}
            options |= {"trigger_rule": TriggerRule.ALL_DONE_SETUP_SUCCESS, "is_teardown": True}
            options["on_failure_fail_dagrun"] = draw(st.booleans())
        if name in grouped:
            options["group_id"] = "g"
        elif draw(st.integers(0, 2)) == 0:
            options["length"] = length(names[:n])
            upstream |= {options["length"].task_id} if isinstance(options["length"], OutputLength) else set()
        tasks.append(task(name, *sorted(upstream), **options))
    return dag("random", *tasks, groups=(group,))


def advance(run):
    progress.advance(run, NOW)
    for instance in run.open_instances():
        if instance.state is TaskState.SCHEDULED:
            attempts.launch(run, instance, NOW)


def finish(data, run, naive, instance):
    key, children = (instance.task_id, instance.map_index), run.graph.downstream[instance.task_id]
    state = data.draw(st.sampled_from(["success"] * 4 + ["failed", "skipped"]))
    length = data.draw(st.sampled_from([2, 3, 1, 0, None]))
    skips = (data.draw(st.sampled_from(children)),) if children and data.draw(st.integers(0, 5)) == 5 else ()
    outcome = {
        "success": Succeeded(result_length=length, skips=skips),
        "failed": Failed(error="no"),
        "skipped": Skipped(),
    }
    attempts.finish(run, instance, outcome[state], NOW)
    naive.states[key[0]][key[1]], naive.lengths[key], naive.skips[key] = state, length, skips


def clear(data, run, naive):
    """Like the operation, it leaves the scheduler to load the run anew."""
    start = data.draw(st.sampled_from(list(run.instances.values())))
    below = run.graph.reach([start.task_id], "downstream") if data.draw(st.booleans()) else ()
    for instance in [start, *(other for other in run.instances.values() if other.task_id in below)]:
        attempts.reset(run, instance, NOW)
        naive.states[instance.task_id][instance.map_index] = None
    run.record.state = RunState.RUNNING
    run = Run(run.record, run.graph, [copy.copy(instance) for instance in run.instances.values()])
    mapping.populate(run, NOW)
    naive.recount_fixed()
    return run


@settings(max_examples=max(400, settings.default.max_examples))
@given(dags(), st.data())
def test_rules_agree_with_a_recount_and_leave_no_run_stuck(definition, data):
    record = RunRecord(dag_id="random", run_id="r", run_type=RunType.MANUAL, run_after=NOW, state=RunState.RUNNING)
    run, naive, clears = Run(record, Graph(definition), []), NaiveRun(definition), data.draw(st.integers(0, 3))
    mapping.populate(run, NOW)
    while True:
        advance(run)
        naive.advance()
        assert {(i.task_id, i.map_index): i.state for i in run.instances.values()} == naive.flat()
        assert record.state == naive.outcome()
        running = [instance for instance in run.instances.values() if instance.state is TaskState.RUNNING]
        assert bool(running) == (record.state is RunState.RUNNING)
        if clears and (not running or data.draw(st.integers(0, 4)) == 4):
            run, clears = clear(data, run, naive), clears - 1
        elif running:
            finish(data, run, naive, data.draw(st.sampled_from(running)))
        else:
            return
