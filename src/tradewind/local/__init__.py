"""Runs for tests and debugging: the real scheduler on a throwaway store, with the tasks in the caller's process."""

from tradewind.local.commands import run_dag, test_dag, test_task

__all__ = ["run_dag", "test_dag", "test_task"]
