"""Users, their passwords, and the sessions that they have ended."""

import functools
import os
import re
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.config.keys import generated_secret
from tradewind.model.access import ROLES
from tradewind.model.errors import Conflict, Invalid, NotFound
from tradewind.operations.audit import Actor, record
from tradewind.store import tables as t
from tradewind.store.statements import Prepared, upsert

if TYPE_CHECKING:
    from argon2 import PasswordHasher

ADMIN = "admin"
MIN_PASSWORD, MAX_PASSWORD, MAX_NAME, MAX_ROLES = 8, 1024, 256, 200
_u = t.user.c


class User(Struct):
    username: str
    password_hash: str | None
    identity: str | None
    roles: tuple[str, ...]
    active: bool
    first_name: str
    last_name: str
    email: str
    stamp: str
    created_at: datetime


_USER = Prepared(lambda _: sa.select(*_u[User.__struct_fields__]).where(_u.username == sa.bindparam("username")))
_REVOKED = Prepared(lambda _: sa.select(t.revoked_token.c.jti).where(t.revoked_token.c.jti == sa.bindparam("jti")))


def admin_password(settings: Settings) -> str:
    return os.environ.get("TRADEWIND_ADMIN_PASSWORD") or generated_secret(settings, "admin.password", 12)


@functools.cache
def _hasher() -> "PasswordHasher":
    from argon2 import PasswordHasher

    # One of OWASP's settings for Argon2id. Unlike a smaller block, the C library hands this one back after use.
    return PasswordHasher(time_cost=1, memory_cost=46 * 1024, parallelism=1)


def hash_password(password: str) -> str:
    """Slow on purpose, as is `matches`: call neither while holding a write transaction."""
    return _hasher().hash(password)


def hash_new_password(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise Invalid(f"choose a password of {MIN_PASSWORD} to {MAX_PASSWORD} characters")
    return hash_password(password)


def matches(stored_hash: str | None, password: str) -> bool:
    from argon2.exceptions import VerificationError

    if stored_hash is None:
        hash_password(password)  # So that the time taken does not tell whether the user exists.
        return False
    try:
        return _hasher().verify(stored_hash, password)
    except VerificationError:
        return False


def find(db: Connection, username: str) -> User | None:
    return next((User(*row) for row in _USER.rows(db, username=username)), None)


def get(db: Connection, username: str) -> User:
    if user := find(db, username):
        return user
    raise NotFound(f"there is no user {username!r}: see `tradewind users list`")


def name_of(db: Connection, identity: str) -> str | None:
    name: str | None = db.scalar(sa.select(_u.username).where(_u.identity == identity))
    return name


def everyone(db: Connection) -> list[User]:
    return [User(*row) for row in db.execute(sa.select(*_u[User.__struct_fields__]).order_by(_u.username))]


def create(db: Connection, by: Actor, username: str, roles: Iterable[str], **fields: Any) -> User:
    """`fields` are any other columns of the user."""
    if ":" in _name("username", username) or "/" in username:
        raise Invalid(f"the username {username!r} cannot be sent in basic auth or a path: leave out : and /")
    if find(db, username):
        raise Conflict(f"the user {username!r} exists already: choose another name, or have that one deleted")
    row = _checked(fields | {"roles": roles}) | {"stamp": secrets.token_hex(8), "created_at": datetime.now(UTC)}
    db.execute(t.user.insert().values(username=username, **row))
    record(db, by, "create_user", username=username, roles=row["roles"])
    return get(db, username)


def update(db: Connection, by: Actor, username: str, **fields: Any) -> User:
    """A new password ends the user's sessions, and so does being deactivated."""
    user = get(db, username)
    changes = {name: value for name, value in _checked(fields).items() if value != getattr(user, name)}
    if changes.get("password_hash") and user.identity:
        raise Invalid(f"{username!r} logs in through OIDC, and has no password here: for scripts, create an API key")
    if changes:
        stamp = secrets.token_hex(8) if changes.keys() & {"password_hash", "active"} else user.stamp
        db.execute(t.user.update().where(_u.username == username).values(stamp=stamp, **changes))
        shown = {name: changes[name] for name in ("roles", "active") if name in changes}
        changed = sorted(name.removesuffix("_hash") for name in changes)
        record(db, by, "update_user", username=username, changed=changed, **shown)
    return get(db, username)


def put(db: Connection, by: Actor, username: str, hashed: str, *roles: str) -> None:
    if find(db, username):
        update(db, by, username, password_hash=hashed, roles=roles)
    else:
        create(db, by, username, roles, password_hash=hashed)


def delete(db: Connection, by: Actor, username: str) -> None:
    get(db, username)
    db.execute(t.user.delete().where(_u.username == username))
    record(db, by, "delete_user", username=username)


def _checked(fields: dict[str, Any]) -> dict[str, Any]:
    for name in ("first_name", "last_name", "email"):
        if name in fields:
            fields = fields | {name: fields[name].strip()}
            if len(fields[name]) > MAX_NAME or re.search(r"[\0-\x1f\x7f-\x9f]", fields[name]):
                raise Invalid(f"the {name} {fields[name][:80]!r} must be one line of up to {MAX_NAME} characters")
    if "roles" not in fields:
        return fields
    roles = tuple(sorted({_name("role", role) for role in fields["roles"]}))
    if len(roles) > MAX_ROLES:
        raise Invalid(f"a user may have {MAX_ROLES} roles at most: give several DAGs the same one")
    for role in roles:
        if role not in ROLES and role.capitalize() in ROLES:
            raise Invalid(f"the names of roles are case-sensitive: write {role.capitalize()}, not {role}")
    return fields | {"roles": roles}


def _name(what: str, text: str) -> str:
    if not (0 < len(text) <= MAX_NAME and text.isprintable() and text == text.strip()):
        raise Invalid(
            f"the {what} {text[:80]!r} must have 1 to {MAX_NAME} printable characters, and no space at an end"
        )
    return text


def revoke_token(db: Connection, by: Actor, jti: str, expires_at: datetime) -> None:
    db.execute(t.revoked_token.delete().where(t.revoked_token.c.expires_at < datetime.now(UTC)))
    db.execute(upsert(db, t.revoked_token), {"jti": jti, "expires_at": expires_at})
    record(db, by, "logout")


def is_revoked(db: Connection, jti: str) -> bool:
    return bool(_REVOKED.rows(db, jti=jti))
