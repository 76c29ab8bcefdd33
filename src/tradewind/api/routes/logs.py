"""A try's log, as one JSON document or as a line of JSON for each line."""

from collections.abc import Iterator
from typing import Annotated

import msgspec
from starlette.responses import Response, StreamingResponse

from tradewind.api.errors import Refused
from tradewind.api.inputs import Count, by_region
from tradewind.api.routes.instances import PREFIX
from tradewind.api.routing import Call, Router
from tradewind.model.errors import Invalid
from tradewind.queries import logs
from tradewind.queries.filters import Int32

router = Router(PREFIX)
_JSON, _NDJSON = "application/json", "application/x-ndjson"


class LogPage(msgspec.Struct):
    content: list[logs.Line]
    continuation_token: str | None


@router.route("GET", "/{task_id}/logs/{try_number}")
@by_region
def get_log(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, try_number: Count, map_index: Int32 = -1, token: str = ""
) -> Annotated[Response, LogPage, _NDJSON]:
    """From `token` on, all that there is so far. While more may follow, the reply has the token to ask for it with."""
    accept = call.request.headers.get("accept") or "*/*"
    if not any(kind in accept for kind in (_JSON, _NDJSON, "*/*")):
        raise Refused(406, f"a log comes as {_JSON} or {_NDJSON}: accept one of them")
    if token and not (token.isascii() and token.isdigit() and len(token) < 19):
        raise Invalid("this is not a log's continuation token: send the one from the last reply, or none")
    log = logs.of_try(call.store, call.settings, dag_id, dag_run_id, task_id, map_index, try_number)
    start, end = int(token or 0), log.size
    pieces, following = log.pieces(start, end), str(max(start, end)) if log.growing else None
    if _NDJSON in accept:
        chunks: Iterator[bytes] = map(msgspec.json.Encoder().encode_lines, pieces)
        kind, headers = _NDJSON, {"Airflow-Continuation-Token": following} if following else None
    else:
        chunks, kind, headers = _document(pieces, following), _JSON, None
    if end - start <= logs.PIECE_BYTES:
        return Response(b"".join(chunks), headers=headers, media_type=kind)
    return StreamingResponse(chunks, headers=headers, media_type=kind)


def _document(pieces: Iterator[list[logs.Line]], token: str | None) -> Iterator[bytes]:
    yield b'{"content":['
    for n, lines in enumerate(pieces):
        yield (b"," if n else b"") + msgspec.json.encode(lines)[1:-1]
    yield b'],"continuation_token":' + msgspec.json.encode(token) + b"}"
