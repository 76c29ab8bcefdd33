"""Makes an interpreter of the user's own, such as pytest's, a place where DAG files and their tests work."""

import importlib.util
import os
import runpy
import sys
from typing import Any

from tradewind.compat import patching
from tradewind.config import load_settings
from tradewind.local import by_hand
from tradewind.local.read_through import OF_INSTALLATION, Held, ReadThrough
from tradewind.model.errors import Invalid
from tradewind.model.requests import MaskSecrets, Request, Secret
from tradewind.runtime import guest
from tradewind.runtime.secrets import connection_data
from tradewind.sdk import link


class Session:
    """The link between runs. Variables that are set last as long as the process, and its runs share them."""

    def __init__(self) -> None:
        self.held: Held = {}
        self.secrets: set[str] = set()

    def ask(self, request: Request[Any]) -> Any:
        if isinstance(request, MaskSecrets):
            return self.secrets.update(request.secrets)
        if not isinstance(request, OF_INSTALLATION):
            from tradewind.local.throwaway import Throwaway

            return Throwaway(load_settings()).answer(request)  # Between runs there are none.
        reader = ReadThrough(load_settings(), self.held)  # Anew, since tests change the environment.
        try:
            return reader.answer(request)
        finally:
            reader.close()

    def tell(self, request: Request[Any]) -> None:
        pass


current: Session | None = None


def begin() -> Session:
    global current
    if current is None:
        patching.install()
        guest.take_names()
        by_hand.install()
        _spare_the_engine_from_freezegun()
        current = Session()
        link.connect(current)
    return current


def _spare_the_engine_from_freezegun() -> None:
    """Its dates are of a class that cannot be stored, and a scheduler needs a clock that moves. Tasks stay frozen."""
    if importlib.util.find_spec("freezegun"):
        importlib.import_module("tradewind.local.commands")  # What is imported during a freeze keeps that class.
        engine = "local model operations parsing rules scheduler schedules store sdk.clock sdk.timezone"
        ignored = [f"tradewind.{name}" for name in engine.split()]
        importlib.import_module("freezegun").configure(extend_ignore_list=ignored)


def reset_database(*args: object, **options: object) -> None:
    """For `resetdb` in a conftest.py. It never touches an installation."""
    _session("resetdb").held.clear()


def prepare_database(*args: object, **options: object) -> None:
    _session("initdb")


def add_connection(conn: Any, session: object = None) -> None:
    _session("merge_conn").held.setdefault(("connection", conn.conn_id), Secret(connection_data(conn.conn_id, conn)))


def _session(what: str) -> Session:
    if current is None:
        raise Invalid(f"{what} works only in tests: see docs/testing.md")
    return current


def run_python(arguments: list[str]) -> None:
    """As `python FILE ...` or `python -m MODULE ...` would."""
    is_module = arguments[:1] == ["-m"]
    if not (rest := arguments[is_module:]) or not (is_module or os.path.exists(rest[0])):
        given = f"there is no file {rest[0]}" if rest else "nothing to run"
        raise Invalid(f"{given}: write `tradewind python FILE` or `tradewind python -m MODULE`")
    sys.argv = rest
    sys.path.insert(0, os.getcwd() if is_module else os.path.dirname(os.path.abspath(rest[0])))
    begin()
    if is_module:
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(os.path.abspath(rest[0]), run_name="__main__")
