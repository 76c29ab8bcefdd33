"""Connections as data, and which names hold secrets."""

from msgspec import Struct

MASK = "***"
_SENSITIVE_WORDS = (
    "access_key", "access_token", "api_key", "apikey", "authorization", "connection_string", "keyfile_dict",
    "passphrase", "passwd", "password", "private_key", "proxies", "proxy", "secret", "service_account", "token",
)  # fmt: skip


def is_sensitive(name: object, extra_words: tuple[str, ...] = ()) -> bool:
    """Whether a Variable, a Connection's extra or a field of this name holds a secret."""
    if not isinstance(name, str):
        return False
    name = name.strip().lower().replace("-", "_")
    return any(word in name for word in (*_SENSITIVE_WORDS, *extra_words))


class ConnectionData(Struct, frozen=True, kw_only=True):
    conn_id: str
    conn_type: str | None = None
    description: str | None = None
    host: str | None = None
    port: int | None = None
    schema: str | None = None
    login: str | None = None
    password: str | None = None
    extra: str | None = None
