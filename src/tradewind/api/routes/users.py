"""Users, their passwords and their API keys."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType
from starlette.responses import Response

from tradewind.api import inputs
from tradewind.api.errors import Refused
from tradewind.api.routing import Call, Router
from tradewind.model.errors import Conflict
from tradewind.operations import api_keys, logins, users
from tradewind.operations.api_keys import ApiKey

router = Router("/auth")


class User(Struct):
    username: str
    roles: tuple[str, ...]
    active: bool
    first_name: str
    last_name: str
    email: str
    created_at: datetime
    oidc: bool


class Users(Struct):
    users: list[User]
    total_entries: int


class UserPatch(inputs.Body, kw_only=True):
    password: str | UnsetType = UNSET
    roles: list[str] | UnsetType = UNSET
    active: bool | UnsetType = UNSET
    first_name: str | UnsetType = UNSET
    last_name: str | UnsetType = UNSET
    email: str | UnsetType = UNSET


class NewUser(UserPatch, kw_only=True):
    """Without a password, the user can act only through API keys."""

    username: str
    roles: list[str]


class PasswordChange(inputs.Body):
    current_password: str
    new_password: str


class KeyBody(inputs.Body):
    name: str
    expires_at: inputs.AwareMoment | None = None
    # An Admin may name another user.
    username: str | None = None


class Keys(Struct):
    api_keys: list[ApiKey]
    total_entries: int


def _shown(user: users.User) -> User:
    return msgspec.convert(msgspec.structs.asdict(user) | {"oidc": user.identity is not None}, User, strict=False)


def _fields(body: UserPatch) -> dict[str, Any]:
    fields = inputs.changes(body, None)
    if "password" in fields:
        fields["password_hash"] = users.hash_new_password(fields.pop("password"))
    return fields


def _whose(call: Call) -> dict[str, str]:
    return {} if call.rights.role == "Admin" else {"username": call.by.name}


@router.route("GET", "/users", needs="Admin")
def get_users(call: Call) -> Users:
    with call.store.read() as db:
        found = users.everyone(db)
    return Users(list(map(_shown, found)), len(found))


@router.route("POST", "/users", status=201, needs="Admin")
def create_user(call: Call, body: NewUser) -> User:
    fields = _fields(body)
    with call.store.write() as db:
        return _shown(users.create(db, call.by, **fields))


@router.route("PATCH", "/users/{username}", needs="Admin")
def patch_user(call: Call, username: str, body: UserPatch) -> User:
    fields = _fields(body)
    with call.store.write() as db:
        user = users.update(db, call.by, username, **fields)
        if username == call.by.name and not (user.active and "Admin" in user.roles):
            raise Conflict("this would lock you out: have another Admin do it")
        if body.password:
            logins.forgive(db, username)
    call.sessions.forget()
    return _shown(user)


@router.route("DELETE", "/users/{username}", needs="Admin")
def delete_user(call: Call, username: str) -> None:
    if username == call.by.name:
        raise Conflict("this would lock you out: have another Admin do it")
    with call.store.write() as db:
        users.delete(db, call.by, username)
    call.sessions.forget()


@router.route("POST", "/password", status=204, needs="login")
def change_password(call: Call, body: PasswordChange) -> Response | None:
    """Ends all of the user's sessions, and starts a new one in this browser."""
    hashed = users.hash_new_password(body.new_password)
    try:
        call.sessions.verify(call.request, call.by.name, body.current_password)
    except Refused as error:
        raise Refused(400, "the current password is wrong") if error.status == 401 else error from None
    with call.store.write() as db:
        user = users.update(db, call.by, call.by.name, password_hash=hashed)
    call.sessions.forget()
    return call.sessions.start_in_browser(call.request, Response(status_code=204), user)


@router.route("GET", "/keys", needs="login")
def get_api_keys(call: Call) -> Keys:
    """The caller's own or, for an Admin, everyone's."""
    with call.store.read() as db:
        found = api_keys.listed(db, **_whose(call))
    return Keys(found, len(found))


@router.route("POST", "/keys", status=201, needs="login")
def create_api_key(call: Call, body: KeyBody) -> api_keys.NewApiKey:
    """The reply is the only place where the key is ever shown."""
    username = body.username or call.by.name
    if call.session and call.session.kind == "api_key":
        raise Refused(403, "an API key cannot create another, which would outlive it: log in first")
    if username != call.by.name and call.rights.role != "Admin":
        raise call.rights.refusal("create a key for another user", "it")
    with call.store.write() as db:
        return api_keys.create(db, call.by, username, body.name, body.expires_at)


@router.route("DELETE", "/keys/{key_id}", needs="login")
def revoke_api_key(call: Call, key_id: str) -> None:
    with call.store.write() as db:
        api_keys.revoke(db, call.by, key_id, **_whose(call))
    call.sessions.forget()
