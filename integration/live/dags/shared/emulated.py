"""BigQuery's check operators ignore BIGQUERY_EMULATOR_HOST, so their client is given the endpoint here."""

import functools
import os

from airflow.providers.google.cloud.hooks import bigquery

_build = bigquery.build


@functools.wraps(_build)
def build(*args, **options):
    endpoint = {"api_endpoint": f"{os.environ['BIGQUERY_EMULATOR_HOST']}/bigquery/v2/"}
    return _build(*args, **options | {"client_options": endpoint})


bigquery.build = build
