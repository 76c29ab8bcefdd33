"""From the settings as text to the typed ones."""

import functools
import os
from collections.abc import Mapping
from typing import Any

import msgspec

from tradewind.config.airflow_keys import IN_PLACE_OF_ZERO, Key
from tradewind.config.settings import Settings
from tradewind.config.sources import Source, Sources, Value, code_home, home_folder, unquoted
from tradewind.model.errors import Invalid

MIRROR_VARIABLE = "TRADEWIND_MIRROR"
_BOOLEANS = {"true": True, "t": True, "1": True, "yes": True, "on": True}
_BOOLEANS |= {"false": False, "f": False, "0": False, "no": False, "off": False}
_FREE_TEXT = (
    "client_secret",
    "role_mapping",
    "backend_kwargs",
    "dag_bundle_config_list",
    "from_email",
    "smtp_mail_from",
    "jwt_secret",
)
_LEVELS = ("NOTSET", "DEBUG", "INFO", "WARN", "WARNING", "ERROR", "CRITICAL", "FATAL")


def raw_settings(environ: Mapping[str, str] = os.environ) -> Source:
    """Every (section, key) that author code may see, known to Tradewind or not, as written and with its origin."""
    return Sources(environ, own_keys=False).written()


def load_settings(environ: Mapping[str, str] = os.environ, *, own_keys: bool = True) -> Settings:
    sources, sections, keys = Sources(environ, own_keys=own_keys), dict[str, Any](), set[Key]()
    for name, section in Settings.__annotations__.items():
        if hasattr(section, "__struct_fields__"):
            found = {key: sources.get(name, key) for key in section.__struct_fields__}
            given = {key: value for key, value in found.items() if value and value.bare}
            sections[name] = section(**{k: _typed((name, k), given[k], section.__annotations__[k]) for k in given})
            keys.update((name, key) for key in given)
    home, theirs = home_folder(environ), code_home(environ)
    return Settings(
        str(home),
        "" if theirs == home else str(theirs),
        environ.get(MIRROR_VARIABLE, ""),
        given=frozenset(keys),
        **sections,
    )


def _typed(key: Key, value: Value, kind: Any) -> Any:
    text = unquoted(value.text) if key[1] in _FREE_TEXT else value.bare
    said = f"{value.origin} " + ("gives a wrong value" if value.is_secret else f"is {text!r}")
    try:
        if kind in (bool, bool | None):
            return _BOOLEANS[text.lower()]
        if key in IN_PLACE_OF_ZERO and msgspec.convert(text, float, strict=False) <= 0:
            return IN_PLACE_OF_ZERO[key]
        return _CHECKS[key[1]](text) if key[1] in _CHECKS else msgspec.convert(text, kind, strict=False)
    except KeyError:
        raise Invalid(f"{said}: write true or false") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise Invalid(f"{said}: {error}. See docs/settings.md") from None


def _zone(name: str) -> str:
    if name.lower() in ("utc", "system"):
        return "UTC" if name.lower() == "utc" else "system"
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("write utc, system, or an IANA name such as Europe/Paris") from None


def _level(name: str) -> str:
    if name.upper() not in _LEVELS:
        raise ValueError("write DEBUG, INFO, WARNING, ERROR or CRITICAL")
    return name.upper()


_CHECKS = {"default_timezone": _zone, "logging_level": _level}


@functools.cache
def author_settings() -> Settings:
    """The settings as author code may see them: read once, and without the database or any key."""
    return load_settings(own_keys=False)
