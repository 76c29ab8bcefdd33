"""Logging in, and telling whose credential a request carries: a token, a cookie, an API key, or basic auth."""

import base64
import ipaddress
import math
import secrets
import time
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

import jwt
from starlette.requests import Request
from starlette.responses import Response

from tradewind.api.errors import Refused
from tradewind.config import Settings
from tradewind.config.keys import jwt_secret
from tradewind.operations import api_keys, logins, users
from tradewind.operations.audit import Actor, record
from tradewind.store.database import Store

# How long a credential is trusted without asking the database, and so how late another process may notice a logout.
RECHECK_SECONDS = 5
COOKIE = "tradewind_session"
# Tells a browser that has logged in before from a guesser at the same address.
DEVICE_COOKIE = "tradewind_device"
_REMEMBERED = 10_000
_ALGORITHM = "HS256"
_LOG_IN = "POST a username and password to /auth/token, and send the token as `Authorization: Bearer TOKEN`"


class Throttled(Refused):
    def __init__(self, seconds: int) -> None:
        super().__init__(429, f"too many logins have failed: try again in {seconds} seconds")
        self.seconds = seconds


class Session(NamedTuple):
    user: str
    id: str
    expires: float
    roles: tuple[str, ...]
    kind: Literal["token", "api_key", "basic"] = "token"


class Credential(NamedTuple):
    scheme: str
    secret: str
    # Of a password, which is remembered for one address alone: a guesser who is made to wait must learn nothing.
    address: str = ""

    @classmethod
    def of(cls, request: Request) -> "Credential":
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        scheme = scheme.lower()
        if scheme == "bearer":
            return cls(scheme, secret.strip())
        if scheme == "basic" and request.scope["path"].startswith("/api/v1/"):
            return cls(scheme, secret.strip(), _address(request))
        # Any other scheme may be meant for a proxy in front.
        return cls("cookie", request.cookies.get(COOKIE, ""))


