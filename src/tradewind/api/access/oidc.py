"""The relying party of OpenID Connect: the code flow with PKCE, state and nonce. Authlib speaks the protocol."""

import contextlib
import functools
import logging
from collections.abc import Iterator, Mapping
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth

from tradewind.api.errors import Refused
from tradewind.config import Settings
from tradewind.config.settings import Oidc

log = logging.getLogger(__name__)


@functools.cache
def _client(oidc: Oidc) -> Any:
    return OAuth().register(
        "provider",
        client_id=oidc.client_id,
        client_secret=oidc.client_secret or None,
        server_metadata_url=f"{oidc.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": " ".join(dict.fromkeys(["openid", *oidc.scopes.replace(",", " ").split()]))}
        | {"code_challenge_method": "S256", "timeout": 10},
    )


@contextlib.contextmanager
def _asking() -> Iterator[None]:
    try:
        yield
    except (AuthlibBaseError, httpx2.HTTPError, ValueError, RuntimeError) as error:
        log.warning("An OIDC login failed: %r", error)
        raise Refused(502, "the identity provider did not confirm the login: the server's log says why") from None


def _callback(settings: Settings) -> str:
    return f"{settings.base_url}/auth/oidc/callback"


async def begin(settings: Settings) -> tuple[str, dict[str, str]]:
    """Where to send the browser, and what it must bring back."""
    with _asking():
        flow: dict[str, str] = await _client(settings.oidc).create_authorization_url(_callback(settings))
    return flow.pop("url"), flow


async def finish(settings: Settings, code: str, flow: Mapping[str, str]) -> dict[str, Any]:
    """The claims about whoever the code was given to."""
    oidc, client = settings.oidc, _client(settings.oidc)
    issuers = {"iss": {"essential": True, "values": [oidc.issuer.rstrip("/") + end for end in ("", "/")]}}
    with _asking():
        token = await client.fetch_access_token(_callback(settings), code=code, code_verifier=flow["code_verifier"])
        if not (claims := await client.parse_id_token(token, flow["nonce"], issuers)):
            raise ValueError("the provider sent no ID token")
        lacking = None in (claim(claims, oidc.username_claim), claim(claims, oidc.groups_claim))
        if lacking and "userinfo_endpoint" in client.server_metadata:
            return {**await client.userinfo(token={**token, "userinfo": claims}), **claims}
    return dict(claims)


def claim(claims: Any, name: str) -> Any:
    """Dots lead into nested claims, as in Keycloak's `realm_access.roles`, unless they are part of a name."""
    if not isinstance(claims, Mapping):
        return None
    outer, dot, inner = name.partition(".")
    return claims[name] if name in claims else claim(claims.get(outer), inner) if dot else None
