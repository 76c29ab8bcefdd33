"""dag-factory's special forms, and the arguments whose text stands for something else."""

import contextlib
import os
import re
from datetime import date, datetime, time, timedelta
from typing import Any

import pendulum

from tradewind.sdk import masking
from tradewind.sdk.variables import Variable
from tradewind.specs.documents import Map, Seq, Tagged, read_documents
from tradewind.specs.files import SpecFile
from tradewind.specs.model import Call, Import
from tradewind.specs.problems import Place, Problem, SpecError, blaming, shown, suggest
from tradewind.specs.values import Values, entries, items, made_by, python_name, text

CALLBACKS = tuple(f"on_{event}_callback" for event in ("success", "failure", "retry", "execute", "skipped"))
# Each function that may be given as a `_name` and a `_file`, with the argument that it becomes.
FUNCTIONS = {name: name for name in (*CALLBACKS, "python_callable", "execution_date_fn", "response_check")} | {
    "success_check": "success",
    "failure_check": "failure",
}
_VARIABLE = re.compile(r"\$(?:(\w+)|\{([^}]*)\})", re.ASCII)
_RELATIVE = re.compile(r"(\d{1,6}) (day|hour|minute|second)s?(.*)", re.DOTALL)
_PYTHON = "tag:yaml.org,2002:python/"
_OPERATORS = {"__and__": "&", "__or__": "|"}


def called(name: str, at: Place, *args: Any) -> Call:
    return made_by(f"specs.dialects.calls.{name}", at, *args)


