"""Hiding secrets in replies, and putting them back when a client returns what it was shown."""

import json
from typing import Any

import msgspec

from tradewind.model.errors import Invalid
from tradewind.model.secrets import MASK, ConnectionData, is_sensitive

Words = tuple[str, ...]


def masked(value: Any, words: Words, *, secret: bool = False) -> Any:
    """Plain data, with all that lies under a sensitive key hidden."""
    if isinstance(value, dict):
        return {key: masked(item, words, secret=secret or is_sensitive(key, words)) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, words, secret=secret) for item in value]
    return MASK if secret and value is not None and not isinstance(value, bool) else value


def masked_variable(key: str, value: str, words: Words) -> str:
    return MASK if is_sensitive(key, words) else _masked_json(value, words)


def masked_connection(connection: ConnectionData, words: Words) -> ConnectionData:
    extra = connection.extra and _masked_json(connection.extra, words)
    return msgspec.structs.replace(connection, password=MASK if connection.password else None, extra=extra)


def unmasked_variable(key: str, new: str, old: str, words: Words) -> str:
    return old if new == masked_variable(key, old, words) else _unmasked_json(new, old, words)


def unmasked_connection(new: ConnectionData, old: ConnectionData, words: Words) -> ConnectionData:
    extra = _unmasked_json(new.extra, old.extra, words) if new.extra and old.extra else new.extra
    return msgspec.structs.replace(new, password=old.password if new.password == MASK else new.password, extra=extra)


def _masked_json(text: str, words: Words) -> str:
    try:
        value = json.loads(text)
        hidden = masked(value, words)
    except ValueError:
        return text
    except RecursionError:
        return MASK
    return text if hidden == value else json.dumps(hidden)


def _unmasked_json(new: str, old: str, words: Words) -> str:
    if new == _masked_json(old, words):
        return old
    try:
        sent = json.loads(new)
        restored = _restored(sent, json.loads(old), words, secret=False)
    except (ValueError, RecursionError):
        return new
    return new if restored == sent else json.dumps(restored)


def _restored(new: Any, old: Any, words: Words, *, secret: bool) -> Any:
    if isinstance(new, dict):
        was = old if isinstance(old, dict) else {}
        return {k: _restored(v, was.get(k), words, secret=secret or is_sensitive(k, words)) for k, v in new.items()}
    if isinstance(new, list):
        # Items have no names, so only a list that comes back as it was shown tells which secret belongs where.
        if isinstance(old, list) and new == masked(old, words, secret=secret):
            return old
        return [_restored(item, None, words, secret=secret) for item in new]
    if not secret or new != MASK:
        return new
    if old is None:
        raise Invalid(
            f"a {MASK} that was moved, or lies in a changed list, stands for no stored secret: send its value"
        )
    return old
