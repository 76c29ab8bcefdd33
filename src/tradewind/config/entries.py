"""Files of named values, in JSON, YAML or .env form. `-` is standard input."""

import json
import re
from collections.abc import Iterable
from typing import Any

from tradewind.model.errors import Invalid

MAX_FILE_BYTES = 64 * 2**20
_AS_IN_JSON = re.compile(r"true|false|-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?", re.IGNORECASE)
_FORMATS = {"json": "json", "yaml": "yaml", "yml": "yaml", "env": "env"}


def format_of(path: str) -> str:
    return _FORMATS.get(path.rpartition(".")[2].lower(), "json")


def read_entries(path: str, *, text_depth: int = 1) -> dict[str, Any]:
    """A file's values by name."""
    if not isinstance(entries := read_data(path, text_depth=text_depth), dict):
        raise Invalid(
            f"cannot import {path} as {format_of(path).upper()}: it must map names to values, as `export` writes them"
        )
    return entries


def read_data(path: str, *, text_depth: int) -> Any:
    """In YAML, scalars down to `text_depth` stay as they were typed: 007 is not 7."""
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"it has more than {MAX_FILE_BYTES} bytes: split it")
        text, kind = data.decode("utf-8-sig"), format_of(path)
        if kind == "json":
            entries = json.loads(text, object_pairs_hook=_unique)
        else:
            entries = _env(text) if kind == "env" else _yaml(text, text_depth)
        json.dumps(entries, ensure_ascii=False, allow_nan=False).encode()
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise Invalid(f"{path} is not UTF-8: save it as UTF-8") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise Invalid(f"cannot import {path} as {format_of(path).upper()}: {error}") from None
    return entries


def _unique(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"{name!r} is given twice: keep one")
        found[name] = value
    return found


def _env(text: str) -> dict[str, Any]:
    pairs = []
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            name, equals, value = (part.strip() for part in line.strip().removeprefix("export ").partition("="))
            if not (name and equals):
                raise ValueError(f"line {number} must read NAME=VALUE")
            quoted = re.fullmatch(r"""(["'])(.*?)\1(\s+#.*)?""", value)
            if not quoted and re.search(r"\s#", value) and value[0] + value[-1] not in ("{}", "[]"):
                raise ValueError(f"the # on line {number} may begin a comment or not: put the value in quotes")
            pairs.append((name, quoted[2] if quoted else value))
    return _unique(pairs)


def _yaml(text: str, text_depth: int) -> Any:
    import yaml

    def keep_text(node: Any, depth: int) -> None:
        if isinstance(node, yaml.ScalarNode):
            kind = node.tag.rpartition(":")[2]
            # Only YAML 1.1 takes no for false, 1:30 for 90, and 010 for 8.
            is_doubtful = kind in ("int", "float", "bool") and not _AS_IN_JSON.fullmatch(node.value)
            if (
                is_doubtful
                or kind in ("timestamp", "value")
                or (depth <= text_depth and kind in ("int", "float", "bool"))
            ):
                node.tag = "tag:yaml.org,2002:str"
        elif id(node) not in seen:
            seen.add(id(node))
            if isinstance(node, yaml.MappingNode):
                _unique((key.value, None) for key, _ in node.value if isinstance(key, yaml.ScalarNode))
            for item in node.value:
                if isinstance(item, tuple):
                    keep_text(item[0], 0)
                keep_text(item[1] if isinstance(item, tuple) else item, depth + 1)

    seen = set[int]()
    try:
        loader = yaml.SafeLoader(text)
        if (root := loader.get_single_node()) is None:
            return None
        keep_text(root, 0)
        return loader.construct_document(root)
    except yaml.YAMLError as error:  # Its own message quotes the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"check the indentation and quotes, near line {mark.line + 1 if mark else 1}") from None
