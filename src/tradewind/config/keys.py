"""An installation's keys: given in the settings, or generated once into a file that only its owner can read."""

import base64
import contextlib
import os
import secrets
import tempfile
from pathlib import Path

from tradewind.config.settings import Settings
from tradewind.config.sources import FORMS, OWN_KEYS

# The environment variables that author code never inherits.
SECRET_VARIABLES = frozenset(
    {"TRADEWIND_ADMIN_PASSWORD"}
    | {f"TRADEWIND__{section}__{key}{form}".upper() for section, key in OWN_KEYS for form in FORMS}
)


def fernet_key(settings: Settings) -> str:
    return settings.core.fernet_key or generated_secret(settings, "fernet.key")


def jwt_secret(settings: Settings) -> str:
    return settings.api_auth.jwt_secret or generated_secret(settings, "jwt.key")


def generated_secret(settings: Settings, name: str, size: int = 32) -> str:
    path = Path(settings.home, "keys", name)
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
            draft.write(base64.urlsafe_b64encode(secrets.token_bytes(size)))
            draft.flush()
            os.fsync(draft.fileno())
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)  # Unlike a rename, this lets the first of two racing processes win.
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)  # What is encrypted with a key must not outlive it in a power cut.
        os.close(folder)
    return path.read_text().strip()
