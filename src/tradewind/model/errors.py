"""Refusals that every interface reports alike: REST as a status, the CLI as a message, a task as an exception."""


class TradewindError(Exception):
    """Something the user can put right. The message names the cause and the remedy."""


class Invalid(TradewindError):
    """The request or setting makes no sense as given."""


class NotFound(TradewindError):
    """The thing named does not exist."""


class Conflict(TradewindError):
    """The request clashes with what exists, or with what happened meanwhile."""


def unknown_dag(dag_id: str) -> NotFound:
    return NotFound(f"there is no DAG {dag_id!r}: see `tradewind dags list` and `tradewind dags list-import-errors`")


def unknown_run(dag_id: str, run_id: str) -> NotFound:
    return NotFound(f"there is no run {run_id!r} of a DAG {dag_id!r}: see `tradewind dags list-runs {dag_id}`")


def unknown_task(dag_id: str, task_id: str) -> NotFound:
    return NotFound(f"DAG {dag_id!r} has no task {task_id!r}: see `tradewind tasks list {dag_id}`")


def unknown_try(task_id: str, number: int) -> NotFound:
    return NotFound(f"the task {task_id!r} has had no try {number}: list its tries to see which it has had")
