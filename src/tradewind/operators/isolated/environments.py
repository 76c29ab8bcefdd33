"""Making virtual environments: with uv if it is there, else with venv and pip."""

import os
import shutil
import site
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from tradewind.operators.shell import SubprocessHook
from tradewind.sdk.configuration import conf
from tradewind.sdk.exceptions import AirflowException
from tradewind.sdk.hooks import BaseHook
from tradewind.sdk.masking import mask_secret


class PackageIndexHook(BaseHook):
    """A package index, from a Connection whose host is its URL."""

    conn_name_attr = "pi_conn_id"
    default_conn_name = "package_index_default"
    conn_type = "package_index"
    hook_name = "Package Index (Python)"

    def __init__(self, pi_conn_id: str = default_conn_name, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pi_conn_id = pi_conn_id

    def get_connection_url(self) -> str:
        """With the login and password in it."""
        connection = self.get_connection(self.pi_conn_id)
        url = urlsplit(connection.host or "")
        if not url.scheme:
            raise ValueError(f"The host of Connection {self.pi_conn_id!r} must be the index's URL, with its https://")
        if not connection.login:
            return url.geturl()
        user = ":".join(quote(part, safe="") for part in (connection.login, connection.password) if part)
        return url._replace(netloc=f"{user}@{url.netloc.rpartition('@')[2]}").geturl()

    get_conn = get_connection_url

    def test_connection(self) -> tuple[bool, str]:
        import base64
        from urllib.request import Request, urlopen

        connection = self.get_connection(self.pi_conn_id)
        try:
            request = Request(connection.host or "")
            if connection.login:
                token = base64.b64encode(f"{connection.login}:{connection.password or ''}".encode()).decode()
                request.add_unredirected_header("Authorization", f"Basic {token}")
            urlopen(request, timeout=30).close()
        except (OSError, ValueError) as error:
            return False, f"The index did not answer: {error}"
        return True, "The index answered"


def _find_uv() -> str | None:
    method = conf.get("standard", "venv_install_method", fallback="auto").lower()
    uv = shutil.which("uv") or shutil.which("uv", path=os.path.dirname(sys.executable))
    if method not in ("auto", "pip", "uv") or (method == "uv" and not uv):
        raise AirflowException(
            f"[standard] venv_install_method is {method!r}: use auto, pip, or uv once it is installed"
        )
    return None if method == "pip" else uv


def _index_variables(urls: Sequence[str]) -> dict[str, str]:
    """In the environment, unlike on a command line, other users cannot read their passwords."""
    for url in urls:
        mask_secret(urlsplit(url).password)
    first, others = urls[0], " ".join(urls[1:])
    return {"PIP_INDEX_URL": first, "PIP_EXTRA_INDEX_URL": others, "UV_DEFAULT_INDEX": first, "UV_INDEX": others}


def prepare_virtualenv(
    venv_directory: str,
    python_bin: str,
    system_site_packages: bool,
    requirements: Sequence[str] | None = None,
    requirements_file_path: str | None = None,
    pip_install_options: Sequence[str] | None = None,
    index_urls: Sequence[str] | None = None,
    *,
    hook: SubprocessHook | None = None,
) -> str:
    """Make the environment, and return the path of its interpreter. An empty `index_urls` means no index."""
    uv, folder = _find_uv(), os.path.abspath(venv_directory)
    python, variables = f"{folder}/bin/python", os.environ | (_index_variables(index_urls) if index_urls else {})

    def run(what: str, *command: str) -> None:
        try:
            done = (hook or SubprocessHook()).run_command(command, env=variables, cwd=os.getcwd())
        except FileNotFoundError:
            raise AirflowException(f"Could not {what}: {command[0]} is not installed") from None
        if done.exit_code:
            raise AirflowException(f"Could not {what} (exit code {done.exit_code}): {done.output}")

    wanted = [*(requirements or ()), *(["-r", requirements_file_path] if requirements_file_path else ())]
    shared = ["--system-site-packages"] if system_site_packages else []
    if uv:
        run(
            "make the environment",
            uv,
            "venv",
            "--quiet",
            "--no-project",
            "--allow-existing",
            "--python",
            python_bin,
            *shared,
            folder,
        )
    else:
        run("make the environment", python_bin, "-m", "venv", *shared, *([] if wanted else ["--without-pip"]), folder)
    if system_site_packages:
        _share_our_packages(folder)
    if wanted:
        installer = [uv, "pip", "install", "--python", python] if uv else [python, "-m", "pip", "install", "--no-input"]
        no_index = ["--no-index"] if index_urls is not None and not index_urls else []
        run("install the requirements", *installer, *no_index, *(pip_install_options or ()), *wanted)
    return python


def _share_our_packages(folder: str) -> None:
    """If Tradewind is in a virtual environment itself, the system's packages are not those that its tasks see."""
    packages = Path(folder, "lib", f"python{sys.version_info.major}.{sys.version_info.minor}", "site-packages")
    if sys.prefix != sys.base_prefix and packages.is_dir():
        lines = (f"import site; site.addsitedir({ours!a})\n" for ours in site.getsitepackages([sys.prefix]))
        (packages / "zz_tradewind.pth").write_text("".join(lines))
