"""Runs in every Python that a task starts, whatever its version or environment, so it does next to nothing.

One that has Tradewind gets Airflow's names and its task's link, once it asks for them. The others notice nothing.
"""

import os
import sys

_WANTED = ("airflow", "tradewind.sdk.connections", "tradewind.sdk.variables")


class _OnFirstUse:
    is_used = False

    def find_spec(self, name, path=None, target=None):
        # type: (str, object, object) -> object
        if name not in _WANTED or self.is_used:
            return None
        self.is_used = True
        import importlib.util

        if importlib.util.find_spec("tradewind") is None:
            return None
        importlib.import_module("tradewind.runtime.guest").arrive()
        return sys.meta_path[0].find_spec(name, None)


def _run_the_hidden_one():
    # type: () -> None
    """This folder comes first on the path, ahead of any sitecustomize of the system's or the user's."""
    here, ours = os.path.dirname(os.path.abspath(__file__)), sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


if __name__ == "sitecustomize":
    if sys.version_info >= (3, 11):  # noqa: UP036
        sys.meta_path.insert(0, _OnFirstUse())  # type: ignore[arg-type]
    _run_the_hidden_one()
