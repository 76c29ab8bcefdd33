"""Logging in through an identity provider. A browser follows these routes, so a failure leads to the login page."""

import contextlib
import secrets
from typing import Any
from urllib.parse import urlencode

import jwt
from starlette.responses import RedirectResponse, Response

from tradewind.api.errors import Refused
from tradewind.api.routing import Call, Router
from tradewind.config.serving import role_mapping
from tradewind.model.errors import Conflict, Invalid, NotFound
from tradewind.operations import logins, users
from tradewind.operations.audit import Actor, record

router = Router("/auth/oidc")
_FLOW_COOKIE, _FLOW_SECONDS, _LONGEST_PATH = "tradewind_oidc", 900, 2000


def _require_oidc(call: Call) -> None:
    if not call.settings.oidc.issuer:
        raise NotFound("OIDC is off: set [oidc] issuer, as docs/access.md describes")


def _failure(call: Call, error: Exception) -> Response:
    return RedirectResponse(f"{call.settings.base_url}/login?{urlencode({'error': str(error)})}", 303)


@router.route("GET", "/login", status=303, needs="public")
async def begin_oidc_login(call: Call, next: str = "/") -> Response:
    """`next` is the path to come back to."""
    _require_oidc(call)
    from tradewind.api.access import oidc

    try:
        address, flow = await oidc.begin(call.settings)
    except Refused as error:
        return _failure(call, error)
    path = next if next.startswith("/") and len(next.encode()) <= _LONGEST_PATH else "/"
    reply, token = RedirectResponse(address, 303), call.sessions.sign("oidc", _FLOW_SECONDS, next=path, **flow)
    call.sessions.set_cookie(call.request, reply, _FLOW_COOKIE, token, _FLOW_SECONDS)
    return reply


@router.route("GET", "/callback", status=303, needs="public")
async def finish_oidc_login(call: Call, state: str = "", code: str = "", error: str = "") -> Response:
    _require_oidc(call)
    from tradewind.api.access import oidc

    settings = call.settings
    try:
        flow = _flow(call, state)
        if error or not code:
            raise Refused(403, f"the identity provider refused the login ({error[:100] or 'no code'})")
        claims = await oidc.finish(settings, code, flow)
        name, groups = (oidc.claim(claims, each) for each in (settings.oidc.username_claim, settings.oidc.groups_claim))
        user = await call.run(_admit, call, claims, name, groups, writes=True)
        reply = call.sessions.start_in_browser(
            call.request, RedirectResponse(settings.base_url + flow["next"], 303), user
        )
    except (Refused, Invalid, Conflict) as refusal:
        reply = _failure(call, refusal)
    call.sessions.set_cookie(call.request, reply, _FLOW_COOKIE, "", 0)
    return reply


def _flow(call: Call, state: str) -> dict[str, Any]:
    with contextlib.suppress(jwt.InvalidTokenError):
        flow = call.sessions.claims("oidc", call.request.cookies.get(_FLOW_COOKIE, ""))
        if secrets.compare_digest(flow["state"].encode(), state.encode()):
            return flow
    raise Refused(400, f"this login took too long, or began elsewhere: start again at {call.settings.base_url}")


def _admit(call: Call, claims: dict[str, Any], name: Any, groups: Any) -> users.User:
    """A user is known by issuer and subject. A name, which people may choose, never leads to another's account."""
    oidc, mapping = call.settings.oidc, role_mapping(call.settings)
    if not isinstance(name, str):
        raise Invalid(f"the identity provider sent no {oidc.username_claim}: set [oidc] username_claim or scopes")
    groups = groups if isinstance(groups, list) else [groups]
    fields: dict[str, Any] = {"roles": {role for group in ["*", *groups] for role in mapping.get(str(group), ())}}
    for field, claim in {"first_name": "given_name", "last_name": "family_name", "email": "email"}.items():
        fields[field] = "".join(filter(str.isprintable, str(claims.get(claim) or "")))[: users.MAX_NAME].strip()
    identity = f"{oidc.issuer.rstrip('/')} {claims['sub']}"
    with call.store.write() as db:
        if known := users.name_of(db, identity):
            user = users.update(db, Actor(known, "rest_api"), known, **fields)  # Even to no role, which stops API keys.
        elif fields["roles"]:
            user = users.create(db, Actor(name, "rest_api"), name, identity=identity, **fields)
        if admitted := fields["roles"] and user.active:
            logins.note(db, user.username, logins.PROVIDER, succeeded=True)
            record(db, Actor(user.username, "rest_api"), "login", method="oidc")
    call.sessions.forget()
    if not admitted:
        raise Refused(403, f"{name} is deactivated, or in no group that [oidc] role_mapping names: ask an Admin")
    return user
