"""The bulk form of PATCH: a list of actions, each of which is done whole or not at all."""

from collections.abc import Sequence
from typing import Any, Generic, Literal, TypeVar

from msgspec import UNSET, Struct, UnsetType
from sqlalchemy import Connection

from tradewind.api.errors import Malformed, Refused, status_of
from tradewind.api.inputs import Body
from tradewind.api.routing import Call
from tradewind.model.errors import Conflict, Invalid, NotFound

E = TypeVar("E")
# A request is one transaction, which on SQLite keeps the scheduler waiting.
MAX_ENTITIES = 10_000


class Create(Body, Generic[E], tag_field="action", tag="create"):
    entities: list[E]
    action_on_existence: Literal["fail", "skip", "overwrite"] = "fail"


class Update(Body, Generic[E], tag_field="action", tag="update"):
    entities: list[E]
    update_mask: list[str] | None = None
    action_on_non_existence: Literal["fail", "skip"] = "fail"


class Delete(Body, Generic[E], tag_field="action", tag="delete"):
    entities: list[str | E]
    action_on_non_existence: Literal["fail", "skip"] = "fail"


class Bulk(Body, Generic[E]):
    actions: list[Create[E] | Update[E] | Delete[E]]


class ActionError(Struct):
    error: str
    status_code: int


class ActionResult(Struct):
    success: list[str] = []
    errors: list[ActionError] = []


class BulkResult(Struct):
    create: ActionResult | UnsetType = UNSET
    update: ActionResult | UnsetType = UNSET
    delete: ActionResult | UnsetType = UNSET


class Batch(Generic[E]):
    """What the actions mean for one kind of thing."""

    def __init__(self, call: Call) -> None:
        self.call = call

    def find(self, db: Connection, entity: E | str) -> list[str]:
        """The names of what it stands for. Raises `NotFound` if that is nothing."""
        raise NotImplementedError

    def create(self, db: Connection, entity: E, *, overwrite: bool) -> None:
        raise Refused(405, "these cannot be created in bulk: use the actions that change what exists")

    def update(self, db: Connection, entities: list[E], mask: list[str] | None) -> None:
        raise NotImplementedError

    def delete(self, db: Connection, entities: list[E | str]) -> None:
        raise Refused(405, "these cannot be deleted in bulk: delete them one at a time")

    def apply(self, body: Bulk[E]) -> BulkResult:
        if sum(len(action.entities) or 1 for action in body.actions) > MAX_ENTITIES:
            raise Refused(413, f"a request may have {MAX_ENTITIES} entities at most: send the rest separately")
        results: dict[Any, ActionResult] = {}
        with self.call.store.write() as db:
            for action in body.actions:
                result = results.setdefault(action.__struct_config__.tag, ActionResult())
                db.exec_driver_sql("SAVEPOINT bulk")
                try:
                    result.success += self._add(db, action) if isinstance(action, Create) else self._change(db, action)
                except (Invalid, NotFound, Conflict, Malformed, Refused) as error:
                    db.exec_driver_sql("ROLLBACK TO bulk")
                    result.errors.append(ActionError(str(error), status_of(error)))
                db.exec_driver_sql("RELEASE bulk")
        return BulkResult(**results)

    def _add(self, db: Connection, action: Create[E]) -> list[str]:
        names = []
        for entity in action.entities:
            known = [] if action.action_on_existence == "fail" else self._existing(db, [entity], "skip")[1]
            if not known or action.action_on_existence == "overwrite":
                self.create(db, entity, overwrite=bool(known))
                names += known[0] if known else self.find(db, entity)
        return names

    def _change(self, db: Connection, action: Update[E] | Delete[E]) -> list[str]:
        entities, names = self._existing(db, action.entities, action.action_on_non_existence)
        if isinstance(action, Update):
            self.update(db, entities, action.update_mask)
        else:
            self.delete(db, list({tuple(own): entity for entity, own in zip(entities, names, strict=True)}.values()))
        return list(dict.fromkeys(name for own in names for name in own))

    def _existing(self, db: Connection, entities: Sequence[Any], if_missing: str) -> tuple[list[Any], list[list[str]]]:
        found, names = [], []
        for entity in entities:
            try:
                names.append(self.find(db, entity))
                found.append(entity)
            except NotFound:
                if if_missing == "fail":
                    raise
        return found, names
