"""A spec written out as YAML, with where each value came from."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from tradewind.specs.documents import Map, Seq
from tradewind.specs.problems import Place
from tradewind.specs.values import Filled

_BARE = re.compile(r"(?!(?:null|true|false)$)[A-Za-z_$][\w$./-]*", re.IGNORECASE)
_COMMENT_COLUMN = 64


def render(document: Map, root: str) -> str:
    def where(at: Place) -> str:
        return f"{os.path.relpath(at.file, root)}:{at.line}"

    lines = []
    for line, value, at in _lines(document, ""):
        parts = value.parts if isinstance(value, Filled) else []
        inputs = [f"{name} from {where(place)}" for _, name, place in parts if name and place != at]
        origin = ", ".join([where(at), *dict.fromkeys(inputs)]) if at else ""
        lines.append(f"{line:{_COMMENT_COLUMN}}  # {json.dumps(origin, ensure_ascii=False)[1:-1]}" if at else line)
    return "\n".join(lines)


def _lines(collection: Map | Seq, indent: str) -> Iterator[tuple[str, Any, Place | None]]:
    for key in collection if isinstance(collection, Map) else range(len(collection)):
        value, at = collection[key], collection.places[key]
        label = f"{indent}{_scalar(key)}:" if isinstance(collection, Map) else f"{indent}-"
        if not isinstance(value, Map | Seq) or not value:
            yield f"{label} {_scalar(value)}", value, at
        elif isinstance(collection, Map):
            yield label, None, None
            yield from _lines(value, f"{indent}  ")
        else:
            for index, (line, *origin) in enumerate(_lines(value, f"{indent}  ")):
                yield line if index else label + line[len(label) :], origin[0], origin[1]


def _scalar(value: Any) -> str:
    if isinstance(value, str) and _BARE.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=False, default=lambda other: getattr(other, "path", None) or str(other))
