"""Patterns: a DAG written once, with typed inputs, of which each job is only the values."""

import contextlib
import inspect
import sys
import typing
from collections.abc import Callable
from datetime import date, timedelta
from types import ModuleType
from typing import Any

import jsonschema
import msgspec
import referencing

from tradewind.config import spec_files
from tradewind.specs import shell
from tradewind.specs.documents import MAX_DEPTH, Map, Seq, only_document
from tradewind.specs.files import SpecFile
from tradewind.specs.filling import Filler, with_defaults
from tradewind.specs.model import Import
from tradewind.specs.problems import Place, Problems, SpecError, blaming, shown, suggest
from tradewind.specs.values import SCHEMA_WORDS, Values, check_types, entries, items, text

_FORMATS = jsonschema.FormatChecker()


class Pattern:
    """`schema` is the JSON Schema of a job's inputs."""

    schema: dict[str, Any]
    claims: list[str]

    def __init__(self, file: SpecFile) -> None:
        self.file = file
        self.name = (spec_files.shared_name(file.path) or "").removesuffix(".pattern")

    def dag(self, job: Map, values: Values) -> Map:
        raise NotImplementedError

    def dag_id(self, job: Map, values: Values) -> str | None:
        """For a job whose inputs are wrong."""
        return None

    def check_claims(self, at: Place) -> None:
        if tuple(self.claims) != spec_files.claims_in(self.file.rough_text):
            raise SpecError(
                "`claims` cannot be found by a search of the text", at, 'Write it as a plain ["jobs/*.json"]'
            )

    def check(self, job: Map, allows_others: bool) -> None:
        problems, inputs = Problems(), self.schema.get("properties", {})
        absent = [name for name in inputs if name not in job]
        misspelt = set()
        for key in (key for key in job if key not in inputs):
            hint = suggest(key, absent, "-")
            misspelt.add(hint)
            # A team's own documents may say more than the pattern needs.
            if hint != "-" or not allows_others:
                hint = suggest(key, inputs) if hint == "-" else hint
                problems.add(f"The pattern {self.name} has no input {shown(key)}", job.key_places[key], hint)
        for name in self.schema.get("required", ()):
            if name not in job and f"Did you mean {name!r}?" not in misspelt:
                problems.add(f"The pattern {self.name} needs the input {name!r}", job.at, f"Add `{name}`")
        schema = {key: value for key, value in self.schema.items() if key != "required"}
        validator = jsonschema.Draft202012Validator(schema, format_checker=_FORMATS, registry=referencing.Registry())
        try:
            for error in validator.iter_errors(job):
                problems.add(*_explained(error, job))
        except SpecError:
            raise
        except Exception as error:
            self.check_schema()
            raise SpecError(
                f"The inputs cannot be checked: {error}"[:300], Place(self.file.path), "Correct them"
            ) from None
        problems.check()

    def check_schema(self) -> None:
        """It takes milliseconds, so it is done only when something has gone wrong, and by `spec validate`."""
        for error in jsonschema.Draft202012Validator(
            jsonschema.Draft202012Validator.META_SCHEMA, format_checker=_FORMATS
        ).iter_errors(self.schema):
            at = _place_of(self.schema, error.absolute_path, Place(self.file.path))
            raise SpecError(f"This is not JSON Schema: {error.message}"[:300], at, "Correct it")


