"""Reads YAML and JSON within limits, into dicts and lists that know where each of their entries was written."""

import bisect
import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import yaml

from tradewind.specs.problems import Place, SpecError, shown

MAX_BYTES = 2**20
MAX_DEPTH = 50
# With every alias written out. A long text counts as one value for each hundred characters.
MAX_VALUES = 100_000
Version = Literal["1.1", "1.2"]


class Map(dict[Any, Any]):
    """`at` is where it begins, `places[key]` where a value does, and `key_places[key]` where its key does."""

    __slots__ = ("at", "key_places", "places")

    def __init__(self, at: Place) -> None:
        self.at = at
        self.places: dict[Any, Place] = {}
        self.key_places: dict[Any, Place] = {}

    def put(self, key: Any, value: Any, at: Place, key_at: Place | None = None) -> None:
        self[key], self.places[key], self.key_places[key] = value, at, key_at or at

    def take(self, other: "Map", key: Any) -> None:
        self.put(key, other[key], other.places[key], other.key_places[key])


def layered(at: Place, *layers: Map) -> Map:
    """The entries of all, of which the later ones win."""
    whole = Map(at)
    for layer in layers:
        for key in layer:
            whole.take(layer, key)
    return whole


class Seq(list[Any]):
    """`at` is where it begins, and `places[index]` where an item does."""

    __slots__ = ("at", "places")

    def __init__(self, at: Place) -> None:
        self.at = at
        self.places: list[Place] = []

    def put(self, value: Any, at: Place) -> None:
        self.append(value)
        self.places.append(at)


class Tagged(NamedTuple):
    """In YAML 1.1, a value under a tag that is not YAML's own, such as "tag:yaml.org,2002:python/name:os.getcwd"."""

    tag: str
    value: Any
    at: Place


def decode(content: bytes, file: str) -> str:
    if len(content) > MAX_BYTES:
        raise SpecError(f"The file is over {MAX_BYTES >> 20} MiB", Place(file), "Split it, or move its data elsewhere")
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        at = Place(file, content.count(b"\n", 0, error.start) + 1, error.start - content.rfind(b"\n", 0, error.start))
        raise SpecError("The file is not UTF-8 text", at, "Save it in UTF-8") from None


def read_documents(text: str, file: str, version: Version = "1.2", *, last_key_wins: bool = False) -> list[Any]:
    """The file's documents, empty ones left out. A name that ends in .json means JSON.

    1.2 reads `18:30`, `NO` and dates as text; 1.1 reads them as PyYAML does. Aliases share their anchor's object, so
    do not change what is returned.
    """
    events = _json_events(text, file) if file.lower().endswith(".json") else _yaml_events(text, file, version)
    documents = _Composer(events, last_key_wins).documents()
    return [document for document in documents if document is not None]


def only_document(text: str, file: str) -> Map:
    """That of a file in Tradewind's own dialect."""
    first, *others = read_documents(text, file) or [Map(Place(file))]
    if others:
        at = getattr(others[0], "at", Place(file))
        raise SpecError("The file holds a second document", at, "Give each its own file, or remove the ---")
    if not isinstance(first, Map):
        raise SpecError(f"The file must hold a mapping, not {shown(first)}", Place(file), "Write `key: value` lines")
    return first


_SCALAR, _MAP, _SEQ, _END, _ALIAS = range(5)
# Its kind, a scalar's value or a collection's tag, its anchor, and its place.
_Event = tuple[int, Any, str | None, Place]
_MERGE = object()
_TOO_DEEP = f"Values are nested more than {MAX_DEPTH} deep"