class Sessions:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._trusted: dict[Credential, tuple[Session, float]] = {}
        # The password hash that each basic credential was found to match, so that a script pays for Argon2 once.
        self._verified: dict[Credential, str | None] = {}

    def sign(self, purpose: str, seconds: float, **claims: Any) -> str:
        now = int(time.time())
        claims |= {"aud": f"tradewind-{purpose}", "jti": secrets.token_hex(16), "iat": now, "exp": now + int(seconds)}
        return jwt.encode(claims, signing_key(jwt_secret(self._settings)), _ALGORITHM)

    def claims(self, purpose: str, token: str) -> dict[str, Any]:
        # The key is read each time, so that a rotation needs no restart. Another server's clock may be ahead.
        key = signing_key(jwt_secret(self._settings))
        return jwt.decode(token, key, [_ALGORITHM], {"verify_iat": False}, audience=f"tradewind-{purpose}")

    def token_for(self, user: users.User) -> str:
        return self.sign("api", self._settings.api_auth.jwt_expiration_time, sub=user.username, stamp=user.stamp)

    def set_cookie(self, request: Request, reply: Response, name: str, value: str, seconds: float) -> None:
        public = urlsplit(self._settings.base_url)
        is_public = request.headers.get("host", "").lower() == public.netloc.lower()
        secure = request.scope["scheme"] == "https" or (public.scheme == "https" and is_public)
        reply.set_cookie(name, value, int(seconds), path=public.path or "/", secure=secure, httponly=True)

    def start_in_browser(self, request: Request, reply: Response, user: users.User) -> Response:
        self.set_cookie(request, reply, COOKIE, self.token_for(user), self._settings.api_auth.jwt_expiration_time)
        if user.password_hash:
            seconds = logins.KNOWN_FOR.total_seconds()
            self.set_cookie(request, reply, DEVICE_COOKIE, self.sign("device", seconds, sub=user.username), seconds)
        return reply

    def verify(self, request: Request, username: str, password: str) -> users.User:
        """The user whose password this is. Every outcome is counted and audited."""
        if not self._settings.api_auth.password_login:
            raise Refused(403, "[api_auth] password_login is off: log in through OIDC, or use an API key")
        address, device = _address(request), self._device(request, username)
        origin = device or _network(address)
        with self._store.read() as db:
            user, wait = users.find(db, username), logins.wait(db, username, origin, known=bool(device))
        if seconds := math.ceil(wait):
            raise Throttled(seconds)
        good = users.matches(user.password_hash if user else None, password) and user is not None and user.active
        with self._store.write() as db:
            logins.note(db, username, origin, succeeded=good)
            if user:
                record(db, Actor(username, "rest_api"), "login" if good else "login_failed", address=address)
        if not (user and good):
            raise Refused(401, "the username or the password is wrong")
        return user

    def _device(self, request: Request, username: str) -> str | None:
        try:
            claims = self.claims("device", request.cookies.get(DEVICE_COOKIE, ""))
        except jwt.InvalidTokenError:
            return None
        return f"device {claims['jti']}" if claims["sub"] == username else None

    def log_out(self, session: Session) -> None:
        if session.kind != "token":
            raise Refused(400, "only a login can be ended: an API key is revoked at /auth/keys")
        with self._store.write() as db:
            by, expires_at = Actor(session.user, "rest_api"), datetime.fromtimestamp(session.expires, UTC)
            users.revoke_token(db, by, session.id, expires_at)
        self.forget()

    def forget(self) -> None:
        """After a change to who may do what. A check that is under way writes into the old dictionary."""
        self._trusted = {}

    def remembered(self, credential: Credential) -> Session | None:
        """Without I/O: the session of a credential that was checked a moment ago."""
        session, until = self._trusted.get(credential, (None, 0))
        return session if time.time() < until else None

    def check(self, request: Request, credential: Credential) -> Session:
        trusted = self._trusted
        if not credential.secret:
            raise Refused(401, f"this needs a login: {_LOG_IN}")
        if credential.scheme == "basic":
            session = self._of_basic(request, credential)
        elif credential.secret.startswith(api_keys.PREFIX):
            session = self._of_key(credential.secret)
        else:
            session = self._of_token(credential)
        if len(trusted) >= _REMEMBERED:
            trusted.clear()
        trusted[credential] = session, min(session.expires, time.time() + RECHECK_SECONDS)
        return session

    def _of_token(self, credential: Credential) -> Session:
        try:
            claims = self.claims("api", credential.secret)
        except jwt.ExpiredSignatureError:
            raise Refused(401, f"the token has expired: {_LOG_IN}") from None
        except jwt.InvalidTokenError:
            status = 401 if credential.scheme == "cookie" else 403
            raise Refused(status, f"this installation did not issue the token, or has a new key: {_LOG_IN}") from None
        with self._store.read() as db:
            user = users.find(db, claims["sub"])
            if user is None or claims["stamp"] != user.stamp or users.is_revoked(db, claims["jti"]):
                raise Refused(401, f"a logout or a change to the user has ended this session: {_LOG_IN}")
        return Session(user.username, claims["jti"], claims["exp"], user.roles)

    def _of_key(self, secret: str) -> Session:
        now = datetime.now(UTC)
        with self._store.read() as db:
            key = api_keys.find(db, secret)
            user = users.find(db, key.username) if key else None
        if not (key and user and user.active) or (key.expires_at and key.expires_at <= now):
            raise Refused(401, "this API key is wrong, has expired or was revoked: create another")
        if user.identity:
            self._require_recent_login(user)
        if not key.last_used_at or now - key.last_used_at > timedelta(hours=1):
            with self._store.write() as db:
                api_keys.note_use(db, key.key_id)
        expires = key.expires_at.timestamp() if key.expires_at else math.inf
        return Session(user.username, key.key_id, expires, user.roles, "api_key")

    def _require_recent_login(self, user: users.User) -> None:
        """A provider does not tell us who has left, so its word lasts no longer for a key than for a login."""
        lifetime = timedelta(seconds=self._settings.api_auth.jwt_expiration_time)
        with self._store.read() as db:
            if logins.has_succeeded(db, user.username, logins.PROVIDER, lifetime):
                return
        raise Refused(
            401,
            f"this API key rests until {user.username} logs in again at {self._settings.base_url}, through OIDC: "
            "for a script that runs unattended, have an Admin create a user of its own",
        )

    def _of_basic(self, request: Request, credential: Credential) -> Session:
        try:
            username, password = base64.b64decode(credential.secret).decode().replace("\0", "\ufffd").split(":", 1)
        except ValueError:
            raise Refused(401, "basic auth takes USERNAME:PASSWORD, in UTF-8 and then base64") from None
        with self._store.read() as db:
            user, wait = users.find(db, username), logins.wait(db, username, _network(credential.address))
        if wait or not (user and user.active and self._verified.get(credential, "") == user.password_hash):
            user = self.verify(request, username, password)
            if len(self._verified) >= _REMEMBERED:
                self._verified.clear()
            self._verified[credential] = user.password_hash
        return Session(user.username, "", math.inf, user.roles, "basic")


def signing_key(secret: str) -> jwt.PyJWK:
    return jwt.PyJWK({"kty": "oct", "k": base64.urlsafe_b64encode(secret.encode()).decode()}, _ALGORITHM)


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _network(address: str) -> str:
    """Whoever has one IPv6 address has its whole /64."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
