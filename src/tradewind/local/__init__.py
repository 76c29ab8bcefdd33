"""Runs for tests and debugging: the real scheduler on a throwaway store, with the tasks in the caller's process."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tradewind.local.commands import run_at, run_dag, test_dag, test_task
    from tradewind.local.session import run_python
else:

    def __getattr__(name: str) -> Any:
        """Tests that only load DAGs need not import the scheduler."""
        if name not in __all__:
            raise AttributeError(name)
        return getattr(importlib.import_module(f"{__name__}.{'session' if name == 'run_python' else 'commands'}"), name)


__all__ = ["run_at", "run_dag", "run_python", "test_dag", "test_task"]
