"""A fleet on one machine: two of each component, a real broker, and workers that see no DAG folder and no database.

As a program, it stands in for `tradewind`. FLEET_BROKER chooses redis, the default, or rabbitmq.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil

try:
    from engine import free_port, wait_for
except ImportError:
    from acceptance.engine import free_port, wait_for

PROGRAM = str(Path(sys.executable).with_name("tradewind"))
WHOLE = {"api-server": 2, "dag-processor": 2, "scheduler": 2, "triggerer": 2, "worker": 2}


def is_listening(port: int) -> bool:
    with socket.socket() as sock:
        return sock.connect_ex(("127.0.0.1", port)) == 0


class Programs:
    """Processes by name, each of which can be signalled and started again."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.commands: dict[str, tuple[list[str], dict[str, str]]] = {}
        self.running: dict[str, subprocess.Popen[bytes]] = {}
        folder.mkdir(exist_ok=True)

    def start(self, name: str) -> None:
        command, env = self.commands[name]
        with open(self.folder / f"{name}.log", "ab") as log:
            self.running[name] = subprocess.Popen(
                command, env=env, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def tree(self, name: str) -> list[psutil.Process]:
        with contextlib.suppress(psutil.NoSuchProcess):
            if self.running[name].poll() is None:
                root = psutil.Process(self.running[name].pid)
                return [root, *root.children(recursive=True)]
        return []

    def send(self, name: str, number: int) -> None:
        """To the program and all that it has started, as if to its machine."""
        for process in self.tree(name):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def kill(self, name: str) -> None:
        self.send(name, signal.SIGSTOP)  # So that none forks out of the list.
        self.send(name, signal.SIGKILL)
        self.running[name].wait()

    def output(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text()

    def close(self) -> None:
        for name in self.running:
            self.kill(name)

    def start_broker(self, kind: str = "redis") -> str:
        """Neither keeps a message over a restart."""
        port, env = free_port(), dict(os.environ)
        if kind == "redis":
            self.commands["broker"] = ["redis-server", "--port", str(port), "--bind", "127.0.0.1", "--save", ""], env
        else:
            data = self.folder / f"rabbitmq-{port}"
            data.mkdir()
            (data / "rabbitmq.conf").write_text(
                f"listeners.tcp.1 = 127.0.0.1:{port}\ndistribution.listener.interface = 127.0.0.1\n"
            )
            env |= {"HOME": str(data), "ERL_EPMD_PORT": str(free_port()), "ERL_EPMD_ADDRESS": "127.0.0.1"}
            settings = {"NODENAME": "fleet@localhost", "DIST_PORT": free_port(), "MNESIA_BASE": data, "LOG_BASE": data}
            settings |= {"CONFIG_FILE": data / "rabbitmq.conf", "ENABLED_PLUGINS_FILE": data / "plugins"}
            env |= {f"RABBITMQ_{name}": str(value) for name, value in settings.items()}
            # Debian's command on the PATH would switch to the system's own user and folders.
            program = shutil.which("rabbitmq-server", path=f"/usr/lib/rabbitmq/bin:{env['PATH']}")
            self.commands |= {"epmd": (["epmd"], env), "broker": ([str(program)], env)}
            self.start("epmd")
        self.start("broker")
        wait_for("the broker", lambda: is_listening(port), 120, every=0.02)
        return f"redis://127.0.0.1:{port}/0" if kind == "redis" else f"amqp://guest:guest@127.0.0.1:{port}//"


class Fleet(Programs):
    """`env` is that of a `standalone`. The components are named "scheduler 1" and so on."""

    def __init__(self, env: dict[str, str], broker: str | None = "redis", sizes: dict[str, int] = WHOLE) -> None:
        super().__init__(Path(env["TRADEWIND_HOME"], "fleet"))
        self.ports = [int(env["AIRFLOW__API__PORT"]), *(free_port() for _ in range(sizes["api-server"] - 1))]
        env = env | {"PATH": f"{Path(PROGRAM).parent}:{env['PATH']}"}
        if broker:
            env = {"AIRFLOW__CORE__EXECUTOR": "CeleryExecutor"} | env
            env["AIRFLOW__CELERY__BROKER_URL"] = self.start_broker(broker)
        self.components = [f"{kind} {number}" for kind, count in sizes.items() for number in range(1, count + 1)]
        for name in self.components:
            kind, number = name.split()
            if kind == "worker":
                self.commands[name] = self._worker(env, int(number))
            else:
                port = ["--port", str(self.ports[int(number) - 1])] if kind == "api-server" else []
                self.commands[name] = [PROGRAM, kind, *port], env

    def _worker(self, env: dict[str, str], number: int) -> tuple[list[str], dict[str, str]]:
        dags, home = env["AIRFLOW__CORE__DAGS_FOLDER"], self.folder / f"worker-{number}"
        env = {name: value for name, value in env.items() if "TRADEWIND" not in name and "DAGS_FOLDER" not in name}
        ports = self.ports[number - 1 :] + self.ports[: number - 1]
        env["AIRFLOW__CORE__EXECUTION_API_SERVER_URL"] = ",".join(
            f"http://127.0.0.1:{port}/execution/" for port in ports
        )
        env["TRADEWIND_HOME"] = str(home)
        hiding = ["unshare", "--mount", *["--map-root-user"] * bool(os.geteuid())]
        hiding += ["sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', dags]
        return [*hiding, PROGRAM, "celery", "worker", "--celery-hostname", f"worker-{number}"], env

    def start_all(self) -> None:
        for name in self.components:
            self.start(name)


def main() -> None:
    if sys.argv[1:] != ["standalone"]:
        os.execv(PROGRAM, [PROGRAM, *sys.argv[1:]])
    sizes = WHOLE | {
        kind: int(count)
        for kind, _, count in (each.partition("=") for each in os.environ.get("FLEET_SIZES", "").split())
    }
    with contextlib.closing(Fleet(dict(os.environ), os.environ.get("FLEET_BROKER", "redis"), sizes)) as fleet:
        fleet.start_all()
        pid, _ = os.wait()
        name = next(name for name, process in fleet.running.items() if process.pid == pid)
        sys.exit(f"{name} has ended:\n{fleet.output(name)[-3000:]}")


if __name__ == "__main__":
    main()
