"""Logging in, and telling whose token a request carries."""

import base64
import hashlib
import secrets
import time
from datetime import UTC, datetime
from typing import NamedTuple

import jwt

from tradewind.api.errors import Refused
from tradewind.config import Settings
from tradewind.config.keys import jwt_secret
from tradewind.operations import users
from tradewind.operations.audit import Actor
from tradewind.store.database import Store

# How long a token is trusted without asking the database, and so how late another process may notice a logout.
RECHECK_SECONDS = 5
_REMEMBERED_TOKENS = 10_000
_ALGORITHM = "HS256"
_AUDIENCE = "tradewind-api"
_LOG_IN = "POST a username and password to /auth/token, and send the token as `Authorization: Bearer TOKEN`"


class Session(NamedTuple):
    user: str
    id: str
    expires: float


class Sessions:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._store, self._lifetime = store, settings.api_auth.jwt_expiration_time
        self._key = signing_key(jwt_secret(settings))
        self._trusted: dict[str, tuple[Session, float]] = {}
        self._ended: dict[str, float] = {}

    def log_in(self, username: str, password: str) -> str:
        with self._store.read() as db:
            hashed = users.password_hash(db, username)
        if not users.matches(hashed, password) or hashed is None:
            raise Refused(401, "the username or the password is wrong")
        now = int(time.time())
        claims = {"sub": username, "jti": secrets.token_hex(16), "iat": now, "exp": now + self._lifetime}
        return jwt.encode(claims | {"aud": _AUDIENCE, "pwd": _fingerprint(hashed)}, self._key, _ALGORITHM)

    def log_out(self, session: Session) -> None:
        with self._store.write() as db:
            by, expires_at = Actor(session.user, "rest_api"), datetime.fromtimestamp(session.expires, UTC)
            users.revoke_token(db, by, session.id, expires_at)
        self._ended[session.id] = session.expires
        for ended, expires in list(self._ended.items()):
            if expires < time.time():
                self._ended.pop(ended, None)

    def remembered(self, authorization: str) -> Session | None:
        """Without I/O: the session of a token that was checked a moment ago."""
        session, until = self._trusted.get(authorization, (None, 0))
        return session if session and time.time() < until and session.id not in self._ended else None

    def check(self, authorization: str) -> Session:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token:
            raise Refused(401, f"this needs a login: {_LOG_IN}")
        try:
            claims = jwt.decode(token.strip(), self._key, [_ALGORITHM], audience=_AUDIENCE)
        except jwt.ExpiredSignatureError:
            raise Refused(401, f"the token has expired: {_LOG_IN}") from None
        except jwt.InvalidTokenError:
            raise Refused(403, f"this installation did not issue the token: {_LOG_IN}") from None
        session = Session(claims["sub"], claims["jti"], claims["exp"])
        with self._store.read() as db:
            hashed = users.password_hash(db, session.user)
            if hashed is None or claims["pwd"] != _fingerprint(hashed) or users.is_revoked(db, session.id):
                raise Refused(401, f"a logout or a new password has ended this session: {_LOG_IN}")
        if len(self._trusted) >= _REMEMBERED_TOKENS:
            self._trusted.clear()
        self._trusted[authorization] = session, min(session.expires, time.time() + RECHECK_SECONDS)
        return session


def signing_key(secret: str) -> jwt.PyJWK:
    return jwt.PyJWK({"kty": "oct", "k": base64.urlsafe_b64encode(secret.encode()).decode()}, _ALGORITHM)


def _fingerprint(password_hash: str) -> str:
    """Changes with the password. The hash's salt is secret, so this tells nothing about either."""
    return hashlib.blake2b(password_hash.encode(), digest_size=8).hexdigest()