class YamlPattern(Pattern):
    def __init__(self, file: SpecFile) -> None:
        super().__init__(file)
        whole = only_document(file.text, file.path)
        entries(whole, whole.at, "a pattern", ("$schema", "description", "claims", "inputs", "dag"))
        if not whole.get("dag"):
            raise SpecError("The pattern has no `dag`", whole.at, "Put the DAG under `dag`")
        self._dag = entries(whole["dag"], whole.places["dag"], "`dag`")
        self.claims = [text(*each, "A claim") for each in items(whole.get("claims"), whole.at)]
        self.check_claims(whole.places.get("claims", whole.at))
        declared = entries(whole.get("inputs"), whole.places.get("inputs", whole.at), "inputs")
        self._inputs = inputs = Map(declared.at)
        for name, schema in declared.items():
            at = declared.places[name]
            if not isinstance(schema, Map):
                (schema := Map(at)).put("type", declared[name], at)
            check_types(entries(schema, at, "an input", SCHEMA_WORDS))
            if isinstance(schema.get("required"), bool):
                hint = "Remove it: an input is required unless it has a `default`"
                raise SpecError("`required` lists an object's keys", schema.places["required"], hint)
            inputs.put(name, schema, at)
        required = [name for name, schema in inputs.items() if "default" not in schema]
        self.schema = {"type": "object", "properties": inputs, "required": required}

    def dag(self, job: Map, values: Values) -> Map:
        values.commands = [name for name, schema in self._inputs.items() if "shell" in _formats_in(schema)]
        return Filler(self._scope(job), values).fill(self._dag, self._dag.at)[0]  # type: ignore[no-any-return]

    def dag_id(self, job: Map, values: Values) -> str | None:
        found = Filler(self._scope(job), values).fill(self._dag.get("dag_id"), self._dag.at)[0]
        return str(found) if isinstance(found, str) else None

    def _scope(self, job: Map) -> Map:
        scope: Map = with_defaults(job, self.schema)
        for key in job.keys() - self._inputs:
            del scope[key]
        return scope


class PythonPattern(Pattern):
    """A function that is named as its file is. Its parameters are the inputs, and it returns the DAG as a dict."""

    def __init__(self, file: SpecFile) -> None:
        super().__init__(file)
        self._at = at = Place(file.path)
        module = ModuleType(f"pattern_{self.name}")
        module.__file__, sys.modules[module.__name__] = file.path, module
        with blaming(at):
            exec(file.source.compile(file.path, file.name), vars(module))
            function = getattr(module, name := self.name.replace("-", "_"), None)
            if not inspect.isfunction(function):
                raise SpecError(
                    f"The pattern has no function {name}", at, f"Write `def {name}(...)`, as the file is named"
                )
            self._function: Callable[..., Any] = function
            self._at = Place(file.path, function.__code__.co_firstlineno)
            claims = getattr(module, "CLAIMS", [])
            self.claims = [claims] if isinstance(claims, str) else list(claims)
            hints = typing.get_type_hints(function, include_extras=True)
            fields: list[Any] = [
                (name, hints.get(name, Any), *([] if each.default is each.empty else [each.default]))
                for name, each in inspect.signature(function).parameters.items()
            ]
            self._inputs = msgspec.defstruct("Inputs", fields, kw_only=True)
            definitions = msgspec.json.schema(self._inputs)["$defs"]
            self.schema = definitions.pop("Inputs") | {"$defs": definitions}
        self.check_claims(at)

    def dag(self, job: Map, values: Values) -> Map:
        with blaming(job.at):
            inputs = msgspec.convert(values.plain(job, job.at), self._inputs)
        inert = {
            name: schema for name, schema in self.schema["properties"].items() if "shell" not in _formats_in(schema)
        }
        for name in job.keys() & inert:
            texts: list[str] = []
            values.plain(job[name], job.at, each=texts.append)
            # A character or two, such as a delimiter, would be found in any command.
            values.given += [(each, job.places[name]) for each in texts if len(each) > 2 and not shell.is_word(each)]
        with blaming(job.at):
            returned = self._function(**msgspec.structs.asdict(inputs))
        if not isinstance(returned, dict):
            raise SpecError(f"The pattern returned a {type(returned).__name__}", self._at, "Return the DAG as a dict")
        return self._placed(returned, values, 0)  # type: ignore[no-any-return]

    def _placed(self, value: Any, values: Values, depth: int) -> Any:
        values.count(at := self._at)
        if depth > MAX_DEPTH:
            raise SpecError("What the pattern returns is nested too deeply", at, "Flatten it")
        if isinstance(value, list | tuple):
            found = Seq(at)
            for item in value:
                found.put(self._placed(item, values, depth + 1), at)
            return found
        mapping = Map(at)
        if isinstance(value, dict):
            for key, item in value.items():
                mapping.put(key, self._placed(item, values, depth + 1), at)
        elif isinstance(value, str | int | float | date | timedelta | None):
            return value if type(value).__module__ in ("builtins", "datetime") else msgspec.to_builtins(value)
        elif "<" not in (name := getattr(value, "__qualname__", "<")):
            is_own = value.__module__ == self._function.__module__
            mapping.put(
                "$import", Import(name, at, at.file) if is_own else Import(f"{value.__module__}.{name}", at), at
            )
        else:
            hint = "Return data, or functions and classes from a module's top level; make objects with $new"
            raise SpecError(f"The pattern returned a {type(value).__name__}, which a spec cannot hold", at, hint)
        return mapping


