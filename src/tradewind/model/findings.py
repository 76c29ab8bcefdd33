"""What `tradewind check` has to say of a DAG file."""

from typing import Literal

from msgspec import Struct

Kind = Literal["import_error", "missing_package", "unsupported", "missing_path", "dates", "warning"]


class Finding(Struct, frozen=True):
    kind: Kind
    message: str
    remedy: str = ""
    # The DAG file, or a module of the authors' that it imports.
    file: str = ""
    line: int | None = None
    # If not, it may never come to matter.
    is_error: bool = True