class _Composer:
    def __init__(self, events: Iterator[_Event], last_key_wins: bool) -> None:
        self._events, self._last_key_wins = events, last_key_wins
        # By anchor: the value, how many values it counts as, and how deep it is.
        self._anchors: dict[str | None, tuple[Any, int, int]] = {}
        self._count = self._deepest = 0

    def documents(self) -> list[Any]:
        return [self._value(event, 0) for event in self._events]

    def _value(self, event: _Event, depth: int) -> Any:
        kind, value, anchor, at = event
        if kind == _ALIAS:
            if anchor not in self._anchors:
                raise SpecError(f"No anchor &{anchor} is complete before here", at, "If this is text, put it in quotes")
            value, count, height = self._anchors[anchor]
            self._grow(count, depth + height, at)
            return value
        before, deepest, self._deepest = self._count, self._deepest, depth
        self._grow(1 + len(value) // 100 if type(value) is str else 1, depth, at)
        if kind != _SCALAR:
            collection = self._map(at, depth + 1) if kind == _MAP else self._seq(at, depth + 1)
            value = Tagged(value, collection, at) if value else collection
        elif value is _MERGE:
            value = "<<"
        if anchor:
            self._anchors[anchor] = value, self._count - before, self._deepest - depth
        self._deepest = max(deepest, self._deepest)
        return value

    def _grow(self, count: int, depth: int, at: Place) -> None:
        self._count += count
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise SpecError(_TOO_DEEP, at, "Flatten them")
        if self._count > MAX_VALUES:
            raise SpecError(f"With its aliases written out, the file has over {MAX_VALUES:,} values", at, "Split it")

    def _seq(self, at: Place, depth: int) -> Seq:
        items = Seq(at)
        while (event := next(self._events))[0] != _END:
            items.put(self._value(event, depth), event[3])
        return items

    def _map(self, at: Place, depth: int) -> Map:
        entries, merged = Map(at), []
        while (event := next(self._events))[0] != _END:
            key, key_at = self._value(event, depth), event[3]
            if isinstance(key, dict):
                raise SpecError("A value begins with {{, which YAML reads as a mapping", at, _QUOTE_JINJA)
            if isinstance(key, list | Tagged):
                raise SpecError("A key must be text", key_at, "Put it in quotes")
            value = self._value(following := next(self._events), depth)
            if event[1] is _MERGE:
                merged += value if isinstance(value, list) else [value]
            elif key in entries and not self._last_key_wins:
                first = entries.key_places[key].line
                raise SpecError(f"The key {shown(key)} is already on line {first}", key_at, "Keep one of the two")
            else:
                entries.put(key, value, following[3], key_at)
        if not merged:
            return entries
        if not all(isinstance(other, Map) for other in merged):
            raise SpecError("`<<` merges mappings only", at, "Write `<<: *anchor`")
        return layered(at, *reversed(merged), entries)


_JSON_TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[\[\]{}]|[^\s,:\[\]{}"]+')
_JSON_KINDS = {"{": _MAP, "[": _SEQ, "}": _END, "]": _END}
_PASTED = (r"\xa0", "Replace the no-break space with a plain one"), (r"```", "Remove the lines of ```")
_JSON_HINTS = (
    *_PASTED,
    (r"/|#", "JSON has no comments: remove this one, or write the file as YAML"),
    (r"['\u2018\u2019\u201c\u201d]", 'JSON takes straight double quotes only: write "'),
    (r"True|False|None", "Write true, false or null"),
    (r",?\s*[\]}]", "Remove the comma before the closing bracket, or add the value that is missing"),
    (r"\\", "Write a backslash twice"),
    (r"[\n\r\t]", "Close the quotes, or write a line break as \\n and a tab as \\t"),
    (r"$", "Close every bracket and quote"),
    (r"", "Check the commas, quotes and brackets before this place"),
)


def _json_events(text: str, file: str) -> Iterator[_Event]:
    try:
        json.loads(text, parse_int=len, parse_float=len, object_pairs_hook=len)
    except json.JSONDecodeError as error:
        hint = next(hint for found, hint in _JSON_HINTS if re.compile(found).match(text, error.pos))
        raise SpecError(f"This is not JSON: {error.msg}", Place(file, error.lineno, error.colno), hint) from None
    except RecursionError:
        raise SpecError(_TOO_DEEP, Place(file), "Flatten them") from None
    starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", text))]
    for found in _JSON_TOKEN.finditer(text):
        token, line = found[0], bisect.bisect_right(starts, found.start())
        at = Place(file, line, found.start() - starts[line - 1] + 1)
        if token in _JSON_KINDS:
            yield _JSON_KINDS[token], None, None, at
            continue
        try:
            value = json.loads(token)
            str(value).encode()
        except ValueError:
            raise SpecError(f"{shown(token)} is no valid number or text", at, "Correct it") from None
        yield _SCALAR, value, None, at


_QUOTE_JINJA = 'Put Jinja in quotes and mark it, as in {$t: "{{ ds }}"}'
_YAML_HINTS = (
    *_PASTED,
    (r"tab character|cannot start any token.*\t", "Indent with spaces, not tabs"),
    (r"\{\{|\{%", _QUOTE_JINJA),
    (r"cannot start any token|alphabetic or numeric", "Put a value that begins with @, *, &, % or ` in quotes"),
    (r"mapping values are not allowed", "Put a value that holds ': ' in quotes, or line this key up with the others"),
    (r"expected ':'", "Put a colon and a space after the key"),
    (r"escape|hexdecimal", "In double quotes write a backslash twice, or use single quotes"),
    (r"quoted scalar", "Close the quotes"),
    (r"flow", "Close the bracket, and put commas between its items"),
    (r"", "Line this up with the entries beside it, and put in quotes any value that has quotes inside"),
)
_YAML = "tag:yaml.org,2002:"
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    "<<": _MERGE,
}
_NUMBER = re.compile(
    r"(?P<padded>[-+]?0[0-9]+)|(?P<whole>[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|(?P<dotted>[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))"
)
_KINDS = {yaml.MappingStartEvent: _MAP, yaml.SequenceStartEvent: _SEQ, yaml.AliasEvent: _ALIAS}
_resolver, _constructor = yaml.resolver.Resolver(), yaml.constructor.SafeConstructor()


def _yaml_events(text: str, file: str, version: Version) -> Iterator[_Event]:
    event: Any
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            kind, at = type(event), Place(file, event.start_mark.line + 1, event.start_mark.column + 1)
            tag = None if getattr(event, "tag", None) in (None, f"{_YAML}map", f"{_YAML}seq") else event.tag
            if tag and version == "1.2" and not (kind is yaml.ScalarEvent and tag == f"{_YAML}str"):
                hint = "Put the value in quotes, or name a Python object with {$import: module.name}"
                raise SpecError(f"The tag {tag.replace(_YAML, '!!')} has no meaning in a spec", at, hint)
            if kind is yaml.ScalarEvent:
                yield _SCALAR, _scalar(event, version, at), event.anchor, at
            elif kind in _KINDS:
                yield _KINDS[kind], tag, event.anchor, at
            elif isinstance(event, yaml.CollectionEndEvent):
                yield _END, None, None, at
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, file) from None
    except (yaml.YAMLError, UnicodeError):
        found = re.search(r"[^\t\n\r -~\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]|$", text)
        before = text[: found.start() if found else 0]
        at = Place(file, before.count("\n") + 1, len(before) - before.rfind("\n"))
        raise SpecError("The file holds a control character", at, "Remove it") from None


