"""Logging in and out."""

import contextlib
from typing import Literal
from urllib.parse import parse_qsl

import msgspec
from msgspec import Struct
from starlette.responses import Response

from tradewind.api import inputs
from tradewind.api.errors import Refused, json_reply
from tradewind.api.routing import Call, Router
from tradewind.api.sessions import COOKIE, Credential
from tradewind.model.access import Action, Role
from tradewind.model.errors import Invalid
from tradewind.operations import users
from tradewind.store.rights import Rights

router = Router(prefix="")
Ability = Literal["read_pools", "post_asset_events", "manage_resources", "manage_users"]
_ABILITIES: dict[Ability, Role] = {
    "read_pools": "Viewer", "post_asset_events": "User", "manage_resources": "Op", "manage_users": "Admin",
}  # fmt: skip
_ACTIONS: tuple[Action, ...] = ("edit", "delete")


class Credentials(Struct):
    username: str
    password: str


class Token(Struct):
    access_token: str


class DagRights(Struct):
    """For the DAGs that the user can read: `default`, and the opposite for the `exceptions`."""

    default: bool
    exceptions: list[str]


class Me(Struct):
    username: str
    display_name: str
    # The highest built-in one.
    role: Role | None
    roles: tuple[str, ...]
    has_password: bool
    can: list[Ability]
    edit_dags: DagRights
    delete_dags: DagRights


class Methods(Struct):
    password: bool
    oidc: bool
    # Whoever is logged in already.
    user: Me | None


def _verified(call: Call, body: bytes) -> users.User:
    is_form = call.request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
    if is_form and not body.lstrip().startswith(b"{"):  # `curl -d` labels JSON as a form.
        body = msgspec.json.encode(dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True)))
    given = inputs.body(body, Credentials)
    if not (given.username and given.password):
        raise Invalid("give both a username and a password")
    return call.sessions.verify(call.request, given.username, given.password)


def _me(call: Call, user: users.User) -> Me:
    rights = Rights(user.roles)
    with call.store.read() as db:
        readable, sets = rights.dags(db, "read"), [rights.dags(db, action) for action in _ACTIONS]
    return Me(
        user.username,
        f"{user.first_name} {user.last_name}".strip() or user.username,
        rights.role,
        user.roles,
        user.password_hash is not None,
        [ability for ability, role in _ABILITIES.items() if role in rights.roles],
        *(DagRights(dags.all_but, sorted(each for each in dags.ids if each in readable)) for dags in sets),
    )


@router.route("POST", "/auth/token", "/auth/token/cli", status=201, needs="public")
def log_in(call: Call, body: bytes) -> Token:
    return Token(call.sessions.token_for(_verified(call, body)))


@router.route("POST", "/auth/login", needs="public")
def log_in_browser(call: Call, body: bytes) -> Me | Response:
    user = _verified(call, body)
    return call.sessions.start_in_browser(call.request, json_reply(_me(call, user)), user)


@router.route("POST", "/auth/logout", status=204, needs="login")
@router.route("GET", "/api/v2/auth/logout", status=204, needs="login")
def log_out(call: Call) -> Response | None:
    assert call.session
    call.sessions.log_out(call.session)
    reply = Response(status_code=204)
    call.sessions.set_cookie(call.request, reply, COOKIE, "", 0)
    return reply


@router.route("GET", "/auth/me", needs="login")
def get_me(call: Call) -> Me:
    with call.store.read() as db:
        user = users.get(db, call.by.name)
    return _me(call, user)


@router.route("GET", "/auth/methods", needs="public")
def get_login_methods(call: Call) -> Methods:
    me = None
    with contextlib.suppress(Refused):
        me = get_me(call._replace(session=call.sessions.check(call.request, Credential.of(call.request))))
    return Methods(call.settings.api_auth.password_login, bool(call.settings.oidc.issuer), me)
