"""Extra links: addresses, such as a job's page in another system, that are shown with a task instance."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

from tradewind.sdk import plugins

if TYPE_CHECKING:
    from tradewind.sdk.instance import TaskInstanceKey
    from tradewind.sdk.operator import BaseOperator


class BaseOperatorLink(ABC):
    """List an instance in the `operator_extra_links` of an operator or of a plugin."""

    # For a plugin's link: the classes whose tasks get it.
    operators: ClassVar[list[type[BaseOperator]]] = []

    @property
    @abstractmethod
    def name(self) -> str:
        """What the link is called."""

    @property
    def xcom_key(self) -> str:
        return f"_link_{type(self).__name__}"

    @abstractmethod
    def get_link(self, operator: BaseOperator, *, ti_key: TaskInstanceKey) -> str:
        """The address. It is asked for when the attempt ends, however that is."""


def links_of(task: BaseOperator) -> dict[str, BaseOperatorLink]:
    """By the XCom key that holds each one's address. A plugin's link replaces the operator's own of that name."""
    active = plugins.active
    if not (task.operator_extra_links or active.links or active.global_links):
        return {}
    added = [link for link in active.links if task.operator_class in link.operators]
    by_name = {link.name: link for link in (*active.global_links, *task.operator_extra_links, *added)}
    found: dict[str, BaseOperatorLink] = {}
    for name, link in by_name.items():
        # Two links of one class must not overwrite each other.
        found[f"{link.xcom_key}_{name}" if link.xcom_key in found else link.xcom_key] = link
    return found
