"""Stored file names ("dags/sales/load.py") as Airflow shows them: a bundle, and a path within it."""

import base64

import sqlalchemy as sa

from tradewind.model.errors import NotFound
from tradewind.queries.filters import Expression

_BUNDLES = {"dags": "dags-folder", "examples": "example_dags", "plugins": "plugins", "config": "config"}


def bundle_of(file: str) -> str:
    role = file.partition("/")[0]
    return _BUNDLES.get(role, role)


def path_of(file: str) -> str:
    return file.partition("/")[2]


def bundle_in_sql(file: Expression) -> Expression:
    return sa.case(*((file.like(f"{role}/%"), name) for role, name in _BUNDLES.items()))


def path_in_sql(file: Expression) -> Expression:
    paths = ((file.like(f"{role}/%"), sa.func.substr(file, len(role) + 2, type_=sa.Text)) for role in _BUNDLES)
    return sa.case(*paths)


def token_of(file: str) -> str:
    return base64.urlsafe_b64encode(file.encode()).decode()


def file_of(token: str) -> str:
    try:
        return base64.urlsafe_b64decode(token).decode().replace("\0", "")
    except ValueError:
        raise NotFound("this file token names no file: take it from a DAG's file_token") from None
