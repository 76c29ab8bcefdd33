"""The parse job: execute one DAG file, and report its DAGs and what they depend on."""

import faulthandler
import os
import signal
import sys
import time
import traceback

import tradewind
from tradewind.model.code import Source
from tradewind.model.dag import DagDef
from tradewind.model.requests import Parsed
from tradewind.runtime.code import AuthorCode
from tradewind.runtime.loading import load_dags
from tradewind.runtime.observer import Observer
from tradewind.sdk import link
from tradewind.sdk.serialize import serialize_dag

_OWN_FRAMES = (os.path.dirname(tradewind.__file__), "<frozen importlib")


def parse_file(file: str, code: AuthorCode, preloaded: frozenset[str]) -> Parsed:
    # If the file hangs and is stopped, or crashes the interpreter, this output says on which line.
    faulthandler.enable(all_threads=False)
    faulthandler.register(signal.SIGTERM, all_threads=False, chain=True)
    _report_hard_exits()
    path, began = code.path_of(file), time.perf_counter()
    observer, dags, error = Observer(code, preloaded), list[DagDef](), None
    try:
        compiled = code.compile(path, file)
        with observer:
            found = load_dags(path, compiled)
            # Serialising reads calendars' date files, but its imports are of no use to an attempt.
            imports = tuple(observer.imports)
            dags = [serialize_dag(dag) for dag in found.values()]
    except BaseException as raised:
        dags, imports, error = [], tuple(observer.imports), describe(raised, path)
    volatile = observer.volatile or bool(link.consulted)
    source = Source(
        file=file,
        modules=code.modules,
        imports=imports,
        exact_imports=observer.changed_setting,
        reads=tuple(read for read in observer.reads if read != path),
        pure=not (volatile or observer.impure),
    )
    return Parsed(source, tuple(dags), error, volatile, time.perf_counter() - began)


def describe(error: BaseException, path: str) -> str:
    """The traceback without Tradewind's own frames."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [f for f in report.stack if f.filename == path or not f.filename.startswith(_OWN_FRAMES)]
    text = "".join(report.format()).rstrip()
    if isinstance(error, SystemExit):
        text += "\nThe file exits while it is imported: raise an exception instead, or move that call into a task."
    return text if report.stack or isinstance(error, SyntaxError) else f'File "{path}"\n{text}'


def _report_hard_exits() -> None:
    leave = os._exit

    def leave_loudly(status: int) -> None:
        faulthandler.dump_traceback(sys.stderr, all_threads=False)
        leave(status)

    vars(os)["_exit"] = leave_loudly
