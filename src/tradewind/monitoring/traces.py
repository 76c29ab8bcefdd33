"""A trace for each run, with a span for each try, sent over OTLP. The `OTEL_*` variables say where."""

import functools
import hashlib
import os
from datetime import UTC, datetime, timedelta
from typing import Any

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

from tradewind.config import Settings
from tradewind.monitoring import activity
from tradewind.store.database import Store
from tradewind.version import __version__

_BATCH = 512
_EPOCH = datetime.fromtimestamp(0, UTC)
_OF_RUN = ("dag_id", "run_id", "run_type", "state")
_OF_TRY = ("task_id", "map_index", "try_number", "operator", "pool", "queue")


@functools.cache
def _resource() -> Resource:
    named = "OTEL_SERVICE_NAME" in os.environ or "service.name=" in os.environ.get("OTEL_RESOURCE_ATTRIBUTES", "")
    return Resource.create({} if named else {"service.name": "tradewind"})


def push(settings: Settings, store: Store, now: datetime | None = None) -> None:
    if (happened := activity.take(store, "traces", now or datetime.now(UTC))) is None:
        return
    spans = [_span(row, row.dag_id, _OF_RUN) for row in happened.ended_runs]
    spans += [
        _span(row, row.task_id, _OF_RUN + _OF_TRY, row.task_id, row.map_index, row.try_number) for row in happened.tries
    ]
    exporter: Any = OTLPSpanExporter()
    for start in range(0, len(spans), _BATCH):
        if exporter.export(spans[start : start + _BATCH]) is not SpanExportResult.SUCCESS:
            break  # The exporter has retried, and has logged why it gave up.
    exporter.shutdown()


def _span(row: Any, name: str, attributes: tuple[str, ...], *within_run: object) -> ReadableSpan:
    return ReadableSpan(
        name,
        _context(row, within_run),
        _context(row, ()) if within_run else None,
        _resource(),
        {f"airflow.{each}": getattr(row, each) for each in attributes},
        status=Status(StatusCode.ERROR if row.state == "failed" else StatusCode.UNSET),
        start_time=_nanoseconds(row.start_date or row.end_date),
        end_time=_nanoseconds(row.end_date),
        instrumentation_scope=InstrumentationScope("tradewind", __version__),
    )


def _context(row: Any, within_run: tuple[object, ...]) -> SpanContext:
    """Ids follow from the rows, so spans that different servers send, hours apart, make one trace."""

    def number(size: int, *parts: object) -> int:
        text = repr((row.uid, row.clear_number, *parts))
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=size).digest())

    return SpanContext(number(16), number(8, *within_run), False, TraceFlags(TraceFlags.SAMPLED))


def _nanoseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1) * 1000
