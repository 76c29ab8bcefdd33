"""Apache Airflow 2 as an `Engine`: requests for REST API v2 are put to its /api/v1, and the answers renamed."""

from __future__ import annotations

import subprocess
from typing import Any

import httpx
from engine import Engine, wait_for

SETTINGS = {
    "core.executor": "LocalExecutor",
    "api.auth_backends": "airflow.api.auth.backend.basic_auth",
    "webserver.web_server_host": "127.0.0.1",
    "webserver.workers": 1,
    "webserver.web_server_master_timeout": 600,
    "webserver.web_server_worker_timeout": 600,
    "webserver.worker_refresh_batch_size": 0,
}


def is_airflow_2(program: str) -> bool:
    python = f"{program.removesuffix('airflow')}python"
    script = "from importlib.metadata import version; print(version('apache-airflow'))"
    return subprocess.run([python, "-c", script], capture_output=True, text=True, check=True).stdout.startswith("2.")


class Airflow2(Engine):
    """It needs PostgreSQL, since on SQLite it runs one task at a time."""

    def __init__(self, program: str, *, settings: dict[str, Any], **options: Any) -> None:
        super().__init__(program, settings=settings | SETTINGS, **options)
        self.env["AIRFLOW__WEBSERVER__WEB_SERVER_PORT"] = str(self.http.base_url.port)

    def log_in(self) -> None:
        wait_for("a login", self._admitted, 600, every=1)

    def _admitted(self) -> bool:
        self.check_alive()
        try:
            self.http.auth = ("admin", (self.home / "standalone_admin_password.txt").read_text().strip())
            return self.http.get("/api/v1/pools").is_success
        except (FileNotFoundError, httpx.TransportError):
            return False

    def request(self, method: str, path: str, body: Any = None, **params: Any) -> httpx.Response:
        path = path.replace("/assets", "/datasets")
        params = {name.replace("asset", "dataset"): value for name, value in params.items()}
        if params.get("order_by") == "run_after":
            params["order_by"] = "execution_date"
        if "/xcomEntries/" in path:
            params["stringify"] = False
        if body:
            body = {name: value for name, value in body.items() if value is not None}
            if asset_id := body.pop("asset_id", None):
                (body["dataset_uri"],) = (a["uri"] for a in self.collection("/assets", "assets") if a["id"] == asset_id)
        return self.http.request(method, f"/api/v1{path}", json=body, params=params)

    def api(self, method: str, path: str, body: Any = None, **params: Any) -> Any:
        answer = super().api(method, path, body, **params)
        if not isinstance(answer, dict):
            return answer
        for dataset in answer.get("datasets", ()):
            dataset["name"] = dataset["uri"]
        for run in answer.get("dag_runs", ()):
            run["run_type"] = run["run_type"].replace("dataset", "asset")
        return {name.replace("dataset", "asset"): value for name, value in answer.items()}
