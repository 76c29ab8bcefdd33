"""The SDK's own checks of a whole DAG, with their refusals put at a place in the spec."""

import re

from tradewind.model.dag import DagDef
from tradewind.sdk.dag import DAG
from tradewind.sdk.serialize import serialize_dag
from tradewind.sdk.timetables import schedule_of
from tradewind.specs.model import DagSpec
from tradewind.specs.problems import Place, SpecError, explained


def serialize(dag: DAG) -> DagDef:
    try:
        return serialize_dag(dag)
    except Exception as error:
        spec: DagSpec = vars(dag)["_spec"]
        located = SpecError(text := explained(error), _place(dag, spec, text))
        located.dag_ids = [dag.dag_id]
        raise located from error


def _place(dag: DAG, spec: DagSpec, message: str) -> Place:
    """That of the first task or argument that the message names."""
    try:
        schedule_of(dag.timetable)
    except Exception as error:
        if explained(error) == message:
            return spec.places.get("schedule", spec.at)
    nodes = {node.name: node for node in spec.nodes}
    words = re.findall(r"[\w.-]*\w", message.replace(f"DAG {dag.dag_id!r}", ""))
    for name in re.findall(r"(?:Task |task |\): |>> )'?([\w.-]*\w)", message):
        if node := nodes.get(name):
            return next((node.places[word] for word in words if word in node.places), node.at)
    forms = (form for word in words for form in (word.lower(), f"{word.lower()}s") if form not in ("schedule", "tasks"))
    return next((spec.places[form] for form in forms if form in spec.places), spec.places.get("schedule", spec.at))
