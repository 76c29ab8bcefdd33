"""The default of an argument for which None is a value."""

from enum import Enum
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:  # Only an enumeration lets them narrow a type by `is NOTSET`. Providers subclass it, so it is none.

    class ArgNotSet(Enum):
        NOTSET = "NOTSET"

else:

    class ArgNotSet:
        def __repr__(self) -> str:
            return "NOTSET"

        def __reduce_ex__(self, protocol: object) -> str:
            return "NOTSET"

        def serialize(self) -> str:
            """So that it can be a trigger's argument."""
            return "NOTSET"

        @staticmethod
        def deserialize(data: object, version: int) -> object:
            return NOTSET

    ArgNotSet.NOTSET = ArgNotSet()

NOTSET: Final = ArgNotSet.NOTSET
