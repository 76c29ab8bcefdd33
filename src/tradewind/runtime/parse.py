"""The parse job: execute one DAG file, and report its DAGs and what they depend on."""

import faulthandler
import importlib
import os
import signal
import sys
import time

from tradewind.config import author_settings
from tradewind.model.code import Source
from tradewind.model.dag import DagDef
from tradewind.model.requests import Parsed
from tradewind.runtime import plugins as plugin_loader
from tradewind.runtime.code import SPEC, AuthorCode
from tradewind.runtime.loading import load_dags
from tradewind.runtime.observer import Observer
from tradewind.runtime.tracebacks import describe
from tradewind.sdk import files, link, plugins
from tradewind.sdk.serialize import serialize_dag, warnings_about


def parse_file(file: str, code: AuthorCode, preloaded: frozenset[str]) -> Parsed:
    # If the file hangs and is stopped, or crashes the interpreter, this output says on which line.
    faulthandler.enable(all_threads=False)
    faulthandler.register(signal.SIGTERM, all_threads=False, chain=True)
    _report_hard_exits()
    path, began = code.path_of(file), time.perf_counter()
    observer, dags, error = Observer(code, preloaded), list[DagDef](), None
    warnings: list[str] = []
    broken_ids: list[str] = []
    try:
        # Looking for plugins is no read of this file's: a change to any of them has every file parsed again.
        sources = plugin_loader.discover()
        compiled = code.read(path, file) if file.endswith(".zip") else code.compile(path, file)
        serialize = importlib.import_module("tradewind.specs.reading").serialize if compiled is SPEC else serialize_dag
        with observer:
            found = load_dags(path, compiled, extensions=sources)
            # Serialising reads calendars' date files, but its imports are of no use to an attempt.
            imports = tuple(observer.imports)
            dags = [serialize(dag) for dag in found.values()]
        warnings = [warning for dag in found.values() for warning in warnings_about(dag)]
        files.spec_source.save()
    except BaseException as raised:
        dags, imports, error = [], tuple(observer.imports), describe(raised, path)
        broken_ids = vars(raised).get("dag_ids", [])
    # Every task would import a provider's XCom backend. An author's own must not be imported ahead of its changes.
    if (backend := author_settings().core.xcom_backend).startswith(
        "airflow.providers."
    ) and not observer.changed_setting:
        imports = (backend.rpartition(".")[0], *imports)
    volatile = observer.volatile or bool(link.consulted)
    source = Source(
        file=file,
        modules=code.modules,
        imports=imports,
        exact_imports=observer.changed_setting,
        reads=tuple(read for read in observer.reads if read != path),
        extensions=plugins.active.sources,
        pure=not (volatile or observer.impure),
    )
    seconds, warnings = time.perf_counter() - began, [*plugins.active.warnings, *warnings]
    plugin_errors = plugins.active.errors if plugins.active.errors or plugins.active.sources or not error else None
    of_specs = tuple(files.spec_source.sought), tuple(broken_ids)
    heard = tuple(topic for topic, hooks in plugins.ANNOUNCEMENTS.items() if plugins.active.listeners.keys() & hooks)
    return Parsed(source, tuple(dags), error, volatile, seconds, plugin_errors, tuple(warnings), *of_specs, heard)


def _report_hard_exits() -> None:
    leave = os._exit

    def leave_loudly(status: int) -> None:
        faulthandler.dump_traceback(sys.stderr, all_threads=False)
        leave(status)

    vars(os)["_exit"] = leave_loudly
