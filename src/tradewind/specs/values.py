"""Values in Tradewind's own dialect: markers such as `$t`, and the arguments whose text stands for something else."""

import contextlib
import re
import zoneinfo
from collections.abc import Callable, Collection, Iterator
from datetime import date, datetime, timedelta
from typing import Any

import jinja2
import msgspec

import tradewind
from tradewind.model.durations import parse_duration
from tradewind.sdk.templates import is_plain_text
from tradewind.specs import shell
from tradewind.specs.documents import MAX_DEPTH, MAX_VALUES, Map, Seq
from tradewind.specs.files import SpecFile
from tradewind.specs.model import Call, Import, Item, Output, Template, Text
from tradewind.specs.problems import Place, Problems, SpecError, shown, suggest

# Each marker, and the keys that may stand beside it.
MARKERS = {
    "$t": (), "$x": ("key", "map", "zip", "concat"), "$f": (), "$const": (), "$item": (), "$import": (),
    "$new": ("with", "args"), "$duration": (), "$date": (), "$template": (), "$xcom": (), "$file": (),
}  # fmt: skip
_MISSPELT = {"$T": "$t", "$jinja": "$t", "$X": "$x", "$F": "$f"}
DURATIONS = ("retry_delay", "max_retry_delay", "execution_timeout", "sla", "dagrun_timeout", "execution_delta", "delta")
DATES = ("start_date", "end_date")
FUNCTIONS = ("python_callable", "pre_execute", "post_execute", "execution_date_fn", "template_undefined")
# Never rendered, so Jinja in them is only text.
_PROSE = re.compile(r"doc(_\w+)?|description|tooltip|map_index_template|\w*display_name|jinja_environment_kwargs")
_PATH = re.compile(r"[^\W\d]\w*(?:[.:][^\W\d]\w*)*")
# Most templates have nothing else, and so need not be parsed to be known valid.
_JUST_A_NAME = re.compile(r"(?<!\{)\{\{ ?(?!not\b)[a-z_]+(?:\.[a-z_]+)* ?\}\}")
_SCHEMA_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
SCHEMA_WORDS = frozenset(
    {"type", "default", "description", "title", "enum", "const", "format", "pattern", "minimum", "maximum", "items",
     "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems", "not",
     "uniqueItems", "properties", "required", "additionalProperties", "anyOf", "oneOf", "allOf", "examples", "if",
     "then", "else", "prefixItems", "contains", "patternProperties", "propertyNames", "minProperties", "maxProperties",
     "dependentRequired", "deprecated", "$comment", "section", "description_md", "values_display"}
)  # fmt: skip
_jinja = jinja2.Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], keep_trailing_newline=True)


class Filled(str):
    """A pattern's text with inputs put in. `parts` has each piece, with the input's name and place if it is one."""

    parts: list[tuple[str, str | None, Place]]


def entries(value: Any, at: Place, what: str, known: Collection[str] | None = None) -> Map:
    """The value as a mapping, of which nothing counts as an empty one."""
    if value is None:
        return Map(at)
    if not isinstance(value, Map):
        raise SpecError(f"{what} must be a mapping, not {shown(value)}", at, "Write `key: value`, with a space")
    problems = Problems()
    for key in value:
        if not isinstance(key, str) or (known is not None and key not in known):
            problems.add(f"{shown(key)} means nothing in {what}", value.key_places[key], suggest(key, known or ()))
    problems.check()
    return value


def mapping_in(owner: Map, key: Any) -> Map:
    """The mapping under a key."""
    return entries(owner.get(key), owner.places.get(key, owner.at), f"`{key}`")


def items(value: Any, at: Place) -> Iterator[tuple[Any, Place]]:
    """A list's items, or one value as a list of one."""
    return (
        zip(value, value.places, strict=True) if isinstance(value, Seq) else iter([(value, at)] * (value is not None))
    )


def text(value: Any, at: Place, what: str) -> str:
    if not isinstance(value, str) or not value:
        hint = "Put it in quotes" if isinstance(value, int | float) else "Write it after the colon"
        raise SpecError(f"{what} must be text, not {shown(value)}", at, hint)
    return str(value)


def marker_of(value: Any) -> str | None:
    return next((key for key in value if key in MARKERS), None) if isinstance(value, Map) else None


def duration(value: Any, at: Place) -> timedelta:
    with contextlib.suppress(ValueError, OverflowError):
        if isinstance(value, str) and (length := parse_duration(value)) is not None:
            return length
        if type(value) in (int, float) and value >= 0:
            return timedelta(seconds=value)
        return msgspec.convert(f"{value}" if isinstance(value, str) else value, timedelta)
    raise SpecError(f"{shown(value)} is not a duration", at, "Write it as in 90s, 5m, 1h30m, 2d or PT5M")


