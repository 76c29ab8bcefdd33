"""Variables: from a secrets backend, else the environment, else the store."""

import contextlib
import json
import os
from typing import Any

from tradewind.model.errors import NotFound
from tradewind.model.requests import DeleteVariable, GetVariable, ListVariables, Secret, SetVariable
from tradewind.sdk import link, masking
from tradewind.sdk.exceptions import VariableNotFound
from tradewind.sdk.threads import in_thread
from tradewind.sdk.unset import NOTSET


def _mask(key: str, text: str) -> None:
    secrets = list(masking.secrets_in(text, key))
    if text.lstrip().startswith(("{", "[", '"')):
        with contextlib.suppress(ValueError):
            secrets += masking.secrets_in(json.loads(text), key)
    masking.register(secrets)


class Variable:
    @classmethod
    def get(cls, key: str, default: Any = NOTSET, deserialize_json: bool = False, *, default_var: Any = NOTSET) -> Any:
        """`default_var` is the name that `airflow.models.Variable` has for `default`."""
        link.consulted.add("variable")
        found: Secret[str] = link.ask(GetVariable(key)) if link.is_linked() else Secret()
        text = found.value if found.from_backend else os.environ.get(f"AIRFLOW_VAR_{key.upper()}", found.value)
        if text is None:
            if default is NOTSET and default_var is NOTSET:
                raise VariableNotFound(f"Variable {key!r} does not exist: set it, or give Variable.get a default")
            return default_var if default is NOTSET else default
        _mask(key, text)
        try:
            return json.loads(text) if deserialize_json else text
        except ValueError as error:
            error.add_note(f"Variable {key!r} is read as JSON, but is not valid JSON")
            raise

    @classmethod
    def set(cls, key: str, value: Any, description: str | None = None, serialize_json: bool = False) -> None:
        link.consulted.add("variable")
        text = json.dumps(value, indent=2) if serialize_json else str(value)
        _mask(key, text)
        link.ask(SetVariable(key, text, description))

    @classmethod
    def setdefault(cls, key: str, default: Any, description: str | None = None, deserialize_json: bool = False) -> Any:
        try:
            return cls.get(key, deserialize_json=deserialize_json)
        except VariableNotFound:
            cls.set(key, default, description, serialize_json=deserialize_json)
            return default

    @classmethod
    def delete(cls, key: str) -> None:
        link.consulted.add("variable")
        with contextlib.suppress(NotFound):
            link.ask(DeleteVariable(key))

    @classmethod
    def keys(cls, prefix: str | None = None) -> list[str]:
        link.consulted.add("variable")
        return link.ask(ListVariables(prefix or ""))

    @classmethod
    async def aget(cls, *args: Any, **kwargs: Any) -> Any:
        return await in_thread(cls.get, *args, **kwargs)

    @classmethod
    async def aset(cls, *args: Any, **kwargs: Any) -> None:
        await in_thread(cls.set, *args, **kwargs)

    @classmethod
    async def adelete(cls, key: str) -> None:
        await in_thread(cls.delete, key)

    @classmethod
    async def akeys(cls, prefix: str | None = None) -> list[str]:
        return await in_thread(cls.keys, prefix)


class VariableAccessor:
    """`var.value` and `var.json` in templates."""

    def __init__(self, deserialize_json: bool) -> None:
        self._deserialize_json = deserialize_json

    def get(self, key: str, default: Any = NOTSET) -> Any:
        return Variable.get(key, default, self._deserialize_json)

    def __getattr__(self, key: str) -> Any:
        if key.startswith("__") or key == "_deserialize_json":
            raise AttributeError(key)
        return self.get(key)
