"""Turning a request's text into typed values that every layer below can hold."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from tradewind.api.errors import Malformed
from tradewind.config import Settings
from tradewind.model.errors import Invalid
from tradewind.operations.checks import check_data
from tradewind.queries.listing import Listing, Search
from tradewind.queries.moments import parse_moment

T = TypeVar("T")

MAX_BODY_BYTES = 16 * 2**20
# For a caller who has not logged in.
MAX_PUBLIC_BODY_BYTES = 16 * 2**10

Count = Annotated[int, Meta(ge=0, le=2**62)]
AwareMoment = Annotated[datetime, Meta(tz=True)]
Note = Annotated[str, Meta(max_length=1000)]
_BOOLEANS = dict.fromkeys(["true", "t", "1", "yes", "y", "on"], True)
_BOOLEANS |= dict.fromkeys(["false", "f", "0", "no", "n", "off"], False)


class Body(Struct, kw_only=True, forbid_unknown_fields=True):
    """A misspelt field is refused, since ignoring it could clear or trigger more than was meant."""


def body(raw: bytes, kind: type[T]) -> T:
    try:
        value = msgspec.json.decode(raw.removeprefix(b"\xef\xbb\xbf"), type=kind, strict=False)
    except msgspec.ValidationError as error:
        raise Malformed(("body",), f"{error}. This body takes: {', '.join(_fields(kind))}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Malformed(("body",), f"send a JSON object in UTF-8: {error}") from None
    _check(value, ("body",))
    return value


def _fields(kind: Any) -> list[str]:
    return list(getattr(kind, "__struct_encode_fields__", ["a JSON object"]))


def parameter(texts: list[str], kind: Any, place: tuple[str, ...]) -> Any:
    """A path's or a query's parameter, from each text that was given for it."""
    if type(None) in get_args(kind) and get_origin(kind) in (Union, type(int | None)):
        kind = get_args(kind)[0]
    return _converted(texts if get_origin(kind) is list else texts[-1], kind, place)


def _converted(given: Any, kind: Any, place: tuple[str, ...]) -> Any:
    try:
        if kind is datetime and isinstance(given, str):
            return parse_moment(given)
        if kind is bool and isinstance(given, str):
            given = _BOOLEANS.get(given.lower(), given)
        value = msgspec.convert(given, kind, strict=False)
    except (msgspec.ValidationError, Invalid) as error:
        raise Malformed(place, f"{place[-1]} is {repr(given)[:100]}: {error}") from None
    _check(value, place)
    return value


def _check(value: Any, place: tuple[str, ...]) -> None:
    if isinstance(value, Struct):
        for name in value.__struct_fields__:
            _check(getattr(value, name), (*place, name))
    try:
        check_data(place[-1], value)
    except Invalid as error:
        raise Malformed(place, str(error)) from None


def search(query: Mapping[str, list[str]], listing: Listing[Any], settings: Settings, *, cursors: bool) -> Search:
    def given(name: str, kind: Any, default: Any) -> Any:
        return parameter(query[name], kind, ("query", name)) if name in query else default

    return Search(
        {name: given(name, listing.filters[name].kind, None) for name in query if name in listing.filters},
        given("order_by", list[str], ()),
        _page_size(given("limit", Count, settings.api.fallback_page_limit), settings),
        given("offset", Count, 0),
        given("cursor", str, None) if cursors else None,
    )


def batch_search(fields: dict[str, Any], listing: Listing[Any], settings: Settings, **renamed: str) -> Search:
    """The same, from the body of a POST."""
    kinds = {name: each.kind for name, each in listing.filters.items()}
    kinds |= {old: kinds[new] for old, new in renamed.items()}
    kinds |= {"order_by": str, "page_limit": Count, "page_offset": Count}
    if unknown := fields.keys() - kinds.keys():
        raise Malformed(("body", min(unknown)), f"there is no such field. This body takes: {', '.join(kinds)}")
    values = {
        renamed.get(name, name): _converted(value, kinds[name], ("body", name))
        for name, value in fields.items()
        if value is not None
    }
    order, limit, offset = values.pop("order_by", ""), values.pop("page_limit", 100), values.pop("page_offset", 0)
    return Search(values, [order] if order else (), _page_size(limit, settings), offset)


def _page_size(asked: int, settings: Settings) -> int:
    return min(asked, settings.api.maximum_page_limit)


def changes(sent: Struct, update_mask: list[str] | None, *, fixed: tuple[str, ...] = ()) -> dict[str, Any]:
    """The fields that a PATCH sets: those that were sent and, if there is a mask, that it names."""
    fields = {name: value for name, value in msgspec.structs.asdict(sent).items() if name not in fixed}
    if update_mask:
        named = {name.strip() for part in update_mask for name in part.split(",")}
        if wrong := named - fields.keys():
            raise Invalid(f"update_mask cannot name {min(wrong)!r}: choose from {', '.join(fields)}")
        fields = {name: fields[name] for name in named}
    return {name: value for name, value in fields.items() if value is not msgspec.UNSET}


def refuse_unsupported(sent: Struct, *names: str) -> None:
    """For the fields of Airflow's bodies that ask for what Tradewind does not have. Clients send them empty."""
    for name in names:
        if getattr(sent, name):
            raise Invalid(f"Tradewind does not support {name}: leave it out")
