"""BaseNotifier: a callback with templated fields."""

from __future__ import annotations

import copy
from collections.abc import Generator, Mapping
from typing import TYPE_CHECKING, Any, Self

from tradewind.sdk.context import Context
from tradewind.sdk.templates import Templater

if TYPE_CHECKING:
    from jinja2 import Environment


class BaseNotifier(Templater):
    """Subclass it, list `template_fields` and write `notify`. An instance can be given wherever a callback can."""

    context: Mapping[str, Any] = {}

    def __init__(self, context: Context | None = None) -> None:
        super().__init__()
        self.context = context or {}

    def notify(self, context: Context) -> None:
        raise NotImplementedError(f"{type(self).__name__} has no notify method: write one")

    async def async_notify(self, context: Context) -> None:
        raise NotImplementedError(f"{type(self).__name__} has no async_notify method: write one")

    def render_template_fields(self, context: Context, jinja_env: Environment | None = None) -> None:
        environment = jinja_env or self.get_template_env(dag=context.get("dag"))
        self._do_render_template_fields(self, self.template_fields, context, environment, set())

    def _rendered(self, context: Mapping[str, Any]) -> tuple[Self, Context]:
        """A copy, since one notifier serves many tasks. Its fields can be used in each other's templates."""
        own = context.copy() if isinstance(context, Context) else Context(context)
        own.update({name: getattr(self, name) for name in self.template_fields})
        notifier = copy.copy(self)
        notifier.render_template_fields(own)
        return notifier, own

    def __call__(self, context: Mapping[str, Any]) -> None:
        notifier, own = self._rendered(context)
        notifier.notify(own)

    def __await__(self) -> Generator[Any, None, None]:
        notifier, own = self._rendered(self.context)
        return notifier.async_notify(own).__await__()
