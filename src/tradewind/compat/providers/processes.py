"""The process's environment, user, alarm and children."""

import contextlib
import getpass
import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

from tradewind.sdk.configuration import conf
from tradewind.sdk.exceptions import AirflowException, AirflowTaskTimeout

log = logging.getLogger(__name__)
getuser = getpass.getuser


@contextlib.contextmanager
def patch_environ(new_env_variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in new_env_variables}
    try:
        os.environ.update(new_env_variables)
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextlib.contextmanager
def timeout(seconds: float = 1, error_message: str = "Timeout") -> Iterator[None]:
    """Raise AirflowTaskTimeout after so long. The task's own `execution_timeout` stays in force."""

    def expire(*_: object) -> NoReturn:
        raise AirflowTaskTimeout(error_message)

    outer = signal.getitimer(signal.ITIMER_REAL)[0]
    if not seconds or 0 < outer <= seconds or threading.current_thread() is not threading.main_thread():
        yield
        return
    began, previous = time.monotonic(), signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
        if outer:
            signal.setitimer(signal.ITIMER_REAL, max(outer - (time.monotonic() - began), 1e-6))


def execute_in_subprocess(cmd: list[str], cwd: str | None = None, env: Mapping[str, str] | None = None) -> None:
    execute_in_subprocess_with_kwargs(cmd, cwd=cwd, env=env)


def execute_in_subprocess_with_kwargs(cmd: list[str], **kwargs: Any) -> None:
    """Its output goes to the task's log."""
    subprocess.run(cmd, check=True, **kwargs)


def get_kerberos_principal(principal: str | None) -> str:
    import socket

    return principal or str(conf.get("kerberos", "principal")).replace("_HOST", socket.getfqdn())


def renew_from_kt(principal: str | None, keytab: str, exit_on_fail: bool = True) -> int:
    """Get a Kerberos ticket from the keytab, with `kinit` and the `[kerberos]` settings."""
    command = [
        conf.get("kerberos", "kinit_path"),
        "-f" if conf.getboolean("kerberos", "forwardable") else "-F",
        "-a" if conf.getboolean("kerberos", "include_ip") else "-A",
        *("-r", f"{conf.getint('kerberos', 'reinit_frequency')}m", "-k", "-t", keytab),
        *("-c", conf.get("kerberos", "ccache"), get_kerberos_principal(principal)),
    ]
    status = subprocess.run(command, stdin=subprocess.DEVNULL).returncode
    if status and exit_on_fail:
        raise AirflowException(f"kinit ended with status {status}: check the principal and the keytab {keytab}")
    return status
