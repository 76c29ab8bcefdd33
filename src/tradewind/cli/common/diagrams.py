"""Graphs in Graphviz's DOT language."""

import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from tradewind.cli.common import files
from tradewind.cli.common.output import printable
from tradewind.model.errors import Invalid

if TYPE_CHECKING:
    from tradewind.model.dag import DagDef

_COLOURS = {"success": "palegreen", "failed": "tomato", "upstream_failed": "orange", "skipped": "pink"}


def _quoted(text: str) -> str:
    return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"') + '"'


def digraph(name: str, edges: Iterable[tuple[str, str, str]], nodes: Iterable[str] = ()) -> str:
    arrows = [
        f"{_quoted(a)} -> {_quoted(b)}" + f" [label={_quoted(text)}]" * bool(text) for a, b, text in sorted(edges)
    ]
    lines = [f"graph [label={_quoted(name)} labelloc=t rankdir=LR]", "node [shape=box]", *nodes, *arrows]
    return "\n\t".join([f"digraph {_quoted(name)} {{", *lines]) + "\n}\n"


def of_dag(dag: "DagDef", states: Mapping[str, str | None] | None = None) -> str:
    def members(group_id: str | None) -> Iterator[str]:
        for task in (task for task in dag.tasks if task.group_id == group_id):
            colour = _COLOURS.get((states or {}).get(task.task_id) or "", "white")
            yield f"{_quoted(task.task_id)} [style=filled fillcolor={colour}]"
        for group in (group for group in dag.groups if group.parent_id == group_id):
            yield f"subgraph {_quoted(f'cluster_{group.group_id}')} {{ label={_quoted(group.group_id)}"
            yield from (f"\t{line}" for line in members(group.group_id))
            yield "}"

    labels = {(a, b): text for a, b, text in dag.labels}
    edges = [(a, task.task_id, labels.get((a, task.task_id), "")) for task in dag.tasks for a in task.upstream]
    return digraph(dag.dag_id, edges, members(None))


def put_out(dot: str, save: Path | None) -> None:
    """A file's name gives its format. Any but .dot and .gv needs Graphviz."""
    if save is None:
        print(dot, end="")
    elif save.suffix in ("", ".dot", ".gv"):
        files.write(str(save), dot, "the graph")
    else:
        try:
            done = subprocess.run(["dot", f"-T{save.suffix[1:]}", f"-o{save}"], input=dot.encode())
        except FileNotFoundError:
            raise Invalid(f"a {save.suffix} file needs Graphviz's `dot`: install it, or save a .dot file") from None
        if done.returncode:
            raise Invalid(f"Graphviz could not write {save}")
