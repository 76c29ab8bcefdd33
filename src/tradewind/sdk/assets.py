"""Assets: the data that tasks update, and the conditions on it that start DAGs."""

from __future__ import annotations

import json
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar
from urllib.parse import parse_qsl, urlencode, urlsplit, urlunsplit

import msgspec

from tradewind.model import assets as model
from tradewind.model.errors import Invalid
from tradewind.sdk import files, providers, serde
from tradewind.sdk.triggers import BaseEventTrigger

MAX_NAME_LENGTH = 1500
# The providers' rules for these schemes change no URI, and would have each task import a cloud's client.
_UNRULED = ("file", "gs", "s3")


class BaseAsset:
    """Combine these with `&` and `|`."""

    @property
    def requires_batching(self) -> bool:
        """Whether meeting the condition may take more than one event."""
        return False

    def definition(self) -> model.AssetCondition:
        raise NotImplementedError

    def __and__(self, other: BaseAsset) -> BaseAsset:
        return AssetAll._joining(self, other) if isinstance(other, BaseAsset) else NotImplemented

    def __or__(self, other: BaseAsset) -> BaseAsset:
        return AssetAny._joining(self, other) if isinstance(other, BaseAsset) else NotImplemented


@dataclass
class AssetWatcher:
    """Each event of the trigger becomes an event of the asset."""

    name: str
    trigger: BaseEventTrigger

    def __post_init__(self) -> None:
        if not isinstance(self.trigger, BaseEventTrigger):
            raise ValueError(
                f"The trigger of the watcher {self.name!r} must inherit from BaseEventTrigger: any other would fire "
                "over and over once its condition holds"
            )

    def definition(self) -> model.Watcher:
        classpath, arguments = self.trigger.serialize()
        return model.Watcher(self.name, model.TriggerDef(files.located(classpath), serde.encode(arguments)))


class Asset(BaseAsset):
    """Known by its name and its URI together. Either stands in for the other if it is left out."""

    asset_type: ClassVar[str] = "asset"

    def __init__(
        self,
        name: str | None = None,
        uri: object = None,
        *,
        group: str | None = None,
        extra: Mapping[str, Any] | None = None,
        watchers: Iterable[AssetWatcher] | None = None,
        access_control: object = None,
    ) -> None:
        if name is None and uri is None:
            raise TypeError("An Asset needs a name or a uri")
        if name in ("self", "context"):
            raise ValueError(f"An asset cannot be named {name!r}, which @asset keeps for itself: choose another name")
        given = _checked("name", str(uri) if name is None else name)
        self.name = _without_password(given)
        self.uri = _checked("uri", normalized(given if uri is None else str(uri)))
        self.group = _checked("group", group) if group else self.asset_type if group is None else group
        self.extra = dict(extra or {})
        self.watchers = list(watchers or ())
        self.access_control = access_control

    @staticmethod
    def ref(*, name: str = "", uri: str = "") -> AssetRef:
        """An asset that is defined in another file."""
        if bool(name) == bool(uri):
            raise TypeError("Asset.ref takes either name= or uri=")
        return AssetNameRef(name) if name else AssetUriRef(uri)

    def definition(self) -> model.AssetDef:
        watchers = tuple(watcher.definition() for watcher in self.watchers)
        return model.AssetDef(self.name, self.uri, self.group, checked_extra(self.extra, self.name), watchers)

    def __fspath__(self) -> str:
        return self.uri

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Asset) and (self.name, self.uri) == (other.name, other.uri)

    def __hash__(self) -> int:
        return hash((self.name, self.uri))

    def __repr__(self) -> str:
        return f"Asset(name={self.name!r}, uri={self.uri!r})"

    def serialize(self) -> dict[str, Any]:
        """So that a task can return one."""
        return {"name": self.name, "uri": self.uri, "group": self.group, "extra": self.extra}

    @staticmethod
    def deserialize(data: dict[str, Any], version: int) -> Asset:
        return Asset(**data)


class Dataset(Asset):
    asset_type = "dataset"

    def __init__(self, name: str | None = None, uri: object = None, **options: Any) -> None:
        if isinstance(uri, Mapping):  # Dataset(uri, extra)
            uri, options["extra"] = None, uri
        super().__init__(name, uri, **options)


class Model(Asset):
    asset_type = "model"


class AssetRef(BaseAsset):
    def definition(self) -> model.AssetRef:
        raise NotImplementedError


@dataclass(frozen=True)
class AssetNameRef(AssetRef):
    name: str

    def definition(self) -> model.AssetRef:
        return model.AssetRef("name", _without_password(_checked("name", self.name)))


@dataclass(frozen=True)
class AssetUriRef(AssetRef):
    uri: str

    def definition(self) -> model.AssetRef:
        return model.AssetRef("uri", normalized(_checked("uri", self.uri)))


