"""The API server's settings that must fit together, checked before it starts."""

import contextlib
import ipaddress
import re
from collections.abc import Callable
from importlib.util import find_spec
from urllib.parse import urlsplit

import msgspec

from tradewind.config.settings import Settings
from tradewind.model.errors import Invalid


def check_serving(settings: Settings) -> None:
    api, oidc = settings.api, settings.oidc
    trusted_proxies(settings)
    if api.base_url and urlsplit(api.base_url).scheme not in ("http", "https"):
        raise Invalid(f"[api] base_url is {api.base_url!r}: write a whole address, as in https://example.com/tradewind")
    if api.ssl_cert or api.ssl_key:
        import ssl

        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(api.ssl_cert, api.ssl_key or None, password="")
        except OSError as error:
            raise Invalid(
                f"cannot serve TLS ({error.strerror}): set [api] ssl_cert and ssl_key to the PEM files of a "
                "certificate and of its key, which must have no passphrase"
            ) from None
    if oidc.issuer:
        issuer = urlsplit(oidc.issuer)
        if issuer.scheme != "https" and not (issuer.scheme == "http" and issuer.hostname in ("localhost", "127.0.0.1")):
            raise Invalid(f"[oidc] issuer is {oidc.issuer!r}: write the provider's https address")
        if not (oidc.client_id and role_mapping(settings)):
            raise Invalid("[oidc] issuer is set, so set client_id and role_mapping too: see docs/access.md")
        _need_extra("[oidc] issuer", "oidc", "authlib")
    if settings.traces.otel_on:
        _need_extra("[traces] otel_on", "otel", "opentelemetry.exporter.otlp.proto.http")
    name_filter(settings)


def trusted_proxies(settings: Settings) -> list[str]:
    try:
        names = settings.api.trusted_proxies.replace(",", " ").split()
        return [str(ipaddress.ip_network(name, strict=False)) for name in names]
    except ValueError as error:
        raise Invalid(f"[api] trusted_proxies takes addresses and networks, such as 10.0.0.0/8: {error}") from None


def role_mapping(settings: Settings) -> dict[str, list[str]]:
    try:
        given = msgspec.json.decode(settings.oidc.role_mapping or "{}", type=dict[str, str | list[str]])
    except msgspec.DecodeError as error:
        example = '{"data-platform": "Admin", "payroll": ["Viewer", "finance"]}'
        raise Invalid(f"[oidc] role_mapping must be JSON, as in {example}: {error}") from None
    return {group: [roles] if isinstance(roles, str) else roles for group, roles in given.items()}


def name_filter(settings: Settings) -> Callable[[str], bool]:
    """Whether StatsD gets a metric. As in Airflow, a list of those allowed makes that of those blocked void."""
    allowed = settings.metrics.metrics_allow_list
    texts = [text.strip() for text in (allowed or settings.metrics.metrics_block_list).split(",") if text.strip()]
    try:
        patterns = [re.compile(text, re.IGNORECASE) for text in texts]
    except re.error as error:
        raise Invalid(f"[metrics] lists take regular expressions, and {error.pattern!r} is none: {error}") from None
    return lambda name: any(pattern.search(name) for pattern in patterns) == bool(allowed)


def _need_extra(setting: str, extra: str, module: str) -> None:
    with contextlib.suppress(ImportError):
        if find_spec(module):
            return
    raise Invalid(f"{setting} is set: install Tradewind with the extra `{extra}`")