def _syntax_error(error: yaml.MarkedYAMLError, text: str, file: str) -> SpecError:
    said = " ".join(filter(None, [error.problem, error.context]))
    if "nesting depth" in said:  # libyaml looks ahead, and so may get there first.
        return SpecError(_TOO_DEEP, Place(file), "Flatten them")
    # An unclosed quote or bracket, or a key without a colon, is noticed only further on.
    mark = error.context_mark if re.search("quoted scalar|flow|simple key", said) else error.problem_mark
    line, column = (mark.line, mark.column) if mark else (0, 0)
    written = "".join(text.splitlines()[line : line + 1])
    nearby = f"{said} {written[max(column - 20, 0) : column + 200]}"
    hint = next(hint for found, hint in _YAML_HINTS if re.search(found, nearby))
    return SpecError(f"This is not YAML: {said}", Place(file, line + 1, column + 1), hint)


def _scalar(event: Any, version: Version, at: Place) -> Any:
    text: str = event.value
    if event.tag == f"{_YAML}str" or not (event.tag or event.implicit[0]):
        return text
    try:
        if version == "1.1":
            return _old_scalar(event, at)
        if text in _WORDS:
            return _WORDS[text]
        if not (number := _NUMBER.fullmatch(text)):
            return text
        if number["padded"]:
            hint = "Put it in quotes, or drop the leading zeros"
            raise SpecError(f"{shown(text)} could be text or a number", at, hint)
        return int(text, 0) if number["whole"] else float(text.replace(".", "") if number["dotted"] else text)
    except (ValueError, LookupError, AttributeError, OverflowError, yaml.YAMLError) as error:
        raise SpecError(f"{shown(text)} cannot be read: {error}"[:300], at, "Correct it, or put it in quotes") from None


def _old_scalar(event: Any, at: Place) -> Any:
    tag = event.tag or _resolver.resolve(yaml.ScalarNode, event.value, event.implicit)
    if tag == f"{_YAML}merge":
        return _MERGE
    if tag.removeprefix(_YAML) not in ("null", "bool", "int", "float", "timestamp", "binary"):
        return Tagged(tag, event.value, at) if event.tag else event.value
    if tag == f"{_YAML}int" and len(event.value) > 4000:  # Base 60 takes quadratic time.
        raise ValueError("the number is too long")
    return _constructor.yaml_constructors[tag](_constructor, yaml.ScalarNode(tag, event.value))
