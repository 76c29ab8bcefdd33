"""Turning a request's text into typed values that every layer below can hold."""

import functools
import inspect
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from tradewind.api.errors import Malformed
from tradewind.config import Settings
from tradewind.model.errors import Invalid, NotFound
from tradewind.model.requests import TYPE_KEY
from tradewind.operations.checks import check_data
from tradewind.queries.filters import Int32
from tradewind.queries.ids import REGION
from tradewind.queries.listing import Listing, Search
from tradewind.queries.moments import parse_moment

T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[..., Any])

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
    return list(getattr(get_origin(kind) or kind, "__struct_encode_fields__", ["a JSON object"]))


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
    elif isinstance(value, list):
        for item in value:
            if isinstance(item, Struct):
                _check(item, place)
    try:
        check_data(place[-1], value)
    except Invalid as error:
        raise Malformed(place, str(error)) from None


def search(query: Mapping[str, list[str]], listing: Listing[Any], settings: Settings, *, cursors: bool) -> Search:
    def given(name: str, kind: Any, default: Any) -> Any:
        return parameter(query[name], kind, ("query", name)) if name in query else default

    return Search(
        {name: given(name, each.kind, None) for name in query if (each := listing.filters.get(name)) and each.offered},
        given("order_by", list[str], ()),
        page_size(given("limit", Count, None), settings),
        given("offset", Count, 0),
        given("cursor", str, None) if cursors else None,
    )


def batch_body(name: str, listing: Listing[Any], **renamed: str) -> Any:
    """The type of a body that holds a list's filters, its order and its page."""
    kinds = {key: each.kind for key, each in listing.filters.items() if each.offered}
    kinds |= {old: kinds[new] for old, new in renamed.items()}
    kinds |= {"order_by": str, "page_limit": Count, "page_offset": Count}
    fields = [(key, (str if kind is datetime else kind) | None, None) for key, kind in kinds.items()]
    return msgspec.defstruct(name, fields, bases=(Body,), module=__name__)


def batch_search(sent: Struct, listing: Listing[Any], settings: Settings, **renamed: str) -> Search:
    values = {renamed.get(key, key): value for key, value in msgspec.structs.asdict(sent).items() if value is not None}
    order, limit, offset = values.pop("order_by", ""), values.pop("page_limit", 100), values.pop("page_offset", 0)
    values = {key: _converted(value, listing.filters[key].kind, ("body", key)) for key, value in values.items()}
    return Search(values, [order] if order else (), page_size(limit, settings), offset)


def page_size(asked: int | None, settings: Settings) -> int:
    return min(settings.api.fallback_page_limit if asked is None else asked, settings.api.maximum_page_limit)


def plain_json(value: Any) -> str:
    """For what a task will read back."""
    text = msgspec.json.encode(value).decode()
    if f'"{TYPE_KEY}":' in text:  # The task would build whatever object it names.
        raise Invalid(f"a value that is set by hand must be plain JSON: remove the key {TYPE_KEY}")
    return text


def index_in_region(map_index: T, region_id: str | None, region_index: int | None) -> T | int:
    """Airflow also places an instance by region and index. Without loops there is one region."""
    if region_id not in (None, REGION):
        raise NotFound(f"there is no region {region_id!r}: Tradewind has no loops, so leave it out")
    return map_index if region_index is None else region_index


def by_region(handler: Handler) -> Handler:
    """Gives a handler that takes `map_index` the parameters `region_id` and `region_index`."""
    signature = inspect.signature(handler)

    @functools.wraps(handler)
    def placed(call: Any, region_id: str | None = None, region_index: int | None = None, **given: Any) -> Any:
        index = given.pop("map_index", signature.parameters["map_index"].default)
        return handler(call, map_index=index_in_region(index, region_id, region_index), **given)

    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in (("region_id", str | None), ("region_index", Int32 | None))
    ]
    placed.__signature__ = signature.replace(parameters=[*signature.parameters.values(), *added])  # type: ignore[attr-defined]
    return placed  # type: ignore[return-value]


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
