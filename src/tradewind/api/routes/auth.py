"""Logging in and out."""

from urllib.parse import parse_qsl

import msgspec
from msgspec import Struct

from tradewind.api import inputs
from tradewind.api.routing import Call, Router
from tradewind.model.errors import Invalid

router = Router(prefix="")


class Credentials(Struct):
    username: str
    password: str


class Token(Struct):
    access_token: str


@router.route("POST", "/auth/token", status=201, public=True)
def log_in(call: Call, body: bytes) -> Token:
    is_form = call.request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
    if is_form and not body.lstrip().startswith(b"{"):  # `curl -d` labels JSON as a form.
        body = msgspec.json.encode(dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True)))
    given = inputs.body(body, Credentials)
    if not (given.username and given.password):
        raise Invalid("give both a username and a password")
    return Token(call.sessions.log_in(given.username, given.password))


@router.route("POST", "/auth/logout")
@router.route("GET", "/api/v2/auth/logout")
def log_out(call: Call) -> None:
    assert call.session
    call.sessions.log_out(call.session)
