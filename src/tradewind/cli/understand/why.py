from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import typer

from tradewind.cli.common import shared
from tradewind.cli.common.output import printable
from tradewind.config import load_settings
from tradewind.model.errors import Invalid

if TYPE_CHECKING:
    from tradewind.insights.why import Answer

app = typer.Typer()


@app.command()
def why(
    dag_id: str,
    run: Annotated[str | None, typer.Argument(metavar="LOGICAL_DATE_OR_RUN_ID")] = None,
    task_id: Annotated[str | None, typer.Argument()] = None,
    map_index: Annotated[int | None, typer.Option(min=-1, max=2**31 - 1, help="One instance of a mapped task.")] = None,
    output: Annotated[Literal["text", "json"], typer.Option("--output", "-o", help="How to print.")] = "text",
) -> None:
    """Say why a DAG, a run or a task waits or has failed, and what would unblock it."""
    from tradewind.insights.why import Subject, explain

    if map_index is not None and task_id is None:
        raise Invalid("--map-index chooses an instance of a task: name the run and the task too")
    with shared.installation(with_dags=True) as store, store.read() as db:
        run_id = None if run is None else shared.find_run(db, dag_id, run).dag_run_id
        answer = explain(db, load_settings(), Subject(dag_id, run_id, task_id, map_index))
    print(msgspec.json.encode(answer).decode() if output == "json" else as_text(answer))


def as_text(answer: "Answer") -> str:
    lines = [f"{step.text.removesuffix('.')}." for step in answer.steps]
    for remedy in answer.remedies:
        lines += ["", f"To {remedy.effect}:", f"  {remedy.command}"]
    return "\n".join(map(printable, lines))
