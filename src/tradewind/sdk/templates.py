"""Rendering of templated fields: strings, containers, nested objects, and values that are known only at run time."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tradewind.sdk import jinja
from tradewind.sdk.logs import LoggingMixin

if TYPE_CHECKING:
    from jinja2 import Environment

    from tradewind.sdk.context import Context
    from tradewind.sdk.dag import DAG
    from tradewind.sdk.operator import BaseOperator

_SCALARS = frozenset({type(None), bool, int, float})
# During an attempt: (object, field, template) for each field that was rendered in place, so that it can be put back.
overwritten: list[tuple[object, str, Any]] | None = None


class Resolvable:
    """Stands, while a DAG is built, for a value that only a running task can know."""

    def resolve(self, context: Context) -> Any:
        raise NotImplementedError

    def iter_references(self) -> Iterable[tuple[BaseOperator, str]]:
        """The tasks whose XComs it needs, each with the key."""
        return ()


class LiteralValue(Resolvable):
    def __init__(self, value: Any) -> None:
        self.value = value

    def resolve(self, context: Context) -> Any:
        return self.value

    def __repr__(self) -> str:
        return f"literal({self.value!r})"


def literal(value: Any) -> Any:
    """Keep a value in a templated field from being rendered, or taken for the name of a file."""
    return LiteralValue(value)


def leaves_in(values: Iterable[Any]) -> Iterator[Any]:
    """The strings and Resolvables that rendering would reach."""
    pending, seen = list(values), set()
    while pending:
        value = pending.pop()
        if type(value) in _SCALARS:
            continue
        if isinstance(value, (str, Resolvable)):
            yield value
        elif id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, dict):
                pending += value.values()
            elif isinstance(value, (list, tuple, set)):
                pending += value
            elif not isinstance(value, type) and isinstance(fields := _fields_of(value), (list, tuple, set)):
                pending += [getattr(value, name, None) for name in fields]


def _fields_of(value: object) -> Any:
    return getattr(value, "template_fields", None)


def is_plain_text(text: str) -> bool:
    """Whether Jinja, with its usual syntax, would only drop the last newline."""
    return "\r" not in text and ("{" not in text or not ("{{" in text or "{%" in text or "{#" in text))


class Templater(LoggingMixin):
    template_fields: Collection[str] = ()
    template_ext: Sequence[str] = ()

    def get_template_env(self, dag: DAG | None = None) -> Environment:
        return jinja.new_environment() if dag is None else dag.get_template_env()

    def _renders_plainly(self) -> bool:
        """Whether it is known, without making the environment, that it has Jinja's usual syntax and gives text."""
        return False

    def prepare_template(self) -> None:
        """Called once template files have been read into their fields, and before these are rendered."""

    def resolve_template_files(self) -> None:
        """Replace the names of template files by their content."""

        def content(value: Any) -> Any:
            if not (isinstance(value, str) and value.endswith(tuple(self.template_ext))):
                return value
            environment = self.get_template_env()
            return environment.loader.get_source(environment, value)[0] if environment.loader else value

        for name in self.template_fields if self.template_ext else ():
            value = getattr(self, name, None)
            if isinstance(value, str | list):
                setattr(self, name, list(map(content, value)) if isinstance(value, list) else content(value))
        self.prepare_template()

    def render_template(
        self, content: Any, context: Context, jinja_env: Environment | None = None, seen_oids: set[int] | None = None
    ) -> Any:
        """Return the content rendered. Objects whose `id` is in `seen_oids` are left as they are."""
        seen = set() if seen_oids is None else seen_oids
        if type(content) in _SCALARS or id(content) in seen:
            return content
        if isinstance(content, str):
            return self._render_text(content, context, jinja_env)
        if isinstance(content, Resolvable):
            return content.resolve(context)
        if isinstance(content, dict):
            return {key: self.render_template(value, context, jinja_env, seen) for key, value in content.items()}
        if isinstance(content, (list, tuple, set)):
            items = [self.render_template(item, context, jinja_env, seen) for item in content]
            if isinstance(content, tuple):
                return type(content)(*items) if hasattr(content, "_fields") else tuple(items)
            return items if isinstance(content, list) else set(items)
        if hasattr(type(content), "_rendered_by"):  # An ObjectStoragePath, whose module is slow to import.
            return content._rendered_by(lambda text: jinja.render(self._compiled(text, jinja_env), context))
        self._render_nested_template_fields(content, context, jinja_env, seen)
        return content

    def _render_text(self, text: str, context: Context, environment: Environment | None) -> Any:
        if self.template_ext and text.endswith(tuple(self.template_ext)):
            return jinja.render((environment or self.get_template_env()).get_template(text), context)
        if environment is None and is_plain_text(text) and self._renders_plainly():
            return str(text).removesuffix("\n")
        return jinja.render(self._compiled(str(text), environment), context)

    def _compiled(self, text: str, environment: Environment | None) -> Any:
        return jinja.compiled(environment or self.get_template_env(), text)

    def _render_nested_template_fields(
        self, value: Any, context: Context, jinja_env: Environment | None, seen_oids: set[int]
    ) -> None:
        if id(value) not in seen_oids and not isinstance(value, type) and (fields := _fields_of(value)):
            seen_oids.add(id(value))
            self._do_render_template_fields(value, fields, context, jinja_env, seen_oids)

    def _do_render_template_fields(
        self,
        parent: Any,
        template_fields: Iterable[str],
        context: Context,
        jinja_env: Environment | None,
        seen_oids: set[int],
    ) -> None:
        for name in template_fields:
            try:
                value = getattr(parent, name)
            except AttributeError:
                raise AttributeError(
                    f"{type(parent).__name__} lists {name!r} in template_fields but has no such attribute: "
                    "set it in __init__"
                ) from None
            if value is None or (isinstance(value, (str, list, tuple, dict)) and not value):
                continue
            try:
                if callable(value) and parent is self and id(value) not in seen_oids:
                    rendered = value(context=context, jinja_env=jinja_env or self.get_template_env())
                else:
                    rendered = self.render_template(value, context, jinja_env, seen_oids)
            except Exception as error:
                error.add_note(f"While rendering the field {name!r} of {type(parent).__name__}")
                raise
            if overwritten is not None and parent is not self:
                overwritten.append((parent, name, value))
            setattr(parent, name, rendered)
