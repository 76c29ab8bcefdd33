"""Masking and bounding what a job reports, before the control world stores it."""

from typing import Any

import msgspec
from msgspec.structs import replace

from tradewind.model.masking import Masker
from tradewind.model.requests import AnyRequest, Finish, Parsed, Result, Started, TriggerFired
from tradewind.model.runs import Deferred, Failed, Question, Skipped

_LONGEST_REASON = 2000
_LONGEST_TRACE = 20000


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
        case Parsed(plugin_errors=dict(errors)) if errors:
            rest = clean(replace(request, plugin_errors=None), masker, field_length)
            return replace(rest, plugin_errors={name: text(error, _LONGEST_TRACE) for name, error in errors.items()})
        case Parsed(error=str(error)):
            return replace(request, error=text(error, _LONGEST_TRACE))
        case Parsed() if masker:
            # A file that read a secret may have put it where the API shows it.
            dags = [replace(dag, default_args=masker.value(dag.default_args)) for dag in request.dags]
            return replace(request, dags=tuple(dags))
        case Result(error=str(error)) | TriggerFired(error=str(error)):
            return replace(request, error=text(error))
    return request


def _shortened(value: Any, limit: int) -> Any:
    shown = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    if len(shown) <= limit:
        return value
    return f"Truncated to [core] max_templated_field_length: {shown[:limit]}..."