def python_name(value: Any, at: Place) -> Import:
    """A name without a dot is one of Tradewind's own."""
    if isinstance(value, Map) and isinstance(value.get("$import"), Import):  # From a pattern in Python.
        return value["$import"]  # type: ignore[no-any-return]
    path = text(value["$import"] if marker_of(value) == "$import" else value, at, "A Python name")
    if not _PATH.fullmatch(path) or path.endswith(".py"):
        raise SpecError(f"{shown(path)} is not a Python name", at, "Write it as in package.module.name")
    if "." not in path.replace(":", ".") or path.startswith("task."):
        if path.partition(".")[0] not in (own := vars(tradewind)["__all__"]):
            hint = suggest(path, own, "Give its whole path, as in package.module.name")
            raise SpecError(f"{path!r} is none of Tradewind's own names", at, hint)
        path = f"tradewind.{path}"
    return Import(path, at)


def made_by(name: str, at: Place, /, *args: Any, **kwargs: Any) -> Call:
    return Call(Import(f"tradewind.{name}", at), args, kwargs)


class Values:
    def __init__(self, file: SpecFile) -> None:
        self.file, self.problems = file, Problems()
        self.zone: zoneinfo.ZoneInfo | None = None
        # Given a task as `$x` names it, its full name.
        self.task_named: Callable[[str, Place], str] = lambda name, at: name
        # Inputs that a pattern declares to be commands; and the values that one in Python was given.
        self.commands: Collection[str] = ()
        self.given: list[tuple[str, Place]] = []
        self._count = 0

    def count(self, at: Place, size: int = 1) -> None:
        self._count += size
        if self._count > MAX_VALUES:
            self.problems.add(f"Written out, the spec has over {MAX_VALUES:,} values", at, "Split it")
            raise TooLarge

    def arguments(self, given: Map, leaving: Collection[str] = ()) -> dict[str, Any]:
        found = {}
        for name, value in given.items():
            if name not in leaving:
                with self.problems:
                    found[f"{name}"] = self.argument(name, value, given.places[name])
        return found

    def argument(self, name: str, value: Any, at: Place) -> Any:
        """The value of an argument for the SDK, which its name may say how to read."""
        if name == "bash_command" or (name == "command" and not isinstance(value, Seq)):
            return self.value(value, at, is_command=True)
        if value is None or marker_of(value):
            return self.value(value, at)
        if name in DURATIONS:
            return duration(value, at)
        if name in DATES:
            return self.moment(value, at)
        if name in FUNCTIONS:
            return python_name(value, at)
        if name in ("poke_interval", "max_wait") and isinstance(value, str):
            return duration(value, at).total_seconds()
        if name.endswith("_callback"):
            callbacks = [self.callback(*each) for each in items(value, at)]
            return callbacks if isinstance(value, Seq) else callbacks[0]
        if name in ("inlets", "outlets"):
            return [self.asset(*each) for each in items(value, at)]
        if name == "params":
            given = entries(value, at, "params")
            return {f"{key}": self.param(each, given.places[key]) for key, each in given.items()}
        if name == "default_args":
            return self.arguments(entries(value, at, "default_args"))
        if name == "sql" and isinstance(value, str) and re.fullmatch(r"\S+\.sql", value):
            raise SpecError("This would be run as SQL, not read as a file", at, f"Write {{$t: {{$f: {value}}}}}")
        return self.plain(value, at) if _PROSE.fullmatch(name) else self.value(value, at)

    def value(self, value: Any, at: Place, depth: int = 0, is_command: bool = False) -> Any:
        self._step(value, at, depth)
        if isinstance(value, str):
            if "{{" in value or "{%" in value:
                hint = 'Write {$t: "..."} to have it rendered, or {$const: "..."} to keep it as it is'
                own = [part for part, name, _ in getattr(value, "parts", [(value, None, at)]) if "{" in part]
                raise SpecError(f"{shown(own[0])} holds Jinja, but is not marked", at, hint)
            return self._literal(self._command(value, at) if is_command else value)
        if isinstance(value, Seq):
            return [self.value(each, place, depth + 1, is_command) for each, place in items(value, at)]
        if not isinstance(value, Map):
            return value
        if marker := marker_of(value):
            entries(value, at, f"a {marker}", (marker, *MARKERS[marker]))
            return self._marked(marker, value, depth + 1, is_command)
        for key in value.keys() & _MISSPELT:
            raise SpecError(f"There is no marker {key}", value.key_places[key], f"Write {_MISSPELT[key]}")
        return {
            _bare(key): self.value(each, value.places[key], depth + 1, key == "bash_command")
            for key, each in value.items()
        }

    def plain(self, value: Any, at: Place, depth: int = 0, each: Callable[[str], Any] = str) -> Any:
        """As data, in which no marker means anything."""
        self._step(value, at, depth)
        if isinstance(value, list):
            return [self.plain(item, at, depth + 1, each) for item in value]
        if isinstance(value, dict):
            return {_bare(key): self.plain(item, at, depth + 1, each) for key, item in value.items()}
        return each(value) if isinstance(value, str) else value

    def _step(self, value: Any, at: Place, depth: int) -> None:
        self.count(at, 1 + len(value) // 100 if isinstance(value, str) else 1)
        if depth > 2 * MAX_DEPTH:
            raise SpecError("Values are nested too deeply", at, "Flatten them")

    def _literal(self, value: str) -> Any:
        """Most text reads the same whether or not it is rendered."""
        value = _bare(value)
        return value if is_plain_text(value) and not re.search(r"\.\w{1,8}$", value[-9:]) else Text(value)

    def _marked(self, marker: str, whole: Map, depth: int, is_command: bool) -> Any:
        value, at = whole[marker], whole.places[marker]
        if is_command and marker in ("$x", "$xcom", "$item"):
            raise SpecError("A value would be run as a command", at, 'Pass it in `env`, and write "$NAME"')
        match marker:
            case "$t" | "$template":
                is_file = marker_of(value) in ("$f", "$file")
                return self._template(self._file(value) if is_file else (value, at), is_command)
            case "$f" | "$file":
                return Text(self._file(whole)[0])
            case "$const":
                checked = (lambda each: self._literal(self._command(each, at))) if is_command else self._literal
                return self.plain(value, at, depth, checked)
            case "$item":
                return Item(text(value, at, "$item"), at)
            case "$import":
                return python_name(whole, at)
            case "$duration":
                return duration(value, at)
            case "$date":
                return self.moment(value, at)
            case "$new":
                args = tuple(self.value(*each, depth) for each in items(whole.get("args"), at))
                return Call(python_name(value, at), args, self.given_with(whole))
        return self._output(whole, at, depth)

    def given_with(self, whole: Map) -> dict[str, Any]:
        return self.arguments(entries(whole.get("with"), whole.places.get("with", whole.at), "`with`"))

    def templates_of(self, task: Map, templates: Map, through: tuple[str, ...]) -> Iterator[str]:
        """The names under its `extends`. `through` has the templates that led to it."""
        for name, at in items(task.get("extends"), task.places.get("extends", task.at)):
            self.count(at, 10)
            if text(name, at, "extends") not in templates:
                raise SpecError(f"There is no template {name!r}", at, suggest(name, templates, "Add it to `templates`"))
            if name in through or len(through) > 20:
                raise SpecError(f"The template {name!r} extends itself", at, "Remove this `extends`")
            yield name

    def _file(self, marked: Map) -> tuple[str, Place]:
        at = marked.places[key := marker_of(marked)]
        file = self.file.beside(text(marked[key], at, "$f"), at)
        self.count(at, len(file.text) // 100)
        return file.text.replace("\r\n", "\n"), Place(file.path)

    def _output(self, whole: Map, at: Place, depth: int) -> Any:
        value = whole[marker_of(whole)]
        # Airflow writes {$x: {task, key}}.
        keyed = entries(value, at, "a $x", ("task", "key")) if isinstance(value, Map) else whole
        task = keyed.get("task", value)
        key = text(keyed["key"], keyed.places["key"], "An XCom's key") if "key" in keyed else None
        output: Any = Output(self.task_named(text(task, at, "$x"), at), at, key)
        for method in (word for word in whole if word in ("map", "zip", "concat")):
            given = items(whole[method], whole.places[method])
            others = [python_name(*each) if method == "map" else self.value(*each, depth) for each in given]
            output = Call(Call(Import("operator.methodcaller", at), (f"{method}", *others)), (output,))
        return output

    def _template(self, written: tuple[Any, Place], is_command: bool) -> Template:
        source, at = written
        if not isinstance(source, str):
            raise SpecError(f"$t must be text, not {shown(source)}", at, 'Write it as in {$t: "{{ ds }}"}')
        if is_command:
            self._command(source, at)
        try:
            if isinstance(source, Filled) and len(source.parts) > 1:
                source = self._with_inputs_as_text(source)
            if not is_plain_text(_JUST_A_NAME.sub("_", source)):
                _jinja.parse(source)
            if is_command:  # What each expression gives is checked when the task runs.
                ends = {"variable_begin": "{} (", "variable_end": ") | shell_word {}"}
                source = "".join(ends.get(kind, "{}").format(token) for _, kind, token in _jinja.lex(source))
        except jinja2.TemplateSyntaxError as error:
            place = at._replace(line=at.line + error.lineno - 1)
            hint = "Check that each {{ has its }}, and each {% its end"
            raise SpecError(f"The template is not valid Jinja: {error.message}".rstrip("."), place, hint) from None
        except RecursionError:
            raise SpecError("The template is nested too deeply", at, "Flatten it") from None
        return Template(_bare(source), at)

    def _with_inputs_as_text(self, source: Filled) -> str:
        done = ""
        for part, name, at in source.parts:
            is_inside = max(done.rfind("{{"), done.rfind("{%")) > max(done.rfind("}}"), done.rfind("%}"))
            if name is not None and is_inside and not re.fullmatch(r"[\w./:@ -]*", part):
                message = f"The input {name} is used inside a Jinja expression, so {shown(part)} would be code"
                raise SpecError(message, at, "Keep to letters and digits, or pass it through `params`")
            is_risky = name is not None and not is_inside and ("{" in part or done.endswith("{"))
            done += f"{{{{ {part!a} }}}}" if is_risky else part
        return done

    def _command(self, command: str, at: Place) -> str:
        hint = 'In the pattern, pass it in `env` and write "$NAME"'
        before = ""
        for part, name, place in getattr(command, "parts", ()):
            is_program, before = shell.expects_program(before), before + part
            if name is None or name.partition(".")[0] in self.commands:
                continue
            if is_program:
                hint = "If that is meant, declare the input with `format: shell`"
            if is_program or not shell.is_word(part):
                raise SpecError(f"The shell would run the input {name}, {shown(part)}, as code at {at}", place, hint)
        for value, place in self.given:
            if value in command.replace(shell.FILTERS["quote"](value), ""):
                raise SpecError(f"The shell would run {shown(value)} as code", place, f"{hint}, or use shlex.quote")
        return command

    def moment(self, value: Any, at: Place) -> datetime:
        """One without an offset is in the spec's time zone."""
        try:
            moment = _moment(value.isoformat() if isinstance(value, date) else value)
            if not 1 < moment.year < 9999:
                raise ValueError
        except (TypeError, ValueError, KeyError):
            hint = "Write it as in 2026-01-31 or 2026-01-31T18:30"
            raise SpecError(f"{shown(value)} is not a date", at, hint) from None
        if self.zone is None:
            return moment
        return moment.astimezone(self.zone) if moment.tzinfo else moment.replace(tzinfo=self.zone)

    def callback(self, value: Any, at: Place) -> Any:
        if marker_of(value):
            return self.value(value, at)
        if not isinstance(value, Map):
            return made_by("specs.build.function", at, python_name(value, at))
        entries(value, at, "a callback", ("uses", "with"))
        return made_by("specs.build.callback", at, python_name(value.get("uses"), at), self.given_with(value))

    def asset(self, value: Any, at: Place) -> Any:
        if marker_of(value) in ("$new", "$import"):
            return self.value(value, at)
        if not isinstance(value, Map):
            return made_by("Asset", at, self.value(text(value, at, "An asset"), at))
        entries(value, at, "an asset", ("name", "uri", "group", "extra", "watchers", "alias"))
        if "alias" in value:
            return made_by("AssetAlias", at, text(value["alias"], at, "An alias"))
        return made_by("Asset", at, **self.arguments(value))

    def param(self, value: Any, at: Place) -> Any:
        """A mapping of nothing but JSON Schema's words, with a default or a type, is a schema."""
        if marker_of(value) in ("$t", "$template", "$x", "$xcom", "$item"):
            raise SpecError("Params are not rendered", at, "Give a fixed value, or use the marker where it is needed")
        if not (isinstance(value, Map) and value.keys() <= SCHEMA_WORDS):
            return self.value(value, at)
        kinds = [kind for kind, _ in items(value.get("type"), at)]
        if "default" not in value and not (kinds and all(kind in _SCHEMA_TYPES for kind in kinds)):
            return self.value(value, at)
        check_types(value)
        return made_by("Param", at, **self.plain(value, at))


class TooLarge(Exception):
    """Ends the reading at once. The problem has been noted."""


def check_types(schema: Map) -> None:
    short = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "list": "array", "dict": "object"}
    for kind, at in items(schema.get("type"), schema.places.get("type", schema.at)):
        if kind not in _SCHEMA_TYPES:
            hint = 'Write "null" in quotes' if kind is None else suggest(short.get(str(kind), kind), _SCHEMA_TYPES)
            raise SpecError(f"{shown(kind)} is not a JSON Schema type", at, hint)


def _moment(written: str) -> datetime:
    """Forms in which the day could be taken for the month are refused."""
    for form in () if written[4:5] == "-" else ("%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"):
        with contextlib.suppress(ValueError):
            return datetime.strptime(written, form)
    return datetime.fromisoformat(written)


def _bare(value: Any) -> Any:
    return str(value) if isinstance(value, Filled) else value
