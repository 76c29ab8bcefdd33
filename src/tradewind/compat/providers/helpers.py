"""Small functions on values, from `airflow.utils`."""

import hashlib
import itertools
import re
import secrets
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from tradewind.sdk.exceptions import AirflowException
from tradewind.sdk.unset import ArgNotSet


class SetDuringExecution(ArgNotSet):  # type: ignore[misc]
    """Stands for a templated field that a decorated function will give."""

    def __repr__(self) -> str:
        return "DYNAMIC (set during execution)"

    def __reduce_ex__(self, protocol: object) -> Any:
        return "SET_DURING_EXECUTION"


SET_DURING_EXECUTION = object.__new__(SetDuringExecution)


def is_arg_set(value: object) -> bool:
    return not isinstance(value, ArgNotSet)


def is_container(obj: object) -> bool:
    return hasattr(getattr(obj, "__wrapped__", obj), "__iter__") and not isinstance(obj, str)


def exactly_one(*args: object) -> bool:
    if args and is_container(args[0]) and len(args) == 1:
        raise ValueError("exactly_one takes the values one by one: unpack them with *")
    return sum(map(bool, args)) == 1


def at_most_one(*args: object) -> bool:
    return sum(is_arg_set(one) and bool(one) for one in args) <= 1


def prune_dict(val: Any, mode: str = "strict") -> Any:
    """Without what is None, at any depth or, in the mode "truthy", without all that is false."""
    if mode not in ("strict", "truthy"):
        raise ValueError(f"prune_dict has the modes 'strict' and 'truthy', not {mode!r}")
    keeps: Callable[[Any], bool] = bool if mode == "truthy" else lambda one: one is not None
    if isinstance(val, dict):
        return {key: pruned for key, one in val.items() if keeps(pruned := prune_dict(one, mode))}
    if isinstance(val, list):
        return [pruned for one in val if keeps(pruned := prune_dict(one, mode))]
    return val


def merge_dicts(dict1: dict[Any, Any], dict2: dict[Any, Any]) -> dict[Any, Any]:
    """The second wins, at any depth."""
    both = [key for key in dict2 if isinstance(dict1.get(key), dict) and isinstance(dict2[key], dict)]
    return {**dict1, **dict2} | {key: merge_dicts(dict1[key], dict2[key]) for key in both}


def chunks(items: Sequence[Any], chunk_size: int) -> Iterator[Sequence[Any]]:
    if chunk_size <= 0:
        raise ValueError(f"The size of a chunk must be positive, not {chunk_size}")
    return (items[start : start + chunk_size] for start in range(0, len(items), chunk_size))


def as_flattened_list(iterable: Iterable[Iterable[Any]]) -> list[Any]:
    return list(itertools.chain.from_iterable(iterable))


def convert_camel_to_snake(camel_str: str) -> str:
    return re.sub(r"(?!^)[A-Z]+", r"_\g<0>", camel_str).lower()


def validate_key(k: str, max_length: int = 250) -> None:
    if not isinstance(k, str):
        raise TypeError(f"The key has to be a string, not {k!r}")
    if len(k) > max_length or not re.fullmatch(r"[\w.-]+", k):
        raise AirflowException(f"The key {k!r} must be up to {max_length} letters, digits, dashes, dots or underscores")


def to_boolean(astring: str | None) -> bool:
    return (astring or "").strip().lower() in ("true", "t", "yes", "y", "1", "on")


def get_random_string(length: int = 8, choices: str = string.ascii_letters + string.digits) -> str:
    return "".join(secrets.choice(choices) for _ in range(length))


def md5(data: bytes = b"", /) -> Any:
    return hashlib.md5(data, usedforsecurity=False)
