"""Sensors: tasks that wait until something is so."""

from dataclasses import dataclass
from typing import Any

from tradewind.sdk.operator import BaseOperator


@dataclass
class PokeReturnValue:
    is_done: bool
    xcom_value: Any = None

    def __bool__(self) -> bool:
        return bool(self.is_done)


class BaseSensorOperator(BaseOperator):
    pass


def poke_mode_only(cls: Any) -> Any:
    return cls
