"""Keys with which scripts act as a user. Only a digest of each is stored."""

import hashlib
import secrets
from datetime import UTC, datetime

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.model.errors import Invalid, NotFound
from tradewind.operations import users
from tradewind.operations.audit import Actor, record
from tradewind.store import tables as t

PREFIX = "tw_"
_k = t.api_key.c


class ApiKey(Struct):
    key_id: str
    username: str
    name: str
    created_at: datetime
    expires_at: datetime | None
    # To within an hour.
    last_used_at: datetime | None


class NewApiKey(ApiKey):
    key: str


def create(db: Connection, by: Actor, username: str, name: str, expires_at: datetime | None) -> NewApiKey:
    users.get(db, username)
    now, key_id = datetime.now(UTC), secrets.token_hex(6)
    if not (name.strip() and name.isprintable() and len(name) <= users.MAX_NAME):
        raise Invalid(f"give the key a name of up to {users.MAX_NAME} printable characters, which says what uses it")
    if expires_at and expires_at <= now:
        raise Invalid("the key would have expired already: give a time in the future, or none")
    key = f"{PREFIX}{key_id}_{secrets.token_hex(24)}"
    row = {"key_id": key_id, "username": username, "name": name, "created_at": now, "expires_at": expires_at}
    db.execute(t.api_key.insert().values(digest=_digest(key), **row))
    record(db, by, "create_api_key", key_id=key_id, username=username, name=name)
    return NewApiKey(key_id, username, name, now, expires_at, None, key)


def listed(db: Connection, **where: str) -> list[ApiKey]:
    query = sa.select(*_k[ApiKey.__struct_fields__]).filter_by(**where).order_by(_k.created_at)
    return [ApiKey(*row) for row in db.execute(query)]


def find(db: Connection, key: str) -> ApiKey | None:
    key_id = key.removeprefix(PREFIX).partition("_")[0]
    return next(iter(listed(db, key_id=key_id, digest=_digest(key))), None) if key_id.isalnum() else None


def note_use(db: Connection, key_id: str) -> None:
    db.execute(t.api_key.update().where(_k.key_id == key_id).values(last_used_at=datetime.now(UTC)))


def revoke(db: Connection, by: Actor, key_id: str, **where: str) -> None:
    if not (found := listed(db, key_id=key_id, **where)):
        raise NotFound(f"there is no API key {key_id[:15]!r}: list the keys to see their ids")
    db.execute(t.api_key.delete().where(_k.key_id == key_id))
    record(db, by, "revoke_api_key", key_id=key_id, username=found[0].username, name=found[0].name)


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
