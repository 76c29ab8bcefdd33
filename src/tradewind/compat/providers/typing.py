"""`airflow.typing_compat`: what older Pythons lacked."""

from typing import Literal, ParamSpec, Protocol, Self, TypedDict, TypeGuard, runtime_checkable

__all__ = ["Literal", "ParamSpec", "Protocol", "Self", "TypeGuard", "TypedDict", "runtime_checkable"]
