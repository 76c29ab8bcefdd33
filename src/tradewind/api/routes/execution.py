"""Where workers call. They bring credentials of their own, and `remote.execution` checks those."""

import functools
from typing import TYPE_CHECKING, Annotated, Literal

from starlette.responses import Response

from tradewind.api.errors import Refused
from tradewind.api.routing import Call, Router, Services
from tradewind.model.remote import MAX_CALL_BYTES

if TYPE_CHECKING:
    from tradewind.remote.execution import ExecutionApi

router = Router(prefix="/execution")
# The most that is read from someone who is not yet known as a worker.
_SMALL = 2**20


@functools.cache
def _api(services: Services) -> "ExecutionApi":
    from tradewind.remote.execution import ExecutionApi

    return ExecutionApi(services.settings, services.store)


@router.route("POST", "/{route}", needs="own")
async def call_from_worker(
    call: Call, route: Literal["exchange", "ask", "code"]
) -> Annotated[Response, "application/msgpack"]:
    """For Tradewind's own workers."""
    scheme, _, key = call.request.headers.get("authorization", "").partition(" ")
    if scheme != "Worker" or not key:
        raise Refused(401, "this is for Tradewind's workers")
    api = _api(call.services)
    is_large = int(call.request.headers.get("content-length", 0)) > _SMALL and await call.run(api.knows, key)
    body = await call.read_body(MAX_CALL_BYTES if is_large else _SMALL)
    # A request may wait for a secrets backend, which must not hold up the renewal of leases.
    reply = await call.run(api.call, route, key, body, writes=route == "exchange")
    return Response(reply, media_type="application/msgpack")
