"""The outside systems that providers talk to, on loopback."""

import collections
import contextlib
import http.server
import json
import os
import socket
import subprocess
import threading
from pathlib import Path

from acceptance.engine import wait_for
from integration.live.partitions import with_decorators


def program(environment, name):
    return str(Path(os.environ["TRADEWIND_TEST_ENVS"], environment, "bin", name))


class Emulators(contextlib.ExitStack):
    """Programs from an environment of their own. They keep their files and logs in the folder."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self._processes = folder, {}
        # The network is the tests' own. BigQuery is its emulator behind the proxy of partitions.py.
        self.ports = {"aws": 9101, "smtp": 9102, "gcs": 9103, "emulator": 9104, "bigquery": 9106}

    def start(self):
        aws, smtp, gcs, bigquery, proxy = self.ports.values()
        self.enter_context(with_decorators(proxy, self.url("emulator")))
        self._spawn("aws", f"moto_server -H 127.0.0.1 -p {aws}")
        self._spawn("smtp", f"aiosmtpd -n -l 127.0.0.1:{smtp} -c aiosmtpd.handlers.Mailbox mail")
        self._spawn("gcs", f"gcp-storage-emulator start --host 127.0.0.1 --port {gcs}")
        spatial = "import duckdb_extensions; duckdb_extensions.import_extension('spatial')"
        subprocess.run([program("emulators", "python"), "-c", spatial], env={"HOME": self.folder}, check=True)
        self._spawn(
            "emulator",
            f"bqemulator start --ephemeral --rest-port {bigquery} --grpc-port 9105",
            HOME=str(self.folder),
            BQEMU_ENABLE_FORMAT_EXTENSIONS="false",
            BQEMU_GCS_LOCAL_ROOT=str(self.folder / ".cloudstorage"),
        )

    def _spawn(self, name, command, **variables):
        first, *arguments = command.split()
        with open(self.folder / f"{name}.log", "wb") as log:
            process = self._processes[name] = subprocess.Popen(
                [program("emulators", first), *arguments],
                cwd=self.folder,
                env=os.environ | variables,
                stdout=log,
                stderr=log,
            )
        self.enter_context(process)
        self.callback(process.kill)

    def url(self, name):
        return f"http://127.0.0.1:{self.ports[name]}"

    def wait(self):
        for name in self._processes:
            wait_for(f"the emulator {name}", lambda name=name: self._listens(name), 120, 0.1)

    def _listens(self, name):
        assert self._processes[name].poll() is None, (self.folder / f"{name}.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.ports[name])) == 0


class _Web(http.server.BaseHTTPRequestHandler):
    visits = collections.Counter()

    def do_GET(self):
        self.visits[self.path] += 1
        is_there = self.path == "/" or (self.path.startswith("/third-time/") and self.visits[self.path] >= 3)
        self._reply(200 if is_there else 404, {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self._reply(200, {"body": body, "authorization": self.headers["Authorization"]})

    def _reply(self, status, content):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextlib.contextmanager
def web_server():
    """Yields its port. POST echoes, and a page below /third-time/ appears on the third visit."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Web) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()
