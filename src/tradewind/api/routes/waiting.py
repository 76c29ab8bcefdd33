"""Waiting for a run to end."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct
from starlette.responses import Response, StreamingResponse

from tradewind.api.errors import refusal
from tradewind.api.routing import Call, Router
from tradewind.model.errors import TradewindError
from tradewind.model.states import UNFINISHED_RUNS, RunState
from tradewind.queries import runs, xcoms

router = Router()
_NDJSON = "application/x-ndjson"
_SHORTEST_INTERVAL = 0.05


class _Status(Struct, omit_defaults=True):
    state: RunState
    results: dict[str, Raw | list[Raw]] = {}


@router.route("GET", "/dags/{dag_id}/dagRuns/{dag_run_id}/wait")
async def wait_dag_run_until_finished(
    call: Call,
    dag_id: str,
    dag_run_id: str,
    interval: Annotated[float, Meta(gt=0, le=86400)] = 1,
    result: list[str] | None = None,
) -> Annotated[Response, _NDJSON]:
    """A line with the run's `state` every `interval` seconds, until it has ended.

    The last line also has `results`: what the tasks named by `result` returned or, by default, the DAG's result tasks.
    """

    def look() -> _Status:
        with call.store.read() as db:
            state = runs.get(db, dag_id, dag_run_id).state
            return _Status(state, {} if state in UNFINISHED_RUNS else xcoms.results(db, dag_id, dag_run_id, result))

    async def lines(status: _Status) -> AsyncIterator[bytes]:
        try:
            yield msgspec.json.encode(status) + b"\n"
            while status.state in UNFINISHED_RUNS:
                await asyncio.sleep(max(interval, _SHORTEST_INTERVAL))
                status = await (await call.renewed()).run(look)
                yield msgspec.json.encode(status) + b"\n"
        except TradewindError as error:
            yield refusal(error).body + b"\n"  # type: ignore[operator]

    return StreamingResponse(lines(await call.run(look)), headers={"X-Accel-Buffering": "no"}, media_type=_NDJSON)
