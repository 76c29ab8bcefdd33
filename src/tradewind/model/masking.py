"""Hiding secrets in text and in nested values."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

from tradewind.model.secrets import MASK, is_sensitive

# Hiding "1" or "true" everywhere would make logs unreadable, and would give such a value away.
SHORTEST_SECRET = 5
_LONGEST_LINE = 65536


class Masker:
    def __init__(self, sensitive_words: tuple[str, ...] = ()) -> None:
        self._words = sensitive_words
        self._forms: set[str] = set()
        self._pattern: re.Pattern[str] | None = None

    def __bool__(self) -> bool:
        return bool(self._forms)

    def add(self, secrets: Iterable[str]) -> None:
        """Output is masked line by line, so each line of a secret counts too; and so do its usual escaped forms."""
        for secret in secrets:
            if len(secret) >= SHORTEST_SECRET:
                escaped = (repr(secret)[1:-1], json.dumps(secret)[1:-1], repr(secret.encode())[2:-1])
                in_urls = (quote(secret), quote(secret, safe=""), quote_plus(secret))
                lines = (line.strip() for line in secret.splitlines())
                self._forms.update(
                    form for form in (secret, *escaped, *in_urls, *lines) if len(form) >= SHORTEST_SECRET
                )
        self._pattern = None

    def _spans(self, text: str) -> list[tuple[int, int]]:
        """Where secrets stand. Those that overlap make one span, so that no part of either is left."""
        if self._pattern is None:
            self._pattern = re.compile("|".join(map(re.escape, sorted(self._forms, key=len, reverse=True))))
        spans: list[tuple[int, int]] = []
        match = self._pattern.search(text)
        while match:
            start, end = match.span()
            if spans and start < spans[-1][1]:
                spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
            else:
                spans.append((start, end))
            match = self._pattern.search(text, start + 1)
        return spans

    def text(self, text: str) -> str:
        if not self._forms:
            return text
        pieces, position = list[str](), 0
        for start, end in self._spans(text):
            pieces += (text[position:start], MASK)
            position = end
        return "".join(pieces) + text[position:]

    def value(self, value: Any, hidden: bool = False) -> Any:
        """Mask a JSON-like value, and all text under a key whose name says that it is secret."""
        if isinstance(value, dict):
            return {
                self.value(key): self.value(item, hidden or is_sensitive(key, self._words))
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.value(item, hidden) for item in value]
        if isinstance(value, str):
            return MASK if hidden else self.text(value)
        return MASK if self._forms and str(value) in self._forms and not isinstance(value, bool) else value

    def split(self, stream: str) -> tuple[str, str]:
        """Divide output into what is safe to mask now, and an unfinished line that may end in half a secret."""
        cut = stream.rfind("\n") + 1
        longest = max(map(len, self._forms), default=0)
        if len(stream) - cut > _LONGEST_LINE + longest:
            cut = len(stream) - longest
            if self._forms:
                cut = next((end for start, end in self._spans(stream) if start < cut < end), cut)
        return stream[:cut], stream[cut:]
