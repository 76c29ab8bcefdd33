"""The few expressions that SQLite and PostgreSQL spell differently."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement


class _Spelt(FunctionElement[Any]):
    inherit_cache = True
    sqlite: str
    postgresql: str


@compiles(_Spelt)
def _spell(element: _Spelt, compiler: Any, **options: Any) -> str:
    template: str = getattr(element, compiler.dialect.name)
    return template.format(*(compiler.process(argument, **options) for argument in element.clauses))


class SecondsUntil(_Spelt):
    """(end, start)"""

    inherit_cache = True
    type = sa.Double()
    sqlite = "round((julianday({}) - julianday({})) * 86400, 3)"
    postgresql = "CAST(extract(epoch FROM {} - {}) AS double precision)"


class JsonText(_Spelt):
    """(object, key)"""

    inherit_cache = True
    type = sa.Text()
    sqlite = "json_extract({}, '$.' || {})"
    postgresql = "(CAST({} AS json) ->> {})"


class JsonItems(_Spelt):
    """(object, key): a table with a `value` for each item of the array under that key."""

    inherit_cache = True
    name = "items"
    sqlite = "json_each({}, '$.' || {})"
    postgresql = "json_array_elements(CAST({} AS json) -> {})"


class JsonHolds(_Spelt):
    """(object, key, text): whether the object has that text under that key."""

    inherit_cache = True
    sqlite = "EXISTS (SELECT 1 FROM json_each({}) AS j WHERE j.key = {} AND j.type = 'text' AND j.value = {})"
    postgresql = "(CAST({} AS jsonb) @> jsonb_build_object(CAST({} AS text), CAST({} AS text)))"


class AmongIds(_Spelt):
    """(number, numbers as text with commas between)"""

    inherit_cache = True
    sqlite = "({} IN (SELECT value FROM json_each('[' || {} || ']')))"
    postgresql = "({} = ANY(CAST(string_to_array({}, ',') AS bigint[])))"


class DateOf(_Spelt):
    """(moment): its date in UTC, as text."""

    inherit_cache = True
    type = sa.Text()
    sqlite = "substr({}, 1, 10)"
    postgresql = "CAST(CAST({} AS date) AS text)"


class AmongNames(_Spelt):
    """(text, JSON array). One parameter, however many DAGs there are."""

    inherit_cache = True
    sqlite = "({} IN (SELECT value FROM json_each({})))"
    postgresql = "({} IN (SELECT json_array_elements_text(CAST({} AS json))))"
