"""Telling specs, and the files that they share, by name and by a search of the text, which no syntax error defeats.

Files go by their names in a snapshot, such as "dags/sales/orders.dag.yaml".
"""

import json
import posixpath
import re
from collections.abc import Mapping
from typing import Literal

SUFFIXES = (".yaml", ".yml", ".json")
DEFAULTS = ("defaults.yml", "defaults.yaml")
Dialect = Literal["native", "pattern", "airflow", "dag_factory"]
# Each pattern and calendar file, with the globs that it claims.
Shared = Mapping[str, tuple[str, ...]]

_NAMED = re.compile(r"\.dag\.(ya?ml|json)$", re.IGNORECASE)
_SHARED = re.compile(r"([^/]+\.(?:pattern|calendar))\.(?:ya?ml|json|(?<=pattern\.)py)$")
_SCHEMA = re.compile(r"""\$schema["']?\s*:\s*["']?(?:(tradewind/)|https?://airflow\.apache\.org/schemas/dag/)""")
# The key begins a line, is quoted as in JSON, or is in braces that begin a line.
_PATTERN = re.compile(
    r"""(?:(?<![^\r\n])(?:\{(?:[^{}]{0,1000}?,)?\s*)?pattern|"pattern")\s*:\s*["']?([\w-]+)["']?[ \t]*(?:[,}#\r\n]|$)"""
)
_OWN_KEYS = re.compile(r"(?<![^\r\n])(?:tasks|dag_id|pattern) *:")
_FACTORY_TASK = re.compile(r"""\b(?:operator|decorator)["']? *: *["']?\w+\.\w""")
_CLAIMS = re.compile(
    r"""(?:(?<![^\r\n])(?:claims|CLAIMS)|"claims")[ \t]*[:=][ \t]*"""
    r"""(\[[^\]]*\]|"[^"]*"|[^\r\n]*(?:[\r\n]+[ \t]*-[ \t][^\r\n]*)*)"""
)
_GLOB = re.compile(r""""([^"]+)"|'([^']+)'|([^\s,\[\]"'-][^\s,\[\]]*)""")
_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?)")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def has_suffix(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def is_named_as_spec(name: str) -> bool:
    return bool(_NAMED.search(name))


def shared_name(name: str) -> str | None:
    """What specs look a shared file up by: "ingest.pattern" for "dags/patterns/ingest.pattern.yaml"."""
    return found[1] if (found := _SHARED.search(name)) else None


def is_looked_for(name: str) -> bool:
    """Whether it is a pattern, a calendar or defaults, whose mere presence may change a spec."""
    return bool(shared_name(name)) or posixpath.basename(name) in DEFAULTS


def text_of(content: bytes) -> str:
    return content.decode(json.detect_encoding(content), "replace")


def dialect_of(name: str, text: str) -> Dialect | None:
    """ "pattern" is a spec that names one, and counts only where there are patterns."""
    if schema := _SCHEMA.search(text):
        return "native" if schema[1] else "airflow"
    is_json = name.lower().endswith(".json")
    if not is_json and "tasks:" in text and _FACTORY_TASK.search(text) and not _OWN_KEYS.search(text):
        return "dag_factory"
    if is_named_as_spec(name):
        return "native"
    return "pattern" if _PATTERN.search(text) else None


def pattern_in(text: str) -> str | None:
    """The shared name of the pattern that a spec names."""
    return f"{found[1]}.pattern" if (found := _PATTERN.search(text)) else None


def claims_in(text: str) -> tuple[str, ...]:
    """The globs under a pattern file's `claims`."""
    written = re.sub(r"(?:^|\s)#[^\r\n]*", "", found[1]) if (found := _CLAIMS.search(text)) else ""
    return tuple("".join(parts) for parts in _GLOB.findall(written))


def claimants(name: str, shared: Shared) -> list[str]:
    """The patterns that claim a file. Their globs start from the DAGs folder."""
    path = name.partition("/")[2]
    return [file for file, globs in shared.items() if any(_matches(path, glob) for glob in globs)]


def _matches(path: str, glob: str) -> bool:
    parts = _WILDCARD.split(glob.removeprefix("./").lstrip("/"))
    # Most globs fail here, and a parse need not compile them.
    if not (path.startswith(parts[0]) and path.endswith(parts[-1])):
        return False
    return bool(re.fullmatch("".join(_WILDCARDS.get(part) or re.escape(part) for part in parts), path))
