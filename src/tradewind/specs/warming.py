"""Imported by the template that specs are parsed from, so that each parse finds its code loaded and its caches full."""

import contextlib
import importlib
import pickle
import re
from pathlib import Path

from tradewind.specs import checking, reading
from tradewind.specs.build import build
from tradewind.specs.files import LiveFiles

_SAMPLES = {
    "/dags/a.json": b'{"name": "a", "parts": [{"size": 1}]}',
    "/dags/defaults.yaml": b"{tags: [a], default_args: {owner: a}}",
    "/dags/a.pattern.yaml": b"""
claims: ["*.json"]
inputs: {name: {type: string, pattern: "^a"}, parts: {type: array, items: {properties: {size: {enum: [1]}}}}}
dag:
  dag_id: <<name>>
  schedule: 0 2 * * *
  start_date: 2000-01-01
  timezone: UTC
  params: {size: {type: integer, default: 1}}
  default_args: {retries: 1, retry_delay: 5m}
  tasks:
    - {id: first, call: os.path.relpath, with: {start: {$t: "{{ ds }}"}}, expand: {path: [a]}}
    - {id: check, needs: then, checks: {conn_id: a, table: <<name>>, not_null: [a]}, outlets: ["a://b/c"]}
    - {id: then, for_each: <<parts>>, needs: [first], bash: {$t: "echo <<item.size>> {{ ds }}"}}
""",
}


class _Samples(LiveFiles):
    shared = {"dags/a.pattern.yaml": ("*.json",)}

    def read(self, path: str, limit: int) -> bytes | None:
        return _SAMPLES.get(path)


for _module in ("tradewind.specs.loading", *reading.DIALECTS.values()):
    with contextlib.suppress(ImportError):
        importlib.import_module(_module)
for _ in range(10):
    re.purge()  # Each parse compiles its own patterns' expressions.
    (_spec,) = reading.read(reading.open_spec("/dags/a.json", _Samples(Path("/dags"))))
    pickle.dumps(_spec)
    checking.serialize(build(_spec))
