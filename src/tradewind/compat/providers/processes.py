"""The process's environment, user, alarm and children."""

import contextlib
import getpass
import os
import subprocess
from collections.abc import Iterator, Mapping
from typing import Any

from tradewind.sdk.configuration import conf
from tradewind.sdk.exceptions import AirflowException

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