class Forms(Values):
    def __init__(self, file: SpecFile) -> None:
        super().__init__(file)
        self.warnings: list[str] = []
        # What the model depends on beside files: the environment variables that were looked up, and any Variable.
        self.environment: dict[str, str | None] = {}
        self.uses_variables = False
        self.names_the_sdk = "airflow.sdk." in file.rough_text
        self._lines: dict[str, list[str]] = {}

    def warn(self, message: str, at: Place, suggestion: str) -> None:
        self.warnings.append(str(Problem(message, at, suggestion)))

    def document(self, file: SpecFile) -> Map:
        """With `$NAME` replaced throughout its text."""

        def replacement(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            value = self.environment[name] = os.environ.get(name)
            self.count(Place(file.path), len(value or "") // 100)
            masking.register(masking.secrets_in(value, name))
            return found[0] if value is None else value

        self._lines[file.path] = file.text.splitlines()
        try:
            documents = read_documents(_VARIABLE.sub(replacement, file.text), file.path, "1.1", last_key_wins=True)
        except SpecError as error:
            message, at, hint = error.problems[0]
            raise SpecError(message, at, "Put Jinja in quotes" if "$t" in hint else hint) from None
        if len(documents) > 1:
            raise SpecError("The file holds several documents", Place(file.path), "Remove the `---` between them")
        return entries(documents[0] if documents else None, Place(file.path), "The file")

    def check_command(self, command: str, at: Place) -> None:
        written = self._lines[at.file][at.line - 1 : at.line + command.count("\n")]
        for name in dict.fromkeys(short or braced for short, braced in _VARIABLE.findall("\n".join(written))):
            if (value := self.environment.get(name)) is not None and value in command:
                hint = "For the shell's own value, move the command into a script"
                self.warn(f"${name} is replaced when the file is read, not by the shell", at, hint)

    def form(self, value: Any, at: Place) -> Any:
        self.count(at)
        if isinstance(value, Tagged):
            if value.tag == f"{_PYTHON}tuple" and isinstance(value.value, Seq):
                return tuple(self.form(value.value, at))
            if not value.tag.startswith(f"{_PYTHON}name:"):
                raise SpecError(f"The tag {shown(value.tag)} is not read", value.at, "Make objects with `__type__`")
            return self.name(value.tag.removeprefix(f"{_PYTHON}name:"), value.at)
        if isinstance(value, Seq):
            return [self.form(*each) for each in items(value, at)]
        if not isinstance(value, Map):
            return value
        found = {key: self.form(each, value.places[key]) for key, each in value.items()}
        if "__type__" in found:
            entries(value, at, "a `__type__`")
            kind, args = self.name(found.pop("__type__"), value.places["__type__"]), found.pop("__args__", [])
            if not isinstance(args, list):
                raise SpecError("`__args__` must be a list", value.places["__args__"], "Put it in [ ]")
            return found["items"] if kind.path == "builtins.list" and "items" in found else Call(kind, (*args,), found)
        if "__join__" in found:
            parts = found["__join__"]
            is_known = isinstance(parts, list) and all(isinstance(each, str | int | float | date) for each in parts)
            return "".join(map(str, parts)) if is_known else called("joined", at, parts)
        for word in found.keys() & _OPERATORS:
            if not isinstance(parts := found[word], list) or not parts:
                raise SpecError(f"`{word}` must be a list", value.places[word], "List what it combines")
            if all(isinstance(each, str) for each in parts):
                return f"({f' {_OPERATORS[word]} '.join(parts)})"
            return Call(Import("functools.reduce", at), (Import(f"operator.{word}", at), parts))
        return found

    def name(self, path: Any, at: Place) -> Import:
        if "." not in text(path, at, "A Python name"):
            raise SpecError(f"{shown(path)} is not a Python name", at, "Give its whole path, as in package.module.name")
        return python_name(path, at)

    def path(self, owner: Map, key: str) -> str:
        at = owner.places[key]
        if not os.path.isabs(path := text(self.form(owner[key], at), at, key)):
            unset = [name for name, value in self.environment.items() if value is None and name in path]
            hint = f"Set the environment variable {unset[0]}" if unset else "Begin it with / or with a $VARIABLE"
            raise SpecError(f"{key} must be an absolute path, not {shown(path)}", at, hint)
        return path

    def pair(self, given: Map, prefix: str) -> Import | None:
        """The function that `PREFIX_name` and `PREFIX_file` name."""
        name, file = f"{prefix}_name", f"{prefix}_file"
        for has, lacks in ((name, file), (file, name)):
            if given.get(has) and not given.get(lacks):
                raise SpecError(f"{has} needs {lacks} beside it", given.key_places[has], "Add it")
        if not given.get(name):
            return None
        return Import(text(given[name], given.places[name], name), given.places[name], self.path(given, file))

    def task_arguments(self, given: Map, leaving: tuple[str, ...] = ()) -> dict[str, Any]:
        """Of a task, or of `default_args`."""
        found: dict[str, Any] = {}
        spellings = {f"{name}_{ending}" for name in FUNCTIONS for ending in ("name", "file")}
        for name in (name for name in given if name not in leaving and name not in spellings):
            with self.problems:
                if name.endswith("_check_lambda") and (argument := FUNCTIONS.get(name.removesuffix("_lambda"))):
                    found[argument] = self._lambda(given[name], given.places[name])
                else:
                    found[name] = self._task_argument(name, given[name], given.places[name])
        for name, argument in FUNCTIONS.items():
            with self.problems:
                if function := self.pair(given, name):
                    found[argument] = function
        return found

    def _task_argument(self, name: str, given: Any, at: Place) -> Any:
        if name in CALLBACKS:
            return self.callbacks(given, at)
        if name in ("inlets", "outlets") and given:
            is_listed = isinstance(given, Map) and "file" in given
            return called("assets", at, self._listed_uris(given) if is_listed else self.form(given, at))
        if name in ("start_date", "end_date") and type(given) is date:
            return datetime.combine(given, time())
        if not isinstance(value := self.form(given, at), str):
            return value
        if name == "bash_command":
            self.check_command(value, at)
        if name in FUNCTIONS:
            return self.name(value, at)
        return self.relative(value, at) if name == "execution_delta" else value

    def _lambda(self, source: Any, at: Place) -> Call:
        if not text(source, at, "A lambda").lstrip().startswith("lambda"):
            raise SpecError(f"{shown(source)} is not a lambda", at, "Write it as in 'lambda response: response.ok'")
        return called("evaluated", at, source)

    def callbacks(self, given: Any, at: Place) -> Any:
        if isinstance(given, Seq):
            return [self.callbacks(*each) for each in items(given, at)]
        if isinstance(value := self.form(given, at), str):
            return self.name(value, at)
        if not isinstance(value, dict):
            return value
        if "callback" not in value:
            raise SpecError("The callback names no function", at, "Add `callback: package.module.function`")
        target = self.name(value.pop("callback"), given.places["callback"])
        return made_by("specs.build.callback", at, target, value)

    def uris(self, given: Map) -> dict[str, str]:
        """By name, those of the datasets that `file` lists."""
        at = given.places["file"]
        listing = self.document(self.file.beside(text(given["file"], at, "file"), at))
        rows = [entries(*each, "a dataset") for each in items(listing.get("datasets"), listing.at)]
        return {str(row["name"]): str(row["uri"]) for row in rows if "name" in row and "uri" in row}

    def _listed_uris(self, given: Map) -> list[str]:
        uris = self.uris(given)
        names = {text(name, at, "A dataset"): at for name, at in items(given.get("datasets"), given.at)}
        for name in (name for name in names if name not in uris):
            self.warn(f"The file lists no dataset {shown(name)}, so it is left out", names[name], suggest(name, uris))
        return [uri for name, uri in uris.items() if name in names]

    def variables(self, given: Any, at: Place) -> dict[str, Any]:
        """The arguments that `variables_as_arguments` fills. A Variable that is not set fills none."""
        found = {}
        for row, place in items(given, at):
            row = entries(row, place, "variables_as_arguments")
            key, attribute = (text(row.get(word), place, f"Its `{word}`") for word in ("variable", "attribute"))
            self.uses_variables = True
            with blaming(place):
                if (value := Variable.get(key, None)) is not None:
                    found[attribute] = value
        return found

    def relative(self, value: str, at: Place) -> timedelta:
        if not (found := _RELATIVE.fullmatch(value)):
            hint = "Give a number of days, hours, minutes or seconds, as in `2 days`"
            raise SpecError(f"{shown(value)} is not a length of time", at, hint)
        if re.search(r"\d", found[3]):
            self.warn(f"Of {shown(value)}, only the first part counts", at, "Write it in one unit")
        return timedelta(**{f"{found[2]}s": int(found[1])})

    def dates(self, given: Map) -> dict[str, Call]:
        """A DAG's or its default_args' first and last dates, in the `timezone` that stands beside them."""
        found = {}
        at = given.places.get("timezone", given.at)
        zone = text(given.get("timezone", "UTC"), at, "timezone")
        for name in (name for name in ("start_date", "end_date") if given.get(name) is not None):
            try:
                pendulum.timezone(zone)
            except (ValueError, OSError):
                raise SpecError(f"There is no time zone {shown(zone)}", at, "Write one such as Europe/Paris") from None
            found[name] = called("moment", given.places[name], self._date(given[name], given.places[name]), zone)
        return found

    def _date(self, given: Any, at: Place) -> Any:
        if isinstance(value := self.form(given, at), str) and _RELATIVE.fullmatch(value):
            return self.relative(value, at)
        if isinstance(value, str):
            with contextlib.suppress(ValueError, OverflowError):
                value = pendulum.parse(value)
        if isinstance(value, datetime):
            if value.utcoffset():
                self.warn("The date's offset is ignored", at, "Write the local time, and put `timezone` beside it")
            return datetime.combine(value.date(), value.time())
        if not isinstance(value, date | Call):
            raise SpecError(f"{shown(given)} is not a date", at, "Write it as in 2026-01-31, or as in `2 days`")
        return value