def load(file: SpecFile) -> Pattern:
    return PythonPattern(file) if file.path.endswith(".py") else YamlPattern(file)


def applied(document: Map, values: Values) -> Map:
    """The DAG that the document's pattern makes of it, or the document itself if it has none."""
    file = values.file
    claimed = [] if spec_files.is_named_as_spec(file.name) else spec_files.claimants(file.name, file.source.shared)
    if len(claimed) > 1:
        raise SpecError(f"Both {claimed[0]} and {claimed[1]} claim the file", document.at, "Narrow their `claims`")
    if claimed:
        found = file.named(claimed[0])
    elif "pattern" in document:
        at = document.places["pattern"]
        if (found := file.find(name := text(document["pattern"], at, "pattern"), "pattern", at)) is None:
            hint = suggest(name, file.names_of("pattern"), f"Add patterns/{name[:100]}.pattern.yaml to the DAGs folder")
            raise SpecError(f"There is no pattern {shown(name)}", at, hint)
    elif spec_files.dialect_of(file.name, file.text) == "native" or "tasks" in document:
        return document
    else:
        found = None
    if found is None:
        hint = "Give it a `pattern`, have one claim it or, if it is no job, list it in .airflowignore"
        raise SpecError("The file has no tasks, and no pattern applies to it", document.at, hint)
    pattern, job = load(found), Map(document.at)
    for key in document:
        declared = pattern.schema.get("properties", {}).get(key)
        is_left_out = document[key] is None and isinstance(declared, dict) and declared.get("default", 0) is None
        if key != "$schema" and (key != "pattern" or claimed) and not is_left_out:
            job.take(document, key)
    try:
        pattern.check(job, allows_others=bool(claimed))
        return pattern.dag(job, values)
    except SpecError:
        with contextlib.suppress(SpecError):
            file.dag_ids = list(filter(None, [pattern.dag_id(job, values)]))
        raise


def _formats_in(schema: Any) -> list[Any]:
    return [schema.get("format"), *_formats_in(schema.get("items"))] if isinstance(schema, dict) else []


def _place_of(value: Any, path: Any, at: Place) -> Place:
    for step in path:
        at, value = value.places[step] if isinstance(value, Map | Seq) else at, value[step]
    return at


def _explained(error: jsonschema.ValidationError, job: Map) -> tuple[str, Place, str]:
    value, wanted = error.instance, error.validator_value
    name, at = ".".join(map(str, error.absolute_path)), _place_of(job, error.absolute_path, job.at)
    if error.validator == "enum":
        return f"The input {name} cannot be {shown(value)}", at, suggest(value, wanted)  # type: ignore[arg-type]
    if error.validator == "type":
        hints = {"string": "Put it in quotes", "array": "Write a list, as in [a, b]", "boolean": "Write true or false"}
        hint = hints.get(str(wanted), "Correct it") if not isinstance(value, dict | list | None) else "Give it one"
        if wanted in ("integer", "number"):
            hint = "Write a number, without quotes"
        return f"The input {name} must be of type {wanted}, not {shown(value)}", at, hint
    hint = "Add it" if error.validator == "required" else "Change it to fit the pattern's `inputs`"
    return f"The input {name} does not fit: {error.message}"[:300], at, hint
