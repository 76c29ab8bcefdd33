"""Reaching S3 and GCS from the server: as a Connection says, or else as the machine's own identity."""

import contextlib
import json
import os
from collections.abc import Iterator
from typing import Any

from tradewind.model import connection_uri
from tradewind.model.errors import Invalid, TradewindError
from tradewind.model.secrets import ConnectionData
from tradewind.operations import connections
from tradewind.store.database import Store

_EXTRAS = {"s3": "s3", "gs": "gcs"}
# Airflow's own defaults. Where nobody has made them, they mean the machine's identity.
_OPTIONAL = ("", "aws_default", "google_cloud_default")


class Unreachable(TradewindError):
    """A bucket or a repository refuses, or does not answer."""

    status = 502


def connection(store: Store, conn_id: str) -> ConnectionData:
    """From the environment or the database. A secrets backend is author code, which the server does not run."""
    if text := os.environ.get(f"AIRFLOW_CONN_{conn_id.upper()}"):
        return connection_uri.from_text(conn_id, text)
    with store.read() as db:
        found = connections.get(db, conn_id)
    if found is None and conn_id not in _OPTIONAL:
        raise connections.unknown(conn_id)
    return found or ConnectionData(conn_id=conn_id)


@contextlib.contextmanager
def reaching(store: Store, url: str, conn_id: str) -> Iterator[Any]:
    """The fsspec file system of `url`. Whatever goes wrong with it inside the block is raised as `Unreachable`."""
    scheme = url.partition("://")[0]
    if scheme not in (*_EXTRAS, "file"):
        raise Invalid(f"{url!r} is not a bucket's address: write s3://BUCKET/PATH, gs://BUCKET/PATH or file:///PATH")
    given = connection(store, conn_id)
    try:
        import fsspec

        yield fsspec.filesystem(scheme, use_listings_cache=False, **_options(scheme, given))
    except ImportError:
        raise Invalid(f"{url} needs a driver: install Tradewind with the extra `{_EXTRAS.get(scheme, 's3')}`") from None
    except TradewindError:
        raise
    except Exception as error:  # Each driver has errors of its own, with no common base.
        cause = f"{type(error).__name__}: {error}"
        raise Unreachable(f"cannot use {url}: {cause}. Check the bucket and the credentials") from None


def _options(scheme: str, given: ConnectionData) -> dict[str, Any]:
    written = json.loads(given.extra or "{}")
    extra = {name.removeprefix("extra__google_cloud_platform__"): value for name, value in written.items()}
    if unsupported := [name for name in ("role_arn", "impersonation_chain", "key_secret_name") if extra.get(name)]:
        raise Invalid(
            f"the server cannot use {unsupported[0]} of the Connection {given.conn_id!r}: "
            "give keys in a Connection, or name none and let the machine's own identity serve"
        )
    if scheme == "s3":
        options = {
            "key": given.login or extra.get("aws_access_key_id"),
            "secret": given.password or extra.get("aws_secret_access_key"),
            "token": extra.get("aws_session_token"),
            "profile": extra.get("profile_name"),
            "endpoint_url": extra.get("endpoint_url"),
            "client_kwargs": {name: extra[name] for name in ("region_name", "verify") if name in extra},
        }
    elif scheme == "gs":
        key = extra.get("keyfile_dict")
        token = json.loads(key) if key and isinstance(key, str) else key or extra.get("key_path")
        options = {"token": "anon" if extra.get("is_anonymous") else token, "project": extra.get("project")}
    else:
        options = {"auto_mkdir": True}
    return {name: value for name, value in options.items() if value}
