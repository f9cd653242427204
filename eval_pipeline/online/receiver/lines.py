"""A request as one line of the inbox, less the spans that could not be read from there."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import orjson

from eval_pipeline.datasets.limits import MAX_ROW_BYTES, check_limits
from eval_pipeline.datasets.trace_formats import as_trace, gather_traces
from eval_pipeline.online.receiver.refusal import RefusalError, too_large
from eval_pipeline.online.receiver.transcribing import Json, Transcriber
from eval_pipeline.records import Secrets, SetupError
from eval_pipeline.records.values import to_json

_REASONS_TOLD = 3


@dataclass(slots=True)
class Line:
    content: bytes
    """Empty if the request had no spans."""
    accepted: int
    rejected: int
    reason: str


def line_of(request: Any, secrets: Secrets) -> Line:
    faults: Counter[str] = Counter()
    batches = _transcribed(request, faults)
    content = _written(batches, secrets)
    if unreadable := _unreadable(content):
        for scope in _scopes(batches):
            faults.update(filter(None, (unreadable.get(s["traceId"]) for s in scope["spans"])))
            scope["spans"] = [span for span in scope["spans"] if span["traceId"] not in unreadable]
        content = _written(batches, secrets)
    accepted = sum(len(scope["spans"]) for scope in _scopes(batches))
    told = faults.most_common(_REASONS_TOLD)
    reason = " ".join(f"Rejected {count:,} of the spans: {fault}" for fault, count in told)
    if faults and not accepted:
        raise RefusalError(400, reason)
    return Line(content if accepted else b"", accepted, faults.total(), reason)


def _transcribed(request: Any, faults: Counter[str]) -> list[Json]:
    to, batches = Transcriber(), []
    for batch in to.each(request.resource_spans):
        scopes = []
        for scope in to.each(batch.scope_spans):
            spans = []
            for span in to.each(scope.spans):
                if fault := _fault_of(span):
                    faults[fault] += 1
                else:
                    spans.append(to.span(span))
            if spans:
                scopes.append({"scope": to.scope(scope.scope), "spans": spans})
        if scopes:
            batches.append({"resource": to.resource(batch.resource), "scopeSpans": scopes})
    return batches


def _fault_of(span: Any) -> str | None:
    if len(span.trace_id) != 16 or not any(span.trace_id):
        return "a trace id must be 16 bytes (in JSON, 32 hex digits), and not all zero."
    if len(span.span_id) != 8 or not any(span.span_id):
        return "a span id must be 8 bytes (in JSON, 16 hex digits), and not all zero."
    if len(span.parent_span_id) not in (0, 8):
        return "a parent's id must be 8 bytes (in JSON, 16 hex digits), or empty."
    if max(span.start_time_unix_nano, span.end_time_unix_nano) >= 2**63:
        return "a time is out of range. Give nanoseconds since 1970."
    return None


def _written(batches: list[Json], secrets: Secrets) -> bytes:
    content = secrets.redact(orjson.dumps({"resourceSpans": batches})) + b"\n"
    if len(content) > MAX_ROW_BYTES:
        raise too_large(f"as JSON it takes more than {MAX_ROW_BYTES:,} bytes")
    return content


def _unreadable(content: bytes) -> dict[str, str]:
    """The reason, by trace id. It asks the very reader that will take the line in."""
    document, reasons = orjson.loads(content), {}
    for origin, row in gather_traces([("", document)] if document["resourceSpans"] else []):
        try:
            root = as_trace(row).root
            check_limits(to_json([root.inputs, root.outputs]))
        except SetupError as error:
            if not origin:
                raise RefusalError(400, f"The request cannot be read: {error}") from None
            reasons[origin.rpartition(" ")[2]] = str(error)
    return reasons


def _scopes(batches: list[Json]) -> list[Json]:
    return [scope for batch in batches for scope in batch["scopeSpans"]]
