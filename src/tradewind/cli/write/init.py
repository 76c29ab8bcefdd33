import importlib.metadata
import json
from pathlib import Path
from typing import Annotated

import typer

from tradewind.model.errors import Invalid
from tradewind.version import __version__

app = typer.Typer()
# Its files end in ".in", so that no tool takes them for Tradewind's own.
STARTER = Path(__file__).with_name("starter")


@app.command()
def init(folder: Annotated[Path, typer.Argument(help="It is created if need be.")] = Path()) -> None:
    """Write a starter project: specs, a pattern, tests and a CI recipe. Files that exist are left as they are."""
    for source in sorted(STARTER.rglob("*.in")):
        target = folder / source.relative_to(STARTER).with_suffix("")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            is_new = _create(target, source.read_bytes().replace(b"@TRADEWIND@", _requirement().encode()))
        except OSError as error:
            raise Invalid(f"cannot create {error.filename or target}: {error.strerror}. Name another folder") from None
        print("Created" if is_new else "Kept   ", target)
    print(f"\nNext, in {folder.absolute()}:\n  tradewind spec validate\n  pytest")


def _requirement() -> str:
    """Where this Tradewind came from. Its bare name could fetch someone else's package from an index."""
    origin = json.loads(importlib.metadata.distribution("tradewind").read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"tradewind @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"tradewind @ {origin['url']}" if origin else f"tradewind=={__version__}"


def _create(path: Path, content: bytes) -> bool:
    try:
        with open(path, "xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True
