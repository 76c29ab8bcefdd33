"""Runs a command, passing its output on to the task's log as it comes."""

import codecs
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tradewind.model.requests import MAX_XCOM_BYTES
from tradewind.sdk.hooks import BaseHook


class SubprocessResult(NamedTuple):
    exit_code: int
    # The last line.
    output: str


@contextlib.contextmanager
def working_directory(cwd: str | None = None) -> Iterator[str]:
    """The folder given, or else an empty one that is removed afterwards."""
    if cwd is not None:
        yield cwd
        return
    path = f"{tempfile.gettempdir()}/tradewind-{os.urandom(8).hex()}"
    os.mkdir(path, 0o700)
    try:
        yield path
    finally:
        try:
            os.rmdir(path)
        except OSError:
            shutil.rmtree(path, ignore_errors=True)


class SubprocessHook(BaseHook):
    sub_process: subprocess.Popen[bytes] | None = None

    def run_command(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        output_encoding: str = "utf-8",
        cwd: str | None = None,
        *,
        pass_fds: Sequence[int] = (),
    ) -> SubprocessResult:
        with working_directory(cwd) as folder:
            self.sub_process = process = subprocess.Popen(
                command,
                bufsize=0,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=folder,
                env=env,
                pass_fds=pass_fds,
                start_new_session=True,
            )
            assert process.stdout is not None
            with process.stdout as output:
                last_line = _relay(output.fileno(), output_encoding)
            return SubprocessResult(process.wait(), last_line)

    def send_sigterm(self) -> None:
        """Stop the command, and all that it has started."""
        if self.sub_process is not None and self.sub_process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.sub_process.pid, signal.SIGTERM)


def _relay(descriptor: int, encoding: str) -> str:
    decoder = codecs.getincrementaldecoder(encoding)(errors="backslashreplace")
    line: list[str] = []  # The pieces of the latest line, which may be ended or not.
    size, reading = 0, True
    while reading:
        reading = bool(chunk := os.read(descriptor, 65536))
        if not (text := decoder.decode(chunk, final=not reading)):
            continue
        sys.stdout.write(text)
        sys.stdout.flush()
        start = text.rfind("\n", 0, -1) + 1
        if start or (line and line[-1].endswith("\n")):
            line, size = [], 0
        if size <= MAX_XCOM_BYTES or text.endswith("\n"):  # Past that, it is too long to store anyway.
            line.append(text[start:])
            size += len(text) - start
    if line and not line[-1].endswith("\n"):
        print()
    return "".join(line).rstrip()
