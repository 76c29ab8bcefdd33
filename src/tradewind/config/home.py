"""The folder that holds an installation's state."""

import os
from pathlib import Path

from tradewind.config.settings import Settings
from tradewind.model.errors import Invalid


def make_home(settings: Settings) -> None:
    try:
        Path(settings.home).mkdir(mode=0o700, parents=True, exist_ok=True)
        os.scandir(settings.home).close()
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise Invalid(
            f"{settings.home} cannot be the home ({cause}): set TRADEWIND_HOME to a folder of yours"
        ) from None
