"""An installation's keys: given in the settings, or generated once into a file that only its owner can read."""

import base64
import contextlib
import os
import secrets
import tempfile
from pathlib import Path

from tradewind.config.settings import Settings
from tradewind.config.sources import FORMS, OWN_KEYS

_SECRET_VARIABLES = frozenset(
    {"TRADEWIND_ADMIN_PASSWORD"}
    | {f"TRADEWIND__{section}__{key}{form}".upper() for section, key in OWN_KEYS for form in FORMS}
    # Whoever can read the broker's queues can claim any attempt.
    | {f"{source}__CELERY__BROKER_URL{form}".upper() for source in ("TRADEWIND", "AIRFLOW") for form in FORMS}
)


def environment_without_secrets() -> dict[str, str]:
    """What author code, and any other program that Tradewind starts, may inherit."""
    return {name: value for name, value in os.environ.items() if name.upper() not in _SECRET_VARIABLES}


def fernet_key(settings: Settings) -> str:
    return settings.core.fernet_key or generated_secret(settings, "fernet.key")


def jwt_secret(settings: Settings) -> str:
    return settings.api_auth.jwt_secret or generated_secret(settings, "jwt.key")


def new_secret(size: int = 32) -> str:
    return base64.urlsafe_b64encode(secrets.token_bytes(size)).decode()


def put_secret(settings: Settings, name: str, secret: str, *, replace: bool = True) -> Path:
    path = Path(settings.home, "keys", name)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        with open(os.open(f"{scratch}/draft", os.O_WRONLY | os.O_CREAT, 0o600), "w") as draft:
            draft.write(secret)
            draft.flush()
            os.fsync(draft.fileno())
        with contextlib.suppress(FileExistsError):
            # Unlike a rename, a link lets the first of two racing processes win.
            (os.replace if replace else os.link)(f"{scratch}/draft", path)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)  # What is encrypted with a key must not outlive it in a power cut.
    os.close(folder)
    return path


def generated_secret(settings: Settings, name: str, size: int = 32) -> str:
    path = Path(settings.home, "keys", name)
    if not path.exists():
        put_secret(settings, name, new_secret(size), replace=False)
    return path.read_text().strip()
