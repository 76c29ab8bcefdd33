"""Registers secrets with the supervisor, which hides them in all that this process writes or reports."""

import json
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from tradewind.config import author_settings
from tradewind.model.requests import MaskSecrets
from tradewind.model.secrets import is_sensitive
from tradewind.sdk import link

# For what leaves this process by another way than the supervisor: an alert's mail.
known: set[str] = set()


def secrets_in(value: Any, name: object = None) -> Iterator[str]:
    """The strings in the value that are secret. Text counts if it has no name, or lies under a sensitive one."""
    secret = name is None or is_sensitive(name, author_settings().core.sensitive_words)
    if isinstance(value, str):
        if secret and value:
            yield value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from secrets_in(item, name if secret and name is not None else str(key))
    elif isinstance(value, Iterable) and not isinstance(value, bytes):
        for item in value:
            yield from secrets_in(item, name)


def register(secrets: Iterable[str]) -> None:
    """Also as a URI, JSON or a `repr` would spell them."""
    spellings = (form for one in secrets for form in (one, quote(one, safe=""), json.dumps(one)[1:-1], repr(one)[1:-1]))
    found = tuple(dict.fromkeys(spellings))
    known.update(found)
    if found and link.is_linked():
        link.ask(MaskSecrets(found))


def mask_secret(secret: Any, name: str | None = None) -> None:
    """Hide a string, the strings in a list, or the values of a dict that are under sensitive keys."""
    register(secrets_in(secret, name))