@dataclass(frozen=True)
class AssetAlias(BaseAsset):
    """Stands for the assets that a task adds to it while it runs."""

    name: str
    group: str = field(default="asset", kw_only=True, compare=False)

    def __post_init__(self) -> None:
        _checked("alias", self.name)

    def definition(self) -> model.AssetRef:
        return model.AssetRef("alias", self.name)


class AssetBooleanCondition(BaseAsset):
    def __init__(self, *objects: BaseAsset) -> None:
        for one in objects:
            if not isinstance(one, BaseAsset):
                raise TypeError(f"{one!r} is no asset: a condition holds assets, aliases, references and conditions")
        self.objects = objects

    @classmethod
    def _joining(cls, *sides: Any) -> BaseAsset:
        """Flat, so that a long chain of one operator does not nest."""
        return cls(*(part for side in sides for part in (side.objects if isinstance(side, cls) else [side])))

    @property
    def requires_batching(self) -> bool:
        return any(one.requires_batching for one in self.objects)

    def _parts(self) -> tuple[model.AssetCondition, ...]:
        return tuple(one.definition() for one in self.objects)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.objects == other.objects

    def __hash__(self) -> int:
        return hash(self.objects)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.objects))})"


class AssetAll(AssetBooleanCondition):
    @property
    def requires_batching(self) -> bool:
        return len(self.objects) > 1 or super().requires_batching

    def definition(self) -> model.AssetsAll:
        return model.AssetsAll(self._parts())


class AssetAny(AssetBooleanCondition):
    def definition(self) -> model.AssetsAny:
        return model.AssetsAny(self._parts())


@dataclass
class Metadata:
    """Yield it from a task to give an outlet's event its extra or, with `alias`, to add the asset to that."""

    asset: Asset
    extra: dict[str, Any] = field(default_factory=dict)
    alias: AssetAlias | None = None


def condition_of(assets: BaseAsset | Collection[BaseAsset]) -> BaseAsset:
    """A list asks for all of its assets."""
    if isinstance(assets, BaseAsset):
        return assets
    return AssetAll(*sorted(assets, key=repr) if isinstance(assets, set | frozenset) else assets)


def definitions(lineage: Iterable[object]) -> tuple[model.AssetDef | model.AssetRef, ...]:
    """The assets among a task's inlets or outlets, which may hold other objects for lineage tools."""
    found: dict[BaseAsset, Any] = {}
    for one in lineage:
        if isinstance(one, AssetBooleanCondition):
            raise Invalid(f"{one!r} is a condition, which only a schedule takes: list an inlet's or outlet's assets")
        if isinstance(one, BaseAsset):
            found.setdefault(one, one.definition())
    return tuple(found.values())


def normalized(uri: str) -> str:
    """One spelling for each address. A plain name, and a scheme that begins with `x-`, stay as they are."""
    safe = _without_password(uri)
    if safe != uri:
        warnings.warn(f"The user and password were dropped from the asset URI {safe!r}", stacklevel=3)
    parts = urlsplit(safe)
    if not parts.scheme or parts.scheme.startswith("x-"):
        return safe
    if parts.scheme == "airflow":
        raise ValueError(f"The asset URI {safe!r} has the reserved scheme 'airflow': choose another")
    query = urlencode(sorted(parse_qsl(parts.query)))
    parts = parts._replace(path=parts.path.rstrip("/") or "/", query=query, fragment="")
    try:
        if parts.scheme not in _UNRULED and (
            rule := providers.lookup("asset-uris", "schemes", parts.scheme, "handler")
        ):
            parts = rule(parts)
    except (ValueError, ImportError) as error:  # Airflow 2 takes such a URI, so files have them.
        warnings.warn(f"The asset URI {safe!r} is kept without its provider's rule: {error}", stacklevel=3)
    return urlunsplit(parts)


def _without_password(text: str) -> str:
    if "@" not in text or not (parts := urlsplit(text)).password:
        return text
    return text.replace(parts.netloc, parts.netloc.rpartition("@")[2], 1)


def _checked(what: str, text: object) -> str:
    if not isinstance(text, str) or not text.strip() or len(text) > MAX_NAME_LENGTH or "\0" in text:
        raise ValueError(f"An asset's {what} must be text of 1 to {MAX_NAME_LENGTH} characters, not {text!r:.80}")
    return text


def checked_extra(extra: object, owner: object) -> dict[str, Any]:
    """A copy that holds nothing but JSON."""
    try:
        if not isinstance(extra, Mapping):
            raise TypeError(f"it is a {type(extra).__name__}")
        plain: dict[str, Any] = json.loads(json.dumps(dict(extra), allow_nan=False)) if extra else {}
        msgspec.msgpack.encode(plain)
    except (TypeError, ValueError, OverflowError) as error:
        raise Invalid(f"The extra for asset {owner!r} must be a dict of JSON values: {error}") from None
    return plain


def no_partitions(what: str) -> Invalid:
    return Invalid(f"{what} needs asset partitions, which Tradewind does not support: put the key in the event's extra")
