"""For XCom backends that write JSON themselves: `json.dumps(value, cls=XComEncoder)`, and back."""

import json
from collections.abc import Iterator
from typing import Any

from tradewind.sdk import serde


class XComEncoder(json.JSONEncoder):
    def iterencode(self, o: Any, _one_shot: bool = False) -> Iterator[str]:
        return super().iterencode(serde.serialize(o), _one_shot)


class XComDecoder(json.JSONDecoder):
    def decode(self, s: str, *args: Any, **kwargs: Any) -> Any:
        return serde.deserialize(super().decode(s, *args, **kwargs))
