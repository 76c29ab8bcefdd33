"""For probes and for Prometheus."""

from datetime import UTC, datetime
from typing import Any

from starlette.responses import PlainTextResponse, Response

from tradewind.api.routing import Call, Router
from tradewind.queries import health
from tradewind.store import installation

router = Router(prefix="")


@router.route("GET", "/health/live", needs="public")
async def get_liveness(call: Call) -> dict[str, str]:
    """Asks nothing of the database, whose outage a restart would not mend."""
    return {"status": "alive"}


@router.route("GET", "/health/ready", needs="public")
def get_readiness(call: Call) -> dict[str, str]:
    """503 while this server cannot read the database."""
    with call.store.read() as db:
        installation.get(db, "snapshot")
    return {"status": "ready"}


@router.route("GET", "/health", needs="public")
def get_health_of_airflow_2(call: Call) -> dict[str, Any]:
    return health.report(call.store)


@router.route("GET", "/metrics", needs="Viewer")
def get_metrics(call: Call) -> Response:
    from tradewind.monitoring import prometheus

    text = prometheus.exposition(call.settings, call.store, datetime.now(UTC))
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")
