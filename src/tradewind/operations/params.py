"""Checking what people enter against the Params that an author declared."""

from collections.abc import Sequence
from typing import Any

from tradewind.model.dag import DagDef
from tradewind.model.errors import Invalid
from tradewind.model.runs import Question
from tradewind.model.secrets import MASK


def check_conf(dag: DagDef, conf: dict[str, Any]) -> None:
    for name, param in dag.params.items():
        if name not in conf and not param.has_value:
            raise Invalid(f"param {name!r} of DAG {dag.dag_id!r} has no default: give it a value in the run's conf")
        if name not in conf and MASK in str(param.value):  # The real default holds a secret, and is not stored.
            continue
        if param.schema and (problem := _problem(conf.get(name, param.value), param.schema)):
            raise Invalid(f"param {name!r} of DAG {dag.dag_id!r} is refused: {problem}")


def check_answer(question: Question, user: str, chosen: Sequence[str], params: dict[str, Any]) -> None:
    assigned = [person.get("name") or person.get("id", "") for person in question.assigned_users]
    if assigned and not any(user in person.values() for person in question.assigned_users):
        raise Invalid(f"only {', '.join(assigned)} may answer this")
    if not chosen or not set(chosen) <= set(question.options) or (len(chosen) > 1 and not question.multiple):
        raise Invalid(f"choose {'one or more' if question.multiple else 'one'} of: {', '.join(question.options)}")
    for name, value in params.items():
        if name not in question.params:
            raise Invalid(f"there is no param {name!r} to fill in; there are: {', '.join(question.params) or 'none'}")
        if (schema := question.params[name].get("schema")) and (problem := _problem(value, schema)):
            raise Invalid(f"param {name!r} is refused: {problem}")


def _problem(value: Any, schema: dict[str, Any]) -> str | None:
    import jsonschema
    import referencing

    # An empty registry, so that a `$ref` in an author's schema cannot make the server fetch anything.
    validator = jsonschema.validators.validator_for(schema)(
        schema, format_checker=jsonschema.FormatChecker(), registry=referencing.Registry()
    )
    try:
        error = jsonschema.exceptions.best_match(validator.iter_errors(value))
    except Exception as broken:  # The schema is the author's, and may be wrong in any way.
        return f"its schema cannot be applied ({broken})"
    return str(error.message) if error else None
