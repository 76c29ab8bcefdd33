"""The settings as text that is safe to show."""

import re

import msgspec

from tradewind.config.loading import raw_settings
from tradewind.config.settings import Settings
from tradewind.config.sources import FORMS, OWN_KEYS
from tradewind.model.secrets import is_sensitive

HIDDEN = "< hidden >"
# Free text and addresses, any part of which may be a credential.
_MAY_HOLD_SECRETS = re.compile(r"(kwargs|config_list|headers|broker_url|_key)$")
_LOGIN_IN_URL = re.compile(r"://.*[@?]")


def shown_settings(settings: Settings) -> dict[tuple[str, str], str]:
    """By section and key. What came from a command or from the secrets backend is hidden too."""
    written, shown = raw_settings(), {}
    for name, section in msgspec.structs.asdict(settings).items():
        for key, value in msgspec.structs.asdict(section).items() if isinstance(section, msgspec.Struct) else ():
            text = "" if value is None else str(value)
            secret = (name, key) in OWN_KEYS or is_sensitive(key) or _MAY_HOLD_SECRETS.search(key)
            fetched = any((name, key + form) in written for form in FORMS if form)
            shown[name, key] = HIDDEN if text and (secret or fetched or _LOGIN_IN_URL.search(text)) else text
    return shown
