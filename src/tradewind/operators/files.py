"""Waiting for files on this machine."""

import datetime as dt
import glob
import itertools
import os
from collections.abc import AsyncIterator, Sequence
from typing import Any

from tradewind.operators.triggers import DEFERRABLE, StandardTrigger, sleep
from tradewind.sdk.context import Context
from tradewind.sdk.exceptions import AirflowNotFoundException
from tradewind.sdk.hooks import BaseHook
from tradewind.sdk.sensors import BaseSensorOperator, backed_off
from tradewind.sdk.threads import in_thread
from tradewind.sdk.triggers import BaseEventTrigger, TriggerEvent


class FSHook(BaseHook):
    """A folder, from the `path` in a Connection's extra. `fs_default` is the root unless it is defined."""

    conn_name_attr = "fs_conn_id"
    default_conn_name = "fs_default"
    conn_type = "fs"
    hook_name = "File (path)"

    def __init__(self, fs_conn_id: str = default_conn_name, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        try:
            self.basepath: str = self.get_connection(fs_conn_id).extra_dejson.get("path", "")
        except AirflowNotFoundException:
            if fs_conn_id != self.default_conn_name:
                raise
            self.basepath = "/"

    def get_conn(self) -> None:
        pass

    def get_path(self) -> str:
        return self.basepath

    def test_connection(self) -> tuple[bool, str]:
        found = os.path.exists(path := self.get_path())
        return found, f"The path {path!r} {'exists' if found else 'does not exist'}"


def _has_file(pattern: str, recursive: bool) -> bool:
    """Whether the pattern matches a file, or a folder with a file somewhere below it."""
    matches = glob.iglob(pattern, recursive=recursive)
    return any(os.path.isfile(path) or any(files for _, _, files in os.walk(path)) for path in matches)


class FileTrigger(StandardTrigger):
    _arguments = ("filepath", "recursive", "poke_interval", "exponential_backoff", "max_wait")

    def __init__(
        self,
        filepath: str,
        recursive: bool = False,
        poke_interval: float = 5.0,
        *,
        exponential_backoff: bool = False,
        max_wait: dt.timedelta | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self.filepath = os.fspath(filepath)
        self.recursive = recursive
        self.poke_interval = poke_interval
        self.exponential_backoff = exponential_backoff
        self.max_wait = max_wait

    async def run(self) -> AsyncIterator[TriggerEvent]:
        pokes = itertools.count(1)
        while not await in_thread(_has_file, self.filepath, self.recursive):
            growing = backed_off(self.poke_interval, next(pokes), self.max_wait, self.filepath)
            await sleep(growing if self.exponential_backoff else self.poke_interval)
        yield TriggerEvent(True)


async def _take(path: str, interval: float) -> None:
    """Wait for the file and delete it. Of several that wait for one file, one gets it."""
    while True:
        try:
            return await in_thread(os.unlink, path)
        except FileNotFoundError:
            await sleep(interval)


class FileDeleteTrigger(StandardTrigger, BaseEventTrigger):
    """Fires when the file appears, and deletes it."""

    _arguments = ("filepath", "poke_interval")

    def __init__(self, filepath: str, poke_interval: float = 5.0, **kwargs: Any) -> None:
        super().__init__()
        self.filepath = os.fspath(filepath)
        self.poke_interval = poke_interval

    async def run(self) -> AsyncIterator[TriggerEvent]:
        await _take(self.filepath, self.poke_interval)
        yield TriggerEvent(True)


class DirectoryFileDeleteTrigger(StandardTrigger, BaseEventTrigger):
    """Fires with the file's path when it appears in the folder, and deletes it."""

    _arguments = ("directory", "filename", "poke_interval")

    def __init__(self, *, directory: str, filename: str, poke_interval: float = 5.0) -> None:
        super().__init__()
        if os.path.basename(filename) != filename:
            raise ValueError(f"The filename {filename!r} holds a folder: put that part in directory")
        self.directory = os.fspath(directory)
        self.filename = filename
        self.poke_interval = poke_interval

    async def run(self) -> AsyncIterator[TriggerEvent]:
        await _take(path := os.path.join(self.directory, self.filename), self.poke_interval)
        yield TriggerEvent({"filepath": path})


class FileSensor(BaseSensorOperator):
    """Waits for a file that matches a glob, below the path of a Connection."""

    template_fields: Sequence[str] = ("filepath", "fs_conn_id")
    ui_color = "#91818a"

    def __init__(
        self,
        *,
        filepath: str,
        fs_conn_id: str = FSHook.default_conn_name,
        recursive: bool = False,
        deferrable: bool = DEFERRABLE,
        start_from_trigger: bool = False,
        trigger_kwargs: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)  # It always starts in a process, which renders the path and reads the Connection.
        self.filepath = filepath
        self.fs_conn_id = fs_conn_id
        self.recursive = recursive
        self.deferrable = deferrable

    @property
    def path(self) -> str:
        return os.path.join(FSHook(self.fs_conn_id).get_path(), self.filepath)

    def poke(self, context: Context) -> bool:
        print(f"Looking for {(path := self.path)}")
        return _has_file(path, self.recursive)

    def execute(self, context: Context) -> Any:
        if not self.deferrable:
            return super().execute(context)
        if not self.poke(context):
            pace: dict[str, Any] = {"exponential_backoff": self.exponential_backoff, "max_wait": self.max_wait}
            trigger = FileTrigger(self.path, self.recursive, self.poke_interval, **pace)
            self.defer(trigger=trigger, method_name="execute_complete")
        return None

    def execute_complete(self, context: Context, event: Any = None) -> None:
        print(f"Found {self.filepath}")
