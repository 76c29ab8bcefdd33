"""Reading, masking and bounding what a job reports, before the control world stores it."""

from typing import Any

import msgspec
from msgspec.structs import replace

from tradewind.model.dag import DagDef
from tradewind.model.masking import Masker
from tradewind.model.requests import AnyRequest, Asked, Finish, Parsed, Result, Started, TriggerFired
from tradewind.model.runs import Deferred, Failed, Question, Skipped

_LONGEST_REASON = 2000
_LONGEST_TRACE = 20000
decode_asked = msgspec.msgpack.Decoder(Asked).decode


def clean(request: AnyRequest, masker: Masker, field_length: int) -> AnyRequest:
    """Text is masked first and shortened afterwards, so that a cut never leaves the first half of a secret."""

    def text(value: str, limit: int = _LONGEST_REASON) -> str:
        value = masker.text(value).replace("\0", "\N{REPLACEMENT CHARACTER}")
        return value if len(value) <= limit else f"{value[: limit // 2]} [...] {value[-limit // 2 :]}"

    def fields(values: dict[str, Any]) -> dict[str, Any]:
        return {name: _shortened(value, field_length) for name, value in masker.value(values).items()}

    match request:
        case Started():
            return Started(fields(request.rendered_fields))
        case Finish(outcome=outcome, rendered_map_index=label, rendered_fields=rendered):
            if isinstance(outcome, Failed):
                outcome = replace(outcome, error=text(outcome.error))
            elif isinstance(outcome, Skipped):
                outcome = replace(outcome, reason=text(outcome.reason))
            elif isinstance(outcome, Deferred) and isinstance(asked := outcome.until, Question):
                body = asked.body and masker.text(asked.body)
                outcome = replace(outcome, until=replace(asked, subject=text(asked.subject), body=body))
            return Finish(outcome, label and text(label, 250), rendered and fields(rendered))
        case Parsed(error=error, plugin_errors=errors):
            return replace(
                request,
                dags=tuple(_without_secrets(dag, masker) for dag in request.dags),
                error=error and text(error, _LONGEST_TRACE),
                plugin_errors=errors and {name: text(error, _LONGEST_TRACE) for name, error in errors.items()},
            )
        case Result(error=str(error)) | TriggerFired(error=str(error)):
            return replace(request, error=text(error))
    return request


def _without_secrets(dag: DagDef, masker: Masker) -> DagDef:
    """A file that read a secret may have put it where the API shows it. Attempts take their values from the file."""
    dag = replace(dag, default_args=masker.value(dag.default_args))
    if not masker:
        return dag

    def shown(node: Any, *texts: str) -> Any:
        params = {name: replace(param, value=masker.value(param.value)) for name, param in node.params.items()}
        return replace(node, params=params, **{name: masker.value(getattr(node, name)) for name in texts})

    masked: DagDef = shown(dag, "description", "doc_md")
    return replace(masked, tasks=tuple(shown(task, "doc_md") for task in dag.tasks))


def _shortened(value: Any, limit: int) -> Any:
    shown = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    if len(shown) <= limit:
        return value
    return f"Truncated to [core] max_templated_field_length: {shown[:limit]}..."
