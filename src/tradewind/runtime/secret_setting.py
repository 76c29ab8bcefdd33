"""Prints what the secrets backend has for a `_secret` setting, in a process apart from the server."""

import contextlib
import sys

from tradewind.runtime import guest
from tradewind.runtime.secrets import configured_backend

guest.take_names()
try:
    with contextlib.redirect_stdout(sys.stderr):
        value = configured_backend().get_config(sys.argv[1])
except Exception as error:
    sys.exit(f"the secrets backend failed: {type(error).__name__}: {error}".replace("\n", " "))
if not value:
    sys.exit(f"the secrets backend has no setting named {sys.argv[1]!r}")
print(value)
