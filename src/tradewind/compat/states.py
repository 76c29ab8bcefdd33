"""Airflow's `State`: the states of tasks and runs in one namespace."""

from tradewind.model.states import FAILURES, FINISHED, UNFINISHED_RUNS, RunState, TaskState


class State:
    NONE = None
    task_states = (None, *TaskState)
    dag_states = tuple(RunState)
    finished = FINISHED
    unfinished = frozenset(task_states) - FINISHED
    failed_states = FAILURES
    success_states = frozenset({TaskState.SUCCESS, TaskState.SKIPPED})
    unfinished_dr_states = frozenset(UNFINISHED_RUNS)
    finished_dr_states = frozenset(RunState) - unfinished_dr_states


for _state in TaskState:
    setattr(State, _state.name, _state)
