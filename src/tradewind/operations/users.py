"""Users, their passwords, and the sessions that they have ended."""

import functools
import os
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.config.keys import generated_secret
from tradewind.operations.audit import Actor, record
from tradewind.store import tables as t
from tradewind.store.statements import Prepared, upsert

if TYPE_CHECKING:
    from argon2 import PasswordHasher

ADMIN = "admin"
_u = t.user.c
_HASH = Prepared(lambda _: sa.select(_u.password_hash).where(_u.username == sa.bindparam("username")))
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


def matches(stored_hash: str | None, password: str) -> bool:
    from argon2.exceptions import VerificationError

    if stored_hash is None:
        hash_password(password)  # So that the time taken does not tell whether the user exists.
        return False
    try:
        return _hasher().verify(stored_hash, password)
    except VerificationError:
        return False


def password_hash(db: Connection, username: str) -> str | None:
    rows = _HASH.rows(db, username=username)
    return rows[0][0] if rows else None


def put(db: Connection, by: Actor, username: str, hashed: str, role: str) -> None:
    row = {"username": username, "password_hash": hashed, "role": role, "created_at": datetime.now(UTC)}
    db.execute(upsert(db, t.user, ["password_hash", "role"]), row)
    record(db, by, "set_user", username=username, role=role)


def revoke_token(db: Connection, by: Actor, jti: str, expires_at: datetime) -> None:
    db.execute(t.revoked_token.delete().where(t.revoked_token.c.expires_at < datetime.now(UTC)))
    db.execute(upsert(db, t.revoked_token), {"jti": jti, "expires_at": expires_at})
    record(db, by, "logout")


def is_revoked(db: Connection, jti: str) -> bool:
    return bool(_REVOKED.rows(db, jti=jti))
