"""The settings as text: the environment and the files, and the order in which they count."""

import configparser
import functools
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tradewind.config import airflow_keys
from tradewind.config.airflow_keys import Key
from tradewind.model.errors import Invalid

# Only Tradewind's own sources set these, so that Airflow's are never used by accident, and no author code sees them.
OWN_KEYS = frozenset(
    {
        ("database", "url"),
        ("database", "direct_url"),
        ("core", "fernet_key"),
        ("api_auth", "jwt_secret"),
        ("oidc", "client_secret"),
    }
)
# A key is given as it is, as a command that prints it, or by its name in the secrets backend.
FORMS = ("", "_cmd", "_secret")
# Set for the process that asks the secrets backend, which cannot itself have settings from there.
ASKING_BACKEND = "TRADEWIND_ASKING_BACKEND"
_FOLDERS = (("core", "dags_folder"), ("core", "plugins_folder"))
_COMMAND_SECONDS = 60


class Value(NamedTuple):
    text: str
    origin: str
    # It came from a command or from the secrets backend.
    is_secret: bool = False
    is_in_file: bool = False

    @property
    def bare(self) -> str:
        """Without a comment after it or quotes around it, for the keys whose values can hold neither."""
        return unquoted(re.split(r"\s[#;]", f" {self.text}")[0] if self.is_in_file else self.text)


Source = dict[Key, Value]


def unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def home_folder(environ: Mapping[str, str]) -> Path:
    return _absolute(environ.get("TRADEWIND_HOME") or "~/tradewind")


def code_home(environ: Mapping[str, str]) -> Path:
    return _absolute(environ["AIRFLOW_HOME"]) if environ.get("AIRFLOW_HOME") else home_folder(environ)


def _absolute(path: str, base: Path | str = "") -> Path:
    return Path(os.path.abspath(os.path.join(base, os.path.expanduser(path))))


class Sources:
    """Without `own_keys`, it is as if no source had the database or a key, so their commands are not run either."""

    def __init__(self, environ: Mapping[str, str], *, own_keys: bool = True) -> None:
        self._environ, home, theirs = environ, home_folder(environ), code_home(environ)
        named = environ.get("AIRFLOW_CONFIG")
        their_file = _from_file(_absolute(named) if named else theirs / "airflow.cfg")
        hidden, not_theirs = frozenset() if own_keys else OWN_KEYS, OWN_KEYS | airflow_keys.DATABASE
        self._sources = [
            _tidied(_from_environment(environ, "TRADEWIND__"), hidden, home),
            _tidied(self._expanded(_from_environment(environ, "AIRFLOW__")), not_theirs, ""),
            _tidied(_from_file(home / "tradewind.cfg"), hidden, home),
            {
                key: value
                for key, value in _tidied(self._expanded(their_file), not_theirs, theirs).items()
                if key not in airflow_keys.GENERATED or value.bare not in airflow_keys.GENERATED[key]
            },
        ]

    def _expanded(self, source: Source) -> Source:
        """Airflow's values may mention environment variables. One that is not set stays as it is written."""

        def value_of(match: re.Match[str]) -> str:
            name = match[1] or match[2] or match[3]
            return str(code_home(self._environ)) if name == "AIRFLOW_HOME" else self._environ.get(name, match[0])

        return {
            key: value._replace(text=re.sub(r"\$(\w+)|\$\{(\w+)\}|\{(AIRFLOW_HOME)\}", value_of, value.text))
            if "$" in value.text or "{" in value.text
            else value
            for key, value in source.items()
        }

    def written(self) -> Source:
        return {key: value for source in reversed(self._sources) for key, value in source.items()}

    def get(self, section: str, key: str) -> Value | None:
        """Only now is the key's command run, or its secret fetched."""
        for source in self._sources:
            names = section, section.replace(".", "_")  # A variable's name has no dots: [common.io] is COMMON_IO.
            plain, command, secret = (source.get((names[0], key + f)) or source.get((names[1], key + f)) for f in FORMS)
            if plain and plain.text.strip():
                return plain
            if command and command.text.strip():
                return Value(_output_of(_words(command), command.origin), command.origin, True)
            if secret and secret.text.strip() and ASKING_BACKEND not in self._environ:
                asking = (sys.executable, "-P", "-m", "tradewind.runtime.secret_setting", secret.text.strip())
                environment = tuple({**self._environ, ASKING_BACKEND: "1"}.items())
                return Value(_output_of(asking, secret.origin, environment), secret.origin, True)
            if plain:
                return plain
        return None


def _words(command: Value) -> tuple[str, ...]:
    import shlex

    try:
        return tuple(shlex.split(command.text))
    except ValueError as error:
        raise Invalid(f"{command.origin} is no command ({error}): check its quotes") from None


@functools.cache
def _output_of(command: tuple[str, ...], origin: str, environment: tuple[tuple[str, str], ...] = ()) -> str:
    """Errors quote neither the command nor its output, since either may hold the secret."""
    import subprocess

    try:
        done = subprocess.run(
            command, capture_output=True, stdin=subprocess.DEVNULL, timeout=_COMMAND_SECONDS, text=True,
            env=dict(environment) or None,
        )  # fmt: skip
    except subprocess.TimeoutExpired:
        raise Invalid(f"{origin} gave no value within {_COMMAND_SECONDS} seconds") from None
    except OSError as error:
        raise Invalid(f"{origin} cannot be run: {error.strerror}. Name a program; for a pipe, use sh -c") from None
    except UnicodeError:
        raise Invalid(f"{origin} printed what is not text") from None
    if done.returncode or not done.stdout.strip():
        # An empty value would mean the default: a new SQLite database, or a new key.
        how = f"failed with exit code {done.returncode}" if done.returncode else "printed nothing"
        raise Invalid(": ".join([f"{origin} {how}", *done.stderr.strip().splitlines()[-1:]]))
    return done.stdout.strip()


def _tidied(source: Source, left_out: frozenset[Key], base: Path | str) -> Source:
    for old, new in airflow_keys.MOVED.items():
        if old in source:
            source.setdefault(new, source[old])
    for key in _FOLDERS:
        if key in source and (path := source[key].bare):
            source[key] = source[key]._replace(text=str(_absolute(path, base)), is_in_file=False)
    for section, name in left_out:
        for form in FORMS:
            source.pop((section, name + form), None)
    return source


def _from_environment(environ: Mapping[str, str], prefix: str) -> Source:
    found = {}
    for name in environ:
        if name.startswith(prefix):
            section, _, key = name.removeprefix(prefix).lower().partition("__")
            found[section, key] = Value(environ[name], name)
    return found


def _from_file(path: Path) -> Source:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Invalid(f"{path} is not UTF-8: save it as UTF-8") from None
    return dict(_parsed(text, str(path)))


@functools.lru_cache(4)
def _parsed(text: str, path: str) -> Source:
    parser = configparser.RawConfigParser()
    try:
        parser.read_string(text, path)
    except configparser.ParsingError as error:  # Its own message quotes the line, which may hold a password.
        line = getattr(error, "lineno", None) or error.errors[0][0]
        raise Invalid(f"{path}, line {line}: write `key = value` below a `[section]`, or begin it with #") from None
    except configparser.Error as error:
        raise Invalid(f"{error}: keep one of the two") from None
    return {
        (section.strip().lower(), key): Value(value.replace("%%", "%"), f"[{section}] {key} in {path}", is_in_file=True)
        for section in parser.sections()
        for key, value in parser.items(section)
    }
