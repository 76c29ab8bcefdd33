"""The time limit on extensions: callbacks, listeners, policies, links, backends and mail."""

import contextlib
import faulthandler
import os
import signal
import threading
import time
from collections.abc import Iterator
from typing import NoReturn

from tradewind.config import author_settings

_GRACE_SECONDS = 5
# Set by the runtime, where a process may be ended. Under `dag.test()` it is the caller's own.
may_end_process = False


class _Expired(BaseException):
    """Passes through the extension's own `except Exception`."""


def _expire(*_: object) -> NoReturn:
    raise _Expired


@contextlib.contextmanager
def time_limit(what: str, seconds: float | None = None) -> Iterator[None]:
    """Raise TimeoutError once the time is up. Code that no signal can interrupt ends its process a little later."""
    seconds = seconds or author_settings().core.extension_timeout
    outer = signal.getitimer(signal.ITIMER_REAL)[0]
    if 0 < outer <= seconds or threading.current_thread() is not threading.main_thread():
        yield  # A limit around this one ends first, or signals do not reach this thread.
        return
    began, pid = time.monotonic(), os.getpid()
    watches = may_end_process and signal.getsignal(signal.SIGALRM) is not _expire
    if watches:
        faulthandler.dump_traceback_later(seconds + min(seconds, _GRACE_SECONDS), exit=True, file=2)
    previous = signal.signal(signal.SIGALRM, _expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    except _Expired as expired:
        error = TimeoutError(f"{what} took over {seconds:g} s: make it quicker, or raise [core] extension_timeout")
        raise error.with_traceback(expired.__traceback__) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL if previous is None else previous)
        if watches and os.getpid() == pid:  # A forked child has no watching thread, and would wait for it for ever.
            faulthandler.cancel_dump_traceback_later()
        if outer:
            signal.setitimer(signal.ITIMER_REAL, max(outer - (time.monotonic() - began), 1e-6))
