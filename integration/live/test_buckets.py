"""Logs in S3 and GCS, and DAGs from there, with no provider's help."""

import glob
import json
from datetime import UTC, datetime

import fsspec
import pytest

from tests.support.server import Server, until
from tradewind.config import load_settings
from tradewind.housekeeping import log_archive
from tradewind.operations.buckets import Unreachable
from tradewind.store import tables as t
from tradewind.store.database import Store

DAG = """
from tradewind import DAG, task
from helpers.words import WORD
with DAG("talks"):
    task(task_id="talk")(lambda: print("\\n".join(f"{WORD} {n}" for n in range(20_000))) or WORD)()
"""


@pytest.mark.parametrize(("scheme", "bundle"), [("s3", "S3DagBundle"), ("gs", "GCSDagBundle")])
def test_dags_come_from_a_bucket_and_logs_go_to_one(emulators, monkeypatch, scheme, bundle):
    emulators.wait()
    extra = {"endpoint_url": emulators.url("aws")} if scheme == "s3" else {"is_anonymous": True, "project": "p"}
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", emulators.url("gcs"))
    monkeypatch.setenv("GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT", "false")  # That needs a gRPC service, which is not there.
    files = fsspec.filesystem(scheme, use_listings_cache=False, **extra if scheme == "s3" else {"token": "anon"})
    files.mkdir("code")
    for name, text in {
        "dags/talks.py": DAG,
        "dags/helpers/words.py": "WORD = 'one'",
        "dags-old/x.py": "dag(airflow",
    }.items():
        files.pipe_file(f"code/{name}", text.encode())
    options = {"bucket_name": "code", "prefix": "dags/", "refresh_interval": 1}
    options |= {"aws_conn_id": "store", "gcp_conn_id": "store"}
    settings = {
        "dag_processor.dag_bundle_config_list": json.dumps([{"classpath": bundle, "kwargs": options}]),
        "logging.remote_logging": True,
        "logging.remote_base_log_folder": f"{scheme}://kept/logs/",
        "logging.remote_log_conn_id": "store",
    }
    with Server(settings) as server:
        server.start()
        assert "no Connection 'store'" in until("the error", server.import_errors)["(bundle)"]
        connection = {"connection_id": "store", "conn_type": "generic", "extra": json.dumps(extra)}
        server.api("POST", "/connections", connection)
        server.wait_for_dag("talks")
        run = server.trigger("talks").wait()
        assert run.xcom("talk") == "one" and "one 19999" in (log := run.log("talk"))

        files.pipe_file("code/dags/helpers/words.py", b"WORD = 'two'")
        until("the new code", lambda: server.trigger("talks").wait().xcom("talk") == "two")
        assert not server.import_errors()

        own = load_settings(server.env)
        store = Store.of(own)
        with store.write() as db:
            db.execute(t.dag_run.update().values(updated_at=datetime(2020, 1, 1, tzinfo=UTC)))
        with pytest.raises(Unreachable, match="kept"):
            log_archive.move_finished(own, store)
        assert run.log("talk") == log
        files.mkdir("kept")
        server.kill()
        server.start()  # Its first turn is at its start.
        until("the logs to move", lambda: not glob.glob(f"{own.logs_folder}/**/*.log", recursive=True))
        assert run.log("talk") == log and len(files.find("kept/logs")) == len(server.runs("talks"))
        store.close()
