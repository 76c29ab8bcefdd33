"""Variables."""

import json
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType
from sqlalchemy import Connection

from tradewind.api import inputs
from tradewind.api.routing import Call, Router
from tradewind.model.dag import MAX_ID_LENGTH
from tradewind.model.errors import Invalid
from tradewind.operations import variables as operations
from tradewind.queries.listing import Search
from tradewind.queries.masking import masked_variable, unmasked_variable
from tradewind.queries.resources import VARIABLES, Variable

router = Router("/api/v2/variables")


class VariableBody(inputs.Body):
    key: Annotated[str, Meta(max_length=MAX_ID_LENGTH, pattern=r"\S")]
    value: Any
    description: str | UnsetType | None = UNSET
    team_name: str | None = None


class Variables(Struct):
    variables: list[Variable]
    total_entries: int


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _stored(db: Connection, key: str) -> Variable:
    if (variable := VARIABLES.first(db, key=key)) is None:
        raise operations.unknown(key)
    return variable


def _shown(call: Call, variable: Variable) -> Variable:
    variable.value = masked_variable(variable.key, variable.value, call.settings.core.sensitive_words)
    return variable


@router.route("GET", "", lists=VARIABLES)
def get_variables(call: Call, search: Search) -> Variables:
    with call.store.read() as db:
        page = VARIABLES.page(db, search)
    return Variables([_shown(call, variable) for variable in page.items], page.total)


@router.route("GET", "/{variable_key:path}")
def get_variable(call: Call, variable_key: str) -> Variable:
    with call.store.read() as db:
        return _shown(call, _stored(db, variable_key))


@router.route("POST", "", status=201)
def post_variable(call: Call, body: VariableBody) -> Variable:
    inputs.refuse_unsupported(body, "team_name")
    variable = Variable(body.key, _text(body.value), None if body.description is UNSET else body.description)
    with call.store.write() as db:
        operations.create(db, call.by, variable.key, variable.value, variable.description)
    return _shown(call, variable)


@router.route("PATCH", "/{variable_key:path}")
def patch_variable(call: Call, variable_key: str, body: VariableBody, update_mask: list[str] | None = None) -> Variable:
    inputs.refuse_unsupported(body, "team_name")
    if body.key != variable_key:
        raise Invalid("the key in the body differs from the one in the path: a Variable cannot be renamed")
    sent, words = inputs.changes(body, update_mask, fixed=("key",)), call.settings.core.sensitive_words
    with call.store.write() as db:
        old = _stored(db, variable_key)
        value = unmasked_variable(old.key, _text(sent["value"]), old.value, words) if "value" in sent else old.value
        variable = Variable(old.key, value, sent.get("description", old.description))
        operations.put(db, call.by, variable.key, variable.value, variable.description)
    return _shown(call, variable)


@router.route("DELETE", "/{variable_key:path}")
def delete_variable(call: Call, variable_key: str) -> None:
    with call.store.write() as db:
        if not operations.delete(db, call.by, variable_key):
            raise operations.unknown(variable_key)
