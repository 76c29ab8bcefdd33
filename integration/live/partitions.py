"""A proxy before the BigQuery emulator, which knows no partition decorators, that gives them their meaning.

A job that writes to `table$20260302` with WRITE_TRUNCATE replaces that day's rows and leaves the other days alone.
"""

import contextlib
import http.server
import json
import threading
from datetime import datetime

import httpx


class _Proxy(http.server.BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.command == "POST" and self.path.partition("?")[0].endswith("/jobs"):
            self.undecorate((job := json.loads(body))["configuration"])
            body = json.dumps(job).encode()
        headers = {"Content-Type": "application/json"}
        reply = self.server.emulator.request(self.command, self.path, content=body, headers=headers)
        self.send_response(reply.status_code)
        self.send_header("Content-Type", reply.headers.get("Content-Type", "application/json"))
        self.send_header("Content-Length", str(len(reply.content)))
        self.end_headers()
        self.wfile.write(reply.content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    def undecorate(self, configuration):
        job = configuration.get("load") or configuration.get("query") or {}
        target = job.get("destinationTable", {})
        table, _, day = target.get("tableId", "").partition("$")
        if not day:
            return
        emulator, project = self.server.emulator, f"/bigquery/v2/projects/{target['projectId']}"
        described = emulator.get(f"{project}/datasets/{target['datasetId']}/tables/{table}").raise_for_status().json()
        name = f"`{target['projectId']}.{target['datasetId']}.{table}`"
        if job.get("writeDisposition") == "WRITE_TRUNCATE":
            column, date = described["timePartitioning"]["field"], datetime.strptime(day, "%Y%m%d").date()
            emptying = {"query": f"DELETE FROM {name} WHERE DATE({column}) = DATE '{date}'", "useLegacySql": False}
            assert "errors" not in emulator.post(f"{project}/queries", json=emptying).raise_for_status().json()
        if "load" in configuration:
            target["tableId"], job["writeDisposition"] = table, "WRITE_APPEND"
        else:
            job["query"] = f"INSERT INTO {name}\n{job['query']}"
            del job["destinationTable"], job["writeDisposition"]

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def with_decorators(port, emulator_url):
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", port), _Proxy) as server,
        httpx.Client(base_url=emulator_url, timeout=120) as server.emulator,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield
        server.shutdown()
