import contextlib
from datetime import UTC, datetime

import typer

from tradewind.cli.common.shared import installation, me
from tradewind.config import load_settings
from tradewind.model.errors import Conflict

app = typer.Typer()


@app.command("rotate-fernet-key")
def rotate_fernet_key() -> None:
    """Encrypt all secrets anew, under a new key or the first of [core] fernet_key."""
    from tradewind.config import keys
    from tradewind.config.lock import lock_home
    from tradewind.operations.rotation import encrypt_anew
    from tradewind.queries.health import last_heard
    from tradewind.store.database import Store

    settings = load_settings()
    with installation() as store:
        store.check_key()
        if settings.core.fernet_key:
            print(f"Encrypted {encrypt_anew(store, me())} values with the first key. The others can now be removed.")
            return
        with lock_home(settings, wait=0) as locked:
            now = datetime.now(UTC)
            with store.read() as db:
                others = any(last_heard(db, kind, now)[1] for kind in ("scheduler", "dag_processor"))
            if others or not locked:
                raise Conflict("Tradewind is running with the old key: stop it first, or see docs/access.md#keys")
            old, new = keys.fernet_key(settings), keys.new_secret()
            retired = keys.put_secret(settings, f"fernet.key.{now:%Y%m%dT%H%M%S.%f}", old)
            # Until all is done both keys are there, so a crash loses nothing.
            keys.put_secret(settings, "fernet.key", f"{new},{old}")
            with contextlib.closing(Store.of(settings)) as with_both:
                count = encrypt_anew(with_both, me())
            keys.put_secret(settings, "fernet.key", new)
    print(f"Encrypted {count} values with a new key. Older backups need {retired}: delete it when they are gone.")
