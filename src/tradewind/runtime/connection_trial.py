"""The job that tries a Connection with its provider's hook."""

import os
import uuid

import msgspec

from tradewind.model.jobs import TryConnection
from tradewind.model.requests import Result
from tradewind.model.wire import encode
from tradewind.sdk.connections import Connection
from tradewind.sdk.exceptions import AirflowNotFoundException


def try_connection(job: TryConnection) -> Result:
    conn_id = job.conn_id
    if job.given:
        # A hook looks its Connection up by id. Under a new id it cannot meet a stored one's secrets.
        conn_id = f"trial_{uuid.uuid4().hex}"
        os.environ[f"AIRFLOW_CONN_{conn_id.upper()}"] = msgspec.json.encode(job.given).decode()
    try:
        try:
            connection = Connection.get(conn_id)
        except AirflowNotFoundException:
            return Result()
        works, message = connection.test_connection()
    except Exception as error:
        works, message = False, f"{type(error).__name__}: {error}"
    return Result(encode(works is True), str(message).replace(conn_id, job.conn_id))
