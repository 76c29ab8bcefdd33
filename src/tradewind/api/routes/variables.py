"""Variables."""

import json
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace
from sqlalchemy import Connection

from tradewind.api import inputs
from tradewind.api.bulk import Batch, Bulk, BulkResult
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


def _create(call: Call, db: Connection, body: VariableBody) -> Variable:
    inputs.refuse_unsupported(body, "team_name")
    variable = Variable(body.key, _text(body.value), None if body.description is UNSET else body.description)
    operations.create(db, call.by, variable.key, variable.value, variable.description)
    return variable


def _update(call: Call, db: Connection, body: VariableBody, mask: list[str] | None) -> Variable:
    inputs.refuse_unsupported(body, "team_name")
    sent, words = inputs.changes(body, mask, fixed=("key",)), call.settings.core.sensitive_words
    old = _stored(db, body.key)
    value = unmasked_variable(old.key, _text(sent["value"]), old.value, words) if "value" in sent else old.value
    variable = Variable(old.key, value, sent.get("description", old.description))
    operations.put(db, call.by, variable.key, variable.value, variable.description)
    return variable


class _Variables(Batch[VariableBody]):
    def find(self, db: Connection, entity: VariableBody | str) -> list[str]:
        return [_stored(db, entity if isinstance(entity, str) else entity.key).key]

    def create(self, db: Connection, entity: VariableBody, *, overwrite: bool) -> None:
        if overwrite:
            _update(self.call, db, replace(entity, description=entity.description or None), None)
        else:
            _create(self.call, db, entity)

    def update(self, db: Connection, entities: list[VariableBody], mask: list[str] | None) -> None:
        for entity in entities:
            _update(self.call, db, entity, mask)

    def delete(self, db: Connection, entities: list[VariableBody | str]) -> None:
        for entity in entities:
            operations.delete(db, self.call.by, *self.find(db, entity))


@router.route("POST", "", status=201)
def post_variable(call: Call, body: VariableBody) -> Variable:
    with call.store.write() as db:
        return _shown(call, _create(call, db, body))


@router.route("PATCH", "")
def bulk_variables(call: Call, body: Bulk[VariableBody]) -> BulkResult:
    return _Variables(call).apply(body)


@router.route("PATCH", "/{variable_key:path}")
def patch_variable(call: Call, variable_key: str, body: VariableBody, update_mask: list[str] | None = None) -> Variable:
    if body.key != variable_key:
        raise Invalid("the key in the body differs from the one in the path: a Variable cannot be renamed")
    with call.store.write() as db:
        return _shown(call, _update(call, db, body, update_mask))


@router.route("DELETE", "/{variable_key:path}")
def delete_variable(call: Call, variable_key: str) -> None:
    with call.store.write() as db:
        if not operations.delete(db, call.by, variable_key):
            raise operations.unknown(variable_key)
