"""Looking at what a run has left behind, to compare it with what another run left."""

import glob
import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tradewind.model.errors import Invalid
from tradewind.sdk.hooks import BaseHook

_SHOWN = 10
# A line for each row or file. Their order does not count; how often each occurs does.
Sight = Counter[str]


class Probe(NamedTuple):
    # Each a Connection's id and a query.
    queries: Sequence[tuple[str, str]] = ()
    # Files, folders or glob patterns.
    files: Sequence[str] = ()

    @classmethod
    def of(cls, queries: Sequence[str], files: Sequence[str]) -> "Probe":
        """Each query is written CONN_ID:QUERY."""
        matches = [re.fullmatch(r"\s*([\w.-]+):\s*(\S.*)", query, re.DOTALL) for query in queries]
        if not all(matches):
            raise Invalid("a probe's query begins with its Connection, as in 'warehouse:SELECT * FROM orders'")
        return cls([(match[1], match[2]) for match in matches if match], files)

    def look(self) -> Sight:
        """Queries need a link, for their Connections."""
        seen = Counter(line for query in self.queries for line in _rows(*query))
        return seen + Counter({line for pattern in self.files for line in _files(pattern)})


def differences(first: Sight, second: Sight) -> list[str]:
    """As in a diff: - is seen less often the second time, and + more often."""
    lines = []
    for sign, changed in (("-", first - second), ("+", second - first)):
        lines += [f"{sign} {line[:300]} ({first[line]}, then {second[line]})" for line in sorted(changed)[:_SHOWN]]
        lines += [f"{sign} and {len(changed) - _SHOWN} more"] * (len(changed) > _SHOWN)
    return lines


def _rows(conn_id: str, query: str) -> list[str]:
    try:
        rows = BaseHook.get_hook(conn_id).get_records(query)
    except Exception as error:
        raise Invalid(f"the probe's query on {conn_id!r} failed: {type(error).__name__}: {error}") from None
    # The repr of a memoryview is its address.
    return [f"{conn_id}: {tuple(bytes(v) if isinstance(v, memoryview) else v for v in row)}" for row in rows or ()]


def _files(pattern: str) -> Iterator[str]:
    pattern = os.path.expanduser(pattern)
    for match in [pattern] if os.path.exists(pattern) else glob.glob(pattern, recursive=True):
        below = [os.path.join(folder, name) for folder, _, names in os.walk(match) for name in names]
        for path in filter(os.path.isfile, [match, *below]):
            try:
                with open(path, "rb") as file:
                    yield f"{path}: {os.path.getsize(path)} bytes, {hashlib.file_digest(file, 'sha256').hexdigest()}"
            except OSError as error:
                raise Invalid(f"the probe cannot read {path}: {error.strerror}") from None
